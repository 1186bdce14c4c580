// Opens a file of tensors, whose format is told by its contents.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/files/tensors/stored_tensor.hpp"
#include "harness/files/tensors/torch_file.hpp"

namespace samebits {

struct TensorFile {
  Path path;
  std::vector<StoredTensor> tensors;
  std::shared_ptr<const TorchFile> torch;  ///< only for a pickle
  bool is_raw = false;                     ///< then its shape says nothing
  std::string key_prefix;                  ///< what FILE:KEY took off the tensors' keys

  /// "FILE:KEY", for messages.
  [[nodiscard]] std::string name_of(const StoredTensor& tensor) const;

  /// As tensor.open(), with that name in any complaint.
  [[nodiscard]] InputPointer open(const StoredTensor& tensor) const;
};

/// Takes FILE:KEY apart. A file's own name may have colons, so the longest that names one wins.
std::pair<Path, std::optional<std::string>> split_key(const std::string& name);

/// Nothing if it is in none of the known formats. Only HDF5 uses the path. Throws BadInput.
std::optional<TensorFile> parse_tensor_file(const Region& file, const Path& path);

/// FILE, or FILE:KEY for one tensor or for all under that key. `dtype` is that of raw bytes; bf16
/// also says what uint16 elements are. Throws BadInput, naming the file and the cause.
TensorFile open_tensor_file(const std::string& name, std::optional<DType> dtype = {});

/// The same, where it must be one tensor. Raw bytes get the shape, if there is one.
InputPointer open_one_tensor(const std::string& name, std::optional<DType> dtype,
                             const std::optional<Shape>& shape = {});

/// What precedes and what follows the elements in the format that the extension names.
std::pair<std::string, std::string> wrapping_for(const Path& path, DType dtype, const Shape& shape);

}  // namespace samebits
