#include "harness/core/file_ledger.hpp"

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "harness/core/error.hpp"

namespace samebits {
namespace {

using Inode = std::pair<std::uint64_t, std::uint64_t>;

/// Nothing unless the path leads to a regular file.
std::optional<Inode> inode_of(const Path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Inode(status.st_dev, status.st_ino);
}

/// The path without links, even if the last link leads to a file that does not exist yet.
Path resolved(Path path) {
  constexpr int max_links = 40;
  std::error_code unknown;
  for (int links = 0; links < max_links && is_symlink(path, unknown); ++links)
    path = path.parent_path() / read_symlink(path, unknown);
  const Path whole = weakly_canonical(absolute(path, unknown), unknown);
  return unknown ? path : whole;
}

/// Finds a file by its inode, or by its path if it does not exist yet or has been replaced.
class FileSet {
 public:
  void add(const Path& path) {
    by_path_.emplace(resolved(path), path);
    if (const auto inode = inode_of(path)) by_inode_[*inode] = path;
  }

  void remove(const Path& path) {
    by_path_.erase(resolved(path));
    if (const auto inode = inode_of(path)) by_inode_.erase(*inode);
  }

  /// The file's path as it was added.
  [[nodiscard]] std::optional<Path> find(const Path& path) const {
    if (const auto named = by_path_.find(resolved(path)); named != by_path_.end())
      return named->second;
    const std::optional<Inode> inode = inode_of(path);
    const auto linked = inode ? by_inode_.find(*inode) : by_inode_.end();
    // The inode of a file that has since been removed may have gone to another file.
    if (linked == by_inode_.end() || inode_of(linked->second) != inode) return std::nullopt;
    return linked->second;
  }

 private:
  std::map<Path, Path> by_path_;
  std::map<Inode, Path> by_inode_;
};

struct LedgerEntries {
  std::mutex mutex;
  int ledgers = 0;
  FileSet inputs;
  FileSet planned;
  FileSet written;
};

LedgerEntries& ledger_entries() {
  static LedgerEntries entries;
  return entries;
}

void refuse_if_among(const FileSet& files, std::string_view conflict, const Path& output) {
  const std::optional<Path> other = files.find(output);
  if (!other) return;
  throw BadInput("cannot write {}{}: {}", quote_path(output),
                 *other == output ? "" : ", which is the same file as " + quote_path(*other),
                 conflict);
}

void add_output(const Path& path, bool is_only_planned) {
  LedgerEntries& entries = ledger_entries();
  const std::scoped_lock lock(entries.mutex);
  std::error_code unknown;
  if (entries.ledgers == 0 || (exists(path, unknown) && !inode_of(path))) return;
  constexpr std::string_view shared = "two outputs name the same file";
  refuse_if_among(entries.inputs,
                  "it names one of the files to read, and an input is never touched", path);
  refuse_if_among(entries.written, shared, path);
  if (is_only_planned) refuse_if_among(entries.planned, shared, path);
  (is_only_planned ? entries.planned : entries.written).add(path);
}

}  // namespace

FileLedger::FileLedger() {
  LedgerEntries& entries = ledger_entries();
  const std::scoped_lock lock(entries.mutex);
  ++entries.ledgers;
}

FileLedger::~FileLedger() {
  LedgerEntries& entries = ledger_entries();
  const std::scoped_lock lock(entries.mutex);
  if (--entries.ledgers == 0) entries.inputs = entries.planned = entries.written = {};
}

void FileLedger::note_input(const Path& path) {
  LedgerEntries& entries = ledger_entries();
  const std::scoped_lock lock(entries.mutex);
  if (entries.ledgers > 0 && inode_of(path)) entries.inputs.add(path);
}

void FileLedger::forget_input(const Path& path) {
  LedgerEntries& entries = ledger_entries();
  const std::scoped_lock lock(entries.mutex);
  entries.inputs.remove(path);
}

void FileLedger::plan_output(const Path& path) { add_output(path, true); }
void FileLedger::note_output(const Path& path) { add_output(path, false); }

bool is_same_file(const Path& a, const Path& b) {
  const std::optional<Inode> inode = inode_of(a);
  return inode && inode == inode_of(b);
}

}  // namespace samebits
