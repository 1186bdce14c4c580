// The common forms of cvt.
#include <cmath>
#include <limits>

#include "harness/emulator/isa/lanewise.hpp"
#include "reference/floats.hpp"

namespace samebits::emulator {
namespace {

template <class To>
void add_from_integers(Forms& forms) {
  [&]<class... From>(From...) {
    (define(forms, "cvt" + suffix<To>() + suffix<From>(),
            [](From a) { return static_cast<To>(a); }),
     ...);
  }(std::uint16_t{}, std::int32_t{}, std::uint32_t{}, std::uint64_t{});
}

/// Saturates. The PTX ISA sends NaN to 0, or to the top bit if either side has 64 bits.
template <class Integer, class Real>
Integer saturated(Real whole) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(whole)) {
    constexpr bool top_bit = sizeof(Integer) == 8 || sizeof(Real) == 8;
    return static_cast<Integer>(top_bit ? std::uint64_t{1} << ((8 * sizeof(Integer)) - 1) : 0);
  }
  if (whole <= static_cast<Real>(Limits::min())) return Limits::min();
  if (whole >= static_cast<Real>(Limits::max())) return Limits::max();
  return static_cast<Integer>(whole);
}

template <class Integer, class Real>
void add_between(Forms& forms) {
  define(forms, "cvt.rn" + suffix<Real>() + suffix<Integer>(),
         [](Integer a) { return static_cast<Real>(a); });
  const std::string types = suffix<Integer>() + suffix<Real>();
  define(forms, "cvt.rzi" + types, [](Real a) { return saturated<Integer>(std::trunc(a)); });
}

template <class Real>
void add_real(Forms& forms) {
  add_between<std::int32_t, Real>(forms);
  add_between<std::uint32_t, Real>(forms);
  add_between<std::int64_t, Real>(forms);
  add_between<std::uint64_t, Real>(forms);
}

}  // namespace

void add_conversion_forms(Forms& forms) {
  add_from_integers<std::uint16_t>(forms);
  add_from_integers<std::uint32_t>(forms);
  add_from_integers<std::int64_t>(forms);
  add_from_integers<std::uint64_t>(forms);
  add_real<float>(forms);
  add_real<double>(forms);

  using reference::BFloat16, reference::Half, reference::narrow, reference::widen;
  define(forms, "cvt.f64.f32", [](float a) { return double{a}; });
  define(forms, "cvt.rn.f32.f64", [](double a) { return static_cast<float>(a); });
  define(forms, "cvt.f32.f16", [](std::uint16_t a) { return widen(Half{a}); });
  define(forms, "cvt.rn.f16.f32", [](float a) { return narrow<Half>(a).bits; });
  define(forms, "cvt.rn.bf16.f32", [](float a) { return narrow<BFloat16>(a).bits; });
  forms.at("cvt.rn.bf16.f32").oldest_gpu = 80;
}

}  // namespace samebits::emulator
