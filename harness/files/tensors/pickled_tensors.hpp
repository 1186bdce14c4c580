// Finds PyTorch's tensors, NumPy's arrays and Paddle's generator states in a pickle.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/files/states/state_file.hpp"
#include "harness/files/tensors/pickle.hpp"
#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

/// What must change in the file for a flat tensor that fills its storage to get another length.
struct TensorLengths {
  std::string storage;
  std::vector<Window> places;  ///< integers in the pickle
};

struct PickledContents {
  std::vector<StoredTensor> tensors;
  std::vector<std::pair<std::string, SavedState>> paddle_states;  ///< by key
  std::map<std::string, TensorLengths> resizable;                 ///< by key

  /// The storages of which some tensor is not such a whole.
  std::set<std::string> storage_views;
};

struct PickleSurroundings {
  Region pickle;  ///< what the values' places refer to
  std::function<Region(const std::string& storage)> storage;

  /// For a storage that was pickled by itself, as a whole legacy file in bytes.
  std::function<std::pair<Region, ElementType>(const Region& file)> nested_storage;
  bool is_big_endian = false;
};

/// From a persistent id's class, such as torch.FloatStorage, or from a dtype such as torch.uint16.
ElementType torch_element_type(const PickleValue& global);

/// Throws BadInput.
PickledContents find_pickled_tensors(const PickleValue& root,
                                     const PickleSurroundings& surroundings);

}  // namespace samebits
