#include "harness/gate/user_kernels/lint.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

const LintRule& rule_for(emulator::LintSite::Kind kind) {
  constexpr std::array rules{&fusable_rule, &float_atomic_rule,  &device_id_rule,
                             &approx_rule,  &unsure_fusion_rule, &inferred_product_rule};
  return *rules.at(static_cast<std::size_t>(kind));
}

/// The file that the user named is shown as they typed it.
emulator::SourceLine shown_place(const KernelSource& source, unsigned ptx_line,
                                 const emulator::SourceLine& origin) {
  if (source.is_ptx()) return {source.file().native(), ptx_line};
  const bool is_elsewhere = origin.line != 0 && origin.file != canonical(source.file()).native();
  return {is_elsewhere ? origin.file : source.file().native(), origin.line};
}

std::vector<LintFinding> findings_at(const std::vector<emulator::LintSite>& sites,
                                     const KernelSource& source) {
  std::vector<LintFinding> findings;
  for (const emulator::LintSite& site : sites) {
    const auto [file, line] = shown_place(source, site.ptx_line, site.source);
    const LintRule& rule = rule_for(site.kind);
    findings.push_back({&rule, site.function, site.instruction, file, line, site.source,
                        site.problem.empty() ? rule.problem : site.problem, site.product_line});
  }
  const auto key = [](const LintFinding& f) { return std::tie(f.file, f.line, f.rule->name); };
  std::ranges::stable_sort(findings, {}, key);
  findings.erase(std::ranges::unique(findings, {}, key).begin(), findings.end());
  return findings;
}

std::vector<std::string> places_among(const std::vector<emulator::LintSite>& sites,
                                      const LintRule& rule, const KernelSource& source) {
  std::vector<std::string> places;
  for (const LintFinding& finding : findings_at(sites, source)) {
    if (finding.rule->name != rule.name) continue;
    const auto [file, line] = finding.source.line != 0
                                  ? finding.source
                                  : emulator::SourceLine{finding.file, finding.line};
    const std::string place = formatted("{}:{}", printable(Path(file).filename().native()), line);
    if (std::ranges::count(places, place) == 0) places.push_back(place);
  }
  return places;
}

}  // namespace

std::vector<std::string> places_breaking(const LintRule& rule, const CompiledKernel& kernel,
                                         unsigned architecture) {
  return places_among(kernel.source->ptx().lint_sites(kernel.info.entry, architecture), rule,
                      *kernel.source);
}

std::vector<std::string> executed_float_atomics(const CompiledKernel& kernel,
                                                const std::vector<bool>& executed) {
  const emulator::Ptx& ptx = kernel.source->ptx();
  const std::vector<emulator::StatementInfo> statements = ptx.statements(kernel.info.entry);
  std::set<unsigned> ptx_lines;
  for (std::size_t i = 0; i < std::min(statements.size(), executed.size()); ++i) {
    if (executed[i]) ptx_lines.insert(statements[i].ptx_line);
  }
  std::vector<emulator::LintSite> sites = ptx.lint_sites(kernel.info.entry);
  std::erase_if(sites, [&](const auto& site) { return !ptx_lines.contains(site.ptx_line); });
  return places_among(sites, float_atomic_rule, *kernel.source);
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

std::vector<KernelSupport> emulator_support(const KernelSource& source) {
  const std::vector<std::string> entries = source.ptx().entries();
  std::vector<KernelSupport> kernels(entries.size());
  parallel_for(entries.size(), [&](std::uint64_t i, unsigned) {
    kernels[i].entry = entries[i];
    std::vector<KernelSupport::Gap>& gaps = kernels[i].unsupported;
    std::map<std::pair<std::string, std::string>, std::size_t> positions;
    for (const auto& [instruction, problem, ptx_line, origin] :
         source.ptx().unsupported(entries[i])) {
      const auto [known, is_new] = positions.try_emplace({instruction, problem}, gaps.size());
      if (is_new) {
        const auto [file, line] = shown_place(source, ptx_line, origin);
        gaps.push_back({instruction, problem, file, line, 0});
      }
      ++gaps[known->second].statements;
    }
  });
  return kernels;
}

}  // namespace samebits
