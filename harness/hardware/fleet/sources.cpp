#include "harness/hardware/fleet/sources.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

class SourceFinder {
 public:
  using enum RecordSource::Kind;

  void add_named_file(const Path& path) {
    if (path == "-" ? seen_.insert(path).second : is_new(path)) sources_.push_back({path, named});
  }

  void add_folder(const Path& folder) {
    if (!is_new(folder)) return;
    throw_if_interrupted();
    std::error_code error;
    std::vector<Path> paths;
    for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      paths.push_back(entry->path());
      if (++entries_ > max_folder_entries)
        throw BadInput("too many files and folders: the limit is {}", grouped(max_folder_entries));
    }
    if (error)
      sources_.push_back({folder, unreadable, "cannot list this folder: " + error.message()});
    std::ranges::sort(paths);
    for (const Path& path : paths) add_entry(path);
  }

  std::vector<RecordSource> take() { return std::move(sources_); }

 private:
  bool is_new(const Path& path) {
    std::error_code error;
    const Path real = canonical(path, error);
    return seen_.insert(error ? path : real).second;
  }

  static bool leads_upwards(const Path& link) {
    std::error_code unknown;
    const Path target = canonical(link, unknown);
    const Path parent = canonical(link.parent_path(), unknown);
    return !target.empty() && std::ranges::mismatch(target, parent).in1 == target.end();
  }

  void add_entry(const Path& path) {
    constexpr std::array extensions{".json", ".jsonl", ".ndjson", ".log"};
    std::error_code error;
    const std::filesystem::file_status target = status(path, error);
    if (path.filename().native().starts_with('.')) {
      sources_.push_back({path, skipped, "it is hidden"});
    } else if (error) {
      // It may be a link to the records of a host whose disk is not mounted.
      sources_.push_back({path, unreadable, "cannot open it: " + error.message()});
    } else if (is_directory(target) && leads_upwards(path)) {
      sources_.push_back({path, skipped, "it links to a folder that contains it"});
    } else if (is_directory(target)) {
      add_folder(path);
    } else if (!is_regular_file(target)) {
      sources_.push_back({path, skipped, "it is not a regular file"});  // a pipe would block
    } else if (equivalent(path, "/dev/stdout", error)) {
      sources_.push_back({path, skipped, "this report is being written to it"});
    } else if (std::ranges::count(extensions, lowercase(path.extension().native())) == 0) {
      if (!seen_.contains(canonical(path, error)))
        sources_.push_back({path, other_file, "it is not a .json, .jsonl, .ndjson or .log file"});
    } else if (is_new(path)) {
      sources_.push_back({path, found});
    }
  }

  std::vector<RecordSource> sources_;
  std::set<Path> seen_;  ///< canonical paths
  std::size_t entries_ = 0;
};

}  // namespace

std::vector<RecordSource> find_sources(std::span<const Path> paths) {
  SourceFinder finder;
  std::vector<Path> folders;
  for (const Path& path : paths) {
    if (path != "-" && !exists(path))
      throw BadInput("cannot read {}: there is no such file or folder", quote_path(path));
    if (path != "-" && is_directory(path)) {
      folders.push_back(path);
    } else {
      finder.add_named_file(path);
    }
  }
  for (const Path& folder : folders) finder.add_folder(folder);
  return finder.take();
}

}  // namespace samebits
