#include "harness/programs/stand_in.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <fstream>
#include <memory>

#include "harness/core/embedded.hpp"
#include "harness/core/machine.hpp"
#include "harness/programs/elf.hpp"

namespace samebits {
namespace {

// A stand-in that is built with AddressSanitizer needs that library first in every program. A
// program that is built with it would complain that the stand-in comes first.
#ifdef SAMEBITS_ASAN_LIBRARY
constexpr const char* preloaded_first = SAMEBITS_ASAN_LIBRARY ":";
constexpr const char* asan_options = "detect_leaks=0";
#else
constexpr const char* preloaded_first = "";
constexpr const char* asan_options = "verify_asan_link_order=0";
#endif

void require_loadable_from(const Path& folder) {
  constexpr std::string_view way_out = "Set TMPDIR to another folder";
  if (folder.native().find_first_of(" :;$") != std::string::npos) {
    throw CannotRun("LD_PRELOAD cannot name {}, which has a space or one of : ; $. {}",
                    quote_path(folder), way_out);
  }
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0)
    throw CannotRun("{} is mounted with noexec. {}", quote_path(folder), way_out);
}

std::string put_first(const std::string& item, const char* variable) {
  const std::string others = environment_variable(variable);
  return others.empty() ? item : formatted("{}:{}", item, others);
}

/// What nvcc links has a runtime inside unless it imports one. If it imports the driver, it may
/// never call that runtime.
bool has_static_runtime(std::string_view file) {
  if (!file.starts_with(elf_magic) || !elf_section(file, ".nvFatBinSegment")) return false;
  return elf_section(file, ".dynstr").value_or("").find("libcuda") == std::string_view::npos;
}

}  // namespace

Environment unpack_stand_in(const Path& folder) {
  const std::vector<EmbeddedFile> files = embedded_under("stand-in/");
  if (files.empty()) {
    throw CannotRun(
        "this samebits was built without the CUDA toolkit, so it cannot run programs. Build it "
        "again with nvcc 13.0 on PATH");
  }
  const Path home = absolute(folder);
  make_folder(home);
  require_loadable_from(home);

  // write_file() would wait for the disk, and this file need not outlive a power cut.
  const Path library = home / "libcuda.so.1";
  if (!(std::ofstream(library, std::ios::binary) << files[0].contents).flush())
    throw CannotRun("cannot write {}", quote_path(library));
  for (const char* name : {"libcuda.so", "libcudart.so", "libcudart.so.12", "libcudart.so.13"}) {
    std::error_code error;
    create_symlink(library.filename(), home / name, error);
    if (error && error != std::errc::file_exists)
      throw CannotRun("cannot write {}: {}", quote_path(home / name), error.message());
  }

  // A library's DT_RPATH beats LD_LIBRARY_PATH, so only preloading beats an installed runtime.
  return {{"LD_PRELOAD", put_first(preloaded_first + library.native(), "LD_PRELOAD")},
          {"LD_LIBRARY_PATH", put_first(home, "LD_LIBRARY_PATH")},
          {"ASAN_OPTIONS", put_first(asan_options, "ASAN_OPTIONS")},
          {"CUDA_VISIBLE_DEVICES", "0"},
          {"TRITON_LIBCUDA_PATH", home},
          // Its cache has machine code from real GPUs, and must not get our PTX in return.
          {"USE_PYTORCH_KERNEL_CACHE", "0"}};
}

std::optional<std::string> obstacle_to_stand_in(const Path& executable) {
  const Descriptor file(open(executable.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return std::nullopt;
  const auto unmap = [size](void* mapped) { munmap(mapped, size); };
  const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);
  try {
    if (!has_static_runtime({static_cast<const char*>(start), size})) return std::nullopt;
  } catch (const CannotRun&) {
    return std::nullopt;  // the loader reads no sections, so the program may well run
  }
  return std::string(static_runtime_refusal);
}

}  // namespace samebits
