// Reads a user's kernel from its declaration in a suite.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/core/json/json_reader.hpp"
#include "harness/gate/user_kernels/kernel.hpp"

namespace samebits {

/// Kernels that share a file and its flags share its compilation.
using KernelSources = std::map<std::vector<std::string>, std::shared_ptr<const KernelSource>>;

/// Reads an entry of a suite's "kernels", apart from the axes of its cases. Paths are taken from
/// `folder`. Throws BadInput.
std::shared_ptr<const UserKernel> read_kernel(const JsonNode& node, const Path& folder,
                                              KernelSources& sources);

/// Whether the text can stand in the name of a case, and in that of a file.
bool is_plain_word(std::string_view text);

}  // namespace samebits
