#include "harness/programs/saved_output.hpp"

#include <array>

namespace samebits {
namespace {

constexpr std::size_t max_shown_elements = 3;

/// Goes through the whole elements of a saved output.
class SavedElements {
 public:
  SavedElements(const Path& path, DType dtype)
      : file_(path, std::ios::binary), size_(size_of(dtype)) {}

  [[nodiscard]] bool is_open() const { return file_.is_open(); }
  [[nodiscard]] std::uint64_t index() const { return (at_ / size_) - 1; }
  [[nodiscard]] std::uint64_t bits() const { return bits_; }

  /// Returns whether there was another.
  bool next() {
    while (file_ && at_ + size_ > end_) {
      skip_to(end_);
      std::array<std::uint64_t, 2> piece{};
      file_.read(reinterpret_cast<char*>(piece.data()), sizeof piece);
      at_ = piece[0];
      end_ = piece[0] + piece[1];
      skip_to(std::min(ceil_div(at_, size_) * size_, end_));
    }
    at_ += size_;
    return !file_.read(reinterpret_cast<char*>(&bits_), static_cast<std::streamsize>(size_)).fail();
  }

 private:
  void skip_to(std::uint64_t offset) {
    file_.ignore(static_cast<std::streamsize>(offset - at_));
    at_ = offset;
  }

  std::ifstream file_;
  std::uint64_t size_;
  std::uint64_t at_ = 0;
  std::uint64_t end_ = 0;
  std::uint64_t bits_ = 0;
};

}  // namespace

void save_piece(std::ofstream& file, std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::array<std::uint64_t, 2> piece{offset, bytes.size()};
  file.write(reinterpret_cast<const char*>(piece.data()), sizeof piece);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

std::optional<ElementDifferences> compare_saved_outputs(const Path& a, const Path& b, DType dtype) {
  SavedElements left(a, dtype);
  SavedElements right(b, dtype);
  if (!left.is_open() || !right.is_open()) return std::nullopt;
  ElementDifferences found{.dtype = dtype};
  for (bool has_more = left.next() && right.next(); has_more;) {
    if (left.index() != right.index()) {
      has_more = (left.index() < right.index() ? left : right).next();
      continue;
    }
    ++found.common;
    if (left.bits() != right.bits() && found.differing++ < max_shown_elements)
      found.first.push_back({left.index(), left.bits(), right.bits()});
    has_more = left.next() && right.next();
  }
  return found;
}

}  // namespace samebits
