// Stands in for the functions that need HDF5, whose static library cannot go into a shared object.
// This file comes first on the link line, so the harness's own definitions are left out.
#include "harness/core/error.hpp"
#include "harness/files/hdf5/hdf5.hpp"
#include "harness/files/tensors/hdf5_tensors.hpp"

namespace samebits {
namespace {

[[noreturn]] void refuse_hdf5() {
  throw BadInput(
      "the Python module has no HDF5: pass h5py.File(name), or use the samebits command");
}

}  // namespace

std::uint64_t read_hdf5_tensors(const Path& /*path*/, const Region& /*file*/,
                                Contents& /*contents*/) {
  refuse_hdf5();
}

std::pair<std::string, std::string> hdf5_wrapping(std::string_view /*key*/, DType /*dtype*/,
                                                  const Shape& /*shape*/) {
  refuse_hdf5();
}

DType hdf5::stored_dtype(DType /*dtype*/) { refuse_hdf5(); }
std::string hdf5::encode(const File& /*file*/) { refuse_hdf5(); }
hdf5::File hdf5::decode(std::string_view /*image*/) { refuse_hdf5(); }
hdf5::Attributes hdf5::decode_attributes(std::string_view /*image*/) { refuse_hdf5(); }

}  // namespace samebits
