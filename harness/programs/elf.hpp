// Finds sections in a 64-bit ELF file, which may be a host's program or a GPU's cubin.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "harness/core/error.hpp"

namespace samebits {

/// Throws CannotRun unless all of these bytes are there.
std::string_view bytes_in(std::string_view binary, std::uint64_t offset, std::uint64_t size);

template <class Field>
Field field_in(std::string_view binary, std::uint64_t offset) {
  Field field{};
  const std::string_view bytes = bytes_in(binary, offset, sizeof field);
  std::memcpy(&field, bytes.data(), bytes.size());
  return field;
}

/// What the first five bytes of such a file are.
inline constexpr std::string_view elf_magic = "\177ELF\2";

/// The size of a file that is known only by its address.
std::uint64_t elf_size(const char* file);

/// Throws CannotRun if the file is damaged.
std::optional<std::string_view> elf_section(std::string_view file, std::string_view name);

}  // namespace samebits
