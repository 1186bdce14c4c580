#include "harness/files/tensors/hdf5_tensors.hpp"

#include <unistd.h>

#include <array>
#include <set>

#include "harness/core/text.hpp"
#include "harness/files/hdf5/hdf5_library.hpp"
#include "reference/order.hpp"

namespace samebits {
namespace {

using hdf5::checked;
using hdf5::Handle;

constexpr std::size_t chunk_cache_bytes = 16 << 20;

/// Handles must be let go of inside the library's lock too.
std::shared_ptr<const Handle> shared_handle(hid_t id) {
  return {new Handle(id), [](const Handle* handle) {
            const auto lock = hdf5::enter_library();
            delete handle;
          }};
}

std::string dtype_attribute(hid_t dataset) {
  if (checked(H5Aexists(dataset, "dtype")) == 0) return {};
  const Handle attribute(H5Aopen(dataset, "dtype", H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  std::array<char, 16> text{};
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
      H5Aget_storage_size(attribute) >= text.size() ||
      H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1 ||
      H5Tget_size(type) >= text.size()) {
    return {};
  }
  checked(H5Aread(attribute, type, text.data()));
  return text.data();
}

ElementType hdf5_element_type(hid_t dataset, hid_t type) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2) {  // h5py's complex numbers
    const Handle real(H5Tget_member_type(type, 0));
    if (H5Tget_class(real) == H5T_FLOAT &&
        H5Tequal(real, Handle(H5Tget_member_type(type, 1))) > 0 && size == 2 * H5Tget_size(real)) {
      const ElementType part = hdf5_element_type(dataset, real);
      return {part.dtype, 2, formatted("complex{}", 8 * size), part.is_big_endian};
    }
  }
  std::string name;
  if (kind == H5T_INTEGER)
    name = formatted("{}{}", H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', 8 * size);
  if (kind == H5T_FLOAT)
    name = formatted("{}f{}", size == 2 && H5Tget_ebias(type) == 127 ? "b" : "", 8 * size);
  if (kind == H5T_ENUM && size == 1 && H5Tget_nmembers(type) == 2)
    name = "bool";  // as h5py writes it
  if (kind == H5T_OPAQUE && size == 2) name = "bf16";
  std::optional<DType> dtype = find_dtype(name);
  if (!dtype) throw BadInput("its elements are not plain numbers");
  if (const auto named = find_dtype(dtype_attribute(dataset));
      named && hdf5::stored_dtype(*named) == dtype)
    dtype = named;
  return {.dtype = *dtype,
          .is_big_endian = kind != H5T_OPAQUE && H5Tget_order(type) == H5T_ORDER_BE};
}

/// Reads the largest box that starts at a flat index and has at most `most` elements. Returns its
/// size.
std::uint64_t read_box(hid_t dataset, hid_t type, const Shape& shape, std::uint64_t first,
                       std::uint64_t most, std::byte* into) {
  const Shape strides = reference::row_major_strides(shape);
  std::vector<hsize_t> start(shape.size());
  std::vector<hsize_t> extent(shape.begin(), shape.end());
  std::uint64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    start[axis] = first / strides[axis] % shape[axis];
    const bool takes_whole_rows = first % strides[axis] == 0 && most >= strides[axis];
    extent[axis] = takes_whole_rows
                       ? std::min<std::uint64_t>(shape[axis] - start[axis], most / strides[axis])
                       : 1;
    count = extent[axis] * strides[axis];
    if (takes_whole_rows) break;
  }
  const Handle space(H5Dget_space(dataset));
  if (!shape.empty())
    checked(
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr));
  const Handle box(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr));
  checked(H5Dread(dataset, type, box, space, H5P_DEFAULT, into));
  return count;
}

StoredTensor dataset_tensor(const std::shared_ptr<const Handle>& root, const Region& file,
                            hid_t dataset, const std::string& key) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    throw BadInput("its elements are in other files, which are not opened");
  const Handle space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) throw BadInput("it has no shape");
  std::vector<hsize_t> extent(static_cast<std::size_t>(checked(H5Sget_simple_extent_ndims(space))));
  checked(H5Sget_simple_extent_dims(space, extent.data(), nullptr));
  const Shape shape(extent.begin(), extent.end());
  const ElementType type = hdf5_element_type(dataset, Handle(H5Dget_type(dataset)));
  const std::uint64_t bytes = element_count(shape, type.dtype) * type.size();
  if (const haddr_t offset = H5Dget_offset(dataset);
      offset != HADDR_UNDEF && H5Dget_storage_size(dataset) == bytes) {
    return stored_tensor(key, file.part(offset, bytes), type, shape);
  }

  if (type.parts > 1) throw BadInput("complex numbers are read only from contiguous datasets");

  const auto open = [=]() -> InputPointer {
    std::shared_ptr<const Handle> opened;
    const auto lock = hdf5::enter_library();
    const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    checked(H5Pset_chunk_cache(access, 10007, chunk_cache_bytes, 1));
    opened = shared_handle(H5Dopen2(*root, key.c_str(), access));
    return std::make_shared<const Input>(
        Input{key, type.dtype, shape, [=, &kept = *opened, owner = opened](Window window) {
                Bytes elements(window.count * type.size());
                const auto reading = hdf5::enter_library();
                const Handle stored_as(H5Dget_type(kept));  // any other type would rewrite NaNs
                for (std::uint64_t done = 0; done < window.count;) {
                  done += read_box(kept, stored_as, shape, window.first + done, window.count - done,
                                   &elements[done * type.size()]);
                }
                if (type.is_big_endian) reverse_each(elements, type.size());
                return elements;
              }});
  };
  return {.key = key, .dtype = type.dtype, .shape = shape, .is_sequential = true, .open = open};
}

/// The library visits each group once, so cycles end, and it follows only hard links.
std::vector<std::string> hard_link_names(hid_t file) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    if (link->type == H5L_TYPE_HARD) found.emplace_back(name);
    return found.size() > most_keys ? herr_t{1} : herr_t{0};
  };
  if (checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add, &names)) > 0)
    throw BadInput("it has too many objects: the limit is {}", grouped(most_keys));
  return names;
}

}  // namespace

std::vector<StoredTensor> read_hdf5_tensors(const Path& path, const Region& file) {
  std::shared_ptr<const Handle> root;
  std::vector<StoredTensor> tensors;
  const auto lock = hdf5::enter_library();
  root = shared_handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  for (const std::string& key : hard_link_names(*root)) {
    const Handle object(H5Oopen(*root, key.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) != H5I_DATASET ||
        H5Tget_class(Handle(H5Dget_type(object))) == H5T_STRING)
      continue;
    try {
      tensors.push_back(dataset_tensor(root, file, object, key));
    } catch (const BadInput& error) {
      tensors.push_back(unreadable_tensor(key, error.what()));
    }
  }
  return tensors;
}

std::pair<std::string, std::string> hdf5_wrapping(std::string_view key, DType dtype,
                                                  const Shape& shape) {
  // The library lays out a file in which the elements are a hole, and the rest is taken from that.
  std::string name = std::filesystem::temp_directory_path() / "samebits-XXXXXX";
  const Descriptor scratch(mkstemp(name.data()));
  if (scratch.get() < 0)
    throw CannotRun("cannot make a temporary file such as {}", quote_path(name));
  const std::unique_ptr<const char, int (*)(const char*)> removal(name.c_str(), unlink);
  const std::uint64_t bytes = element_count(shape, dtype) * size_of(dtype);
  haddr_t offset = 0;
  {
    const auto lock = hdf5::enter_library();
    const Handle file(H5Fcreate(name.c_str(), H5F_ACC_TRUNC,
                                hdf5::timeless_creation(H5P_FILE_CREATE), H5P_DEFAULT));
    const Handle creation = hdf5::timeless_creation(H5P_DATASET_CREATE);
    checked(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
    checked(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    const std::vector<hsize_t> extent(shape.begin(), shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr));
    const Handle dataset(H5Dcreate2(file, std::string(key).c_str(), hdf5::type_of(dtype), space,
                                    H5P_DEFAULT, creation, H5P_DEFAULT));
    hdf5::write_attributes(dataset, {{"dtype", std::string(name_of(dtype))}});
    if (bytes > 0) offset = H5Dget_offset(dataset);
  }
  const Region file = Region::of_file(name);
  return {file.text(0, offset), file.text(offset + bytes, file.size() - offset - bytes)};
}

}  // namespace samebits
