// Each command takes its options as they were typed, calls the library and returns what to print.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/output/report.hpp"

namespace samebits::cli {

enum class Exit { done = 0, differs = 1, bad_input = 2, cannot_run = 3 };

struct Result {
  Report report;
  Exit exit = Exit::done;
  std::string error;  ///< for standard error, if the report is of a run that broke off
};

using Words = std::vector<std::string>;
using Word = std::optional<std::string>;

struct SelectionOptions {
  Words filters;
  Words suites;
  Word golden;
  std::string tier = "quick";
  Words caps;
  std::string shard = "1/1";
};

struct CheckOptions {
  SelectionOptions selection;
  Word backend;
  Word plugin;
  Word results;
  std::string timeout = "60s";
  Word junit;
  Word waivers;
  std::string repeat = "1";
  bool require_gpu = false;
  bool fail_fast = false;
  bool exact = false;
  std::string program;
};

struct ExportOptions {
  std::string folder;
  SelectionOptions selection;
};

struct LintOptions {
  std::string file;
  Words flags;
};

struct ListOptions {
  std::string what = "cases";
  SelectionOptions selection;
};

struct GenOptions {
  std::string op;
  Words assignments;
  Word dtype;
  Word shape;
  Word strides;
  Word input;
  std::string rules = "torch";
  Word gpu;
  Word cap;
  std::string seed = "0";
  std::string offset = "0";
  Word state_in;
  Word state_out;
  Word state_format;
  Word slice;
  std::string backend = "simd";
  Word output;
  bool no_digest = false;
};

struct ReplayOptions {
  std::string file;
  Words rules;
  Words gpus;
  Words caps;
  Word seed;
  Word offset;
  Word state_in;
  std::string backend = "simd";
  Word output;
  bool offsets_only = false;
  bool strict = false;
};

struct GoldenOptions {
  Words filters;
  Words suites;
  Word golden;
  std::string reason;
  bool prune = false;
};

struct StateOptions {
  Words files;
  std::string format;
  std::string output;
  Words against;
};

/// The call that a user believes to have drawn a tensor.
struct BeliefOptions {
  Word op;
  Word dtype;
  std::string rules = "torch";
  Word seed;
  std::string offset = "0";
  Word max_offset;
  Word shape;
};

struct DiffOptions {
  Words words;  ///< files, and the op's parameters
  BeliefOptions belief;
  bool shards = false;
  Word axis;
  Word html;
};

struct IdentifyOptions {
  BeliefOptions belief;
  Words assignments;
  Word input;
  Word head;
  Word tail;
  Word values;
  Word indices;
};

struct SfuOptions {
  std::string stride = "1";
};

struct IsaOptions {
  Words opcodes;
  Word write_ptx;
};

struct AuditOptions {
  Words filters;
  std::string out;
  Words devices;
  Words emulate;
  Word inject;
  std::string repeat = "2";
  Word duration;
  std::string streams = "2";
  std::string memory = "256M";
  std::string timeout = "120s";
  Word host;
  Words suites;
  std::string program;
};

struct FleetOptions {
  Words paths;
  Words expect;
  std::string gpus_per_host = "1";
  Word baseline;
  std::string max_age = "24h";
  bool allow_emulated = false;
  Words suites;
  Word suite_digest;
  Word junit;
  Word html;
};

Result check(const CheckOptions& options);
Result cases_export(const ExportOptions& options);
Result lint(const LintOptions& options);
Result list(const ListOptions& options);
Result gen(const GenOptions& options);
Result replay(const ReplayOptions& options);
Result golden_verify(const GoldenOptions& options);
Result golden_diff(const GoldenOptions& options);
Result golden_update(const GoldenOptions& options);
Result state_show(const StateOptions& options);
Result state_convert(const StateOptions& options);
Result state_compare(const StateOptions& options);
Result diff(const DiffOptions& options);
Result identify(const IdentifyOptions& options);
Result sfu(const SfuOptions& options);
Result isa(const IsaOptions& options);
Result audit(const AuditOptions& options);
Result fleet(const FleetOptions& options);

}  // namespace samebits::cli
