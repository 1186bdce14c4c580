#include "harness/programs/elf.hpp"

#include <elf.h>

#include <algorithm>

namespace samebits {
namespace {

Elf64_Shdr section_header(std::string_view file, std::uint64_t index) {
  const auto header = field_in<Elf64_Ehdr>(file, 0);
  return field_in<Elf64_Shdr>(file, header.e_shoff + (index * sizeof(Elf64_Shdr)));
}

}  // namespace

std::string_view bytes_in(std::string_view binary, std::uint64_t offset, std::uint64_t size) {
  if (offset > binary.size() || size > binary.size() - offset) {
    throw CannotRun("the binary is damaged: it names {} bytes at offset {} of {}", size, offset,
                    binary.size());
  }
  return binary.substr(offset, size);
}

std::uint64_t elf_size(const char* file) {
  const auto header = field_in<Elf64_Ehdr>({file, sizeof(Elf64_Ehdr)}, 0);
  const std::string_view through_table(file,
                                       header.e_shoff + (header.e_shnum * sizeof(Elf64_Shdr)));
  std::uint64_t size = std::max(through_table.size(), sizeof header);
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = section_header(through_table, index);
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB ||
        section.sh_type == SHT_NOTE)
      size = std::max(size, section.sh_offset + section.sh_size);
  }
  return size;
}

std::optional<std::string_view> elf_section(std::string_view file, std::string_view name) {
  const auto header = field_in<Elf64_Ehdr>(file, 0);
  if (header.e_shnum == 0) return std::nullopt;
  const Elf64_Shdr table = section_header(file, header.e_shstrndx);
  const std::string_view names = bytes_in(file, table.sh_offset, table.sh_size);
  for (unsigned index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = section_header(file, index);
    const std::string_view rest =
        names.substr(std::min<std::size_t>(section.sh_name, names.size()));
    if (rest.starts_with(name) && rest.substr(name.size()).starts_with('\0'))
      return bytes_in(file, section.sh_offset, section.sh_size);
  }
  return std::nullopt;
}

}  // namespace samebits
