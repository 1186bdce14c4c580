// What the unit tests share: Catch2 in either of its versions, and checks of error messages.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

namespace samebits::testing {

/// The message of the Error that `action` throws, or a note that it threw nothing.
template <class Error, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

inline bool has(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

inline std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }
inline std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }

}  // namespace samebits::testing

// Catch2's own matchers have different names in versions 2 and 3.
#define CHECK_SAYS(text, words)                    \
  {                                                \
    const std::string message = (text);            \
    CAPTURE(message);                              \
    CHECK(samebits::testing::has(message, words)); \
  }

#define CHECK_FAILS(Error, expression, words) \
  CHECK_SAYS(samebits::testing::message_of<Error>([&] { static_cast<void>(expression); }), words)
