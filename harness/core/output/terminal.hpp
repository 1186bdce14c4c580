// Colour and progress, which appear only on a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/core/parallel.hpp"

namespace samebits {

struct Palette {
  bool enabled = false;

  /// Colour is on if standard output is a terminal and NO_COLOR is not set.
  static Palette for_standard_output();

  [[nodiscard]] std::string good(std::string_view text) const { return paint(32, text); }
  [[nodiscard]] std::string bad(std::string_view text) const { return paint(31, text); }
  [[nodiscard]] std::string caution(std::string_view text) const { return paint(33, text); }

 private:
  [[nodiscard]] std::string paint(int colour, std::string_view text) const;
};

/// Draws on standard error once the work has taken a second, and wipes itself when destroyed.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// The callback must not outlive the bar.
  [[nodiscard]] OnProgress callback();

 private:
  void draw(std::uint64_t done, std::uint64_t total);

  std::string_view unit_;
  std::chrono::steady_clock::time_point next_draw_;
  bool is_drawn_ = false;
};

}  // namespace samebits
