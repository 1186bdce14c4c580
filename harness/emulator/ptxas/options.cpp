#include "harness/emulator/ptxas/options.hpp"

#include <span>
#include <string>
#include <vector>

#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/opcode.hpp"

namespace samebits::emulator {
namespace {

constexpr std::string_view options_mark = "// ptxas:";

using Words = std::vector<std::string_view>;

/// The values of an option, each of which follows a space or an equals sign.
Words values_of(const Words& words, WordList names) {
  Words values;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view name = words[i].substr(0, words[i].find('='));
    if (!is_among(name, names)) continue;
    if (name != words[i]) {
      values.push_back(words[i].substr(name.size() + 1));
    } else if (i + 1 < words.size()) {
      values.push_back(words[++i]);
    }
  }
  return values;
}

/// Obeys the options that nvcc and ptxas spell alike. The last value of each counts.
void obey_shared(const Words& words, PtxasOptions& options) {
  for (const std::string_view value : values_of(words, {"-fmad", "--fmad"}))
    options.fuses = value != "false";
  const Words speeds = values_of(words, {"-Ofc", "--Ofast-compile"});
  if (!speeds.empty() && speeds.back() == "max") options.optimizes = false;
}

PtxasOptions options_in(const Words& words) {
  PtxasOptions options;
  for (const std::string_view word : words) {
    if (is_among(word, {"-O0", "-O1", "-O2", "-O3"})) options.optimizes = word != "-O0";
  }
  for (const std::string_view level : values_of(words, {"-O", "--opt-level"}))
    options.optimizes = level != "0";
  for (const std::string_view word : words) {
    if (is_among(word, {"-g", "--device-debug"})) options.optimizes = false;
  }
  obey_shared(words, options);
  return options;
}

/// The list after `.target`, such as "sm_75" and "debug".
Words target_words(std::string_view ptx) {
  Lexer in(ptx);
  if (in.peek() == ".version") in.skip_line();
  Words words;
  for (bool more = in.take_if(".target"); more && !in.peek().empty(); more = in.take_if(","))
    words.push_back(in.take());
  return words;
}

}  // namespace

PtxasOptions ptxas_options(std::string_view ptx) {
  const std::string_view text = trimmed(ptx);
  const std::string_view last = trimmed(text.substr(text.rfind('\n') + 1));
  PtxasOptions options;
  if (last.starts_with(options_mark))
    options = options_in(split(last.substr(options_mark.size()), ' '));
  for (const std::string_view word : target_words(ptx)) {
    if (word == "debug") options.optimizes = false;  // as nvcc's -G asks
    if (word.starts_with("sm_10")) options.has_f32_pairs = true;
    if (word.starts_with("sm_9") || word.starts_with("sm_1"))
      options.branches_at_warp_syncs = false;
  }
  return options;
}

std::string with_ptxas_options(std::string ptx, std::span<const std::string> nvcc_flags) {
  Words words;
  for (const std::string& flag : nvcc_flags) {
    for (const std::string_view word : split(flag, ' ')) words.push_back(word);
  }
  Words passed_on;
  Words own;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool is_a_value = i > 0 && is_among(words[i - 1], {"-Xptxas", "--ptxas-options"});
    if (!is_a_value) own.push_back(words[i]);
  }
  for (const std::string_view list : values_of(words, {"-Xptxas", "--ptxas-options"})) {
    for (const std::string_view word : split(list, ',')) passed_on.push_back(word);
  }
  PtxasOptions options = options_in(passed_on);
  const bool may_fuse = options.fuses;
  obey_shared(own, options);
  options.fuses &= may_fuse;  // nvcc does not pass its own -fmad=true on
  if (options.fuses && options.optimizes) return ptx;
  return ptx.append("\n")
      .append(options_mark)
      .append(options.fuses ? "" : " --fmad=false")
      .append(options.optimizes ? "\n" : " -O0\n");
}

}  // namespace samebits::emulator
