// A trace is a sequence of steps, such as a program's launches and copies or a script's ops. It is
// stored as lines of JSON: a header, the steps and an end. docs/reference/run.md has the format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

inline constexpr int trace_format_version = 1;
inline constexpr std::size_t max_trace_line_bytes = 1 << 20;
inline constexpr std::size_t max_step_inputs = 256;
inline constexpr std::size_t max_step_outputs = 256;

/// Named texts that describe a trace or a step. They explain a difference, and never are one.
using TraceFacts = std::map<std::string, std::string, std::less<>>;

/// The empty text for a fact that is absent.
std::string_view fact(const TraceFacts& facts, std::string_view name);

struct SourcePlace {
  std::string file;  ///< empty if it is not known
  std::uint64_t line = 0;
};

struct TraceStep {
  /// The bytes that a step read from one output of an earlier step, or from outside the trace.
  struct Input {
    std::optional<std::uint64_t> step;
    std::uint64_t output = 0;
    std::string source;  ///< what wrote them, if no step did
    std::string digest;
  };

  struct Output {
    std::string name;
    std::string dtype;  ///< empty if it is not known
    std::uint64_t bytes = 0;
    std::string digest;
    SourcePlace place;  ///< of the statement that wrote it
  };

  std::uint64_t number = 0;
  std::string kind;
  std::string name;
  SourcePlace place;
  std::uint64_t thread = 0;  ///< numbered across all processes
  bool is_result = false;    ///< two traces are equal if their results are
  std::string read;          ///< the digest of all the inputs' bytes together
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  TraceFacts facts;
};

// Each line has its newline. Very long texts are shortened, so that a line stays within its limit.
std::string trace_header_line(const TraceFacts& about);
std::string trace_step_line(const TraceStep& step);
std::string trace_end_line(std::uint64_t steps);

/// Whether a file that begins so is meant to be a trace.
bool begins_like_a_trace(std::string_view start);

// These throw BadInput.
TraceFacts parse_trace_header(std::string_view line);

/// Nothing for the end. `number` is how many steps came before the line.
std::optional<TraceStep> parse_trace_step(std::string_view line, std::uint64_t number);

}  // namespace samebits
