// Which bytes of global memory a launch read and wrote. It costs far less than race detection,
// since it does not ask who touched a byte, or when.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

namespace samebits {

struct ByteRange {
  std::uint64_t first;
  std::uint64_t end;

  [[nodiscard]] std::uint64_t size() const { return end - first; }
  bool operator==(const ByteRange&) const = default;
};

class AccessMap {
 public:
  AccessMap() = default;
  AccessMap(const AccessMap&) = delete;
  AccessMap& operator=(const AccessMap&) = delete;

  void read(std::uint64_t address, std::size_t size);

  /// Comes before the store, while memory still holds `old_bytes`.
  void write(std::uint64_t address, std::span<const std::byte> old_bytes, std::uint32_t statement);

  /// The bytes that were read before the launch itself wrote them, in the order of their addresses.
  [[nodiscard]] std::vector<ByteRange> reads() const { return ranges(&Page::read); }
  [[nodiscard]] std::vector<ByteRange> writes() const { return ranges(&Page::written); }

  /// Turns a copy of what memory holds now, within reads(), into what the launch read there.
  void restore(std::uint64_t address, std::span<std::byte> bytes) const;

  /// The last statement that stored to the page of a written address.
  [[nodiscard]] std::uint32_t writer_near(std::uint64_t address) const;

 private:
  /// PyTorch aligns tensors to this, so two of them never share a page.
  static constexpr std::size_t page_bytes = 512;

  /// One bit for each byte of a page.
  using Mask = std::array<std::uint64_t, page_bytes / 64>;

  struct Page {
    Mask read{};
    Mask written{};
    std::uint32_t writer = 0;
    std::unique_ptr<std::array<std::byte, page_bytes>> old;  ///< of bytes in both masks
  };

  Page& page_at(std::uint64_t address);
  [[nodiscard]] std::vector<ByteRange> ranges(Mask Page::* mask) const;

  std::unordered_map<std::uint64_t, Page> pages_;
  std::uint64_t last_number_ = 0;
  Page* last_page_ = nullptr;
};

}  // namespace samebits
