#include "reference/layout.hpp"

#include <algorithm>
#include <iterator>

#include "reference/refusal.hpp"

namespace samebits::reference {
namespace {

// Keeps the list of 2 GiB pieces short. No GPU comes near it.
constexpr std::uint64_t max_bytes = std::uint64_t{1} << 48;

std::uint64_t increment_for(std::uint64_t elements, std::uint64_t threads, std::uint64_t lanes,
                            Increment rule) {
  if (rule == Increment::as_if_four_lanes) return 4 * ceil_div(elements, 4 * threads);
  const std::uint64_t draws = ceil_div(elements, lanes * threads);
  return (rule == Increment::words_read ? 4 : lanes) * draws;
}

/// Halves a tensor until the count and the last byte offset of each piece fit in an int32.
void split(std::uint64_t elements, std::uint64_t element_bytes, std::vector<std::uint64_t>& sizes) {
  if (1 + ((elements - 1) * element_bytes) <= 0x7FFFFFFF) {
    sizes.push_back(elements);
    return;
  }
  split(elements / 2, element_bytes, sizes);
  split(elements - (elements / 2), element_bytes, sizes);
}

}  // namespace

std::uint64_t threads_for(std::uint64_t elements, std::uint64_t cap) {
  return block_threads * std::min(ceil_div(elements, block_threads), cap);
}

void require_listable(std::uint64_t elements_per_thread) {
  require(elements_per_thread <= 1U << 22,
          "it is too large to trace: a thread may have at most 2^22 elements");
}

Layout::Layout(std::uint64_t elements, std::uint64_t element_bytes, unsigned lanes,
               std::uint64_t cap, const Rules& rules)
    : lanes_(lanes) {
  require(elements <= max_bytes / element_bytes,
          "the size is too large: a random tensor holds at most 2^48 bytes");
  if (elements == 0) return;

  std::vector<std::uint64_t> sizes;
  if (rules.splits_past_2gib) {
    split(elements, element_bytes, sizes);
  } else {
    sizes.push_back(elements);
  }

  // PyTorch reserves words for the whole tensor before it notices the split, and never uses them.
  if (sizes.size() > 1) {
    increment_ = increment_for(elements, threads_for(elements, cap), lanes, rules.increment);
  }
  std::uint64_t first = 0;
  for (const std::uint64_t size : sizes) {
    const std::uint64_t threads = threads_for(size, cap);
    pieces_.push_back({first, size, threads, increment_});
    increment_ += increment_for(size, threads, lanes, rules.increment);
    first += size;
  }
}

bool Layout::repeats_itself() const {
  return std::ranges::adjacent_find(pieces_, [&](const Piece& piece, const Piece& next) {
           return piece.skipped_words +
                      increment_for(piece.size, piece.threads, lanes_, Increment::words_read) >
                  next.skipped_words;
         }) != pieces_.end();
}

Source Layout::source(std::uint64_t index, std::uint64_t offset) const {
  const Piece& piece = *std::prev(std::ranges::upper_bound(pieces_, index, {}, &Piece::first));
  const std::uint64_t thread = (index - piece.first) % piece.threads;
  const std::uint64_t wave = (index - piece.first) / piece.threads;
  return {position_at(thread, offset, piece.skipped_words + (4 * (wave / lanes_))),
          static_cast<unsigned>(wave % lanes_)};
}

Footprint Layout::footprint(bool pairs_lanes) const {
  std::uint64_t threads = 0;
  for (const Piece& piece : pieces_)
    threads = std::max(threads, std::min(piece.threads, piece.size));
  return {threads,
          [*this, pairs_lanes](std::uint64_t thread) { return uses_of(thread, pairs_lanes); }};
}

ThreadUses Layout::uses_of(std::uint64_t thread, bool pairs_lanes) const {
  const std::uint64_t lane_words = 4 / lanes_;
  const std::uint64_t words = pairs_lanes ? 2 * lane_words : lane_words;
  ThreadUses result{.alike_until = ~std::uint64_t{0}};
  for (const Piece& piece : pieces_) {
    if (thread >= piece.threads) continue;
    require_listable(result.uses.size() + (piece.size / piece.threads));
    const std::uint64_t in_last_wave = piece.size % piece.threads;
    result.alike_until =
        std::min(result.alike_until, thread < in_last_wave ? in_last_wave : piece.threads);
    for (std::uint64_t wave = 0; (wave * piece.threads) + thread < piece.size; ++wave) {
      result.uses.push_back(
          {.first_word = piece.skipped_words + (wave * lane_words / words * words),
           .words = words,
           .element = piece.first + (wave * piece.threads) + thread});
    }
  }
  // A piece whose increment is too small reaches into the next.
  std::ranges::stable_sort(result.uses, {}, &WordUse::first_word);
  return result;
}

}  // namespace samebits::reference
