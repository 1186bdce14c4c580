#include "harness/files/hdf5/hdf5_library.hpp"

#include "harness/core/text.hpp"

namespace samebits::hdf5 {
namespace {

Handle half_type() {
  Handle type(H5Tcopy(H5T_IEEE_F32LE));
  checked(H5Tset_fields(type, 15, 10, 5, 0, 10));
  checked(H5Tset_precision(type, 16));
  checked(H5Tset_size(type, 2));
  checked(H5Tset_ebias(type, 15));
  return type;
}

void write_attribute(hid_t owner, const std::string& name, hid_t type, hid_t space,
                     const void* data) {
  const Handle attribute(H5Acreate2(owner, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (data != nullptr) checked(H5Awrite(attribute, type, data));
}

}  // namespace

std::string last_error() {
  std::string message = "unknown error";
  const H5E_walk2_t keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &message);
  if (message.find("bad version") == std::string::npos) return printable(message);
  return formatted(
      "{}. It is damaged, or in a format newer than samebits' HDF5 {}.{}, as HDF5 2.0 writes with "
      "libver='latest': save it without that option",
      printable(message), H5_VERS_MAJOR, H5_VERS_MINOR);
}

std::unique_lock<std::recursive_mutex> enter_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  checked(H5PLset_loading_state(0));
  return lock;
}

Handle type_of(DType dtype) {
  const std::map<DType, hid_t> standard{{DType::f32, H5T_IEEE_F32LE}, {DType::f64, H5T_IEEE_F64LE},
                                        {DType::i8, H5T_STD_I8LE},    {DType::i16, H5T_STD_I16LE},
                                        {DType::i32, H5T_STD_I32LE},  {DType::i64, H5T_STD_I64LE},
                                        {DType::u8, H5T_STD_U8LE},    {DType::u16, H5T_STD_U16LE},
                                        {DType::u32, H5T_STD_U32LE},  {DType::u64, H5T_STD_U64LE}};
  return dtype == DType::f16 ? half_type() : Handle(H5Tcopy(standard.at(stored_dtype(dtype))));
}

Handle line_of(hsize_t length) { return Handle(H5Screate_simple(1, &length, nullptr)); }

Handle timeless_creation(hid_t property_class) {
  Handle properties(H5Pcreate(property_class));
  checked(H5Pset_obj_track_times(properties, false));
  return properties;
}

void write_attributes(hid_t owner, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    if (const auto* const integers = std::get_if<Integers>(&value)) {
      write_attribute(owner, name, H5T_STD_U64LE, line_of(integers->size()), integers->data());
      continue;
    }
    const auto& text = std::get<std::string>(value);
    const Handle type(H5Tcopy(H5T_C_S1));
    checked(H5Tset_size(type, text.size() + 1));
    write_attribute(owner, name, type, Handle(H5Screate(H5S_SCALAR)), text.c_str());
  }
}

}  // namespace samebits::hdf5
