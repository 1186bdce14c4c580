#include "harness/core/access_map.hpp"

#include <algorithm>
#include <bit>

namespace samebits {
namespace {

/// Visits each aligned run of 64 bytes that the range meets, with a bit for each byte in the range.
template <class Visit>
void for_each_mask_word(std::uint64_t address, std::size_t size, Visit visit) {
  for (const std::uint64_t end = address + size; address < end;) {
    const std::uint64_t skipped = address % 64;
    const std::uint64_t count = std::min(64 - skipped, end - address);
    visit(address - skipped, (~std::uint64_t{0} >> (64 - count)) << skipped);
    address += count;
  }
}

template <class Visit>
void for_each_marked_byte(std::uint64_t start, std::uint64_t bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(start + static_cast<unsigned>(std::countr_zero(bits)));
}

}  // namespace

AccessMap::Page& AccessMap::page_at(std::uint64_t address) {
  const std::uint64_t number = address / page_bytes;
  if (last_page_ == nullptr || number != last_number_) {
    last_page_ = &pages_[number];
    last_number_ = number;
  }
  return *last_page_;
}

void AccessMap::read(std::uint64_t address, std::size_t size) {
  for_each_mask_word(address, size, [&](std::uint64_t start, std::uint64_t bits) {
    Page& page = page_at(start);
    const std::size_t word = start % page_bytes / 64;
    page.read[word] |= bits & ~page.written[word];
  });
}

void AccessMap::write(std::uint64_t address, std::span<const std::byte> old_bytes,
                      std::uint32_t statement) {
  for_each_mask_word(address, old_bytes.size(), [&](std::uint64_t start, std::uint64_t bits) {
    Page& page = page_at(start);
    const std::size_t word = start % page_bytes / 64;
    const std::uint64_t lost = bits & page.read[word] & ~page.written[word];
    if (lost != 0 && !page.old) page.old = std::make_unique<std::array<std::byte, page_bytes>>();
    for_each_marked_byte(start, lost, [&](std::uint64_t at) {
      (*page.old)[at % page_bytes] = old_bytes[at - address];
    });
    page.written[word] |= bits;
    page.writer = statement;
  });
}

void AccessMap::restore(std::uint64_t address, std::span<std::byte> bytes) const {
  for_each_mask_word(address, bytes.size(), [&](std::uint64_t start, std::uint64_t bits) {
    const Page& page = pages_.at(start / page_bytes);
    const std::size_t word = start % page_bytes / 64;
    for_each_marked_byte(start, bits & page.read[word] & page.written[word], [&](std::uint64_t at) {
      bytes[at - address] = (*page.old)[at % page_bytes];
    });
  });
}

std::uint32_t AccessMap::writer_near(std::uint64_t address) const {
  return pages_.at(address / page_bytes).writer;
}

std::vector<ByteRange> AccessMap::ranges(Mask Page::* mask) const {
  std::vector<std::pair<std::uint64_t, const Page*>> sorted;
  sorted.reserve(pages_.size());
  for (const auto& [number, page] : pages_) sorted.emplace_back(number, &page);
  std::ranges::sort(sorted);

  std::vector<ByteRange> all;
  for (const auto& [number, page] : sorted) {
    std::uint64_t start = number * page_bytes;
    for (std::uint64_t bits : page->*mask) {
      while (bits != 0) {
        const auto low = static_cast<unsigned>(std::countr_zero(bits));
        const unsigned high = low + static_cast<unsigned>(std::countr_one(bits >> low));
        if (all.empty() || all.back().end != start + low) all.push_back({start + low, 0});
        all.back().end = start + high;
        bits = high == 64 ? 0 : bits >> high << high;
      }
      start += 64;
    }
  }
  return all;
}

}  // namespace samebits
