// Walks a pickled object, and accounts for each of its parts: PyTorch's tensors, NumPy's arrays,
// Paddle's generator states, bytes, plain values, and the members of objects of any other class.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness/files/tensors/contents.hpp"
#include "harness/files/tensors/pickle.hpp"

namespace samebits {

/// What must change in the file for a flat tensor that fills its storage to get another length.
struct TensorLengths {
  std::string storage;
  std::vector<Window> places;  ///< integers in the pickle
};

/// How a pickle's tensors use their storages, which rewriting a checkpoint needs to know.
struct StorageUses {
  std::map<std::string, TensorLengths> resizable;  ///< by the tensor's key

  /// The storages that some tensor does not fill as a flat run of bytes.
  std::set<std::string> viewed;
};

struct PickleSurroundings {
  Region pickle;  ///< what the values' places refer to

  /// The bytes of a storage that torch.save wrote beside the pickle.
  std::function<Region(const std::string& storage)> storage;

  /// Opens a storage that was pickled by itself, as a whole legacy file inside a bytes object.
  std::function<std::pair<Region, ElementType>(const Region& file)> nested_storage;
  bool is_big_endian = false;
};

/// Throws BadInput if the pickle exceeds a limit. A damaged tensor is added as unreadable.
StorageUses walk_pickle(const Pickle& pickle, const PickleSurroundings& surroundings,
                        Contents& contents);

}  // namespace samebits
