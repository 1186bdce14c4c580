// A run of bytes that can be read anywhere, so that no file has to be read whole.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "harness/core/files.hpp"

namespace samebits {

/// Copies share their bytes, and threads may share one. Reading past the end throws BadInput.
class Region {
 public:
  using Reader = std::function<void(std::uint64_t offset, std::span<std::byte> into)>;

  Region() = default;

  /// A sequential region, such as a compressed one, is quick only when it is read in order.
  Region(std::uint64_t size, Reader reader, bool is_sequential = false);

  /// Every file of tensors is opened here. A pipe is read into memory. Throws BadInput for a folder
  /// or a file that cannot be opened.
  static Region of_file(const Path& path);
  static Region of_text(std::string bytes);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool is_sequential() const { return is_sequential_; }

  [[nodiscard]] Region part(std::uint64_t offset, std::uint64_t size) const;
  void read(std::uint64_t offset, std::span<std::byte> into) const;
  [[nodiscard]] std::string text(std::uint64_t offset, std::uint64_t size) const;

  /// Up to that many bytes from the start.
  [[nodiscard]] std::string head(std::uint64_t size) const {
    return text(0, std::min(size, size_));
  }

  /// Little-endian, of up to 8 bytes.
  [[nodiscard]] std::uint64_t number(std::uint64_t offset, std::size_t bytes) const {
    std::uint64_t value = 0;
    read(offset, std::as_writable_bytes(std::span(&value, 1)).first(bytes));
    return value;
  }

  /// Hands over all its bytes, in order and a piece at a time.
  void stream(const std::function<void(std::span<const std::byte>)>& sink) const;

 private:
  void require_within(std::uint64_t offset, std::uint64_t size) const;

  std::shared_ptr<const Reader> reader_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
  bool is_sequential_ = false;
};

}  // namespace samebits
