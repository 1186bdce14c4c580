// Turns mangled names back into those of the source.
#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "harness/emulator/emulator.hpp"

namespace samebits::emulator {

std::string readable_name(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      mangled.starts_with("_Z") ? abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr)
                                : nullptr,
      std::free);
  std::string name = demangled ? demangled.get() : mangled;
  if (name.starts_with("void ")) name.erase(0, 5);
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(anonymous)) != std::string::npos;)
    name.erase(at, anonymous.size());
  // The parameters are in the last parentheses, and may have their own.
  for (int depth = 0; name.ends_with(')') || (depth > 0 && !name.empty()); name.pop_back()) {
    if (name.back() == ')') ++depth;
    if (name.back() == '(' && --depth == 0) return name.substr(0, name.size() - 1);
  }
  return name;
}

}  // namespace samebits::emulator
