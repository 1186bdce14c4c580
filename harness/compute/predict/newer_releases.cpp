#include "harness/compute/predict/newer_releases.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"
#include "harness/core/format.hpp"

namespace samebits {
namespace {

/// Keeps the warning from costing as much as a large prediction.
constexpr std::uint64_t max_compared_elements = 1 << 20;

Bytes reference_elements(const Plan& plan, State start, Window window) {
  Bytes bytes(window.count * size_of(plan.dtype()));
  plan.compute_reference(start, window, bytes);
  return bytes;
}

/// How `newer` departs from `plan`, or nothing if it does not. The pieces that are compared start
/// small, because most differences show in the first few elements.
std::optional<std::string_view> departure(const Plan& plan, const Plan& newer, State start,
                                          Window window) {
  if (plan.shape() != newer.shape()) return "gives another shape for this call";
  const std::uint64_t count = std::min(window.count, max_compared_elements);
  for (std::uint64_t done = 0; done < count;) {
    const Window piece{window.first + done, std::min(done + 8, count - done)};
    if (reference_elements(plan, start, piece) != reference_elements(newer, start, piece))
      return "gives other bits for this call";
    done += piece.count;
  }
  if (plan.reference_increment() != newer.reference_increment())
    return "leaves another offset after this call";
  if (count < window.count) return "may give other bits past the first 2^20 elements of this call";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> newer_release_change(const Call& call, const Setting& setting,
                                                State start, std::optional<Window> window) {
  if (behaves_alike(*call.op, default_torch, latest_torch) || !accepts(call, setting))
    return std::nullopt;
  const std::unique_ptr<Plan> plan = plan_call(call, setting);

  const Rules* previous = &default_torch;
  for (const Rules& release : std::span(&default_torch + 1, &latest_torch + 1)) {
    const Setting later{&release, setting.cap, setting.architecture};
    if (!accepts(call, later)) return formatted("{} refuses this call", release.name);
    if (answers_alike(call, *std::exchange(previous, &release), release)) continue;
    try {
      const std::unique_ptr<Plan> newer = plan_call(call, later);
      if (const auto change = departure(*plan, *newer, start, window.value_or(plan->whole())))
        return formatted("{} {}", release.name, *change);
    } catch (const BadInput&) {
      break;  // the input is invalid, which computing the call itself reports
    }
  }
  return std::nullopt;
}

std::optional<std::string> newer_release_warning(const Call& call, const Setting& setting,
                                                 State start, std::optional<Window> window) {
  const auto change = newer_release_change(call, setting, start, window);
  if (!change) return std::nullopt;
  return formatted("no rules were named, so {} follows {}, but {}; --as chooses the release",
                   call.op->name, default_torch.name, *change);
}

}  // namespace samebits
