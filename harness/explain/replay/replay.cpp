#include "harness/explain/replay/replay.hpp"

#include <algorithm>
#include <map>

#include "harness/compute/ops/planning.hpp"
#include "harness/compute/predict/newer_releases.hpp"
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "reference/refusal.hpp"

namespace samebits {
namespace {

struct Rank {
  State state;
  std::optional<std::size_t> diverged_after;  ///< the call after which GPUs disagree on the offset
};

/// Adds the call's place to any complaint about it.
template <class Action>
void blaming(std::size_t index, const ProgramCall& source, Action action) {
  const auto blame = [&](const std::exception& error) {
    return BadInput(
        "call {} ({}): {}", index,
        source.name.empty() ? std::string(source.call.op->name) : printable(source.name),
        error.what());
  };
  try {
    action();
  } catch (const BadInput& error) {
    throw blame(error);
  } catch (const reference::Refusal& error) {
    throw blame(error);
  }
}

bool runs_on_reference(const Step& step) { return step.prediction.backend().is_reference(); }

/// Where a device runs the calls, the reference supplies their inputs.
InputPointer read_back(std::string name, const Prediction& earlier) {
  if (earlier.backend().device() != nullptr)
    return output_as_input(std::move(name), earlier.shared_plan(), earlier.before());
  return std::make_shared<const Input>(
      Input{std::move(name), earlier.plan().dtype(), earlier.plan().shape(),
            [earlier](Window window) { return earlier.compute(window); }});
}

Call resolved_call(const ProgramCall& source, const std::vector<Step>& steps, const Rules& rules) {
  CallDescription call = source.call;
  if (source.reads) {
    InputPointer input =
        read_back(formatted("call {}", *source.reads), steps[*source.reads].prediction);
    if (call.dtype && call.op->inputs[0].matches_call)
      input = converted_input(input, *call.dtype, rules.f64_rounds_once_to_16_bits);
    call.inputs = {{input}};
  }
  return make_call(call);
}

/// Whether the latest release, which rounds an f64 to 16 bits only once, can give the step another
/// input. A tensor that is too large to compare cheaply counts as changed.
bool latest_rounds_input_otherwise(const Step& step, const std::vector<Step>& steps) {
  constexpr std::uint64_t max_compared_elements = 1 << 20;
  if (!step.source.reads) return false;
  const InputPointer input = step.prediction.call().only_input();
  if (steps[*step.source.reads].prediction.plan().dtype() != DType::f64 ||
      size_of(input->dtype) != 2)
    return false;
  const Window all = input->whole();
  return all.count > max_compared_elements ||
         input->read(all) !=
             resolved_call(step.source, steps, latest_torch).only_input()->read(all);
}

/// A larger cap never gives a larger increment, so the two extremes decide for all GPUs.
void add_gpu_dependence(Step& step, std::size_t index, Rank& rank) {
  const Prediction& prediction = step.prediction;
  if (prediction.rules().fixed_cap != 0 || prediction.after() == prediction.before()) return;
  const auto plan_at = [&](std::int64_t cap) {
    return plan_call(prediction.call(),
                     {&prediction.rules(), cap, prediction.setting().architecture});
  };
  const std::unique_ptr<Plan> smallest = plan_at(smallest_known_cap());
  if (smallest->depends_on_cap()) {
    step.hazards.push_back(
        {Hazard::depends_on_gpu, "it is large enough for the GPU's cap to change it"});
  } else if (rank.diverged_after) {
    step.hazards.push_back(
        {Hazard::depends_on_gpu,
         formatted("call {} leaves another offset on other GPUs", *rank.diverged_after)});
  }
  const std::int64_t largest_cap = std::ranges::max(known_gpus(), {}, &Gpu::cap).cap();
  if (!rank.diverged_after &&
      smallest->reference_increment() != plan_at(largest_cap)->reference_increment())
    rank.diverged_after = index;
}

Parting::Element first_difference(const Prediction& left, const Prediction& right) {
  constexpr std::uint64_t chunk = 1 << 20;
  const DType dtype = left.plan().dtype();
  for (std::uint64_t first = 0; first < left.window().count; first += chunk) {
    const Window window{first, std::min(chunk, left.window().count - first)};
    const Bytes a = left.compute(window);
    const Bytes b = right.compute(window);
    const auto i =
        static_cast<std::uint64_t>(std::ranges::mismatch(a, b).in1 - a.begin()) / size_of(dtype);
    if (i < window.count) return {first + i, bits_at(a, dtype, i), bits_at(b, dtype, i)};
  }
  throw CannotRun("the backend gave two answers for one call");
}

}  // namespace

bool Step::has(std::string_view hazard) const {
  return std::ranges::count(hazards, hazard, &Hazard::name) > 0;
}

std::string Replay::label() const {
  if (target.cap) return formatted("{} at cap {}", rules.name, *target.cap);
  return target.gpu != nullptr ? formatted("{} on {}", rules.name, target.gpu->name)
                               : std::string(rules.name);
}

const Backend& Replay::backend() const {
  const auto fast = std::ranges::find_if_not(steps, runs_on_reference);
  return fast == steps.end() ? reference_backend() : fast->prediction.backend();
}

std::string Replay::backend_description() const {
  const auto left = static_cast<std::uint64_t>(std::ranges::count_if(steps, runs_on_reference));
  if (left == 0 || left == steps.size()) return backend().description();
  return formatted("{}, and {} by the reference", backend().description(), counted(left, "call"));
}

Replay plan_replay(const SeededProgram& program, const Rules& rules, const Target& target,
                   State start, const Backend& backend) {
  Replay replay{rules, target};
  replay.steps.reserve(program.calls.size());
  std::map<std::uint64_t, Rank> ranks;
  OverlapFinder finder;
  for (const ProgramCall& source : program.calls) {
    const std::size_t index = replay.steps.size();
    Rank& rank = ranks.try_emplace(source.rank, Rank{start}).first->second;
    if (source.seed || source.offset)
      rank = {{source.seed.value_or(rank.state.seed), source.offset.value_or(0)}};
    blaming(index, source, [&] {
      Step& step =
          replay.steps.emplace_back(Step{source,
                                         {resolved_call(source, replay.steps, rules), rules, target,
                                          rank.state, std::nullopt, backend}});
      const Plan& plan = step.prediction.plan();
      step.hazards = plan.hazards();
      add_gpu_dependence(step, index, rank);
      if (source.reads && replay.steps[*source.reads].has(Hazard::depends_on_gpu) &&
          !step.has(Hazard::depends_on_gpu))
        step.hazards.push_back(
            {Hazard::depends_on_gpu, formatted("it reads call {}", *source.reads)});
      step.overlaps = finder.add(index, rank.state, plan.trace(rank.state));
      rank.state = step.prediction.after();
    });
  }
  return replay;
}

void compute_replay(Replay& replay, const std::optional<Path>& folder,
                    const OnProgress& on_progress) {
  if (folder) make_folder(*folder);
  const std::size_t digits = std::to_string(replay.steps.size() - 1).size();
  for (std::size_t index = 0; index < replay.steps.size(); ++index) {
    Step& step = replay.steps[index];
    const std::string name =
        file_name_part(step.source.name.empty() ? step.source.call.op->name : step.source.name);
    const auto path = folder
                          ? std::optional(*folder / formatted("{:0{}}-{}.npy", index, digits, name))
                          : std::nullopt;
    Sha256 hash;
    blaming(index, step.source, [&] { produce(step.prediction, path, &hash); });
    step.sha256 = hash.finish();
    if (on_progress) on_progress(index + 1, replay.steps.size());
  }
}

std::optional<std::string> newer_release_warning(const Replay& replay) {
  for (std::size_t index = 0; index < replay.steps.size(); ++index) {
    const Prediction& prediction = replay.steps[index].prediction;
    if (const auto warning =
            newer_release_warning(prediction.call(), prediction.setting(), prediction.before()))
      return formatted("call {}: {}", index, *warning);
    if (latest_rounds_input_otherwise(replay.steps[index], replay.steps)) {
      return formatted(
          "call {}: no rules were named, so its f64 input is rounded as in {}, but {} may give "
          "other bits; --as chooses the release",
          index, default_torch.name, latest_torch.name);
    }
  }
  return std::nullopt;
}

Parting find_parting(const Replay& left, const Replay& right) {
  Parting parting;
  for (std::size_t index = 0; index < left.steps.size() && !parting.call; ++index) {
    const Prediction& a = left.steps[index].prediction;
    const Prediction& b = right.steps[index].prediction;
    if (!parting.offsets_after && a.after() != b.after()) parting.offsets_after = index;
    if (a.shape() == b.shape() && left.steps[index].sha256 == right.steps[index].sha256) continue;
    parting.call = index;
    if (a.shape() == b.shape()) parting.element = first_difference(a, b);
  }
  return parting;
}

}  // namespace samebits
