#include "harness/programs/kernel_profile.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <set>

#include "harness/core/text.hpp"

namespace samebits {
namespace {

std::optional<DType> pointee_of(std::string_view parameter) {
  using enum DType;
  constexpr auto types =
      std::to_array<std::pair<std::string_view, DType>>({{"float", f32},
                                                         {"float2", f32},
                                                         {"float4", f32},
                                                         {"double", f64},
                                                         {"double2", f64},
                                                         {"__half", f16},
                                                         {"__half2", f16},
                                                         {"c10::Half", f16},
                                                         {"__nv_bfloat16", bf16},
                                                         {"__nv_bfloat162", bf16},
                                                         {"c10::BFloat16", bf16},
                                                         {"int", i32},
                                                         {"unsigned int", u32},
                                                         {"long", i64},
                                                         {"long long", i64},
                                                         {"unsigned long", u64},
                                                         {"unsigned long long", u64},
                                                         {"short", i16},
                                                         {"unsigned short", u16},
                                                         {"signed char", i8}});
  if (!parameter.ends_with('*')) return std::nullopt;
  parameter.remove_suffix(1);
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (parameter.ends_with(qualifier)) parameter.remove_suffix(qualifier.size());
  }
  for (const auto& [name, dtype] : types) {
    if (name == parameter) return dtype;
  }
  return std::nullopt;
}

std::string_view mnemonic_in(std::string_view opcode) { return opcode.substr(0, opcode.find('.')); }

}  // namespace

std::string site_text(const emulator::StatementInfo& statement) {
  if (statement.source.line == 0) return formatted("PTX line {}", statement.ptx_line);
  return formatted("{}:{}", statement.source.file, statement.source.line);
}

SourcePlace place_of_site(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {};
  SourcePlace place{.file = std::string(text.substr(0, colon))};
  std::from_chars(text.data() + colon + 1, text.data() + text.size(), place.line);
  return place;
}

std::vector<std::optional<DType>> pointee_types(const std::string& mangled) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string_view signature = demangled ? demangled.get() : "";
  if (!signature.ends_with(')')) return {};
  // The parameters are in the last parentheses, so they are read backwards.
  std::vector<std::optional<DType>> types;
  std::size_t end = signature.size() - 1;
  int depth = 0;
  for (std::size_t at = end; depth >= 0 && at-- > 0;) {
    const char letter = signature[at];
    if (letter == ')' || letter == '>') ++depth;
    if (letter == '(' || letter == '<') --depth;
    if (depth > 0 || (depth == 0 && letter != ',')) continue;
    types.push_back(pointee_of(trimmed(signature.substr(at + 1, end - at - 1))));
    end = at;
  }
  std::ranges::reverse(types);
  return types;
}

KernelProfile::KernelProfile(const emulator::Ptx& ptx, std::string_view entry,
                             unsigned architecture)
    : statements_(ptx.statements(entry)), pointees_(pointee_types(std::string(entry))) {
  std::vector<std::size_t> atomics;
  std::vector<std::size_t> products;
  for (std::size_t i = 0; i < statements_.size(); ++i) {
    const std::string_view opcode = statements_[i].opcode;
    const std::string_view mnemonic = mnemonic_in(opcode);
    if (mnemonic == "atom" || mnemonic == "red") atomics.push_back(i);
    if (mnemonic == "mma" || opcode.starts_with("wmma.mma") || opcode.starts_with("wgmma.mma"))
      products.push_back(i);
    if (place_.file.empty()) place_ = place_of(i);
  }

  // Lint also knows a float sum that is built from compare-and-swap.
  using Kind = emulator::LintSite::Kind;
  std::set<unsigned> on_floats;
  std::set<unsigned> inferred;
  std::set<unsigned> unsure;
  for (const emulator::LintSite& site : ptx.lint_sites(entry, architecture)) {
    if (site.kind == Kind::float_atomic) on_floats.insert(site.ptx_line);
    if (site.kind == Kind::inferred_product) inferred.insert(site.ptx_line);
    if (site.kind == Kind::unsure_fusion) unsure.insert(site.ptx_line);
  }
  for (std::size_t i = 0; i < statements_.size(); ++i) {
    if (unsure.contains(statements_[i].ptx_line)) sites_.push_back({"unsure_fusion", i});
  }
  for (const std::size_t i : products) {
    sites_.push_back({"matrix", i});
    if (inferred.contains(statements_[i].ptx_line)) sites_.push_back({"inferred_product", i});
  }
  for (const std::size_t i : atomics)
    sites_.push_back({on_floats.contains(statements_[i].ptx_line) ? "float_atomic" : "atomic", i});
}

SourcePlace KernelProfile::place_of(std::size_t statement) const {
  if (statement >= statements_.size() || statements_[statement].source.line == 0) return {};
  return {statements_[statement].source.file, statements_[statement].source.line};
}

std::optional<DType> KernelProfile::stored_type(std::optional<std::size_t> parameter,
                                                std::size_t statement) const {
  if (parameter && *parameter < pointees_.size() && pointees_[*parameter])
    return pointees_[*parameter];
  if (statement >= statements_.size()) return std::nullopt;
  std::string type(split(statements_[statement].opcode, '.').back());
  if (type.ends_with("x2")) type.resize(type.size() - 2);
  if (type.starts_with('s')) type[0] = 'i';
  if (type.starts_with('b') && !type.starts_with("bf")) type[0] = 'u';
  return find_dtype(type);
}

TraceFacts KernelProfile::sites(const std::vector<bool>& executed) const {
  TraceFacts facts;
  for (const auto& [name, statement] : sites_) {
    if (statement < executed.size() && executed[statement] && !facts.contains(name))
      facts.emplace(name, site_text(statements_[statement]));
  }
  return facts;
}

}  // namespace samebits
