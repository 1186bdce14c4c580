#include "harness/explain/replay/program.hpp"

#include <map>

#include "harness/compute/ops/registry.hpp"
#include "harness/compute/predict/file_input.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/call_reader.hpp"

namespace samebits {
namespace {

constexpr int program_format_version = 1;
constexpr std::size_t longest_chain = 64;

class ProgramReader {
 public:
  explicit ProgramReader(Path folder) : folder_(std::move(folder)) {}

  void add(const JsonNode& node) {
    const std::uint64_t rank = node.find("rank") ? read_unsigned(node.at("rank"), "rank") : 0;
    const auto seed = node.find("seed");
    const auto offset = node.find("offset");
    Seeding& next = seeding_of(rank);
    if (seed) next = {.seed = seed->parsed(parse_seed), .round = next.round};
    if (offset) next.offset = read_unsigned(*offset, "offset");
    if (lowercase(node.text_or("op", "manual_seed")) == "manual_seed" && (seed || offset)) {
      if (seed && !node.find("rank")) of_all_ranks_ = {next.seed, next.offset, next.round + 1};
      return node.allow_only({"op", "rank", "seed", "offset"});
    }

    ProgramCall call{.rank = rank,
                     .seed = std::exchange(next.seed, std::nullopt),
                     .offset = std::exchange(next.offset, std::nullopt)};
    node.blamed([&] { read_call_into(call, node); });
    const std::uint64_t repeats = node.blamed(
        [&] { return parse_count("repeat", node.text_or("repeat", "1"), max_program_calls); });
    if (calls_.size() + repeats > max_program_calls)
      node.fail(formatted("too many calls: the limit is {}", grouped(max_program_calls)));
    for (std::uint64_t i = 0; i < repeats; ++i) {
      chain_lengths_.push_back(call.reads ? chain_lengths_[*call.reads] + 1 : 0);
      calls_.push_back(call);
      call.seed = call.offset = std::nullopt;
    }
    if (chain_lengths_.back() > longest_chain)
      node.fail(formatted("at most {} calls may feed each other in a row", longest_chain));
    by_name_[call.name] = calls_.size() - 1;
    by_lowercase_name_[lowercase(call.name)] = by_lowercase_name_["previous"] = calls_.size() - 1;
  }

  std::vector<ProgramCall> take() { return std::move(calls_); }

 private:
  /// What a rank's next call sets first.
  struct Seeding {
    std::optional<std::uint64_t> seed;
    std::optional<std::uint64_t> offset;
    std::size_t round = 0;  ///< how often all ranks had been seeded by then
  };

  Seeding& seeding_of(std::uint64_t rank) {
    Seeding& seeding = of_rank_[rank];
    if (seeding.round < of_all_ranks_.round) seeding = of_all_ranks_;
    return seeding;
  }

  void read_call_into(ProgramCall& entry, const JsonNode& node) {
    CallDescription& call = entry.call;
    call.op = &node.at("op").parsed(parse_op);
    entry.name = node.text_or("name", "");
    call.parameters = read_parameters(*call.op, node);
    if (const auto dtype = node.find("dtype")) call.dtype = dtype->parsed(parse_dtype);
    if (const auto shape = node.find("shape"))
      call.shape = shape->blamed([&] { return parse_shape(shape->joined_text()); });
    if (const auto strides = node.find("strides"))
      call.strides =
          strides->blamed([&] { return parse_shape(strides->joined_text(), "a stride"); });
    if (const auto input = node.find("input"))
      input->blamed([&] { read_input_into(entry, input->text()); });
    // A call that reads an earlier one is made when the program is planned. Any other is tried now,
    // so that a mistake is reported with its place in the file.
    if (!entry.reads)
      make_call(call,
                {.input = ": the key 'input' is missing", .shape = ": the key 'shape' is missing"});
  }

  /// A call's parameters, from "params" and from the call's own keys.
  static Assignments read_parameters(const Op& op, const JsonNode& node) {
    std::vector<std::string_view> keys{"op",    "name",  "rank",    "seed",  "offset", "repeat",
                                       "dtype", "shape", "strides", "input", "params"};
    Assignments assignments;
    for (const Parameter& parameter : op.parameters) {
      const std::size_t first = keys.size();
      keys.push_back(parameter.name);
      keys.insert(keys.end(), parameter.aliases.begin(), parameter.aliases.end());
      for (const std::string_view key : std::span(keys).subspan(first)) {
        if (const auto value = node.find(key)) assignments.emplace_back(key, value->joined_text());
      }
    }
    node.allow_only(keys);
    if (const auto params = node.find("params")) {
      for (const auto& [key, value] : params->members())
        assignments.emplace_back(key, value.joined_text());
    }
    return assignments;
  }

  /// The latest call with exactly that name, or else the latest whose name differs only in letter
  /// case.
  [[nodiscard]] std::optional<std::size_t> call_named(const std::string& name) const {
    if (name.empty()) return std::nullopt;
    if (by_name_.contains(name)) return by_name_.at(name);
    const auto found = by_lowercase_name_.find(lowercase(name));
    return found == by_lowercase_name_.end() ? std::nullopt : std::optional(found->second);
  }

  /// A sampler draws in the order of its input's memory. A copy between the two calls may have
  /// changed that order, so the program must state it.
  static void require_layout(const CallDescription& reader, const CallDescription& source) {
    const Op& op = *reader.op;
    const Arguments arguments(op.parameters, reader.parameters);
    if (source.strides.empty() || !op.draws) return;
    const std::string_view parameter = op.inputs[0].strides_parameter;
    if (parameter.empty() ? !reader.strides.empty() : arguments.find<Axes>(parameter).has_value())
      return;
    throw BadInput("that call has strides, so give '{}' here too: they change what {} draws",
                   parameter.empty() ? "strides" : parameter, op.name);
  }

  void read_input_into(ProgramCall& entry, const std::string& source) {
    CallDescription& call = entry.call;
    check_input_count(*call.op, 1);
    entry.reads = call_named(source);
    if (entry.reads) return require_layout(call, calls_[*entry.reads].call);
    if (!exists(split_key(folder_ / source).first))
      throw BadInput("{} is neither an earlier call's name nor a file", quote(source));
    InputPointer& file =
        files_[formatted("{} {} {} {}", call.op->name, to_text(call.shape.value_or(Shape{})),
                         call.dtype ? name_of(*call.dtype) : "", source)];
    if (!file) file = file_input(folder_ / source, *call.op, call.dtype, call.shape);
    call.inputs = {{file}};
  }

  Path folder_;
  std::vector<ProgramCall> calls_;
  std::vector<std::size_t> chain_lengths_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, std::size_t> by_lowercase_name_;
  std::map<std::string, InputPointer> files_;
  std::map<std::uint64_t, Seeding> of_rank_;
  Seeding of_all_ranks_;
};

}  // namespace

SeededProgram read_program(const Path& path) {
  const JsonNode file = JsonNode::read(path);
  SeededProgram program;
  if (!file.is_list()) {
    file.check_version("program", program_format_version);
    file.allow_only({"version", "about", "rules", "gpu", "cap", "seed", "offset", "calls"});
    const auto choice = [&](std::string_view key) {
      return file.find(key) ? std::optional(file.at(key).text()) : std::nullopt;
    };
    program = {.gpu = choice("gpu"),
               .cap = choice("cap"),
               .seed = choice("seed"),
               .offset = choice("offset")};
    if (const auto rules = file.find("rules")) program.rules = rules->quoted_text();
  }
  ProgramReader reader(path.parent_path());
  for (const JsonNode& node : (file.is_list() ? file : file.at("calls")).items()) reader.add(node);
  program.calls = reader.take();
  if (program.calls.empty()) file.fail("it has no calls");
  return program;
}

}  // namespace samebits
