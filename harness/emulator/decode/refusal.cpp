#include "harness/emulator/decode/refusal.hpp"

#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

constexpr std::string_view no_clusters = "clusters of blocks are not modelled";

void stop_launch(Warp& /*warp*/, const Instruction& instruction) {
  throw NotModelled("{}", static_cast<const Refusal*>(instruction.def)->message);
}

}  // namespace

Refusal::Refusal(const Function& kernel, std::size_t index, std::string_view problem)
    : InstructionDef{.plain = stop_launch, .fastest = stop_launch} {
  const Statement& statement = kernel.statements[index];
  what = {std::string(statement.opcode->text), std::string(problem), statement.line,
          statement.source};
  message = refusal_message(kernel, statement, problem);
}

std::string refusal_message(const Function& kernel, const Statement& statement,
                            std::string_view problem) {
  return formatted("the emulator cannot run {} (kernel {}, {}): {}", quote(statement.opcode->text),
                   quote(readable_name(kernel.name)), statement.place(), problem);
}

std::string_view why_left_out(const Opcode& opcode) {
  if (opcode.is_one_of({"tcgen05"}))
    return "the tensor cores' tcgen05 instructions are not modelled";
  if (opcode.is_one_of({"tensormap"}) ||
      (opcode.is_one_of({"cp"}) && opcode.has_modifier({"bulk"})))
    return "the bulk copies of the tensor memory accelerator (TMA) are not modelled";
  if (opcode.is_one_of({"mapa", "getctarank", "clusterlaunchcontrol"}) ||
      (opcode.has_modifier({"shared::cluster"}) && !opcode.is_one_of({"isspacep"})) ||
      (opcode.is_one_of({"barrier"}) && opcode.has_modifier({"cluster"})))
    return no_clusters;
  return {};
}

std::string why_no_value(std::string_view special_register) {
  std::string problem = "it does not model the operand " + quote(special_register);
  if (special_register.find("cluster") != std::string_view::npos)
    return formatted("{}, since {}", problem, no_clusters);
  for (const char* prefix : {"%smid", "%nsmid", "%warpid", "%clock", "%globaltimer", "%pm"}) {
    if (special_register.starts_with(prefix))
      return problem + ", whose value depends on where or when a thread runs";
  }
  return problem;
}

}  // namespace samebits::emulator
