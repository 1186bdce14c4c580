// Holds the race detector, with all its shortcuts, to the definition of a race on random kernels.
#include <random>

#include "suites/tests/emulator/race_runner.hpp"
#include "suites/tests/support.hpp"

namespace samebits::emulator {
namespace {

/// A kernel without branches, of which each access is compared with every earlier one.
class RandomKernel {
 public:
  static constexpr unsigned threads = 96;

  explicit RandomKernel(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] const std::string& text() const { return text_; }

  /// Adds an access or a barrier. An access that would race is returned, and not added.
  std::optional<std::string> grow() {
    if (below(3) != 0) return add_access();
    if (below(6) == 0) {
      text_ += "bar.sync 0;\n";
      meet([](unsigned) { return true; });
    } else if (below(2) == 0) {
      const unsigned absent = below(3);
      text_ += formatted("shr.u32 %r1, %r0, 5; setp.ne.u32 %p1, %r1, {}; @%p1 bar.sync {}, 64;\n",
                         absent, absent + 1);
      meet([&](unsigned thread) { return thread / 32 != absent; });
    } else {
      const std::uint32_t mask = below(2) == 0 ? ~0U : static_cast<std::uint32_t>(random_());
      text_ += formatted(
          "mov.u32 %r1, %lanemask_eq; and.b32 %r1, %r1, {0}; setp.ne.u32 %p1, %r1, 0;"
          "@%p1 bar.warp.sync {0};\n",
          mask);
      for (unsigned warp = 0; warp < threads / 32; ++warp)
        meet([&](unsigned thread) {
          return thread / 32 == warp && (mask >> (thread % 32)) % 2 == 1;
        });
    }
    return std::nullopt;
  }

 private:
  struct Access {
    bool is_shared;
    bool stores;
    unsigned thread;
    unsigned begin;
    unsigned end;
    unsigned step;
  };

  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  void meet(const auto& is_member) {
    std::array<unsigned, threads> pooled{};
    for (unsigned thread = 0; thread < threads; ++thread) {
      if (!is_member(thread)) continue;
      known_[thread][thread] = step_ + 1;
      std::ranges::transform(pooled, known_[thread], pooled.begin(), std::ranges::max);
    }
    for (unsigned thread = 0; thread < threads; ++thread) {
      if (is_member(thread)) known_[thread] = pooled;
    }
    ++step_;
  }

  /// Each store has a value of its own in every two bytes, so that none repeats another.
  std::optional<std::string> add_access() {
    const bool is_shared = below(2) == 0;
    const bool stores = below(2) == 0;
    const unsigned size = 2U << below(3);
    const unsigned first = below(threads);
    const unsigned count = 1 + below(std::min(threads - first, below(2) == 0 ? 4 : threads));
    const unsigned stride = size * below(3);
    const unsigned start = (below(2) * 4000) + (size * below(256 / size));
    std::string code = formatted(
        "sub.u32 %r1, %r0, {}; setp.lt.u32 %p1, %r1, {}; mov.u64 %rd2, {}; "
        "mad.wide.u32 %rd2, %r1, {}, %rd2; add.u32 %r2, %r0, {}; cvt.u64.u32 %rd3, %r2; "
        "mul.lo.u64 %rd3, %rd3, 0x1000100010001; @%p1 {}.{}.u{} {};\n",
        first, count, is_shared ? "tile" : "%rd0", stride, ++step_ * threads, stores ? "st" : "ld",
        is_shared ? "shared" : "global", 8 * size,
        stores ? formatted("[%rd2+{}], %rd3", start) : formatted("%rd4, [%rd2+{}]", start));

    const std::size_t before = accesses_.size();
    for (unsigned i = 0; i < count; ++i) {
      const unsigned begin = start + (i * stride);
      const Access access{is_shared, stores, first + i, begin, begin + size, step_};
      if (std::ranges::any_of(accesses_, [&](const Access& old) { return race(old, access); })) {
        accesses_.resize(before);
        return code;
      }
      accesses_.push_back(access);
    }
    text_ += code;
    return std::nullopt;
  }

  [[nodiscard]] bool race(const Access& a, const Access& b) const {
    return a.is_shared == b.is_shared && a.begin < b.end && b.begin < a.end &&
           (a.stores || b.stores) && a.thread != b.thread && a.step >= known_[b.thread][a.thread];
  }

  std::mt19937_64 random_;
  std::string text_;
  unsigned step_ = 0;
  std::vector<Access> accesses_;

  /// By thread, and then by another, the step before which it knows the other's accesses.
  std::array<std::array<unsigned, threads>, threads> known_{};
};

TEST_CASE("Races: random kernels have exactly those that the definition gives", "[slow]") {
  unsigned races = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    RandomKernel kernel(seed);
    const auto found_in = [&](const std::string& text, unsigned order) {
      return race_under(text, {.block = {RandomKernel::threads},
                               .schedule = Schedule{static_cast<std::uint8_t>(order)}});
    };
    for (unsigned step = 0; step < 50; ++step) {
      const std::optional<std::string> racy = kernel.grow();
      if (!racy) continue;
      CAPTURE(seed, kernel.text() + *racy);
      REQUIRE(found_in(kernel.text() + *racy, ++races % 4) != "none");
    }
    CAPTURE(seed, kernel.text());
    for (unsigned order = 0; order < 3; ++order) REQUIRE(found_in(kernel.text(), order) == "none");
  }
  CHECK(races > 100);
}

}  // namespace
}  // namespace samebits::emulator
