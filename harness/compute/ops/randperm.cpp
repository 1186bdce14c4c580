#include "reference/randperm.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/device_sort.hpp"
#include "harness/compute/ops/drawing_plan.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/planning.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/core/format.hpp"
#include "reference/refusal.hpp"

namespace samebits {
namespace {

using reference::Randperm;

/// A randint over all of the dtype but its largest value.
std::unique_ptr<Plan> plan_keys(const Randperm& randperm, const Setting& setting) {
  const std::int64_t high = randperm.has_wide_keys ? std::numeric_limits<std::int64_t>::max()
                                                   : std::numeric_limits<std::int32_t>::max();
  const Op& op = parse_op("randint");
  return plan_call(
      {.op = &op,
       .dtype = randperm.has_wide_keys ? DType::i64 : DType::i32,
       .shape = {randperm.size},
       .arguments = {op.parameters,
                     {{"low", std::to_string(-high - 1)}, {"high", std::to_string(high)}}}},
      setting);
}

class RandpermPlan final : public Plan {
 public:
  RandpermPlan(const Call& call, const Setting& setting, const Randperm& randperm)
      : Plan(call.dtype, call.shape),
        setting_(setting),
        randperm_(randperm),
        keys_(plan_keys(randperm, setting)) {}

  [[nodiscard]] std::uint64_t reference_increment() const override {
    return keys_->reference_increment() + randperm_.shuffle_increment;
  }

  void compute_reference(State start, Window window, std::span<std::byte> out) const override {
    const std::vector<std::uint32_t>& indices = permuted(start).indices;
    visit_arithmetic(dtype(), [&]<class T>() {
      compute_each(window, out, [&](std::uint64_t i) {
        if constexpr (reference::Floating<T>) {
          return reference::convert<T>(indices[i]);
        } else {
          return static_cast<T>(indices[i]);
        }
      });
    });
  }

  [[nodiscard]] std::uint64_t kernel_increment() const override {
    const std::uint64_t unit = setting_.rules->offsets_are_multiples_of_4 ? 4 : 1;
    return keys_->kernel_increment() + (ceil_div(whole().count, unit) * unit);
  }

  void launch(Device& device, State start, Window window, Address out) const override {
    const std::uint64_t count = whole().count;
    const std::uint64_t blocks = grid_for(count, setting_.cap);
    const DeviceBuffer keys(device, count * size_of(keys_->dtype()));
    DeviceSort sort(device, setting_.cap, count, count);
    keys_->launch(device, start, whole(), keys.address());
    device.launch(kernel_for("randperm", keys_->dtype(), "randperm_entries"), blocks,
                  kernels::RandpermEntriesArguments{sort.entries(), keys.address(), count});
    sort.run(randperm_.sorted_bits);
    device.launch(
        {"randperm", "shuffle_ties"}, blocks,
        kernels::ShuffleTiesArguments{sort.entries(), count, randperm_.tied_bits, start.seed,
                                      start.offset + keys_->kernel_increment()});
    sort.write_indices(dtype(), count, window, out);
    keys.check_guards();
  }

  [[nodiscard]] std::vector<std::uint64_t> scratch(Window /*window*/) const override {
    const std::uint64_t count = whole().count;
    return {count * size_of(keys_->dtype()), DeviceSort::bytes_for(count),
            DeviceSort::bytes_for(count)};
  }

  [[nodiscard]] bool depends_on_cap() const override { return keys_->depends_on_cap(); }

  /// The keys, and then the words that shuffle each tie.
  [[nodiscard]] Trace trace(State start) const override {
    const reference::Footprint keys = keys_->trace(start).footprint;
    const std::vector<Randperm::Tie>& ties = permuted(start).ties;
    const auto of_thread = [keys, ties,
                            skipped = keys_->reference_increment()](std::uint64_t thread) {
      reference::ThreadUses result{.alike_until = ~std::uint64_t{0}};
      if (thread < keys.threads) result = keys.of_thread(thread);
      const auto tie = std::ranges::lower_bound(ties, thread, {}, &Randperm::Tie::first);
      if (tie == ties.end()) return result;
      result.alike_until = std::min(result.alike_until, std::max(tie->first, thread + 1));
      if (tie->first == thread)
        result.uses.push_back({.first_word = skipped, .words = tie->count - 1, .element = thread});
      std::ranges::stable_sort(result.uses, {}, &reference::WordUse::first_word);
      return result;
    };
    return {{std::max(keys.threads, ties.empty() ? 0 : ties.back().first + 1), of_thread}};
  }

 private:
  /// Each window needs the whole sort, so a thread remembers the last one that it did.
  [[nodiscard]] const Randperm::Result& permuted(State start) const {
    thread_local struct {
      std::uint64_t plan = 0;
      State start;
      Randperm::Result result;
    } last;
    if (last.plan == serial_ && last.start == start) return last.result;

    constexpr std::uint64_t bytes_per_element = 36;
    require_memory(whole().count * bytes_per_element, "randperm");
    const DType key_dtype = keys_->dtype();
    Bytes drawn(whole().count * size_of(key_dtype));
    keys_->compute_reference(start, whole(), drawn);
    std::vector<std::uint64_t> keys(whole().count);
    const std::uint64_t sign = std::uint64_t{1} << ((8 * size_of(key_dtype)) - 1);
    for (std::uint64_t i = 0; i < keys.size(); ++i) keys[i] = bits_at(drawn, key_dtype, i) ^ sign;
    last = {serial_, start,
            randperm_.permute(keys, start.seed, start.offset + keys_->reference_increment())};
    return last.result;
  }

  static inline std::atomic<std::uint64_t> plans_made = 0;
  std::uint64_t serial_ = ++plans_made;
  Setting setting_;
  Randperm randperm_;
  std::unique_ptr<Plan> keys_;
};

std::unique_ptr<Plan> plan_randperm(const Call& call, const Setting& setting) {
  reference::require(call.shape.size() == 1, "the shape must have one axis");
  require_no_overlap(call);
  const std::uint64_t largest_index = visit_arithmetic(call.dtype, []<class T>() -> std::uint64_t {
    if constexpr (reference::Floating<T>) {
      return std::uint64_t{1} << reference::significand_bits<T>;
    } else {
      return std::numeric_limits<T>::max();
    }
  });
  reference::require(!setting.rules->checks_arguments || call.shape[0] <= largest_index + 1,
                     "the dtype cannot hold every index");
  return std::make_unique<RandpermPlan>(call, setting,
                                        reference::randperm(call.shape[0], *setting.rules));
}

}  // namespace

Op randperm_op() {
  return {.name = "randperm",
          .summary = "the numbers from 0 up to the size, shuffled",
          .revision = 1,
          .draws = true,
          .holds_whole_tensor = true,
          .usual_dtype = DType::i64,
          .torch_dtypes = arithmetic_dtypes(),
          .paddle_dtypes = {DType::f32, DType::f64, DType::i32, DType::i64},
          .behaviours = {&behaviour::increment, &behaviour::offsets, &behaviour::past_2_gib,
                         &behaviour::two_word_span, &behaviour::randperm_ties},
          .plan = plan_randperm};
}

}  // namespace samebits
