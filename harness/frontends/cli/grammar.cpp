// Every command and flag, with its help.
#include "harness/frontends/cli/command.hpp"
#include "harness/frontends/cli/completion.hpp"

namespace samebits::cli {
namespace {

constexpr const char* filter_help =
    "Terms such as uniform/f16/cap=10*; any filter may select a case";
constexpr const char* suite_help = "Use this suite instead of the built-in ones; may be repeated";
constexpr const char* golden_help = "The golden folder (default: the checkout's)";

void declare_selection(Command& command, SelectionOptions& options) {
  command.rest("FILTER", options.filters, filter_help);
  command.option("--tier", "TIER", options.tier, "quick (default) or full");
  command.repeatable("--suite", "FILE", options.suites, suite_help);
  command.option("--golden", "DIR", options.golden, golden_help);
  command.repeatable("--caps", "LIST", options.caps, "Run at these caps instead, such as 132,864");
  command.option("--shard", "I/N", options.shard, "Take the Ith of N disjoint parts, from 1");
}

void declare_check(Command& app, CheckOptions& options, Invocation& invocation) {
  Command command(app, "check", "Hold the kernels and the reference to the goldens",
                  "check normal/bf16 --tier full --junit report.xml");
  declare_selection(command, options.selection);
  command.option("--backend", "B", options.backend,
                 "cuda, emulator, simd or reference (default: cuda if there is a GPU)");
  command.flag("--require-gpu", options.require_gpu,
               "Exit with 3 unless a real GPU runs the kernels");
  const Option plugin =
      command.option("--plugin", "FILE", options.plugin, "Check this shared library instead");
  command.option("--timeout", "TIME", options.timeout, "For each call of a plug-in (default: 60s)")
      .needs(plugin);
  command.option("--results", "DIR", options.results,
                 "Check the files that came back for `cases export DIR` instead");
  command.excludes("--plugin", {"--backend", "--require-gpu", "--results"});
  command.excludes("--results", {"--backend", "--require-gpu", "--suite", "--golden", "--caps"});
  command.flag("--exact", options.exact, "Fail a case that needs a named rule, such as any-nan");
  command.option("--repeat", "N", options.repeat, "Run each case N times");
  command.flag("--fail-fast", options.fail_fast, "Stop at the first failure");
  command.option("--waivers", "FILE", options.waivers, "Known failures, each with its reason");
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  command.runs(check, options, invocation);
}

void declare_cases(Command& app, ExportOptions& options, Invocation& invocation) {
  Command cases(app, "cases", "Take the cases to another machine", "cases export board");
  Command command(cases, "export", "Write calls and inputs as JSON and .npy",
                  "cases export board uniform/f32 max");
  command.option("DIR", "", options.folder, "`check --results DIR` judges what comes back")
      .required();
  declare_selection(command, options.selection);
  command.runs(cases_export, options, invocation);
}

void declare_list(Command& app, ListOptions& options, Invocation& invocation) {
  Command command(app, "list", "Show the cases, ops, GPUs or rules, or compare some GPUs or rules",
                  "list gpus a100 h100-sxm l40s");
  command.option("WHAT", "", options.what, "cases (default), ops, gpus or rules");
  declare_selection(command, options.selection);
  command.runs(list, options, invocation);
}

void declare_gen(Command& app, GenOptions& options, Invocation& invocation) {
  Command command(app, "gen", "Compute what a framework gives on a GPU",
                  "gen normal std=0.02 --shape 1024,1024 --seed 42 --gpu a100 -o w.npy");
  command.option("OP", "", options.op, "`samebits list ops` shows them").required();
  command.rest("PARAMETER", options.assignments, "KEY=VALUE, such as low=-1");
  command.option("--dtype", "T", options.dtype, "Default: f32, or that of the input");
  command.option("--shape", "DIMS", options.shape, "Such as 2,3");
  command.option("--strides", "LIST", options.strides,
                 "In elements, such as 1,2 (default: row-major)");
  command.option("--input", "FILE", options.input,
                 "FILE or FILE:KEY, for max, dropout, bernoulli or multinomial");
  command.option("--as", "RULES", options.rules,
                 "torch (default), a release such as 2.6.0, paddle or paddle-deterministic");
  command.option("--gpu", "NAME", options.gpu, "`samebits list gpus` shows them")
      .excludes(command.option("--cap", "N", options.cap, "The most blocks that a launch may use"));
  command.option("--state-in", "FILE", options.state_in, "Start from a saved generator state")
      .excludes(command.option("--seed", "S", options.seed, "Default: 0"))
      .excludes(command.option("--offset", "O", options.offset, "In 32-bit words (default: 0)"));
  command.option("--state-format", "FORMAT", options.state_format, "torch-16, torch-816 or paddle")
      .needs(command.option("--state-out", "FILE", options.state_out, "Save the state afterwards"));
  command.option("--slice", "FROM:TO", options.slice, "Only these flat indices; TO is excluded");
  command.option("--backend", "B", options.backend, "simd (default), reference, emulator or cuda");
  command.option("-o,--output", "FILE", options.output,
                 ".npy, .safetensors, .h5, .bin, or - for standard output");
  command.flag("--no-digest", options.no_digest, "Skip the SHA-256, which -o - never computes");
  command.runs(gen, options, invocation);
}

void declare_replay(Command& app, ReplayOptions& options, Invocation& invocation) {
  Command command(app, "replay", "Predict a whole seeded program, and find its hazards",
                  "replay program.json --seed 42 --gpu a100,h100-sxm");
  command.option("FILE", "", options.file, "A JSON list of calls").required();
  command.repeatable("--as", "RULES", options.rules, "Default: torch. Give two to compare them");
  command.repeatable("--gpu", "NAME", options.gpus, "Give two to compare them");
  command.repeatable("--cap", "N", options.caps, "In place of a GPU");
  command.option("--state-in", "FILE", options.state_in, "Start from a saved generator state")
      .excludes(command.option("--seed", "S", options.seed, "Default: 0"))
      .excludes(command.option("--offset", "O", options.offset, "In 32-bit words (default: 0)"));
  command.option("--backend", "B", options.backend, "simd (default), reference, emulator or cuda");
  command.option("-o,--output", "DIR", options.output, "Write each call's tensor here, as .npy");
  command.flag("--offsets-only", options.offsets_only, "Give offsets and hazards, but no digests");
  command.flag("--strict", options.strict, "Exit with 1 if two calls share a Philox word");
  command.runs(replay, options, invocation);
}

void declare_golden(Command& app, GoldenOptions& options, Invocation& invocation) {
  Command golden(app, "golden", "Verify, compare or rewrite the goldens", "golden diff uniform");
  Command verify(golden, "verify",
                 "Check the files, the manifest and the suites against each other",
                 "golden verify");
  Command diff(golden, "diff", "Say what an update would change", "golden diff uniform");
  Command update(golden, "update", "Write the reference's answers",
                 "golden update --suite mine.json --golden goldens");
  for (Command* command : {&verify, &diff, &update}) {
    command->rest("FILTER", options.filters, filter_help);
    command->repeatable("--suite", "FILE", options.suites, suite_help);
    command->option("--golden", "DIR", options.golden, golden_help);
  }
  update.option("--reason", "TEXT", options.reason, "Why answers change; the manifest keeps it");
  update.flag("--prune", options.prune, "Also remove the goldens of suites that are not loaded");
  verify.runs(golden_verify, options, invocation);
  diff.runs(golden_diff, options, invocation);
  update.runs(golden_update, options, invocation);
}

void declare_state(Command& app, StateOptions& options, Invocation& invocation) {
  Command state(app, "state", "Show, convert or compare saved generator states",
                "state show rng_state.pth");
  Command show(state, "show", "Print the format, seed and offset", "state show state.bin");
  show.rest("FILE", options.files, "Checkpoints, raw PyTorch states, or Paddle's as JSON")
      .required();
  show.runs(state_show, options, invocation);

  Command convert(state, "convert", "Write a state in another format",
                  "state convert old.bin --to torch-16 -o new.bin");
  convert.repeatable("FILE", "", options.files, "The state or the checkpoint to read")
      .only_once()
      .required();
  convert.option("--to", "FORMAT", options.format, "torch-16, torch-816 or paddle").required();
  convert.option("-o,--output", "FILE", options.output, "Or - for standard output").required();
  convert.runs(state_convert, options, invocation);

  Command compare(state, "compare", "Find ranks that share a stream, or that resumed wrongly",
                  "state compare resumed/rng_*.pth --against saved/rng_*.pth");
  compare.rest("FILE", options.files, "One for each rank").required();
  compare.rest("--against", options.against, "What the same ranks saved, in the same order");
  compare.runs(state_compare, options, invocation);
}

Option declare_belief(Command& command, BeliefOptions& options) {
  command.option("--as", "RULES", options.rules, "Default: torch");
  command.option("--offset", "O", options.offset, "In 32-bit words (default: 0)");
  return command.option("--seed", "S", options.seed, "The seed that the program set");
}

void declare_diff(Command& app, DiffOptions& options, Invocation& invocation) {
  Command command(app, "diff", "Compare tensors bit for bit, and say why they differ",
                  "diff a100.pt h100.pt --op randn --seed 42");
  command.rest("FILE", options.words, "Two of FILE or FILE:KEY, and any KEY=VALUE of --op")
      .required();
  command.option("--dtype", "T", options.belief.dtype,
                 "Of raw bytes; bf16 also reads uint16 as that");
  const Option op = command.option("--op", "OP", options.belief.op, "The call that drew both");
  declare_belief(command, options.belief).needs(op);
  command.option("--shape", "DIMS", options.belief.shape, "Of multinomial's weights").needs(op);
  command.option("--max-offset", "O", options.belief.max_offset, "How far to search (default: 1e6)")
      .needs(op);
  command.flag("--shards", options.shards, "Compare the first file with the others, joined");
  command.option("--axis", "N", options.axis, "To join along (default: the one that fits)");
  command.option("--html", "FILE", options.html, "Also draw where the differences lie");
  command.runs(diff, options, invocation);
}

void declare_identify(Command& app, IdentifyOptions& options, Invocation& invocation) {
  Command command(app, "identify", "Find the GPUs that fit a tensor or a few printed values",
                  "identify randn --seed 1 --shape 9483264 --tail=-0.6970,-0.7780,0.3267");
  command.option("OP", "", options.belief.op, "`samebits list ops` shows them").required();
  command.rest("PARAMETER", options.assignments, "KEY=VALUE, such as low=-1");
  declare_belief(command, options.belief).required();
  command.option("--max-offset", "O", options.belief.max_offset,
                 "Search the offsets up to this one");
  command.option("--dtype", "T", options.belief.dtype,
                 "Default: that of the file or printout, or the op's usual one");
  command.option("--shape", "DIMS", options.belief.shape, "Of the whole tensor");
  command.option("--input", "FILE", options.input, "The whole tensor, as FILE or FILE:KEY");
  command.option("--head", "VALUES", options.head, "Its first values");
  command.option("--tail", "VALUES", options.tail, "Its last values");
  const Option values = command.option("--values", "TEXT", options.values,
                                       "A pasted tensor([...]), or the values at --indices");
  command.option("--indices", "LIST", options.indices, "Flat and row-major").needs(values);
  command.runs(identify, options, invocation);
}

void declare_sfu(Command& app, SfuOptions& options, Invocation& invocation) {
  Command command(app, "sfu", "Compare the special-function model with a GPU", "sfu --stride 4099");
  command.option("--stride", "N", options.stride, "Try every Nth input (default: all 2^32)");
  command.runs(sfu, options, invocation);
}

void declare_isa(Command& app, IsaOptions& options, Invocation& invocation) {
  Command command(app, "isa", "Compare each instruction of the emulator with a GPU",
                  "isa 'cvt.*' 'fma.*'");
  command.rest("OPCODE", options.opcodes, "Only those that match one of these patterns");
  command.option("--write-ptx", "FILE", options.write_ptx, "Only save the probes, as one kernel");
  command.runs(isa, options, invocation);
}

void declare_lint(Command& app, LintOptions& options, Invocation& invocation) {
  Command command(app, "lint",
                  "Find what makes a kernel's bits depend on the compiler or the device",
                  "lint softmax.cu -- -Iinclude -arch=compute_80");
  command.option("FILE", "", options.file, "A .cu or a .ptx file").required();
  command.rest("FLAG", options.flags, "For nvcc, after --");
  command.runs(lint, options, invocation);
}

void declare_audit(Command& app, AuditOptions& options, Invocation& invocation) {
  Command command(app, "audit", "Check every GPU of this machine, and write a record for each",
                  "audit --out /shared/audit --duration 5m");
  command.rest("FILTER", options.filters, "Only these cases, to replay a mismatch");
  command.option("--out", "DIR", options.out, "Where the records go, or - for JSON Lines")
      .required();
  command.repeatable("--devices", "UUIDS", options.devices,
                     "Only these GPUs (default: all that are visible)");
  command.option("--repeat", "N", options.repeat, "Rounds of the whole suite (default: 2)")
      .excludes(command.option("--duration", "TIME", options.duration,
                               "Start rounds for this long, such as 10m"));
  command.option("--streams", "N", options.streams, "How many run each round at once (default: 2)");
  command.option("--memory", "SIZE", options.memory,
                 "The most for buffers on each GPU (default: 256M)");
  command.option("--timeout", "TIME", options.timeout,
                 "Without progress for this long, a GPU has hung (default: 120s)");
  command.option("--host", "NAME", options.host,
                 "The name in the records (default: this machine's)");
  command.repeatable("--suite", "FILE", options.suites, suite_help);
  command.repeatable("--emulate", "GPUS", options.emulate,
                     "Audit emulated GPUs, such as a100,h100-sxm");
  command.option("--inject", "FAULT", options.inject, "Prove the alarm: bit-flip or intermittent");
  command.runs(audit, options, invocation);
}

void declare_fleet(Command& app, FleetOptions& options, Invocation& invocation) {
  Command command(app, "fleet", "Merge the audit records of many machines",
                  "fleet /shared/audit --expect 'gpu[001-128]' --html fleet.html");
  command.rest("DIR", options.paths, "Folders or files of records, or - for standard input")
      .required();
  command.repeatable("--expect", "HOSTS", options.expect,
                     "Who must report: names, Slurm ranges, or a file of them");
  command.option("--gpus-per-host", "N", options.gpus_per_host,
                 "How many records each host must have");
  command.option("--baseline", "DIR", options.baseline,
                 "Show what changed since this earlier audit");
  command.option("--max-age", "TIME", options.max_age,
                 "Older records are stale (default: 24h), or none");
  command.flag("--allow-emulated", options.allow_emulated, "Let records of emulated GPUs count");
  command
      .repeatable("--suite", "FILE", options.suites, "The audits ran this suite; may be repeated")
      .excludes(command.option("--suite-digest", "HEX", options.suite_digest,
                               "The audits ran the suite that has this digest"));
  command.option("--junit", "FILE", options.junit, "Also write a JUnit XML report");
  command.option("--html", "FILE", options.html, "Also write a self-contained page");
  command.runs(fleet, options, invocation);
}

void declare_completion(Command& app, std::string& shell, Invocation& invocation) {
  Command command(app, "completion", "Print the script for tab completion",
                  "completion bash >> ~/.bashrc");
  command.option("SHELL", "", shell, "bash or zsh").required();
  const auto script = +[](const std::string& name) {
    const std::string text = completion_script(name);
    return Result{{text, Json::object({{"script", text}})}};
  };
  command.runs(script, shell, invocation);
}

}  // namespace

void declare_commands(Command& program, AllOptions& options, Invocation& invocation) {
  declare_check(program, options.check, invocation);
  declare_cases(program, options.cases, invocation);
  declare_list(program, options.list, invocation);
  declare_gen(program, options.gen, invocation);
  declare_replay(program, options.replay, invocation);
  declare_golden(program, options.golden, invocation);
  declare_state(program, options.state, invocation);
  declare_diff(program, options.diff, invocation);
  declare_identify(program, options.identify, invocation);
  declare_audit(program, options.audit, invocation);
  declare_fleet(program, options.fleet, invocation);
  declare_lint(program, options.lint, invocation);
  declare_sfu(program, options.sfu, invocation);
  declare_isa(program, options.isa, invocation);
  declare_completion(program, options.shell, invocation);
}

}  // namespace samebits::cli
