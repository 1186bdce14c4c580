#include "harness/gate/check/user_kernel_case.hpp"

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/inputs.hpp"
#include "harness/gate/check/invariance.hpp"
#include "harness/gate/user_kernels/launch.hpp"
#include "harness/gate/user_kernels/lint.hpp"

namespace samebits {
namespace {

using Run = std::function<RerunOutput(const UserKernelLaunch&)>;

/// The grid and the architecture change in turn, so that a failure says which one matters.
std::vector<Reruns::Variant> variants_of(const Case& test, const DeviceInfo& device,
                                         const Run& run) {
  const UserKernelCase& own = *test.user_kernel;
  const UserKernel& kernel = *own.kernel;
  const std::int64_t cap = test.setting.cap;
  const Gpu* const first = own.first_gpu;
  const auto name = [&](const Gpu* gpu, std::int64_t its_cap) {
    return gpu != nullptr && gpu->cap() == its_cap ? std::string(gpu->name)
                                                   : formatted("cap {}", its_cap);
  };
  std::vector<Reruns::Variant> variants;
  Variables changes;
  if (!kernel.depends_on_cap && (cap != own.first_cap || own.gpu != first)) {
    changes["cap"] = own.first_cap;
    if (first != nullptr) changes["sms"] = std::int64_t{first->multiprocessors};
    variants.push_back(
        {formatted("at cap {}", own.first_cap),
         formatted("its bits change with the grid, from {} to {} (if that is meant, set "
                   "'depends_on_cap')",
                   name(first, own.first_cap), name(own.gpu, cap)),
         [&test, run, changes] { return run(UserKernelLaunch(test, changes)); }});
  }
  // A GPU cannot stand in for another architecture.
  if (kernel.depends_on_gpu || device.cap || first == nullptr ||
      first->capability == own.gpu->capability)
    return variants;
  const unsigned architecture = architecture_of(*first);
  changes["arch"] = std::int64_t{architecture};
  variants.push_back(
      {formatted("as {}", first->name),
       formatted("its bits change with the architecture, from {} to {} (matrix units differ, and "
                 "code may test __CUDA_ARCH__; if that is meant, set 'depends_on_gpu')",
                 first->name, own.gpu->name),
       [&test, run, changes, architecture] {
         return run(UserKernelLaunch(test, changes).on(architecture));
       }});
  return variants;
}

std::optional<Failure> find_variance_of(const Case& test, Device& device, const Outcome& first) {
  const UserKernelLaunch launch(test);
  const UserKernel& kernel = *test.user_kernel->kernel;
  const auto run_in = [&](const UserKernelLaunch& which, Schedule schedule) {
    Observations seen;
    Tensor output = which.run(device, schedule, seen);
    first.observations->coverage.add(seen.coverage);
    return RerunOutput{std::move(output), std::move(seen.stored)};
  };
  const Run run = [&](const UserKernelLaunch& which) { return run_in(which, Schedule::forwards); };

  FirstLaunch known{.is_on_a_gpu = device.info().cap.has_value(),
                    .stored = first.observations->stored,
                    .float_atomic = [&]() -> std::optional<std::string> {
                      const std::vector<std::string> places =
                          places_breaking(float_atomic_rule, launch.entry());
                      if (places.empty()) return std::nullopt;
                      return places[0];
                    }};
  Reruns reruns{.in_order = [&](Schedule schedule) { return run_in(launch, schedule); },
                .shuffles = kernel.shuffles};
  // An op itself says what each cap must give, and whether that is NaN.
  if (test.has_op()) return check_invariance(first, known, reruns);

  if (const std::string& pattern = test.user_kernel->pattern; is_finite_pattern(pattern)) {
    known.advice_on_nans =
        formatted("give it other 'inputs'{}", pattern == "noise" ? ", such as probabilities" : "");
  }
  reruns.variants = variants_of(test, device.info(), run);
  if (!kernel.batch.empty() && launch.rows() > 1 && launch.row_alone(0).shape() != launch.shape()) {
    reruns.rows = launch.rows();
    reruns.row_alone = [&](std::uint64_t row) { return run(launch.row_alone(row)); };
  }
  return check_invariance(first, known, reruns);
}

}  // namespace

std::optional<std::string> why_not_for(const DeviceInfo& device, const Case& test) {
  const Gpu* const gpu = test.user_kernel->gpu;
  if (gpu == nullptr || !device.cap || device.capability == gpu->capability) return std::nullopt;
  return formatted("they are for compute capability {}, and this GPU has {}", gpu->capability,
                   device.capability);
}

Outcome run_user_kernel(const Case& test, Device& device) {
  const auto observations = std::make_shared<Observations>();
  const UserKernelLaunch launch(test);
  Outcome outcome = outcome_of(launch.run(device, Schedule::forwards, *observations));
  if (!device.info().hardware) {
    observations->unsure =
        places_breaking(unsure_fusion_rule, launch.entry(), launch.architecture());
    observations->inferred =
        places_breaking(inferred_product_rule, launch.entry(), launch.architecture());
  }
  outcome.observations = observations;
  return outcome;
}

std::optional<Failure> check_user_kernel(const Case& test, Device& device, const Outcome& first) {
  if (auto failure = find_variance_of(test, device, first)) return failure;
  Observations& seen = *first.observations;
  seen.float_atomics = seen.coverage.float_atomics();
  if (device.info().cap) {  // a GPU does not say which of them it executed
    const auto places = places_breaking(float_atomic_rule, UserKernelLaunch(test).entry());
    seen.float_atomics.insert(places.begin(), places.end());
  }
  return std::nullopt;
}

Outcome record_user_kernel(const Case& test) {
  const std::unique_ptr<Device> device = open_emulator();
  Outcome outcome = run_user_kernel(test, *device);
  if (const auto failure = check_user_kernel(test, *device, outcome))
    throw KernelFault("{}", failure->problem);
  return outcome;
}

}  // namespace samebits
