#include "harness/core/text_file.hpp"

#include <cstddef>
#include <cstdint>

namespace samebits {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned continuations = code < 0x800 ? 1 : 2;
  if (code >= 0x10000) continuations = 3;
  text += static_cast<char>((0xFF80U >> continuations) | (code >> (6 * continuations)));
  while (continuations-- > 0)
    text += static_cast<char>(0x80 | ((code >> (6 * continuations)) % 64));
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) return std::string(bytes);

  const auto unit = [&](std::size_t at) {
    const std::uint32_t first = static_cast<std::uint8_t>(bytes[at]);
    const std::uint32_t second = static_cast<std::uint8_t>(bytes[at + 1]);
    return big_endian ? (first << 8) | second : (second << 8) | first;
  };
  std::string text;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code % 1024) << 10) + (unit(at) % 1024);
    }
    append_utf8(text, code);
  }
  return text;
}

}  // namespace samebits
