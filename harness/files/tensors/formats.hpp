// Tells a file's format by its contents, and has the right reader account for each part of it.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "harness/files/tensors/contents.hpp"
#include "harness/files/tensors/torch_file.hpp"

namespace samebits {

/// The key of bytes that follow a document and start no other.
inline constexpr std::string_view trailing_bytes_key = "(trailing bytes)";

struct TensorFile : Contents {
  Path path;
  std::shared_ptr<const TorchFile> torch;  ///< only if all of the file is one pickled object
  bool is_raw = false;                     ///< then its tensor's shape says nothing
  std::string key_prefix;                  ///< what FILE:KEY took off the keys

  /// "FILE:KEY", for messages.
  [[nodiscard]] std::string name_of(const StoredTensor& tensor) const;

  /// As tensor.open(), with the tensor's name in any error.
  [[nodiscard]] InputPointer open(const StoredTensor& tensor) const;
};

/// Nothing if `file` is in none of the known formats. `path` is where `file` was read from, or is
/// empty. Throws BadInput.
std::optional<TensorFile> parse_tensor_file(const Region& file, const Path& path);

}  // namespace samebits
