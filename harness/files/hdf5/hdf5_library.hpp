// What every use of HDF5's C library needs: its lock, its errors and its handles.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/files/hdf5/hdf5.hpp"

namespace samebits::hdf5 {

/// The innermost message on HDF5's error stack, which is the one that names the cause.
std::string last_error();

template <class Result>
Result checked(Result result) {
  if (result < 0) throw BadInput("HDF5 reports: {}", last_error());
  return result;
}

/// Owns one of HDF5's identifiers. Throws BadInput if the call that gave it failed.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

/// Takes the lock that every call of HDF5 needs, since not every build of it is thread-safe. It
/// also turns off plug-ins, and the printing of errors, which is a setting of each thread.
std::unique_lock<std::recursive_mutex> enter_library();

Handle type_of(DType dtype);

/// A one-dimensional dataspace.
Handle line_of(hsize_t length);

/// Creation properties that store no time, so that equal contents give equal bytes.
Handle timeless_creation(hid_t property_class);
void write_attributes(hid_t owner, const Attributes& attributes);

}  // namespace samebits::hdf5
