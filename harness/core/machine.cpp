#include "harness/core/machine.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr const char* utc_pattern = "%Y-%m-%dT%H:%M:%SZ";

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name[0] != 0 ? name.data() : "localhost";
}

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string utc_text(std::time_t time) {
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), utc_pattern, gmtime_r(&time, &parts));
  return text.data();
}

std::time_t parse_utc(std::string_view text) {
  const std::string terminated(text);
  std::tm parts{};
  const char* const end = strptime(terminated.c_str(), utc_pattern, &parts);
  if (end != terminated.c_str() + terminated.size()) {
    throw BadInput("expected a time such as 2026-01-31T23:59:59Z, not {}", quote(text));
  }
  return timegm(&parts);
}

}  // namespace samebits
