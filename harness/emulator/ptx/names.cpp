// Turns mangled names back into those of the source.
#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "harness/emulator/emulator.hpp"

namespace samebits::emulator {

namespace {

/// Only a template's name has a return type before it, such as an `enable_if` with spaces inside.
std::string without_return_type(const std::string& name) {
  if (name.starts_with("void ")) return name.substr(5);
  int depth = 0;
  int parentheses = 0;  // in which < and > may be operators
  for (std::size_t at = name.ends_with('>') ? name.size() : 0; at-- > 0;) {
    const char mark = name[at];
    parentheses += int{mark == ')'} - int{mark == '('};
    if (parentheses > 0) continue;
    depth += int{mark == '>'} - int{mark == '<'};
    if (mark == ' ' && depth == 0) return name.substr(at + 1);
  }
  return name;
}

}  // namespace

std::string readable_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
      std::free);
  std::string name = demangled ? demangled.get() : mangled;
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(anonymous)) != std::string::npos;)
    name.erase(at, anonymous.size());
  // The parameters are in the last parentheses, and may have their own.
  for (int depth = 0; name.ends_with(')') || (depth > 0 && !name.empty()); name.pop_back()) {
    if (name.back() == ')') ++depth;
    if (name.back() == '(' && --depth == 0)
      return without_return_type(name.substr(0, name.size() - 1));
  }
  return name;
}

}  // namespace samebits::emulator
