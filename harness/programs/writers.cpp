#include "harness/programs/writers.hpp"

#include <algorithm>

namespace samebits {

void Writers::split_at(std::uint64_t address) {
  const auto after = pieces_.lower_bound(address);
  if (after == pieces_.begin()) return;
  Piece& before = std::prev(after)->second;
  if (before.end <= address) return;
  pieces_.emplace_hint(after, address, before);
  before.end = address;
}

void Writers::erase(ByteRange range) {
  split_at(range.first);
  split_at(range.end);
  pieces_.erase(pieces_.lower_bound(range.first), pieces_.lower_bound(range.end));
}

void Writers::set(ByteRange range, const Writer& writer) {
  if (range.size() == 0) return;
  erase(range);
  pieces_.emplace(range.first, Piece{range.end, writer});
}

void Writers::visit(ByteRange range,
                    const std::function<void(ByteRange, const Writer&)>& visitor) const {
  auto piece = pieces_.upper_bound(range.first);
  if (piece != pieces_.begin() && std::prev(piece)->second.end > range.first) --piece;
  for (std::uint64_t at = range.first; at < range.end;) {
    const std::uint64_t first = at;
    if (piece != pieces_.end() && piece->first <= at) {
      at = std::min(piece->second.end, range.end);
      visitor({first, at}, (piece++)->second.writer);
    } else {
      at = piece == pieces_.end() ? range.end : std::min(piece->first, range.end);
      visitor({first, at}, {.source = input_source::module});
    }
  }
}

}  // namespace samebits
