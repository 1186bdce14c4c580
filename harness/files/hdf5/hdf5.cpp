#include "harness/files/hdf5/hdf5.hpp"

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/hdf5/hdf5_library.hpp"

namespace samebits::hdf5 {
namespace {

// The core driver wants a name, and makes sure that no such file is on the disk.
constexpr const char* in_memory = "/dev/null/samebits.h5";

DType dtype_of(hid_t type) {
  for (const DType dtype : all_dtypes) {
    if (size_of(dtype) != H5Tget_size(type)) continue;
    if (checked(H5Tequal(type, type_of(dtype))) > 0) return stored_dtype(dtype);
  }
  throw BadInput("its elements are not little-endian numbers");
}

Handle memory_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  checked(H5Pset_fapl_core(access, 1 << 20, false));
  return access;
}

void write_dataset(hid_t file, const std::string& name, const Dataset& contents) {
  const Handle type = type_of(contents.dtype);
  const Handle dataset(H5Dcreate2(file, name.c_str(), type,
                                  line_of(contents.bytes.size() / size_of(contents.dtype)),
                                  H5P_DEFAULT, timeless_creation(H5P_DATASET_CREATE), H5P_DEFAULT));
  if (!contents.bytes.empty()) {
    checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, contents.bytes.data()));
  }
  write_attributes(dataset, contents.attributes);
}

/// Reads from one image, and never makes more of it than it holds.
class Reader {
 public:
  explicit Reader(std::string_view image) : file_(open(image)), bytes_left_(image.size()) {}

  Attributes root_attributes() { return attributes_of(file_); }

  std::map<std::string, Dataset> datasets() {
    std::vector<std::string> names;
    const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return herr_t{0};
    };
    checked(H5Literate(file_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names));

    std::map<std::string, Dataset> datasets;
    for (const std::string& name : names) {
      try {
        datasets.emplace(name, dataset(name));
      } catch (const BadInput& error) {
        throw BadInput("{}: {}", quote(name), error.what());
      }
    }
    return datasets;
  }

 private:
  static Handle open(std::string_view image) {
    if (image.empty()) throw BadInput("the file is empty");
    const Handle access = memory_access();
    checked(H5Pset_file_image(access, std::string(image).data(), image.size()));
    return Handle(H5Fopen(in_memory, H5F_ACC_RDONLY, access));
  }

  /// Returns the number of elements.
  std::size_t claim(hid_t space, std::size_t element_bytes) {
    const auto count = static_cast<std::size_t>(checked(H5Sget_simple_extent_npoints(space)));
    if (element_bytes == 0 || count > bytes_left_ / element_bytes) {
      throw BadInput("it claims more data than the file holds");
    }
    bytes_left_ -= count * element_bytes;
    return count;
  }

  Attributes::mapped_type value_of(hid_t attribute) {
    const Handle type(H5Aget_type(attribute));
    const std::size_t count = claim(Handle(H5Aget_space(attribute)), H5Tget_size(type));
    if (H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 && count == 1) {
      std::string text(H5Tget_size(type), '\0');
      checked(H5Aread(attribute, type, text.data()));
      return text.substr(0, text.find('\0'));
    }
    if (H5Tget_class(type) != H5T_INTEGER) {
      throw BadInput("an attribute is neither a fixed-length string nor integers");
    }
    Integers integers(count);
    if (count > 0) checked(H5Aread(attribute, H5T_STD_U64LE, integers.data()));
    return integers;
  }

  Attributes attributes_of(hid_t owner) {
    std::vector<std::string> names;
    const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return herr_t{0};
    };
    checked(H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &names));
    Attributes attributes;
    for (const std::string& name : names) {
      attributes.emplace(name, value_of(Handle(H5Aopen(owner, name.c_str(), H5P_DEFAULT))));
    }
    return attributes;
  }

  Dataset dataset(const std::string& name) {
    // A slash would make the name a path, and HDF5 would follow the links along it.
    if (name.find('/') != std::string::npos) throw BadInput("a name with a slash is refused");
    H5L_info_t link{};
    checked(H5Lget_info(file_, name.c_str(), &link, H5P_DEFAULT));
    if (link.type != H5L_TYPE_HARD) throw BadInput("external and soft links are refused");

    const Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    const Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_VIRTUAL) throw BadInput("virtual datasets are refused");
    if (checked(H5Pget_external_count(creation)) > 0) throw BadInput("external storage is refused");
    if (checked(H5Pget_nfilters(creation)) > 0) throw BadInput("filters and plugins are refused");

    const Handle type(H5Dget_type(dataset));
    Dataset contents{.dtype = dtype_of(type), .attributes = attributes_of(dataset)};
    const std::size_t element_bytes = size_of(contents.dtype);
    contents.bytes.resize(claim(Handle(H5Dget_space(dataset)), element_bytes) * element_bytes);
    if (!contents.bytes.empty()) {
      checked(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, contents.bytes.data()));
    }
    return contents;
  }

  Handle file_;
  std::size_t bytes_left_;
};

}  // namespace

DType stored_dtype(DType dtype) {
  if (dtype == DType::bf16) return DType::u16;
  return dtype == DType::boolean || is_float8(dtype) ? DType::u8 : dtype;
}

std::string encode(const File& file) {
  const auto lock = enter_library();
  const Handle access = memory_access();
  checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));

  // H5Fget_file_image would copy a file that is still open, and in HDF5 1.10 it then leaves the
  // superblock's checksum wrong. So the driver gets a buffer of ours, which outlives the file.
  std::string image;
  H5FD_file_image_callbacks_t callbacks{
      .image_malloc = [](std::size_t size, H5FD_file_image_op_t, void* buffer) -> void* {
        return static_cast<std::string*>(buffer)->assign(size, '\0').data();
      },
      .image_realloc = [](void*, std::size_t size, H5FD_file_image_op_t, void* buffer) -> void* {
        static_cast<std::string*>(buffer)->resize(size);
        return static_cast<std::string*>(buffer)->data();
      },
      .image_free = [](void*, H5FD_file_image_op_t, void*) { return herr_t{0}; },
      .udata_copy = [](void* buffer) { return buffer; },
      .udata_free = [](void*) { return herr_t{0}; },
      .udata = &image};
  checked(H5Pset_file_image_callbacks(access, &callbacks));

  std::size_t size = 0;
  {
    const Handle root(
        H5Fcreate(in_memory, H5F_ACC_TRUNC, timeless_creation(H5P_FILE_CREATE), access));
    write_attributes(root, file.attributes);
    for (const auto& [name, dataset] : file.datasets) write_dataset(root, name, dataset);
    checked(H5Fflush(root, H5F_SCOPE_GLOBAL));
    size = static_cast<std::size_t>(checked(H5Fget_file_image(root, nullptr, 0)));
  }
  image.resize(size);
  return image;
}

File decode(std::string_view image) {
  const auto lock = enter_library();
  Reader reader(image);
  return {.attributes = reader.root_attributes(), .datasets = reader.datasets()};
}

Attributes decode_attributes(std::string_view image) {
  const auto lock = enter_library();
  return Reader(image).root_attributes();
}

}  // namespace samebits::hdf5
