// What is wrong with a program: a fault, a race, or a difference with its likely cause.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/output/report.hpp"
#include "harness/programs/saved_output.hpp"
#include "harness/programs/verdict/divergence.hpp"

namespace samebits {

struct ProgramFinding {
  enum class Kind {
    fault,
    race,
    grid,
    float_atomic,
    atomic_order,
    unwritten_memory,
    matrix_units,
    architecture,
    print_order,
    host_code,
    output,
    differs_by_itself,
    failing_command,
    unknown,
  };

  Kind kind = Kind::unknown;
  std::string kernel;  ///< empty if none is to blame
  SourcePlace place;
  std::string problem;

  /// Which run shows it, or which two runs.
  std::vector<std::string> runs;
  std::optional<Divergence> divergence;

  // Only a rerun can tell these.
  std::optional<ElementDifferences> written_elements;
  std::optional<ElementDifferences> result_elements;

  /// Further rows of the table that sets the two runs side by side.
  std::vector<Row> rows;

  /// The end of what the command printed, if nobody has seen that.
  std::string log;
};

/// The cause that is left for a kernel whose result follows the order, if it has no race.
inline constexpr std::string_view unwritten_in_block =
    "it read shared memory or a variable that it never wrote";

/// Two orders also differ in the poison that fills unwritten memory. Only reruns can tell which of
/// the two a result follows.
enum class Follows { either, order, poison };

/// The problem of a finding whose cause was inferred.
std::string likely_because(std::string_view cause);

/// Such as "float-atomic".
std::string_view name_of(ProgramFinding::Kind kind);

/// Such as "a100, backwards", from what a trace's header says.
std::string run_label(const TraceFacts& about);

/// For a step that is a fault or a race.
ProgramFinding finding_of_remark(const TraceStep& remark, const TraceFacts& about);

/// Names the likely cause, from how the two runs and the two launches differ.
ProgramFinding finding_of_divergence(Divergence divergence, const TraceFacts& about_a,
                                     const TraceFacts& about_b, Follows follows = Follows::either);

}  // namespace samebits
