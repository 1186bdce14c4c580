#include "harness/files/tensors/hdf5_datasets.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/files/hdf5/hdf5_types.hpp"
#include "harness/files/tensors/contents.hpp"
#include "reference/order.hpp"

namespace samebits {
namespace {

using hdf5::checked;
using hdf5::Handle;

constexpr std::size_t chunk_cache_bytes = 16 << 20;
constexpr std::string_view digests_prefix = "digests of ";

/// Unwritten chunks take no room, so a tiny file can claim any size. A dataset larger than this
/// must be backed by stored bytes, at a ratio that deflate (at most 1,032 to 1) can reach.
constexpr std::uint64_t max_unbacked_bytes = std::uint64_t{64} << 30;
constexpr std::uint64_t max_compression_ratio = 2048;

/// A complex number is a record of two reals, which h5py names r and i, and MATLAB real and imag.
std::optional<ElementType> complex_type(hid_t type) {
  if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_nmembers(type) != 2) return std::nullopt;
  const std::string names =
      lowercase(hdf5::member_name(type, 0) + ',' + hdf5::member_name(type, 1));
  if ((names != "r,i" && names != "real,imag") || H5Tget_member_offset(type, 0) != 0)
    return std::nullopt;
  const Handle real(H5Tget_member_type(type, 0));
  const std::optional<DType> part = hdf5::number_dtype(real);
  if (!part || H5Tget_class(real) != H5T_FLOAT || H5Tget_size(type) != 2 * size_of(*part) ||
      H5Tequal(real, Handle(H5Tget_member_type(type, 1))) <= 0)
    return std::nullopt;
  return ElementType{*part, 2, formatted("complex{}", 16 * size_of(*part)),
                     hdf5::is_big_endian(real)};
}

ElementType hdf5_element_type(hid_t type, std::optional<DType> named_dtype) {
  if (const std::optional<DType> dtype = hdf5::number_dtype(type)) {
    return {
        .dtype = named_dtype && hdf5::stored_dtype(*named_dtype) == dtype ? *named_dtype : *dtype,
        .is_big_endian = hdf5::is_big_endian(type)};
  }
  if (std::optional<ElementType> complex = complex_type(type)) return *std::move(complex);
  const std::string name = abridged(Region::of_text(hdf5::type_text(type)));
  if (hdf5::is_indirect(type))
    return {.dtype = DType::u64,
            .foreign_name = std::string(digests_prefix) + name,
            .is_number = false};
  return {.parts = H5Tget_size(type), .foreign_name = name, .is_number = name == "V1"};
}

/// Throws BadInput if the dataset has a filter that is not built into the library.
void require_filters(hid_t dataset) {
  const Handle creation(H5Dget_create_plist(dataset));
  for (int i = checked(H5Pget_nfilters(creation)); i-- > 0;) {
    std::array<char, 64> name{};
    unsigned flags = 0;
    const H5Z_filter_t filter = H5Pget_filter2(creation, static_cast<unsigned>(i), &flags, nullptr,
                                               nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw BadInput(
        "it needs the {} filter (number {}), and samebits loads no HDF5 plug-in: save it with gzip "
        "or without compression",
        name[0] != 0 ? printable(name.data()) : "unnamed", filter);
  }
}

/// Reads the largest box that starts at flat index `first` and has at most `most` elements.
/// Returns the number of elements that it read.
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

/// The elements in the dataset's own datatype, since a conversion would rewrite NaNs.
Bytes read_elements(hid_t dataset, hid_t type, const Shape& shape, Window window) {
  const std::size_t size = H5Tget_size(type);
  require_memory(window.count * size, "the elements of a dataset");
  Bytes elements(window.count * size);
  try {
    for (std::uint64_t done = 0; done < window.count;) {
      done += read_box(dataset, type, shape, window.first + done, window.count - done,
                       &elements[done * size]);
    }
  } catch (const BadInput&) {
    require_filters(dataset);
    throw;
  }
  return elements;
}

Bytes read_digests(hid_t dataset, hid_t type, const Shape& shape, Window window) {
  Bytes elements = read_elements(dataset, type, shape, window);
  const std::size_t size = H5Tget_size(type);
  Bytes digests;
  for (std::size_t at = 0; at < elements.size(); at += size) {
    const std::string text =
        hdf5::element_text(dataset, type, std::span(elements).subspan(at, size));
    append_bits(digests, DType::u64,
                std::stoull(sha256(bytes_of(text)).substr(0, 16), nullptr, 16));
  }
  hdf5::free_elements(type, elements);
  return digests;
}

/// The row-major bytes of a dataset that only the library can read, such as a chunked one. The
/// region holds the dataset open, with its cache of chunks.
Region decoded_region(const std::shared_ptr<const OpenHdf5>& file, const std::string& key,
                      const ElementType& element, const Shape& shape) {
  const auto lock = hdf5::enter_library();
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  checked(H5Pset_chunk_cache(access, 10007, chunk_cache_bytes, 1));
  // The members of a pair are destroyed in reverse, so the dataset closes before its file.
  const std::pair opened{file, shared_handle(H5Dopen2(*file->root, key.c_str(), access))};
  const auto read = [opened, shape, size = element.size()](std::uint64_t offset,
                                                           std::span<std::byte> into) {
    const auto reading = hdf5::enter_library();
    const hid_t dataset = *opened.second;
    const Handle type(H5Dget_type(dataset));
    const Window window{offset / size, ceil_div(offset + into.size(), size) - (offset / size)};
    const Bytes bytes =
        (hdf5::is_indirect(type) ? read_digests : read_elements)(dataset, type, shape, window);
    std::ranges::copy(std::span(bytes).subspan(offset % size, into.size()), into.begin());
  };
  return {stored_size(element, shape), read, true};
}

}  // namespace

std::shared_ptr<const Handle> shared_handle(hid_t id) {
  return {new Handle(id), [](const Handle* handle) {
            const auto lock = hdf5::enter_library();
            delete handle;
          }};
}

StoredTensor dataset_tensor(const std::shared_ptr<const OpenHdf5>& file, hid_t dataset,
                            const std::string& key, std::optional<DType> named_dtype) {
  const Handle creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
    throw BadInput("its elements are in other files, which are not opened");
  const Shape shape = hdf5::shape_of(Handle(H5Dget_space(dataset))).value_or(Shape{0});
  const Handle stored_as(H5Dget_type(dataset));
  const ElementType type = hdf5_element_type(stored_as, named_dtype);
  const std::uint64_t bytes = stored_size(type, shape);
  if (bytes > max_unbacked_bytes && bytes / max_compression_ratio > H5Dget_storage_size(dataset))
    throw BadInput(
        "nearly all of its {} bytes were never written: the limit for such a dataset is {} GiB",
        grouped(bytes), max_unbacked_bytes >> 30);
  if (const haddr_t offset = H5Dget_offset(dataset);
      offset != HADDR_UNDEF && H5Dget_storage_size(dataset) == bytes && bytes > 0 &&
      !hdf5::is_indirect(stored_as) && !file->bytes.is_sequential()) {
    return stored_tensor(key, file->bytes.part(offset, bytes), type, shape);
  }
  // The dataset is opened only with the tensor, so that a file's caches are not all held at once.
  StoredTensor tensor = stored_tensor(key, Region(bytes, nullptr, true), type, shape);
  tensor.open = [=] {
    return stored_tensor(key, decoded_region(file, key, type, shape), type, shape).open();
  };
  return tensor;
}

bool holds_digests(const StoredTensor& tensor) {
  return tensor.foreign_dtype.starts_with(digests_prefix);
}

}  // namespace samebits
