// The program and the shared libraries that it has loaded. dladdr() would wait for the loader's
// lock, which a thread holds while its library registers kernels with the stand-in.
#pragma once

#include <string>
#include <vector>

namespace samebits::stand_in {

/// The path of the one that has this address. Empty for the program itself, or for none.
std::string object_at(const void* address);

/// As a message names it: "libcublas.so.13", or the program's own name.
std::string object_name_at(const void* address);

std::vector<std::string> loaded_objects();

}  // namespace samebits::stand_in
