#include "harness/compute/predict/target.hpp"

#include "harness/compute/ops/planning.hpp"
#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {

std::optional<std::int64_t> resolve_cap(const Target& target, const Call& call, const Rules& rules,
                                        const Backend& backend) {
  if (target.gpu != nullptr && target.gpu->vendor != Vendor::nvidia &&
      call.op->uses_special_functions) {
    throw BadInput(
        "{} cannot be predicted for {}: it uses NVIDIA's special functions, and {}'s are "
        "not modelled",
        call.op->name, target.gpu->name, name_of(target.gpu->vendor));
  }
  if (target.cap) return target.cap;
  if (rules.fixed_cap != 0) return rules.fixed_cap;
  if (target.gpu != nullptr) return target.gpu->cap();
  if (backend.device() != nullptr && backend.device()->info().cap)
    return backend.device()->info().cap;
  if (!plan_call(call, {&rules, assumed_cap, resolve_architecture(target, backend)})
           ->depends_on_cap())
    return std::nullopt;
  throw BadInput(
      "GPUs can draw different tensors of {} elements, since some run only {} threads. Name one "
      "with --gpu (`samebits list gpus` shows them), or give --cap",
      grouped(element_count(call.shape, call.dtype)), grouped(wave_of(assumed_cap)));
}

std::string_view resolve_architecture(const Target& target, const Backend& backend) {
  if (target.gpu != nullptr) return target.gpu->capability;
  return backend.device() != nullptr ? backend.device()->info().capability : std::string_view();
}

}  // namespace samebits
