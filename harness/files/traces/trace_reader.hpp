// Reads the steps of a trace in any order, in memory that does not grow with their number.
#pragma once

#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <string>
#include <vector>

#include "harness/core/files.hpp"
#include "harness/files/traces/trace.hpp"

namespace samebits {

/// False for anything but a readable regular file that begins like a trace.
bool is_trace_file(const Path& path);

class TraceReader {
 public:
  using OnStep = std::function<void(const TraceStep&)>;

  /// Checks the whole trace, and shows each step to `on_step`. Throws BadInput, naming the line.
  TraceReader(const Path& path, const OnStep& on_step);
  TraceReader(std::unique_ptr<std::istream> stream, std::string name, const OnStep& on_step);

  [[nodiscard]] const TraceFacts& about() const { return about_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  /// Whether its writer was stopped before the end. Its whole lines are still good.
  [[nodiscard]] bool is_cut() const { return is_cut_; }

  /// `number` is below size(). The next step is the quickest to read.
  TraceStep at(std::uint64_t number);

 private:
  /// Nothing at the end of the file, or for a last line that lacks its newline.
  std::optional<std::string_view> next_line();
  void scan(const OnStep& on_step);
  void add_checkpoint();

  std::unique_ptr<std::istream> stream_;
  std::string name_;
  std::string line_;
  TraceFacts about_;
  std::uint64_t size_ = 0;
  std::uint64_t next_ = 0;  ///< the step at which the stream stands
  bool is_cut_ = true;
  std::uint64_t stride_ = 1;
  std::vector<std::streamoff> checkpoints_;  ///< where each `stride_`th step begins
};

}  // namespace samebits
