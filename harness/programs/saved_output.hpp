// The bytes of one output of a step, which a rerun saves so that a report can show elements. The
// file is a sequence of pieces, each with its offset in the buffer and its size.
#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/core/tensor.hpp"

namespace samebits {

/// Pieces must come in the order of their offsets.
void save_piece(std::ofstream& file, std::uint64_t offset, std::span<const std::byte> bytes);

struct ElementDifferences {
  struct Element {
    std::uint64_t index;
    std::uint64_t a;
    std::uint64_t b;
  };

  DType dtype = DType::u8;
  std::uint64_t common = 0;  ///< how many elements both outputs have
  std::uint64_t differing = 0;
  std::vector<Element> first;  ///< a few of those that differ
};

/// Nothing if a file is absent.
std::optional<ElementDifferences> compare_saved_outputs(const Path& a, const Path& b, DType dtype);

}  // namespace samebits
