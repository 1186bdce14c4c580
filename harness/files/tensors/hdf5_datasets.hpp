// One HDF5 dataset as a tensor, whatever its datatype and layout. The caller holds the library's
// lock.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/files/hdf5/hdf5_library.hpp"
#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {

/// An open file, which its tensors keep open.
struct OpenHdf5 {
  Region bytes;
  std::string image;  ///< the bytes in memory, if the library cannot open them by a path
  std::shared_ptr<const hdf5::Handle> root;
};

/// A handle that takes the library's lock when it is released.
std::shared_ptr<const hdf5::Handle> shared_handle(hid_t id);

/// `named_dtype` is what the dataset's attribute `dtype` says that its integers stand for. Strings
/// of variable length and other indirect elements are read as 64-bit digests. Throws BadInput.
StoredTensor dataset_tensor(const std::shared_ptr<const OpenHdf5>& file, hid_t dataset,
                            const std::string& key, std::optional<DType> named_dtype);

/// Whether dataset_tensor gave digests in place of the elements.
bool holds_digests(const StoredTensor& tensor);

}  // namespace samebits
