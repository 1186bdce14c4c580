// Matchers for Catch2, versions 2 and 3:
//
//   REQUIRE_THAT(bits_of(buffer), MatchesReference({.op = "normal", .shape = {9}, .seed = 42}));
//   REQUIRE_THAT(bits_of(buffer), MatchesGolden("uniform/torch-2.14/f32/shape=1/seed=0"));
#pragma once

// The package's CMake target says which version it found, since both may be installed.
#if SAMEBITS_CATCH2_VERSION == 2 || !__has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch.hpp>
#else
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#endif

#include <optional>
#include <samebits/expected.hpp>
#include <string>
#include <utility>

namespace samebits::testing {

#if SAMEBITS_CATCH2_VERSION == 2 || !__has_include(<catch2/catch_test_macros.hpp>)
using BitsMatcher = Catch::MatcherBase<Bits>;
#else
using BitsMatcher = Catch::Matchers::MatcherBase<Bits>;
#endif

class Matches : public BitsMatcher {
 public:
  explicit Matches(Expected expected) : expected_(std::move(expected)) {}

  bool match(const Bits& got) const override {
    mismatch_ = expected_.mismatch(got);
    return !mismatch_;
  }

  std::string describe() const override {
    return "must have the bits of " + expected_.name() + (mismatch_ ? "\n" + *mismatch_ : "");
  }

  /// Hides Catch2's, which may keep the report of an earlier buffer.
  std::string toString() const { return describe(); }

 private:
  Expected expected_;
  mutable std::optional<std::string> mismatch_;  // Catch2 asks for words without the buffer
};

inline Matches MatchesReference(const Request& request) {
  return Matches(Expected::reference(request));
}

inline Matches MatchesGolden(const std::string& name, const std::optional<OwnGoldens>& own = {}) {
  return Matches(Expected::golden(name, own));
}

}  // namespace samebits::testing
