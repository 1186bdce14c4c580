#include "harness/hardware/fleet/collect.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>

#include "harness/core/interrupt.hpp"
#include "harness/core/parallel.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"
#include "harness/hardware/audit/record_file.hpp"

namespace samebits {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_record_bytes = 1 << 20;
constexpr std::size_t most_log_bytes = std::size_t{1} << 30;
constexpr std::size_t most_records = 200'000;

/// A report shows no more of one GPU's mismatches. The others stay in the record.
constexpr std::size_t most_kept_discrepancies = 2;

std::string extension_of(const Path& path) { return lowercase(path.extension().native()); }

void require_few_enough(std::size_t records) {
  if (records > most_records)
    throw BadInput("too many records: the limit is {}", grouped(most_records));
}

std::vector<Path> files_under(const Path& folder) {
  constexpr std::array extensions{".json", ".jsonl", ".ndjson", ".log"};
  std::vector<Path> files;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != end(entry); ++entry) {
    const Path& path = entry->path();
    std::error_code unknown;
    if (path.filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::ranges::count(extensions, extension_of(path)) > 0 &&
               // A pipe would block. A broken link is kept, to be named.
               (entry->is_regular_file(unknown) || !entry->exists(unknown)) &&
               // `fleet DIR --json >DIR/fleet.json` finds its own output, still empty.
               !fs::equivalent(path, "/dev/stdout", unknown)) {
      files.push_back(path);
      require_few_enough(files.size());
    }
  }
  std::ranges::sort(files);
  return files;
}

/// Nothing for another of samebits' documents, such as an earlier report.
std::optional<Collected> parse_record(std::string_view text, const std::string& source) {
  Collected collected{.source = source};
  try {
    if (trimmed(text).empty()) throw BadInput("{}: it is empty", source);
    if (text.size() > JsonNode::most_bytes)
      throw BadInput("{}: it is too large for a record", source);
    const JsonNode node = JsonNode::parse(text, source);
    const std::string format = node.text_or("format", "");
    if (format == audit_summary_format || format == fleet_report_format) return std::nullopt;
    if (text.size() > most_record_bytes)
      node.fail(formatted("a record may have {} bytes", grouped(most_record_bytes)));
    collected.record = read_record(node);
  } catch (const BadInput& error) {
    collected.damage = error.what();
  }
  std::vector<Discrepancy>& found = collected.record.discrepancies;
  std::ranges::stable_partition(found,
                                [](const Discrepancy& one) { return one.wrong_runs == one.runs; });
  found.resize(std::min(found.size(), most_kept_discrepancies));
  found.shrink_to_fit();
  return collected;
}

/// Whether a line of a log holds a record, or what is left of one that was cut at either end.
bool hints_at_record(std::string_view line) {
  const std::string name = formatted("\"{}\"", record_format);
  const std::string_view from_brace = trimmed(line.substr(std::min(line.find('{'), line.size())));
  return (from_brace.size() > 1 && (R"({"format":)" + name).starts_with(from_brace)) ||
         line.find(name) != std::string_view::npos ||
         line.find("suite_digest") != std::string_view::npos ||
         line.find('\0') != std::string_view::npos;
}

struct Piece {
  std::size_t line;
  std::string_view text;
};

/// A record is one line, after any prefix, or is indented between braces that have their own lines.
/// Only a log may have other lines.
std::vector<Piece> pieces_of(std::string_view text, bool is_log) {
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<Piece> pieces;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::size_t first = i;
    if (lines[i].starts_with('{') && trimmed(lines[i]).size() == 1) {
      while (i + 1 < lines.size() && !lines[i].starts_with('}') && !lines[i + 1].starts_with('{'))
        ++i;
    }
    const std::string_view piece(lines[first].begin(), lines[i].end());
    if (is_log ? !hints_at_record(piece)
               : trimmed(piece).empty() || piece.starts_with("samebits: "))
      continue;
    const std::size_t brace = piece.find('{');
    pieces.push_back({first + 1, piece.substr(brace == std::string_view::npos ? 0 : brace)});
    require_few_enough(pieces.size());
  }
  return pieces;
}

std::vector<Collected> parse_file(const Path& path, const std::string& source) {
  const std::string text = decode_text(read_file(path, most_log_bytes));
  const std::optional<Collected> whole = parse_record(text, source);
  if (!whole) return {};
  if (whole->damage.empty()) return {*whole};

  const bool is_log = !extension_of(path).starts_with(".json") && extension_of(path) != ".ndjson";
  const std::vector<Piece> pieces = pieces_of(text, is_log);
  std::vector<Collected> records(pieces.size());
  parallel_for(pieces.size(), [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    const auto& [line, piece] = pieces[index];
    records[index] = parse_record(piece, formatted("{}:{}", source, line)).value_or(Collected{});
  });
  std::erase_if(records, [](const Collected& record) { return record.source.empty(); });

  const auto is_sound = [](const Collected& record) { return record.damage.empty(); };
  if (is_log || std::ranges::any_of(records, is_sound)) return records;
  return {*whole};
}

std::vector<Collected> collect_file(const Path& path) {
  const std::string source = path == "-" ? "standard input" : printable(path.native());
  std::vector<Collected> records;
  try {
    records = parse_file(path == "-" ? "/dev/stdin" : path, source);
  } catch (const BadInput& error) {
    records.push_back({.source = source, .damage = error.what()});
  }
  if (records.size() == 1 && !records[0].damage.empty()) {
    records[0].record = record_named_by(path.filename().native());
  }
  return records;
}

}  // namespace

std::vector<Collected> collect_records(std::span<const Path> paths) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    if (path != "-" && !exists(path))
      throw BadInput("cannot read {}: there is no such file or folder", quote_path(path));
    if (path != "-" && is_directory(path)) {
      std::ranges::move(files_under(path), std::back_inserter(files));
    } else {
      files.push_back(path);
    }
  }
  // A file that is named twice is no duplicate.
  std::set<Path> seen;
  std::erase_if(files, [&](const Path& file) {
    return !seen.insert(absolute(file).lexically_normal()).second;
  });

  std::vector<std::vector<Collected>> by_file(files.size());
  parallel_for(files.size(), [&](std::uint64_t index, unsigned) {
    throw_if_interrupted();
    by_file[index] = collect_file(files[index]);
  });

  std::vector<Collected> records;
  for (std::vector<Collected>& found : by_file) {
    std::ranges::move(found, std::back_inserter(records));
    require_few_enough(records.size());
  }
  return records;
}

}  // namespace samebits
