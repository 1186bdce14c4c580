#include "harness/gate/user_kernels/entry_names.hpp"

#include <algorithm>
#include <cctype>

#include "harness/emulator/emulator.hpp"

namespace samebits {
namespace {

bool is_in_a_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == ':';
}

std::string without_spaces(std::string_view text) {
  std::string kept(text);
  std::erase(kept, ' ');
  return kept;
}

bool is_qualified_form(const std::string& full, const std::string& name) {
  return full == name || full.ends_with("::" + name);
}

/// One spelling for each constant, and for the types that CUDA's headers give two names.
std::string plain_word(std::string_view word) {
  if (word == "true" || word == "false") return word == "true" ? "1" : "0";
  if (word[0] <= '9') return std::string(word.substr(0, word.find_first_of("uUlL")));
  if (word.starts_with("__half") || word.starts_with("__nv_bfloat16")) word.remove_prefix(2);
  return std::string(word);
}

/// The words and marks of a name. The demangler writes a function as "&(f(int))" and an enumerator
/// as "(Kind)1", of which only "f" and "1" are kept.
std::vector<std::string> tokens_of(std::string_view name) {
  std::vector<std::string> tokens;
  int skipped_depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char mark = name[at];
    const bool is_address = mark == '&' && at > 0 && !is_in_a_word(name[at - 1]);
    if (mark == '(' && (skipped_depth > 0 || at == 0 || name[at - 1] != '&')) {
      ++skipped_depth;
    } else if (skipped_depth > 0) {
      skipped_depth -= mark == ')' ? 1 : 0;
    } else if (is_in_a_word(mark)) {
      const std::string_view rest = name.substr(at);
      const std::string_view word(rest.begin(), std::ranges::find_if_not(rest, is_in_a_word));
      tokens.push_back(plain_word(word));
      at += word.size() - 1;
    } else if (!is_address && mark != ' ' && mark != '(' && mark != ')') {
      tokens.emplace_back(1, mark);
    }
  }
  return tokens;
}

}  // namespace

std::string source_spelling(const std::string& entry) {
  std::string name = emulator::readable_name(entry);
  for (std::size_t at = 0; (at = name.find("_INTERNAL_")) != std::string::npos;) {
    const std::size_t end = name.find("::", at);
    if (end == std::string::npos) break;
    name.erase(at, end + 2 - at);
  }
  return name;
}

std::vector<std::string> entries_named(std::string_view name,
                                       std::span<const std::string> entries) {
  const std::string typed = without_spaces(name);
  const std::vector<std::string> tokens = tokens_of(name);
  std::vector<std::string> same;
  std::vector<std::string> alike;
  for (const std::string& entry : entries) {
    if (entry == name) return {entry};
    if (is_qualified_form(without_spaces(emulator::readable_name(entry)), typed))
      same.push_back(entry);
    if (std::ranges::equal(tokens_of(source_spelling(entry)), tokens, is_qualified_form))
      alike.push_back(entry);
  }
  return same.empty() ? alike : same;
}

}  // namespace samebits
