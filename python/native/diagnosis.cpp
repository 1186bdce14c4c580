// diff and identify.
#include "harness/compare/recorded.hpp"
#include "harness/core/error.hpp"
#include "harness/diagnose/file_diff.hpp"
#include "harness/diagnose/printed.hpp"
#include "harness/ops/registry.hpp"
#include "harness/report/diff_report.hpp"
#include "harness/report/identify_report.hpp"
#include "python/native/bindings.hpp"

namespace samebits::python {
namespace {

Belief make_belief(const Call& call, std::string_view rules, std::uint64_t seed,
                   std::uint64_t offset, std::uint64_t last_offset) {
  if (call.op->kind != Op::Kind::sampler)
    throw BadInput("{} draws nothing, so it is the same on every GPU", call.op->name);
  const Belief belief{call, &parse_rules(rules), {seed, offset}, last_offset};
  check_state(belief.state, *belief.rules);
  return belief;
}

TensorFile tensors_in_file(const Path& name, const std::optional<std::string>& dtype) {
  return open_tensor_file(name, dtype ? std::optional(parse_dtype(*dtype)) : std::nullopt);
}

ReportTexts diff(const TensorFile& left, const TensorFile& right, const Belief* belief) {
  const DiffRequest request{.belief = belief != nullptr ? std::optional(*belief) : std::nullopt};
  return texts_of(diff_report(diff_files(left, right, request)));
}

ReportTexts identify(const Belief& belief, const Evidence& evidence) {
  constexpr std::size_t most_offsets = 8;
  std::vector<FittingState> fits;
  if (belief.last_offset > 0) {
    fits = fitting_offsets(belief.call, *belief.rules, evidence, belief.state.seed,
                           belief.last_offset, most_offsets);
  } else if (auto caps = fitting_caps(belief.call, *belief.rules, belief.state, evidence);
             !caps.empty()) {
    fits = {{belief.state, caps}};
  }
  return texts_of(identify_report(fits));
}

ReportTexts identify_tensor(const Belief& belief, const StoredTensor& tensor) {
  const std::unique_ptr<Plan> plan = plan_call(belief.call, {belief.rules, 1});
  const InputPointer seen = tensor.open();
  if (plan->dtype() != seen->dtype || plan->whole() != seen->whole()) {
    throw BadInput("the tensor is {} {}, but that call gives {} {}", name_of(seen->dtype),
                   to_text(seen->shape), name_of(plan->dtype()), to_text(plan->shape()));
  }
  return identify(belief, Evidence::of_tensor(seen));
}

ReportTexts identify_printed(const Belief& belief, std::string_view head, std::string_view tail) {
  const std::unique_ptr<Plan> plan = plan_call(belief.call, {belief.rules, 1});
  Evidence evidence;
  for (const auto& [printed, anchor] : {std::pair(head, Anchor::head), {tail, Anchor::tail}}) {
    if (printed.empty()) continue;
    for (const auto& [index, value] : parse_printed(printed, plan->shape(), anchor)) {
      evidence.sightings.push_back(
          {index, [dtype = plan->dtype(), text = value](std::uint64_t bits) {
             return matches_printed(bits, dtype, text);
           }});
    }
  }
  return identify(belief, evidence);
}

}  // namespace

void bind_diagnosis(nb::module_& module) {
  const nb::class_<TensorFile> tensors(module, "Tensors");
  module.def("tensors_in_memory", [](const std::string& name, std::vector<StoredTensor> all) {
    return TensorFile{.path = name, .tensors = std::move(all)};
  });
  module.def("tensors_in_file", tensors_in_file, nb::arg(), nb::arg().none(), WithoutGil());

  const nb::class_<Belief> belief(module, "Belief");
  module.def("make_belief", make_belief);
  module.def("diff", diff, nb::arg(), nb::arg(), nb::arg().none(), WithoutGil());
  module.def("identify_tensor", identify_tensor, WithoutGil());
  module.def("identify_printed", identify_printed, WithoutGil());
  module.def("printed_dtype", [](std::string_view text) {
    const std::optional<DType> dtype = printed_dtype(text);
    return dtype ? std::optional(name_of(*dtype)) : std::nullopt;
  });
}

}  // namespace samebits::python
