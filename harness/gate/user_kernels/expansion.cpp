#include "harness/gate/user_kernels/expansion.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "harness/compute/ops/planning.hpp"
#include "harness/compute/ops/registry.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/call_reader.hpp"
#include "harness/gate/cases/filter.hpp"
#include "harness/gate/golden/golden.hpp"
#include "harness/gate/ports/port.hpp"
#include "harness/gate/user_kernels/declaration.hpp"
#include "harness/gate/user_kernels/launch.hpp"
#include "harness/gate/user_kernels/programs.hpp"

namespace samebits {
namespace {

using KernelPointer = std::shared_ptr<const UserKernel>;

/// Whether a user's kernel can run the case. It is given no strides and no slice, and a launch
/// needs at least one element.
bool suits_a_kernel(const Case& test) {
  if (why_not_for_ports(test) || !test.call.strides.empty()) return false;
  const Request request = request_for(test);
  return !request.is_slice() && request.window.count > 0;
}

/// The values of one axis, each read by `read`.
template <class Value>
std::vector<Value> axis_values(const JsonNode& owner, std::string_view key,
                               std::vector<Value> absent, auto read) {
  const std::optional<JsonNode> list = owner.find(key);
  if (!list) return absent;
  std::vector<Value> values;
  for (const JsonNode& item : list->items()) values.push_back(read(item));
  if (values.empty()) list->fail("an empty list would leave the kernel without cases");
  return values;
}

Variables read_sizes(const JsonNode& node) {
  Variables sizes;
  for (const auto& [key, value] : node.members()) {
    const std::string name = lowercase(key);
    if (!is_plain_word(name) || name.find('-') != std::string::npos || name[0] <= '9')
      value.fail("a size's name has only letters, digits and _, and starts with a letter");
    if (name == "cap" || name == "seed") value.fail(formatted("give that in '{}s'", name));
    sizes[name] = value.parsed([](const std::string& text) { return evaluate(text, {}); });
  }
  return sizes;
}

void check_batch(const JsonNode& node, const std::string& batch,
                 const std::vector<Variables>& all_sizes) {
  bool has_several_rows = false;
  for (const Variables& sizes : all_sizes) {
    if (!sizes.contains(batch)) node.fail("it must be one of the 'sizes'");
    has_several_rows = has_several_rows || evaluate_real(batch, sizes) > 1;
  }
  if (!has_several_rows) node.fail("it is never above 1, so no batch would be checked");
}

/// One null if the kernel names no GPUs.
std::vector<const Gpu*> read_gpus(const JsonNode& node) {
  if (node.find("gpus") && node.find("caps"))
    node.at("caps").fail("give 'gpus' or 'caps', since a GPU has a cap of its own");
  return axis_values<const Gpu*>(node, "gpus", {nullptr}, [](const JsonNode& item) {
    return item.parsed([](const std::string& name) {
      const Gpu& gpu = parse_gpu(name);
      architecture_of(gpu);
      return &gpu;
    });
  });
}

std::string gpu_term(const Gpu* gpu) {
  return gpu == nullptr ? "" : formatted("/gpu={}", gpu->name);
}

class KernelExpander {
 public:
  explicit KernelExpander(std::span<const std::int64_t> caps) : caps_(caps) {}

  void add(const JsonNode& node, const Path& folder) {
    const KernelPointer kernel = read_kernel(node, folder, sources_);
    if (!names_.insert(kernel->name).second)
      node.fail(
          formatted("another kernel is named {}: give one of them a 'name'", quote(kernel->name)));
    node.blamed([&] {
      if (kernel->held_to == UserKernel::HeldTo::op) {
        for (const Gpu* gpu : read_gpus(node)) add_op_cases(node, kernel, gpu);
      } else {
        add_own_cases(node, kernel);
      }
    });
  }

  std::vector<Case> cases() && { return std::move(cases_); }

 private:
  void keep(Case test) {
    if (cases_.size() == max_cases)
      throw BadInput("too many cases: the limit is {}", grouped(max_cases));
    if (names_.insert(test.name).second) cases_.push_back(std::move(test));
  }

  /// `usual` unless the command line or the GPU gives caps.
  [[nodiscard]] std::vector<std::int64_t> caps_for(const Gpu* gpu,
                                                   std::vector<std::int64_t> usual) const {
    if (!caps_.empty()) return {caps_.begin(), caps_.end()};
    return gpu == nullptr ? std::move(usual) : std::vector{gpu->cap()};
  }

  std::vector<Case> op_cases(const JsonNode& node, const Gpu* gpu) {
    const std::vector<std::int64_t> caps = caps_for(gpu, {});
    if (const auto sweeps = node.find("sweeps")) return expand_sweeps(sweeps->items(), caps);
    std::vector<Case>& cases = built_in_[caps];
    if (cases.empty()) cases = expand_suites(load_suites({}), caps);
    return cases;
  }

  void add_op_cases(const JsonNode& node, const KernelPointer& kernel, const Gpu* gpu) {
    const Op& op = node.at("held_to").parsed(parse_op);
    const auto filters =
        axis_values<Filter>(node, "cases", {Filter(op.name)}, [](const JsonNode& item) {
          return item.parsed([](const std::string& text) { return Filter(text); });
        });
    const auto output = std::ranges::find(kernel->buffers, BufferDeclaration::Role::output,
                                          &BufferDeclaration::role);
    const auto instance = std::make_shared<const UserKernelCase>(
        UserKernelCase{.kernel = kernel,
                       .output = static_cast<std::size_t>(output - kernel->buffers.begin()),
                       .gpu = gpu});

    const std::size_t before = cases_.size();
    for (Case& test : op_cases(node, gpu)) {
      const auto selects = [&](const Filter& filter) { return filter.matches(test.name); };
      if (test.call.op != &op || std::ranges::none_of(filters, selects) || !suits_a_kernel(test))
        continue;
      test.name += "/kernel=" + kernel->name + gpu_term(gpu);
      test.expected = held_to::Reference{};
      test.user_kernel = instance;
      try {
        static_cast<void>(UserKernelLaunch(test));
      } catch (const BadInput& error) {
        throw BadInput("for {}: {}", test.name, error.what());
      }
      keep(std::move(test));
    }
    if (cases_.size() == before)
      throw BadInput("it selects no case of {} that a kernel can run", op.name);
  }

  void add_own_cases(const JsonNode& node, const KernelPointer& kernel) {
    const bool cap_matters = kernel->uses("cap") || kernel->depends_on_cap;
    const auto caps = axis_values<std::int64_t>(
        node, "caps", cap_matters ? std::vector<std::int64_t>{1, 3, 132} : std::vector{1L},
        read_cap);
    std::ranges::for_each(caps, check_cap);
    const std::vector<const Gpu*> gpus = read_gpus(node);
    UserKernelCase instance{.kernel = kernel,
                            .first_cap = gpus[0] == nullptr ? caps[0] : gpus[0]->cap(),
                            .first_gpu = gpus[0]};
    const auto patterns = axis_values<std::string>(
        node, "inputs", {"noise"}, [](const JsonNode& item) { return lowercase(item.text()); });
    const auto seeds = axis_values<std::uint64_t>(
        node, "seeds", {0}, [](const JsonNode& item) { return item.parsed(parse_seed); });

    Case test{.tier = parse_tier(node.text_or("tier", "quick")), .expected = held_to::Itself{}};
    const auto all_sizes = axis_values<Variables>(node, "sizes", {{}}, read_sizes);
    if (!kernel->batch.empty()) check_batch(node.at("batch"), kernel->batch, all_sizes);
    for (const Variables& sizes : all_sizes) {
      instance.sizes = sizes;
      for (const std::string& pattern : patterns) {
        instance.pattern = pattern;
        for (const std::uint64_t seed : seeds) {
          test.state.seed = seed;
          for (const Gpu* gpu : gpus) {
            instance.gpu = gpu;
            for (const std::int64_t cap : caps_for(gpu, caps)) {
              test.setting.cap = cap;
              add_outputs(test, instance);
            }
          }
        }
      }
    }
  }

  /// Adds a case for each output of the kernel.
  void add_outputs(Case test, UserKernelCase instance) {
    using Role = BufferDeclaration::Role;
    const UserKernel& kernel = *instance.kernel;
    const bool has_several =
        std::ranges::count(kernel.buffers, Role::output, &BufferDeclaration::role) > 1;
    bool has_rows = false;
    for (; instance.output < kernel.buffers.size(); ++instance.output) {
      if (kernel.buffers[instance.output].role != Role::output) continue;
      test.user_kernel = std::make_shared<const UserKernelCase>(instance);
      const UserKernelLaunch launch(test);
      if (element_count(launch.shape(), launch.dtype()) == 0)
        throw BadInput("an output is empty, so there is nothing to check");
      has_rows = has_rows || kernel.batch.empty() || launch.rows() < 2 ||
                 launch.row_alone(0).shape() != launch.shape();
      test.call.dtype = launch.dtype();

      std::string key =
          formatted("{}/{}/{}", kernel.name, user_kernel_rules, name_of(launch.dtype()));
      if (has_several) key += "/output=" + kernel.buffers[instance.output].name;
      for (const auto& [name, size] : instance.sizes)
        key += formatted("/{}={}", name,
                         std::visit([](auto value) { return formatted("{}", value); }, size));
      key += formatted("/input={}/seed={}", instance.pattern, test.state.seed);
      test.name = key + gpu_term(instance.gpu);
      if (instance.gpu == nullptr || instance.gpu->cap() != test.setting.cap)
        test.name += formatted("/cap={}", test.setting.cap);
      if (kernel.held_to == UserKernel::HeldTo::golden)
        test.expected = held_to::Golden{kernel.depends_on_cap ? test.name : key};
      keep(test);
    }
    if (!has_rows)
      throw BadInput("no output has the batch {} as its first axis", quote(kernel.batch));
  }

  std::span<const std::int64_t> caps_;
  KernelSources sources_;
  std::set<std::string> names_;                                      ///< of kernels and of cases
  std::map<std::vector<std::int64_t>, std::vector<Case>> built_in_;  ///< by caps
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> expand_with_kernels(std::span<const Suite> suites,
                                      std::span<const std::int64_t> caps) {
  std::vector<Case> cases = expand_sweeps(sweeps_of(suites), caps);
  KernelExpander expander(caps);
  for (const Suite& suite : suites) {
    const std::optional<JsonNode> kernels = suite.json.find("kernels");
    for (const JsonNode& node : kernels ? kernels->items() : std::vector<JsonNode>())
      expander.add(node, suite.file.parent_path());
  }
  std::ranges::move(std::move(expander).cases(), std::back_inserter(cases));
  add_program_cases(suites, cases);
  return cases;
}

}  // namespace samebits
