#include "harness/gate/user_kernels/observations.hpp"

#include <algorithm>

#include "harness/core/text.hpp"

namespace samebits {

void Coverage::add(const CompiledKernel& kernel, const std::vector<bool>& executed) {
  if (executed.empty()) return;  // a GPU ran it
  std::vector<bool>& known = executed_[&kernel];
  known.resize(std::max(known.size(), executed.size()));
  for (std::size_t i = 0; i < executed.size(); ++i) known[i] = known[i] || executed[i];
}

void Coverage::add(const Coverage& other) {
  for (const auto& [kernel, executed] : other.executed_) add(*kernel, executed);
}

std::map<std::string, std::set<unsigned>> Coverage::unexecuted_lines() const {
  std::map<std::string, std::map<unsigned, bool>> files;
  for (const auto& [kernel, executed] : executed_) {
    const std::vector<emulator::SourceLine> lines =
        kernel->source->ptx().statement_lines(kernel->info.entry);
    for (std::size_t i = 0; i < std::min(lines.size(), executed.size()); ++i) {
      if (lines[i].line == 0) continue;
      const std::string& file =
          lines[i].file.empty() ? kernel->source->file().native() : lines[i].file;
      files[file][lines[i].line] |= executed[i];
    }
  }
  std::map<std::string, std::set<unsigned>> unexecuted;
  for (const auto& [file, lines] : files) {
    for (const auto& [line, was_executed] : lines) {
      if (!was_executed) unexecuted[file].insert(line);
    }
  }
  return unexecuted;
}

std::string line_ranges(const std::set<unsigned>& lines) {
  std::vector<std::string> ranges;
  for (const unsigned first : lines) {
    if (lines.contains(first - 1)) continue;
    unsigned last = first;
    while (lines.contains(last + 1)) ++last;
    ranges.push_back(last == first ? std::to_string(first) : formatted("{}-{}", first, last));
  }
  return join(ranges, ", ");
}

std::uint64_t stored_elements(const LaunchReport& report, std::uint64_t address, DType dtype) {
  const auto found = report.stored.find(address);
  if (found == report.stored.end()) return 0;
  const std::vector<bool>& bytes = found->second;
  std::uint64_t count = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes[at]) continue;
    ++count;
    at += size_of(dtype) - 1 - (at % size_of(dtype));
  }
  return count;
}

}  // namespace samebits
