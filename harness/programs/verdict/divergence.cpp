#include "harness/programs/verdict/divergence.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "harness/programs/step_kinds.hpp"

namespace samebits {
namespace {

using StepPair = std::array<StepOutput, 2>;

bool comes_from_the_host(const TraceStep& step) {
  return step.kind == step_kind::upload || step.kind == step_kind::fill;
}

/// Whether the step makes new values, as a launch or an op does. The others only move bytes.
bool computes(const TraceStep& step) {
  constexpr std::array moving{step_kind::upload, step_kind::fill,     step_kind::copy,
                              step_kind::gather, step_kind::download, step_kind::host_visible,
                              step_kind::print,  step_kind::output,   step_kind::exit};
  return std::ranges::count(moving, step.kind) == 0;
}

bool have_same_inputs(const StepPair& pair) {
  return !pair[0].step.read.empty() && pair[0].step.read == pair[1].step.read;
}

/// Walks back through both traces at once. It takes the latest pair of steps first, so it meets no
/// pair twice and need not remember where it has been.
class BackwardWalk {
 public:
  BackwardWalk(TraceReader& a, TraceReader& b) : traces_{&a, &b} {}

  Divergence from(const StepPair& results) && {
    found_.results = {results[0], results[1]};
    reader_ = numbers_of(results);
    visit(results, reader_);
    while (!open_.empty()) {
      const auto latest = open_.extract(std::prev(open_.end()));
      const auto [a, b] = latest.key();
      const auto& [outputs, reader] = latest.mapped();
      visit({{{traces_[0]->at(a), outputs[0]}, {traces_[1]->at(b), outputs[1]}}}, reader);
    }
    return std::move(found_);
  }

 private:
  using Numbers = std::array<std::uint64_t, 2>;

  struct Open {
    Numbers outputs;
    Numbers reader;  ///< the earliest launches, or else the results, that these bytes go to
  };

  static Numbers numbers_of(const StepPair& pair) {
    return {pair[0].step.number, pair[1].step.number};
  }

  void visit(const StepPair& pair, Numbers reader) {
    if (computes(pair[0].step) || computes(pair[1].step)) {
      reader = reader_ = numbers_of(pair);
      found_.origin = pair;
      found_.inputs = {};
    }
    // A result with the same bytes in other places differs too, and any writer may be to blame.
    if (have_same_inputs(pair) && (computes(pair[0].step) || !pair[0].step.is_result)) return;

    Divergence::Inputs of_a_later_reader;
    Divergence::Inputs& inputs = reader == reader_ ? found_.inputs : of_a_later_reader;
    std::vector<StepOutput> left = differing_writers(pair, 0, inputs);
    std::vector<StepOutput> right = differing_writers(pair, 1, inputs);
    for (const bool needs_same_name : {true, false}) {
      std::erase_if(left, [&](const StepOutput& one) {
        const auto other = std::ranges::find_if(right, [&](const StepOutput& candidate) {
          return !needs_same_name || candidate.step.name == one.step.name;
        });
        if (other == right.end()) return false;
        // Writers that gave equal bytes are innocent: their readers chose other parts of them.
        if (one.output().digest != other->output().digest)
          open_[{one.step.number, other->step.number}] = {{one.index, other->index}, reader};
        right.erase(other);
        return true;
      });
    }
  }

  /// The steps that wrote those inputs of one side which the other side lacks.
  std::vector<StepOutput> differing_writers(const StepPair& pair, std::size_t side,
                                            Divergence::Inputs& inputs) {
    std::multiset<std::string_view> others;
    for (const TraceStep::Input& input : pair[1 - side].step.inputs) others.insert(input.digest);
    std::vector<StepOutput> writers;
    for (const TraceStep::Input& input : pair[side].step.inputs) {
      if (others.extract(input.digest) && !have_same_inputs(pair)) continue;
      inputs.unwritten = inputs.unwritten || input.source == input_source::unwritten;
      inputs.host_visible = inputs.host_visible || input.source == input_source::host;
      if (!input.step) continue;
      StepOutput writer{traces_[side]->at(*input.step), input.output};
      if (comes_from_the_host(writer.step)) {
        inputs.uploaded = inputs.uploaded || is_new_to(pair, 1 - side, writer.output().digest);
      } else {
        writers.push_back(std::move(writer));
      }
    }
    return writers;
  }

  /// Whether no writer of that side's inputs had this output.
  bool is_new_to(const StepPair& pair, std::size_t side, const std::string& digest) {
    return std::ranges::none_of(pair[side].step.inputs, [&](const TraceStep::Input& input) {
      return input.step &&
             StepOutput{traces_[side]->at(*input.step), input.output}.output().digest == digest;
    });
  }

  std::array<TraceReader*, 2> traces_;
  std::map<Numbers, Open> open_;
  Numbers reader_{};
  Divergence found_;
};

/// A launch that wrote some of a result, directly or through copies.
std::optional<TraceStep> some_writer(TraceReader& trace, TraceStep step) {
  while (!computes(step)) {
    const auto last = std::ranges::max_element(step.inputs, {}, &TraceStep::Input::step);
    const std::optional<std::uint64_t> writer =
        last == step.inputs.end() ? std::nullopt : last->step;
    if (!writer) return std::nullopt;
    step = trace.at(*writer);
  }
  return step;
}

Divergence follow_back(RecordedRun& a, RecordedRun& b, const std::optional<TraceStep>& in_a,
                       const std::optional<TraceStep>& in_b) {
  Divergence found;
  if (in_a && in_b) {
    const auto differing = std::ranges::mismatch(
        in_a->outputs, in_b->outputs, {}, &TraceStep::Output::digest, &TraceStep::Output::digest);
    const auto index = static_cast<std::uint64_t>(
        differing.in1 == in_a->outputs.end() ? 0 : differing.in1 - in_a->outputs.begin());
    found = BackwardWalk(a.trace, b.trace).from({{{*in_a, index}, {*in_b, index}}});
  } else if (in_a) {
    found.results[0] = {*in_a};
  } else if (in_b) {
    found.results[1] = {*in_b};
  }
  if (!found.origin && in_a) found.writer = some_writer(a.trace, *in_a);
  if (!found.origin && !in_a && in_b) found.writer = some_writer(b.trace, *in_b);
  return found;
}

class DeviceResults {
 public:
  explicit DeviceResults(RecordedRun& run) : trace_(run.trace) {}

  std::optional<TraceStep> next() {
    while (next_ < trace_.size()) {
      if (TraceStep step = trace_.at(next_++); is_device_result(step)) return step;
    }
    return std::nullopt;
  }

 private:
  TraceReader& trace_;
  std::uint64_t next_ = 0;
};

std::optional<Divergence> diverge_in_order(RecordedRun& a, RecordedRun& b) {
  DeviceResults left(a);
  DeviceResults right(b);
  for (;;) {
    const std::optional<TraceStep> in_a = left.next();
    const std::optional<TraceStep> in_b = right.next();
    if ((!in_a && !in_b) || (!in_a && a.trace.is_cut()) || (!in_b && b.trace.is_cut()))
      return std::nullopt;
    if (!in_a || !in_b || key_of(*in_a) != key_of(*in_b)) return follow_back(a, b, in_a, in_b);
  }
}

/// The first few results that one run has more often than the other. Sums in a fixed number of
/// buckets tell which results to count, so that a long trace needs no more memory than a short one.
std::vector<TraceStep> surplus_results(RecordedRun& run, RecordedRun& other) {
  constexpr std::size_t buckets = 1 << 18;
  constexpr std::size_t max_counted = 1 << 14;
  constexpr std::size_t max_surplus = 64;
  const auto for_each_result = [](RecordedRun& which, auto visit) {
    DeviceResults results(which);
    while (const std::optional<TraceStep> step = results.next()) visit(*step, key_of(*step));
  };
  std::vector<std::uint64_t> sums(buckets);
  for_each_result(run, [&](const TraceStep&, ResultKey key) { sums[key[0] % buckets] += key[1]; });
  for_each_result(other,
                  [&](const TraceStep&, ResultKey key) { sums[key[0] % buckets] -= key[1]; });

  std::map<ResultKey, std::uint64_t> in_other;
  for_each_result(run, [&](const TraceStep&, ResultKey key) {
    if (sums[key[0] % buckets] != 0 && in_other.size() < max_counted) in_other.emplace(key, 0);
  });
  for_each_result(other, [&](const TraceStep&, ResultKey key) {
    if (const auto known = in_other.find(key); known != in_other.end()) ++known->second;
  });
  std::vector<TraceStep> surplus;
  for_each_result(run, [&](const TraceStep& step, ResultKey key) {
    const auto known = in_other.find(key);
    if (known == in_other.end() || surplus.size() == max_surplus) return;
    if (known->second == 0) surplus.push_back(step);
    if (known->second > 0) --known->second;
  });
  return surplus;
}

/// How much the two launches of an origin look like the same work, by what matters most.
std::array<bool, 3> likeness(const Divergence& found) {
  if (!found.origin) return {};
  const auto& [a, b] = *found.origin;
  return {a.step.name == b.step.name, !found.inputs.uploaded && !found.inputs.host_visible,
          fact(a.step.facts, "scalars") == fact(b.step.facts, "scalars")};
}

/// Nothing says which result of one run stands for which of the other. The likeliest pair is one
/// that leads back to the same kernel, with the same data and arguments from the host.
Divergence diverge_in_any_order(RecordedRun& a, RecordedRun& b) {
  const std::vector<TraceStep> in_a = surplus_results(a, b);
  const std::vector<TraceStep> in_b = surplus_results(b, a);
  const auto first = [](const std::vector<TraceStep>& steps) {
    return steps.empty() ? std::nullopt : std::optional(steps[0]);
  };
  Divergence best = follow_back(a, b, first(in_a), first(in_b));
  for (std::size_t i = 1; i < in_b.size() && !in_a.empty(); ++i) {
    if (likeness(best) == std::array{true, true, true}) break;
    Divergence other = follow_back(a, b, in_a[0], in_b[i]);
    if (likeness(other) > likeness(best)) best = std::move(other);
  }
  return best;
}

}  // namespace

TraceStep::Output StepOutput::output() const {
  return index < step.outputs.size() ? step.outputs[index] : TraceStep::Output();
}

const TraceStep* Divergence::result() const {
  for (const std::optional<StepOutput>& side : results) {
    if (side) return &side->step;
  }
  return nullptr;
}

std::optional<Divergence> find_divergence(RecordedRun& a, RecordedRun& b) {
  const bool is_cut = a.trace.is_cut() || b.trace.is_cut();
  if (!a.summary.has_device_results_of(b.summary)) {
    if (!a.summary.has_several_threads && !b.summary.has_several_threads)
      return diverge_in_order(a, b);
    return is_cut ? std::nullopt : std::optional(diverge_in_any_order(a, b));
  }
  for (const auto result : {&RunSummary::output, &RunSummary::exit}) {
    const std::optional<TraceStep>& in_a = a.summary.*result;
    const std::optional<TraceStep>& in_b = b.summary.*result;
    if (!is_same_result(in_a, in_b) && (!is_cut || (in_a && in_b)))
      return follow_back(a, b, in_a, in_b);
  }
  return std::nullopt;
}

}  // namespace samebits
