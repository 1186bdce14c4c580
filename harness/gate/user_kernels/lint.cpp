#include "harness/gate/user_kernels/lint.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

const LintRule& rule_for(emulator::LintSite::Kind kind) {
  constexpr std::array rules{&fusable_rule, &float_atomic_rule, &device_id_rule, &approx_rule};
  return *rules.at(static_cast<std::size_t>(kind));
}

std::vector<LintFinding> findings_at(const std::vector<emulator::LintSite>& sites,
                                     const KernelSource& source) {
  const std::string whole_name = canonical(source.file());
  std::vector<LintFinding> findings;
  for (const emulator::LintSite& site : sites) {
    // The file that the user named is shown as they typed it.
    const bool is_elsewhere =
        !source.is_ptx() && site.source.line != 0 && site.source.file != whole_name;
    findings.push_back({&rule_for(site.kind), site.function, site.instruction,
                        is_elsewhere ? site.source.file : source.file().native(),
                        source.is_ptx() ? site.ptx_line : site.source.line, site.source});
  }
  const auto key = [](const LintFinding& f) { return std::tie(f.file, f.line, f.rule->name); };
  std::ranges::stable_sort(findings, {}, key);
  findings.erase(std::ranges::unique(findings, {}, key).begin(), findings.end());
  return findings;
}

}  // namespace

std::vector<LintFinding> lint_kernel(const KernelSource& source,
                                     const emulator::KernelInfo& kernel) {
  return findings_at(source.ptx().lint_sites(kernel.entry), source);
}

std::vector<LintFinding> lint_file(const KernelSource& source) {
  try {
    if (const auto sites = source.ptx().lint_sites()) return findings_at(*sites, source);
  } catch (const emulator::NotModelled& unread) {
    throw BadInput("{}: {}", quote_path(source.file()), unread.what());
  }
  throw CannotRun("{} has no kernel; a template needs an explicit instantiation",
                  quote_path(source.file()));
}

}  // namespace samebits
