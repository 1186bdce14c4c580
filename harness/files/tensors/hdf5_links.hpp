// Lists what an HDF5 link leads to under the link's own key as well, so that picking a group with
// FILE:KEY takes in all that can be reached from the group.
#pragma once

#include <map>
#include <string>

#include "harness/files/tensors/contents.hpp"

namespace samebits {

/// The path from the root that each link names, by the link's key. A path may pass through links.
using LinkTargets = std::map<std::string, std::string>;

/// `contents` has each object of one file under its first name. The added tensors are auxiliary. A
/// cycle is followed once, and a link that passes a limit is listed as unreadable.
void add_linked_entries(const LinkTargets& targets, Contents& contents);

}  // namespace samebits
