#include "harness/gate/check/port_judge.hpp"

#include "harness/core/error.hpp"
#include "harness/gate/check/judge.hpp"

namespace samebits {
namespace {

void require_layout(const Tensor& output, const Request& request) {
  const Shape wanted = request.wanted_shape();
  if (output.dtype != request.dtype || output.shape != wanted) {
    throw KernelFault("the output is {} {}, not {} {}", name_of(output.dtype),
                      to_text(output.shape), name_of(request.dtype), to_text(wanted));
  }
  if (output.bytes.size() != request.window.count * size_of(request.dtype))
    throw KernelFault("the output has {} bytes, which does not fit its shape", output.bytes.size());
}

}  // namespace

Verdict judge_reply(const Case& test, const Request& request, const Reply& reply,
                    const PortInfo& port, const GoldenSet& goldens) {
  require_layout(reply.output, request);
  const Outcome wanted = run_case(test, reference_backend());
  // A port is held to the reference, so a suite of one's own needs no goldens for it.
  if (const auto off = test.golden_key.empty() ? std::nullopt
                                               : compare(wanted, goldens.expect(test.golden_key))) {
    return failed(test,
                  mismatch_failure(OddOneOut::unknown, "the reference differs from the golden",
                                   "reference", "golden", *off));
  }

  Outcome got = wanted;
  const std::size_t before = (wanted.window.first - request.window.first) * size_of(request.dtype);
  std::ranges::copy(std::span(reply.output.bytes).subspan(before, got.bytes.size()),
                    got.bytes.begin());
  got.after.offset = reply.offset_after.value_or(wanted.after.offset);
  const Leniencies needed = forgive(got, wanted, test, port.has_nvidia_special_functions);
  const std::optional<Mismatch> mismatch = compare(got, wanted);
  if (!mismatch) return {.test = &test, .leniencies = needed};
  return failed(test, mismatch_failure(OddOneOut::kernel, "it differs from the reference", "got",
                                       "reference", *mismatch));
}

Verdict judge(const Case& test, Port& port, const GoldenSet& goldens) {
  if (test.trial) return skipped(test, "they bring a kernel of their own");
  if (const auto reason = why_not_for_ports(test)) return skipped(test, *reason);
  const Op& op = *test.call.op;
  if (op.uses_special_functions && !port.info().has_nvidia_special_functions &&
      !has_sfu_bound(op)) {
    return skipped(test, "they need NVIDIA's special functions, and have no bound");
  }
  try {
    const Request request = request_for(test);
    const Reply reply = port.compute(request);
    if (!reply.declined.empty()) return skipped(test, reply.declined);
    return judge_reply(test, request, reply, port.info(), goldens);
  } catch (const KernelFault& fault) {
    return failed(test, {.odd_one_out = OddOneOut::kernel, .problem = fault.what()});
  }
}

}  // namespace samebits
