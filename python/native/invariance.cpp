// The gate's check of a kernel's invariance, with reruns that Python makes.
#include "harness/gate/check/invariance.hpp"

#include "harness/files/tensors/stored_tensor.hpp"
#include "harness/gate/compare/mismatch_report.hpp"
#include "python/native/bindings.hpp"

namespace samebits::python {
namespace {

/// Takes the number of a schedule, or of a row.
using Rerun = std::function<StoredTensor(std::uint64_t)>;

/// What other bits would mean, and the output that this one must equal.
using Rival = std::pair<std::string, StoredTensor>;

Tensor contents_of(const StoredTensor& tensor) {
  const InputPointer elements = tensor.open();
  return {tensor.dtype, tensor.shape, elements->read(elements->whole())};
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
                                         std::optional<std::uint64_t> stored,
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
  for (const Rival& rival : rivals) {
    reruns.variants.push_back(
        {.problem = rival.first, .run = [&rival] { return contents_of(rival.second); }});
  }
  const FirstLaunch launch{
      .stored = stored, .advice_on_nans = "give it other inputs", .float_atomic = atomic};
  const auto failure = check_invariance(outcome_of(output_in(Schedule::forwards)), launch, reruns);
  return failure ? std::optional(text_of(*failure)) : std::nullopt;
}

}  // namespace

void bind_invariance(nb::module_& module) {
  module.def("find_variance", find_variance, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg());
}

}  // namespace samebits::python
