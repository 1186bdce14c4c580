// The gate's check of a kernel's invariance, with reruns that Python makes.
#include "harness/gate/check/invariance.hpp"

#include "harness/files/tensors/stored_tensor.hpp"
#include "harness/gate/compare/mismatch_report.hpp"
#include "python/native/bindings.hpp"

namespace samebits::python {
namespace {

/// An output, and if stores were tracked, 1 for each of its bytes that was stored to.
using LaunchOutput = std::pair<StoredTensor, std::optional<nb::bytes>>;

/// Takes the number of a schedule, or of a row.
using Rerun = std::function<LaunchOutput(std::uint64_t)>;

/// A launch that this one must equal: its name, what other bits would mean, and its output.
using Rival = std::tuple<std::string, std::string, LaunchOutput>;

RerunOutput contents_of(const LaunchOutput& output) {
  const auto& [tensor, stored] = output;
  const InputPointer elements = tensor.open();
  RerunOutput contents{{tensor.dtype, tensor.shape, elements->read(elements->whole())}};
  if (stored) contents.stored.emplace(stored->c_str(), stored->c_str() + stored->size());
  return contents;
}

std::string text_of(const Failure& failure) {
  std::string text = failure.problem;
  const std::string_view wanted_from =
      failure.wanted_from.starts_with("first") ? "first" : failure.wanted_from;
  for (const WrongElement& element : failure.mismatch.first)
    text += "\n  " + describe(element, failure.mismatch.dtype, failure.got_from, wanted_from);
  return text;
}

std::optional<std::string> find_variance(const Rerun& in_order, std::uint64_t shuffles,
                                         const std::function<std::optional<std::string>()>& atomic,
                                         const std::vector<Rival>& rivals, std::uint64_t rows,
                                         const Rerun& row_alone) {
  const auto output_in = [&](Schedule schedule) {
    return contents_of(in_order(static_cast<std::uint64_t>(schedule)));
  };
  Reruns reruns{.in_order = output_in,
                .shuffles = shuffles,
                .rows = rows,
                .row_alone = [&](std::uint64_t row) { return contents_of(row_alone(row)); }};
  for (const auto& [name, problem, output] : rivals) {
    reruns.variants.push_back({name, problem, [&output] { return contents_of(output); }});
  }
  RerunOutput first = output_in(Schedule::forwards);
  const FirstLaunch launch{.stored = std::move(first.stored),
                           .advice_on_nans = "give it other inputs",
                           .float_atomic = atomic};
  const auto failure = check_invariance(outcome_of(std::move(first.tensor)), launch, reruns);
  return failure ? std::optional(text_of(*failure)) : std::nullopt;
}

}  // namespace

void bind_invariance(nb::module_& module) { module.def("find_variance", find_variance); }

}  // namespace samebits::python
