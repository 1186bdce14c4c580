// Reads values as PyTorch, NumPy, Paddle, JAX and Python print them, with a log's text around them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/shape.hpp"

namespace samebits {

inline constexpr std::size_t max_printout_bytes = 4 << 20;
inline constexpr std::string_view ellipsis = "...";

/// A number, an ellipsis, or a list.
struct Printed {
  std::string word;  ///< empty for a list; True and False are given as 1 and 0
  std::vector<Printed> items;

  [[nodiscard]] bool is_list() const { return word.empty(); }
  [[nodiscard]] bool is_ellipsis() const { return word == ellipsis; }

  /// 0 for a word, and 1 for a list of words.
  [[nodiscard]] std::size_t depth() const;

  /// Every number and ellipsis inside, in order.
  [[nodiscard]] std::vector<std::string> words() const;
};

struct Printout {
  std::vector<Printed> items;        ///< each tensor or bare number, in order
  std::optional<Shape> shape;        ///< from `shape=`, if there is one tensor and it has that
  std::vector<std::string> skipped;  ///< the text around the values, such as a log's prefixes
};

/// Every part of the text ends up in the values or in `skipped`, except lines typed at a prompt and
/// a tensor's keyword arguments. Throws BadInput for text that may be a mistyped value.
Printout read_printout(std::string_view text);

}  // namespace samebits
