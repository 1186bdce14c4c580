#include "harness/hardware/probes/survey.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "harness/compute/ops/elementwise.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/sha256.hpp"
#include "reference/philox.hpp"
#include "reference/sfu.hpp"

namespace samebits {
namespace {

namespace sfu = reference::sfu;

using Modelled = std::optional<std::uint32_t>;

template <auto Models, auto Function>
Modelled on_f32(std::uint32_t bits) {
  const auto x = std::bit_cast<float>(bits);
  return Models(x) ? Modelled(std::bit_cast<std::uint32_t>(Function(x))) : std::nullopt;
}

Modelled on_high_word(std::uint32_t bits) {
  const auto x = std::bit_cast<double>(std::uint64_t{bits} << 32);
  if (!sfu::models_reciprocal64(x)) return std::nullopt;
  return reference::high_half(std::bit_cast<std::uint64_t>(sfu::reciprocal64(x)));
}

struct Instruction {
  std::string_view name;
  const char* kernel;
  Modelled (*model)(std::uint32_t);
};

constexpr auto instructions = std::to_array<Instruction>({
    {"sin.approx.ftz.f32", "probe_sin", on_f32<sfu::models_angle, sfu::sin>},
    {"cos.approx.ftz.f32", "probe_cos", on_f32<sfu::models_angle, sfu::cos>},
    {"lg2.approx.ftz.f32", "probe_lg2", on_f32<sfu::models_log2, sfu::log2>},
    {"ex2.approx.ftz.f32", "probe_ex2", on_f32<sfu::models_exp2, sfu::exp2>},
    {"rcp.approx.ftz.f32", "probe_rcp", on_f32<sfu::models_reciprocal, sfu::reciprocal>},
    {"rcp.approx.ftz.f64", "probe_rcp64h", on_high_word},
});

/// Enough to keep many cores busy between two copies from the device.
constexpr std::uint64_t batch_inputs = 1 << 24;
constexpr std::uint64_t task_inputs = 1 << 16;

/// Adds up the findings on consecutive stretches of inputs.
class Tally {
 public:
  explicit Tally(std::uint32_t stride) : stride_(stride) {}

  void add(std::uint32_t input, std::uint32_t output, Modelled model) {
    if (!model) {
      ++survey_.unmodelled;
      add_run({input, input, output});
      return;
    }
    ++survey_.modelled;
    if (*model == output) return;
    ++survey_.mismatches;
    list(survey_.first_mismatches, {input, output, *model});
  }

  void append(const Tally& next) {
    const SfuComparison& found = next.survey_;
    survey_.modelled += found.modelled;
    survey_.mismatches += found.mismatches;
    survey_.unmodelled += found.unmodelled;
    for (const auto& mismatch : found.first_mismatches) list(survey_.first_mismatches, mismatch);
    for (const SfuComparison::Run& run : found.first_runs) add_run(run);
    if (found.run_count == found.first_runs.size()) return;
    survey_.run_count += found.run_count - found.first_runs.size();
    last_run_ = next.last_run_;
  }

  [[nodiscard]] const SfuComparison& survey() const { return survey_; }

 private:
  template <class T>
  static void list(std::vector<T>& items, const T& item) {
    if (items.size() < SfuComparison::max_listed) items.push_back(item);
  }

  void add_run(const SfuComparison::Run& run) {
    if (survey_.run_count > 0 && last_run_.output == run.output &&
        last_run_.last + stride_ == run.first) {
      last_run_.last = run.last;
      if (survey_.run_count == survey_.first_runs.size()) survey_.first_runs.back() = last_run_;
      return;
    }
    last_run_ = run;
    ++survey_.run_count;
    list(survey_.first_runs, run);
  }

  std::uint32_t stride_;
  SfuComparison survey_;
  SfuComparison::Run last_run_{};
};

/// Hands out the device's outputs a batch at a time.
class Probe {
 public:
  Probe(Device& device, std::uint32_t stride) : device_(device), stride_(stride) {}

  [[nodiscard]] std::uint32_t input(std::uint64_t index) const {
    return static_cast<std::uint32_t>(index * stride_);
  }

  /// Valid until the next call.
  std::span<const std::uint32_t> outputs(const char* kernel, Window batch) {
    bytes_.resize(batch.count * sizeof(std::uint32_t));
    const DeviceBuffer buffer(device_, bytes_.size());
    device_.launch({"probe", kernel},
                   grid_for(batch.count, device_.info().cap.value_or(smallest_known_cap())),
                   kernels::ProbeArguments{.out = buffer.address(),
                                           .first = input(batch.first),
                                           .stride = stride_,
                                           .count = batch.count});
    buffer.download(bytes_);
    return elements_as<std::uint32_t>(std::span(bytes_));
  }

 private:
  Device& device_;
  std::uint32_t stride_;
  Bytes bytes_;
};

}  // namespace

std::vector<SfuComparison> survey_special_functions(Device& device, std::uint32_t stride,
                                                    const OnProgress& on_progress) {
  const std::uint64_t inputs = ceil_div(std::uint64_t{1} << 32, stride);
  Probe probe(device, stride);
  std::vector<SfuComparison> surveys;
  for (const Instruction& instruction : instructions) {
    Tally total(stride);
    Sha256 hash;
    for (std::uint64_t first = 0; first < inputs; first += batch_inputs) {
      throw_if_interrupted();
      const Window batch{.first = first, .count = std::min(batch_inputs, inputs - first)};
      const std::span<const std::uint32_t> outputs = probe.outputs(instruction.kernel, batch);

      std::vector<Tally> tallies(ceil_div(batch.count, task_inputs), Tally(stride));
      std::vector<std::string> digests(tallies.size());
      parallel_for(tallies.size(), [&](std::uint64_t task, unsigned) {
        const std::uint64_t start = task * task_inputs;
        const auto part = outputs.subspan(start, std::min(task_inputs, batch.count - start));
        Tally tally(stride);
        for (std::size_t i = 0; i < part.size(); ++i) {
          const std::uint32_t input = probe.input(first + start + i);
          tally.add(input, part[i], instruction.model(input));
        }
        tallies[task] = tally;
        digests[task] = sha256(std::as_bytes(part));
      });
      for (const Tally& tally : tallies) total.append(tally);
      for (const std::string& digest : digests) hash.add(std::as_bytes(std::span(digest)));
      if (on_progress)
        on_progress((surveys.size() * inputs) + batch.end(), instructions.size() * inputs);
    }
    SfuComparison& survey = surveys.emplace_back(total.survey());
    survey.instruction = instruction.name;
    survey.sha256 = hash.finish();
  }
  return surveys;
}

}  // namespace samebits
