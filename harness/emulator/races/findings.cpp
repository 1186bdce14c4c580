#include "harness/emulator/races/findings.hpp"

#include <array>
#include <string>

#include "harness/core/text.hpp"
#include "harness/emulator/isa/places.hpp"

namespace samebits::emulator {
namespace {

/// One of the two threads of a finding.
struct Party {
  RaceFault::Place place;
  std::string who;
  std::string where;
};

Party party_of(const Program& program, const LaunchConfig& config, std::uint64_t block,
               ThreadAt at) {
  const Statement& statement = program.kernel.statements[at.statement];
  return {{place_in(config.grid, block), place_in(config.block, at.thread), statement.source,
           statement.line, std::string(statement.opcode->text)},
          formatted("block {}, thread {}", place_text(config.grid, block),
                    place_text(config.block, at.thread)),
          formatted("{} ({})", statement.place(), printable(statement.opcode->text))};
}

std::string_view verb_for(Use use) {
  if (use == Use::read || use == Use::poll) return "reads it";
  return use == Use::copy ? "starts a copy to it" : "writes it";
}

}  // namespace

std::string_view race_name(RaceFault::Kind kind) {
  constexpr std::array<std::string_view, 4> names{"read-write", "write-write", "missing-wait",
                                                  "divergent-barrier"};
  return names.at(static_cast<std::size_t>(kind));
}

RaceFault fault_for(const Program& program, const LaunchConfig& config, const Timeline& timeline,
                    const Clash& clash) {
  const auto party = [&](Stamp stamp) {
    return party_of(program, config, timeline.index_of(timeline.block_at(stamp.time())),
                    {stamp.thread(), stamp.statement()});
  };
  const Party first = party(clash.earlier);
  const Party second = party(clash.later);
  const bool reads =
      (set_of(clash.earlier.use(), clash.later.use()) & set_of(Use::read, Use::poll)) != 0;
  RaceFault::Kind kind = reads ? RaceFault::Kind::read_write : RaceFault::Kind::write_write;
  std::string_view remedy = "no barrier orders the two";
  if (first.place.block != second.place.block) {
    remedy = "no fence and flag order the two blocks";
  } else if (clash.earlier.warp() == clash.later.warp()) {
    remedy = "no __syncwarp() or barrier orders the two";
  }
  if (clash.cause == Clash::Cause::stale_cache) {
    remedy =
        "a load through the read-only cache (__ldg, or const __restrict__) may miss any store of "
        "its own launch";
  } else if (clash.cause == Clash::Cause::unawaited_copy) {
    kind = RaceFault::Kind::missing_wait;
    remedy = "nothing has waited for the copy";
  }
  const std::string kernel = readable_name(program.kernel.name);
  return {formatted("{}: {} race on {}: {} {} at {}; {} {} at {}; {}", printable(kernel),
                    race_name(kind), clash.memory, first.who, verb_for(clash.earlier.use()),
                    first.where, second.who, verb_for(clash.later.use()), second.where, remedy),
          {kind, kernel, clash.memory, first.place, second.place}};
}

RaceFault fault_for(const Program& program, const LaunchConfig& config,
                    const Divergence& divergence) {
  constexpr std::array<std::string_view, 3> deeds{"waits at", "skips", "goes past it to"};
  const Party waiter = party_of(program, config, divergence.block, divergence.waiter);
  const Party other = party_of(program, config, divergence.block, divergence.other);
  const std::string kernel = readable_name(program.kernel.name);
  return {formatted("{}: divergent barrier: {} waits at {}, but {} {} {}; all threads of a block "
                    "must reach the same __syncthreads()",
                    printable(kernel), waiter.who, waiter.where, other.who,
                    deeds.at(static_cast<std::size_t>(divergence.cause)), other.where),
          {RaceFault::Kind::divergent_barrier, kernel, "", waiter.place, other.place}};
}

}  // namespace samebits::emulator
