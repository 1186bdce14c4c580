#include "reference/multinomial.hpp"

#include <algorithm>
#include <cstring>

#include "harness/compute/ops/behaviours.hpp"
#include "harness/compute/ops/device_sort.hpp"
#include "harness/compute/ops/elementwise.hpp"
#include "harness/compute/ops/planning.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/core/error.hpp"
#include "reference/refusal.hpp"

namespace samebits {
namespace {

using reference::require;

/// A kernel takes whole rows, about this many weights at a time.
constexpr std::uint64_t weights_per_batch = 1 << 22;

/// PyTorch lays the draws out like the weights. Weights that are broadcast along an axis give
/// row-major draws.
Shape strides_of_draws(const Call& call, const Rules& rules) {
  Shape strides = call.input_strides(0, rules);
  if (std::ranges::count(strides, 0) > 0) return {};
  require(strides.empty() || !reference::placement_of(call.shape, strides).may_overlap,
          "weights whose strides may overlap are not modelled");
  return strides;
}

std::unique_ptr<Plan> plan_exponentials(const Call& call, const Setting& setting) {
  const Op& op = parse_op("exponential");
  return plan_call({.op = &op,
                    .dtype = call.dtype,
                    .shape = call.shape,
                    .strides = strides_of_draws(call, *setting.rules),
                    .arguments = {op.parameters, {}}},
                   setting);
}

class MultinomialPlan final : public Plan {
 public:
  MultinomialPlan(const Call& call, const Setting& setting, std::uint64_t samples)
      : Plan(DType::i64, call.shape.size() == 1 ? Shape{samples} : Shape{call.shape[0], samples}),
        setting_(setting),
        samples_(samples),
        categories_(call.shape.back()),
        weights_(input_or_ones(call)),
        exponentials_(plan_exponentials(call, setting)) {}

  [[nodiscard]] std::uint64_t reference_increment() const override {
    return exponentials_->reference_increment();
  }

  void compute_reference(State start, Window window, std::span<std::byte> out) const override {
    if (window.count == 0) return;
    require_memory(32 * categories_, "a row of multinomial");
    const Window rows = rows_of(window);
    parallel_for(rows.count, [&](std::uint64_t i, unsigned) {
      const Window row{.first = rows.first + i, .count = 1};
      const Bytes weights = checked_weights(row);
      Bytes draws(weights.size());
      exponentials_->compute_reference(start, weights_of(row), draws);
      const std::vector<std::int64_t> chosen = visit_floating(weights_->dtype, [&]<class T>() {
        return reference::multinomial<T>(elements_as<T>(std::span(weights)),
                                         elements_as<T>(std::span(draws)), samples_);
      });
      const Window part = part_in(window, row);
      std::memcpy(&out[(part.first - window.first) * sizeof chosen[0]],
                  &chosen[part.first % samples_], part.count * sizeof chosen[0]);
    });
  }

  [[nodiscard]] std::uint64_t kernel_increment() const override {
    return exponentials_->kernel_increment();
  }

  void launch(Device& device, State start, Window window, Address out) const override {
    const Window rows = rows_of(window);
    for (std::uint64_t first = rows.first; first < rows.end(); first += rows_per_batch()) {
      const Window batch{.first = first, .count = std::min(rows_per_batch(), rows.end() - first)};
      const Window elements = weights_of(batch);
      const DeviceBuffer weights(device, checked_weights(batch));
      const DeviceBuffer draws(device, elements.count * size_of(weights_->dtype));
      DeviceSort sort(device, setting_.cap, elements.count, categories_);
      exponentials_->launch(device, start, elements, draws.address());
      device.launch(
          kernel_for("multinomial", weights_->dtype, "multinomial_entries"),
          grid_for(elements.count, setting_.cap),
          kernels::MultinomialEntriesArguments{sort.entries(), weights.address(), draws.address(),
                                               elements.count, categories_});
      sort.run(~std::uint64_t{0});
      const Window part = part_in(window, batch);
      sort.write_indices(dtype(), samples_, {.first = part.first % samples_, .count = part.count},
                         out + ((part.first - window.first) * size_of(dtype())));
      draws.check_guards();
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> scratch(Window window) const override {
    const std::uint64_t count = std::min(rows_of(window).count, rows_per_batch()) * categories_;
    const std::uint64_t bytes = count * size_of(weights_->dtype);
    return {bytes, bytes, DeviceSort::bytes_for(count), DeviceSort::bytes_for(count)};
  }

  [[nodiscard]] bool depends_on_cap() const override { return exponentials_->depends_on_cap(); }
  [[nodiscard]] std::vector<Hazard> hazards() const override { return exponentials_->hazards(); }
  [[nodiscard]] Trace trace(State start) const override { return exponentials_->trace(start); }

 private:
  [[nodiscard]] std::uint64_t rows_per_batch() const {
    return ceil_div(weights_per_batch, categories_);
  }

  [[nodiscard]] Window rows_of(Window window) const {
    return {.first = window.first / samples_,
            .count = ceil_div(window.end(), samples_) - (window.first / samples_)};
  }

  [[nodiscard]] Window weights_of(Window rows) const {
    return {.first = rows.first * categories_, .count = rows.count * categories_};
  }

  [[nodiscard]] Window part_in(Window window, Window rows) const {
    return intersection(window, {rows.first * samples_, rows.count * samples_});
  }

  [[nodiscard]] Bytes checked_weights(Window rows) const {
    const DType type = weights_->dtype;
    const std::uint64_t needed = setting_.rules->multinomial_needs_enough_categories ? samples_ : 1;
    Bytes bytes = weights_->read(weights_of(rows));
    for (std::uint64_t row = 0; row < rows.count; ++row) {
      std::uint64_t positive = 0;
      for (std::uint64_t i = row * categories_; i < (row + 1) * categories_; ++i) {
        const double weight = real_value(bits_at(bytes, type, i), type);
        if (!std::isfinite(weight) || weight < 0) {
          throw BadInput(
              "multinomial needs weights that are finite and not negative, and row {} has {}",
              rows.first + row, weight);
        }
        if (weight > 0) ++positive;
      }
      if (positive < needed)
        throw BadInput("multinomial needs at least {} of the weights of row {} to be above zero",
                       needed, rows.first + row);
    }
    return bytes;
  }

  Setting setting_;
  std::uint64_t samples_;
  std::uint64_t categories_;
  InputPointer weights_;
  std::unique_ptr<Plan> exponentials_;
};

std::unique_ptr<Plan> plan_multinomial(const Call& call, const Setting& setting) {
  const std::int64_t samples = call.arguments.integer("samples");
  require(call.shape.size() == 1 || call.shape.size() == 2,
          "the weights must have one axis or two");
  require(samples >= 1, "samples must be at least 1");
  require(!call.arguments.flag("replacement") ||
              (samples == 1 && setting.rules->one_sample_ignores_replacement),
          "sampling with replacement is not modelled");
  require(static_cast<std::uint64_t>(samples) <= call.shape.back(),
          "without replacement, samples must not exceed the categories");
  require(!setting.rules->checks_arguments || call.shape.back() <= 1 << 24,
          "there may be at most 2^24 categories");
  return std::make_unique<MultinomialPlan>(call, setting, static_cast<std::uint64_t>(samples));
}

}  // namespace

Op multinomial_op() {
  return {
      .name = "multinomial",
      .summary = "i64 categories drawn without replacement, by each row's weights (default: ones)",
      .revision = 1,
      .draws = true,
      .uses_special_functions = true,
      .inputs = {{"weights", InputDeclaration::IfAbsent::ones}},
      .holds_whole_tensor = true,
      .parameters = {{"samples", Parameter::Kind::integer, "1", {"num_samples"}},
                     {"replacement", Parameter::Kind::flag, "false", {}}},
      .torch_dtypes = floating_dtypes(),
      .paddle_dtypes = {DType::f32, DType::f64},
      .behaviours = {&behaviour::increment, &behaviour::past_2_gib, &behaviour::exponential_draw,
                     &behaviour::f64_exponential, &behaviour::replacement},
      .plan = plan_multinomial};
}

}  // namespace samebits
