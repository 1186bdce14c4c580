// diff and identify.
#include "harness/diagnose/file_diff.hpp"
#include "harness/diagnose/identification.hpp"
#include "harness/diagnose/printed.hpp"
#include "harness/report/diff_report.hpp"
#include "harness/report/identify_report.hpp"
#include "python/native/bindings.hpp"

namespace samebits::python {
namespace {

Belief make_belief(const Call& call, std::string_view rules, std::uint64_t seed,
                   std::uint64_t offset, std::uint64_t last_offset) {
  require_sampler(*call.op);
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

ReportTexts identified(const Belief& belief, const Evidence& evidence) {
  return texts_of(identify_report(identify(belief, evidence, belief.last_offset > 0)));
}

ReportTexts identify_tensor(const Belief& belief, const StoredTensor& tensor) {
  return identified(belief, tensor_evidence(belief, tensor.open()));
}

ReportTexts identify_printed(const Belief& belief, std::string_view head, std::string_view tail) {
  const std::unique_ptr<Plan> plan = plan_at_any_cap(belief);
  Evidence evidence;
  for (const auto& [printed, anchor] : {std::pair(head, Anchor::head), {tail, Anchor::tail}}) {
    if (!printed.empty())
      add_printed(evidence, plan->dtype(), parse_printed(printed, plan->shape(), anchor));
  }
  return identified(belief, evidence);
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
