#include "harness/core/machine.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {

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
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&time, &parts));
  return text.data();
}

std::time_t parse_utc(std::string_view text) {
  std::string plain(trimmed(text));
  if (const std::size_t space = plain.find(' '); space != std::string::npos) plain[space] = 'T';
  if (const std::size_t dot = plain.find('.'); dot != std::string::npos)
    plain.erase(dot, plain.find_first_not_of("0123456789", dot + 1) - dot);
  std::tm parts{};
  if (strptime(plain.c_str(), "%Y-%m-%dT%H:%M:%S%z", &parts) != plain.c_str() + plain.size()) {
    throw BadInput("expected a time with its zone, such as 2026-01-31T23:59:59Z, not {}",
                   quote(text));
  }
  const std::time_t east_of_utc = parts.tm_gmtoff;  // timegm() resets it
  return timegm(&parts) - east_of_utc;
}

}  // namespace samebits
