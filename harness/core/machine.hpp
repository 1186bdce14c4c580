// What the machine says about itself: its name, its environment and its clocks.
#pragma once

#include <chrono>
#include <ctime>
#include <string>
#include <string_view>

namespace samebits {

std::string host_name();

/// The variable's value, or the empty text if it is not set.
std::string environment_variable(const char* name);

/// "2026-01-31T23:59:59Z".
std::string utc_text(std::time_t time);

/// Reads an RFC 3339 time, which utc_text() writes and which may also have a fraction of a second
/// and an offset such as +02:00. Throws BadInput.
std::time_t parse_utc(std::string_view text);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace samebits
