#include "harness/emulator/ptxas/fusion.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "harness/emulator/ptxas/statements.hpp"

namespace samebits::emulator {
namespace {

constexpr std::string_view doubt_by_layout =
    "whether ptxas fuses a product into this sum depends on how it rearranges loops and branches";
constexpr std::string_view doubt_by_route =
    "a product reaches this sum by a route that ptxas may see through, and then fuse the two";
constexpr std::string_view doubt_by_constant =
    "ptxas may find a factor of this sum's product to be constant, and then not fuse the two";
constexpr std::string_view doubt_by_warp_sync =
    "before sm_90, the shuffle, vote or barrier between this sum and its product may keep the two "
    "apart";
constexpr std::string_view doubt_by_rival =
    "this sum shares a product with another, whose fusion is not sure";

using Sums = std::vector<std::size_t>;
using Addend = std::pair<ValueId, std::uint64_t>;  ///< a value, or the bits of a constant

class FusionFinder {
 public:
  FusionFinder(const Facts& facts, const Uses& uses, const Layout& layout, PtxasOptions options)
      : facts_(facts), uses_(uses), layout_(layout), options_(options) {}

  Fusions run(const std::set<std::size_t>& halves) && {
    Sums sums;
    for (std::size_t b = 0; b < facts_.flow.size(); ++b) {
      for (std::size_t i = facts_.flow[b].first; i < facts_.flow[b].end; ++i) {
        if (!uses_.is_live(i)) continue;
        if (is_free_sum(at(i))) sums.push_back(i);
        if (const auto variable = facts_.promotable_variable(i)) {
          const ValueIds& results = facts_.values.of(i).results;
          loaded_[*variable].insert(loaded_[*variable].end(), results.begin(), results.end());
        }
      }
    }
    for (std::size_t i = 0; i < facts_.body.statements.size(); ++i) {
      if (uses_.is_live(i) && is_free_product(at(i)) && !facts_.unit_factor(i)) examine(i);
    }
    // Products with one use have their turn first, except among pairs.
    for (const std::size_t sum : sums) {
      if (!float_type(at(sum)).ends_with("x2") && !halves.contains(sum)) choose(sum, 1);
    }
    for (const std::size_t sum : sums) {
      choose(sum, sums.size());
      for (const std::size_t position : {0U, 1U}) {
        if (facts_.source(sum, position).is_flushed) doubt(sum, position, doubt_by_route);
      }
    }
    spread_doubts();
    return std::move(found_);
  }

 private:
  /// A product whose every use is a sum that could absorb it.
  struct Candidate {
    Sums sums;
    bool is_an_addend = false;  ///< of a fused sum, so that it has to be computed after all
    bool is_sure = true;
  };

  [[nodiscard]] const Statement& at(std::size_t i) const { return facts_.body.statements[i]; }
  [[nodiscard]] ValueId result(std::size_t i) const { return facts_.values.of(i).results[0]; }

  [[nodiscard]] bool could_absorb(std::size_t statement, std::size_t product) const {
    const Statement& sum = at(statement);
    return is_free_sum(sum) && float_type(sum) == float_type(at(product)) &&
           sum.opcode->has_modifier({"ftz"}) == at(product).opcode->has_modifier({"ftz"}) &&
           facts_.source(statement, 0).origin != facts_.source(statement, 1).origin;
  }

  /// The values that a use chooses it for, if ptxas may make that choice itself.
  [[nodiscard]] std::optional<ValueIds> doubtful_choice(const Use& use) const {
    bool is_doubtful = false;
    ValueIds chosen{use.value};
    if (!use.statement) {
      const Value& value = facts_.values[use.value];
      is_doubtful = value.kind == Value::Kind::merge
                        ? layout_.cut(use.block, value.place) != Cut::sure
                        : !facts_.guard(value.place).varies();
    } else if (const Statement& user = at(*use.statement); user.opcode->mnemonic == "st") {
      const auto variable = facts_.promotable_variable(*use.statement);
      is_doubtful = variable.has_value();
      if (variable) chosen = loaded_.at(*variable);
    } else if (user.opcode->mnemonic == "selp" && has_shape(user, 3)) {
      is_doubtful = !facts_.source(*use.statement, 2).varies();
      chosen = {result(*use.statement)};
    }
    return is_doubtful ? std::optional(chosen) : std::nullopt;
  }

  /// Whether the statement may turn out to leave the bits of a source as they are, or its sign.
  [[nodiscard]] bool may_be_a_copy(std::size_t statement) const {
    const Opcode& opcode = *at(statement).opcode;
    if (opcode.is_one_of(
            {"mov", "abs", "neg", "shl", "shr", "and", "or", "xor", "prmt", "bfe", "bfi"}))
      return !opcode.has_modifier({"ftz"}) || opcode.mnemonic == "abs";
    if (opcode.mnemonic == "cvt") return !opcode.has_type({"f16", "bf16", "f32", "f64"});
    if (!has_shape(at(statement), 2)) return false;
    const Fact& a = facts_.source(statement, 0);
    const Fact& b = facts_.source(statement, 1);
    if (opcode.is_one_of({"min", "max"})) return a.origin == b.origin;
    if (float_type(at(statement)).empty())
      return (a.is_constant() && a.bits <= 1) || (b.is_constant() && b.bits <= 1);
    return opcode.mnemonic == "mul" && (may_be_one(a) || may_be_one(b));
  }

  [[nodiscard]] static bool may_be_one(const Fact& factor) {
    constexpr std::uint64_t f16_ones = 0x3C003C00;
    constexpr std::uint64_t bf16_ones = 0x3F803F80;
    if (factor.is_constant()) return factor.bits == f16_ones || factor.bits == bf16_ones;
    return !factor.varies();
  }

  /// The sums that a use would hand the product on to, if ptxas saw through it.
  [[nodiscard]] Sums sums_behind(const Use& first, std::size_t product) const {
    Sums sums;
    std::set<ValueId> seen;
    for (std::vector<Use> open{first}; !open.empty();) {
      const Use use = open.back();
      open.pop_back();
      ValueIds passed_on = doubtful_choice(use).value_or(ValueIds{});
      if (use.statement && could_absorb(*use.statement, product)) {
        sums.push_back(*use.statement);
      } else if (use.statement && may_be_a_copy(*use.statement)) {
        passed_on = facts_.values.of(*use.statement).results;
      }
      facts_.flow.spend(passed_on.size() + 1);
      for (const ValueId id : passed_on) {
        if (seen.insert(id).second)
          open.insert(open.end(), uses_.of(id).begin(), uses_.of(id).end());
      }
    }
    return sums;
  }

  /// A product with an immediate factor costs no register where it is fused, so ptxas takes it
  /// to sums in other blocks too.
  [[nodiscard]] Constancy immediacy(std::size_t product) const {
    return std::min(facts_.source(product, 0).immediacy(), facts_.source(product, 1).immediacy());
  }

  void examine(std::size_t product) {
    const std::size_t block = facts_.flow.block_of(product);
    const bool travels = immediacy(product) == Constancy::constant;
    Sums sums;
    std::vector<Use> others;
    for (const Use& use : uses_.of(result(product))) {
      const bool is_in_reach = travels ? !layout_.may_be_copied_without(block, use.block)
                                       : layout_.are_joined(block, use.block);
      if (is_in_reach && use.statement && could_absorb(*use.statement, product)) {
        sums.push_back(*use.statement);
      } else {
        others.push_back(use);
      }
    }
    if (!others.empty()) return doubt_unless_needed(product, sums, others);

    const Fact& a = facts_.source(product, 0);
    const Fact& b = facts_.source(product, 1);
    candidates_[result(product)] = {sums};
    const bool may_gain_uses =
        uses_.has_lingering_use(result(product)) || std::ranges::any_of(sums, [&](std::size_t sum) {
          return layout_.may_be_copied_without(facts_.flow.block_of(sum), block);
        });
    for (const std::size_t sum : sums) {
      // A factor of 1 or the number of uses makes a difference only beside a second product.
      const bool has_rival =
          is_a_product(facts_.source(sum, 0)) && is_a_product(facts_.source(sum, 1));
      const bool may_fold =
          (!a.varies() && !b.varies()) || (has_rival && (may_be_one(a) || may_be_one(b)));
      const std::size_t position = position_in(sum, product);
      if (may_fold) doubt(sum, position, doubt_by_constant);
      if (has_rival && may_gain_uses) doubt(sum, position, doubt_by_layout);
      if (!travels && options_.branches_at_warp_syncs &&
          layout_.has_warp_sync_between(product, sum))
        doubt(sum, position, doubt_by_warp_sync);
    }
  }

  void doubt(std::size_t sum, std::size_t position, std::string_view reason) {
    found_.doubts.emplace(sum, reason);
    if (Candidate* product = candidate(sum, position)) product->is_sure = false;
  }

  [[nodiscard]] bool is_a_product(const Fact& fact) const {
    const auto maker = facts_.maker(fact);
    return maker && is_free_product(at(*maker));
  }

  [[nodiscard]] std::size_t position_in(std::size_t sum, std::size_t product) const {
    return facts_.source(sum, 0).origin == result(product) ? 0 : 1;
  }

  [[nodiscard]] Addend addend(std::size_t sum, std::size_t product) const {
    const Fact& other = facts_.source(sum, 1 - position_in(sum, product));
    return other.is_constant() ? Addend{0, other.bits} : Addend{other.origin, 0};
  }

  /// A product stays apart if one of its `others` uses needs it rounded, whatever else ptxas does.
  void doubt_unless_needed(std::size_t product, Sums sums, const std::vector<Use>& others) {
    const std::size_t block = facts_.flow.block_of(product);
    std::string_view reason = doubt_by_layout;
    std::set<std::size_t> needing;  // blocks
    std::set<std::size_t> near;
    const auto is_out_of_reach = [&](std::size_t sum) {
      const bool may_sink =
          !facts_.flow.is_in_loop(facts_.flow.block_of(sum), facts_.flow[block].loop);
      if (immediacy(product) != Constancy::varying || may_sink || layout_.may_be_hoisted(sum))
        return false;
      if (near.empty()) near = layout_.perhaps_joined(block);
      return !near.contains(facts_.flow.block_of(sum));
    };
    std::set<Addend> addends;
    for (const std::size_t sum : sums) addends.insert(addend(sum, product));
    for (const Use& use : others) {
      Sums behind = sums_behind(use, product);
      // ptxas may merge a sum with an equal one that is within reach.
      if (!use.statement || !could_absorb(*use.statement, product) ||
          !addends.contains(addend(*use.statement, product)))
        std::erase_if(behind, is_out_of_reach);
      if (behind.empty() && !doubtful_choice(use) && !may_be_skipped(use, block))
        needing.insert(use.block);
      if (!behind.empty() && use.statement && !could_absorb(*use.statement, product))
        reason = doubt_by_route;
      sums.insert(sums.end(), behind.begin(), behind.end());
    }
    if (sums.empty() || layout_.surely_leads_to(block, needing)) return;
    for (const std::size_t sum : sums) found_.doubts.emplace(sum, reason);
  }

  /// Whether some copy of the product's block may lack the use.
  [[nodiscard]] bool may_be_skipped(const Use& use, std::size_t block) const {
    const std::size_t loop = facts_.flow[use.block].loop;
    if (facts_.is_unrollable(loop) && facts_.flow.is_in_loop(block, loop) &&
        !layout_.serves_every_turn(use))
      return true;
    return use.statement && facts_.guard(*use.statement).constancy == Constancy::perhaps;
  }

  Candidate* candidate(std::size_t sum, std::size_t position) {
    const auto found = candidates_.find(facts_.source(sum, position).origin);
    return found == candidates_.end() ? nullptr : &found->second;
  }

  /// Of two products, a sum takes the one with fewer uses, or else the first.
  void choose(std::size_t sum, std::size_t most_uses) {
    if (found_.by_sum.contains(sum)) return;
    std::optional<std::size_t> best;
    for (const std::size_t position : {1U, 0U}) {
      const Candidate* product = candidate(sum, position);
      if (product == nullptr || product->is_an_addend || product->sums.size() > most_uses) continue;
      most_uses = product->sums.size();
      best = position;
    }
    if (!best) return;
    found_.by_sum[sum] = {facts_.values[facts_.source(sum, *best).origin].place, *best};
    if (Candidate* rival = candidate(sum, 1 - *best)) rival->is_an_addend = true;
  }

  void spread_doubts() {
    // Nothing beats a first source that has no other use.
    const auto is_settled = [&](std::size_t sum) {
      const Candidate* first = candidate(sum, 0);
      return first != nullptr && first->is_sure && first->sums.size() == 1;
    };
    std::erase_if(found_.doubts, [&](const auto& entry) { return is_settled(entry.first); });
    std::set<const Candidate*> shared;
    Sums open;
    for (const auto& [sum, reason] : found_.doubts) open.push_back(sum);
    while (!open.empty()) {
      const std::size_t sum = open.back();
      open.pop_back();
      for (const std::size_t position : {0U, 1U}) {
        const Candidate* product = candidate(sum, position);
        if (product == nullptr || !shared.insert(product).second) continue;
        for (const std::size_t other : product->sums) {
          if (!is_settled(other) && found_.doubts.emplace(other, doubt_by_rival).second)
            open.push_back(other);
        }
      }
    }
  }

  const Facts& facts_;
  const Uses& uses_;
  const Layout& layout_;
  PtxasOptions options_;
  std::map<std::uint64_t, ValueIds> loaded_;  ///< by promotable variable
  std::map<ValueId, Candidate> candidates_;
  Fusions found_;
};

}  // namespace

Fusions find_fusions(const Facts& facts, const Uses& uses, const Layout& layout,
                     PtxasOptions options, const std::set<std::size_t>& halves) {
  return FusionFinder(facts, uses, layout, options).run(halves);
}

}  // namespace samebits::emulator
