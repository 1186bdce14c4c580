// Wraps the program's own NVRTC, so that a request for machine code gets PTX, which every function
// that loads a module takes too.
#include <dlfcn.h>

#include <cstring>
#include <map>

#include "harness/frontends/cuda/calls.hpp"
#include "harness/frontends/cuda/loaded_objects.hpp"

namespace samebits::stand_in {
namespace {

// nvrtc.h is not in every toolkit. A program is a pointer there, and a result is a number.
constexpr int nvrtc_success = 0;
constexpr int nvrtc_internal_error = 11;

/// Calls NVRTC's own function. Python's modules load their libraries privately, where RTLD_NEXT
/// does not look.
template <class... Arguments>
int call_nvrtc(const char* name, Arguments... arguments) {
  for (const std::string& path : loaded_objects()) {
    const std::string file = Path(path).filename();
    if (!file.starts_with("libnvrtc") || file.starts_with("libnvrtc-builtins")) continue;
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* const function = dlsym(library, name);
    dlclose(library);
    if (function != nullptr) return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }
  return nvrtc_internal_error;
}

/// The PTX that stands for each program's cubin.
class Cubins {
 public:
  void set(void* program, std::string ptx) {
    const std::scoped_lock lock(mutex_);
    texts_.erase(program);
    if (!ptx.empty()) texts_.emplace(program, std::move(ptx));
  }

  std::string get(void* program) {
    const std::scoped_lock lock(mutex_);
    const auto found = texts_.find(program);
    return found != texts_.end() ? found->second : "";
  }

 private:
  std::mutex mutex_;
  std::map<void*, std::string> texts_;
};

Cubins& cubins() {
  static Cubins all;
  return all;
}

/// Turns a real architecture into the virtual one, and says whether there was one.
bool ask_for_ptx(std::vector<std::string>& options) {
  bool was_real = false;
  std::string_view before;
  for (std::string& option : options) {
    const bool names_it = option.starts_with("-arch") || option.starts_with("--gpu-architecture") ||
                          before == "-arch" || before == "--gpu-architecture";
    if (const std::size_t at = option.find("sm_"); names_it && at != std::string::npos) {
      option.replace(at, 2, "compute");
      was_real = true;
    }
    before = option;
  }
  return was_real;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvrtcCompileProgram(void* program, int count, const char* const* given) {
  std::vector<std::string> options(given, given + std::max(count, 0));
  const bool wants_cubin = ask_for_ptx(options);
  const auto has = [&](auto... names) { return ((std::ranges::count(options, names) > 0) || ...); };
  if (!has("-lineinfo", "--generate-line-info", "-G", "--device-debug"))
    options.emplace_back("-lineinfo");

  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());
  const int result = call_nvrtc("nvrtcCompileProgram", program, static_cast<int>(pointers.size()),
                                pointers.data());

  std::string ptx;
  if (std::size_t size = 0; result == nvrtc_success && wants_cubin &&
                            call_nvrtc("nvrtcGetPTXSize", program, &size) == nvrtc_success &&
                            size > 1) {
    ptx.resize(size - 1);  // the size counts a NUL, for which a string has room
    call_nvrtc("nvrtcGetPTX", program, ptx.data());
    ptx = emulator::with_ptxas_options(std::move(ptx), options);
  }
  cubins().set(program, std::move(ptx));
  return result;
}

int nvrtcGetCUBINSize(void* program, std::size_t* size) {
  const std::string ptx = cubins().get(program);
  if (ptx.empty() || size == nullptr) return call_nvrtc("nvrtcGetCUBINSize", program, size);
  *size = ptx.size() + 1;
  return nvrtc_success;
}

int nvrtcGetCUBIN(void* program, char* cubin) {
  const std::string ptx = cubins().get(program);
  if (ptx.empty() || cubin == nullptr) return call_nvrtc("nvrtcGetCUBIN", program, cubin);
  std::memcpy(cubin, ptx.c_str(), ptx.size() + 1);
  return nvrtc_success;
}

int nvrtcDestroyProgram(void** program) {
  if (program != nullptr) cubins().set(*program, {});
  return call_nvrtc("nvrtcDestroyProgram", program);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace samebits::stand_in
