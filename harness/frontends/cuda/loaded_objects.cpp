#include "harness/frontends/cuda/loaded_objects.hpp"

#include <link.h>

#include <cerrno>
#include <span>

#include "harness/frontends/cuda/handles.hpp"

namespace samebits::stand_in {
namespace {

template <class Visit>
void for_each_object(Visit visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* visitor) {
        (*static_cast<Visit*>(visitor))(*object);
        return 0;
      },
      &visit);
}

}  // namespace

std::string object_at(const void* address) {
  std::string path;
  for_each_object([&](const dl_phdr_info& object) {
    for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      const std::uint64_t offset = address_of(address) - object.dlpi_addr - segment.p_vaddr;
      if (segment.p_type == PT_LOAD && offset < segment.p_memsz) path = object.dlpi_name;
    }
  });
  return path;
}

std::string object_name_at(const void* address) {
  const std::string path = object_at(address);
  return path.empty() ? program_invocation_short_name : path.substr(path.rfind('/') + 1);
}

std::vector<std::string> loaded_objects() {
  std::vector<std::string> paths;
  for_each_object([&](const dl_phdr_info& object) { paths.emplace_back(object.dlpi_name); });
  return paths;
}

}  // namespace samebits::stand_in
