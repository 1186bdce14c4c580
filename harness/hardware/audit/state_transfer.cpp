#include "harness/hardware/audit/state_transfer.hpp"

#include <array>

#include "harness/compute/ops/registry.hpp"
#include "harness/core/gpus.hpp"
#include "harness/core/json/json_writer.hpp"
#include "harness/gate/cases/call_reader.hpp"

namespace samebits {
namespace {

/// A draw of which only the elements around the end of the first wave are computed, because the
/// cap starts to matter there.
Case draw_at(std::int64_t cap, std::string_view op_name, std::uint64_t elements) {
  constexpr std::uint64_t margin = 256;
  const Op& op = parse_op(op_name);
  return {.setting = {.rules = &parse_rules("torch"), .cap = cap},
          // The seed needs all 64 bits, and the first draw carries the offset past 32.
          .state = {.seed = 0x9E3779B97F4A7C15, .offset = 0xFFFFFFFC},
          .call = {.op = &op, .shape = {elements}, .arguments = {op.parameters, {}}},
          .slice = Window{.first = wave_of(cap) - margin, .count = 2 * margin}};
}

/// The draw is large enough that GPUs with different caps end at different offsets.
State state_after_first_draw(const Backend& backend, std::int64_t cap) {
  return run_case(draw_at(cap, "uniform", std::uint64_t{1} << 28), backend).after;
}

}  // namespace

std::string draw_and_save(const Backend& backend, std::int64_t cap) {
  const State state = state_after_first_draw(backend, cap);
  Json states = Json::object();
  for (const StateFormat format : writable_state_formats) {
    states.set(name_of(format), Json::list(encode_state({.format = format, .state = state})));
  }
  return states.one_line();
}

std::vector<Case> resuming_cases(std::int64_t cap) {
  std::vector<Case> cases;
  for (const StateFormat format : writable_state_formats) {
    Case& test = cases.emplace_back(draw_at(cap, "normal", 2 * wave_of(cap)));
    test.via = format;
    test.name = formatted("{}/via={}", state_transfer_op, name_of(format));
  }
  return cases;
}

void resume(std::span<AuditCase> audit_cases, const StateTransfer& transfer) {
  const std::string source = "the state saved on " + transfer.uuid;
  const JsonNode states = JsonNode::parse(transfer.states, source);
  for (AuditCase& audit_case : audit_cases) {
    if (audit_case.op() != state_transfer_op || !audit_case.test.via) continue;
    std::string saved;
    for (const JsonNode& byte : states.at(name_of(*audit_case.test.via)).items()) {
      saved += static_cast<char>(parse_integer("a byte", byte.text()));
    }
    audit_case.test.via.reset();
    audit_case.test.state = decode_state(saved, source).state;
    audit_case.right_state = state_after_first_draw(reference_backend(), transfer.cap);
    audit_case.answer = answer_of(audit_case.right_outcome());
  }
}

}  // namespace samebits
