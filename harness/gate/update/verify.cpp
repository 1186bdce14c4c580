#include "harness/gate/update/verify.hpp"

#include <algorithm>
#include <set>

#include "harness/compute/ops/registry.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

using Problems = std::vector<std::string>;

std::set<std::string> unlisted_files(const Path& folder, const Manifest& manifest) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    names.insert(entry.path().filename());
  }
  for (const std::string& listed : manifest.file_names()) names.erase(listed);
  return names;
}

void verify_file(const GoldenSet::File& file, const Manifest& manifest, Problems& problems) {
  if (!file.damage.empty()) problems.push_back(file.damage);
  for (const auto& [key, golden] : file.contents.goldens) {
    if (manifest.answers.contains(key)) continue;
    problems.push_back(
        formatted("{} holds {}, which the manifest does not list", quote(file.name), quote(key)));
  }
}

void verify_revision(const std::string& name, const Manifest& manifest, Problems& problems) {
  const int recorded = manifest.revision_of(name);
  const Op* const op = find_op(name);
  if (recorded == 0)
    problems.push_back(formatted("the manifest has no revision of {}", quote(name)));
  if (op != nullptr && recorded > op->revision) {
    problems.push_back(
        formatted("the goldens of {} are of revision {}, and this samebits has only {}", name,
                  recorded, op->revision));
  }
}

void verify_keys(const GoldenCases& golden_cases, const std::set<std::string>& keys,
                 const GoldenSet& stored, Problems& problems) {
  std::set<std::string_view> asked;
  for (const Case& test : golden_cases.cases) asked.insert(test.golden_key());
  for (const std::string& key : keys) {
    const StoredGolden expected = stored.find(key);
    const auto report = [&](std::string_view problem) {
      problems.push_back(formatted("{}: {}", printable(key), problem));
    };
    if (expected.answer == nullptr) report("missing; a suite calls for it");
    if (!asked.contains(key)) report("orphaned; no suite calls for it");
    // A damaged file is reported once, not for each golden in it.
    if (!expected.damage.empty() && std::ranges::count(problems, expected.damage) == 0) {
      report(expected.damage);
    }
  }
}

}  // namespace

std::vector<std::string> leftovers_in(const Path& folder, const Manifest& manifest) {
  std::vector<std::string> names;
  for (const std::string& name : unlisted_files(folder, manifest)) {
    if (AtomicFile::is_temporary(name) || is_named_after_contents(folder / name))
      names.push_back(name);
  }
  return names;
}

Verification verify_goldens(const GoldenCases& golden_cases, const Path& folder,
                            std::span<const std::string> filters) {
  const FolderLock lock(folder, FolderLock::Mode::read);
  const GoldenSet stored = GoldenSet::read(folder);
  const Manifest& manifest = stored.manifest();
  const std::set<std::string> keys = select_keys(golden_cases, manifest, filters);
  std::set<Family> families;
  for (const std::string& key : keys) families.insert(family_of(key));

  Verification result{.goldens = keys.size(), .leftovers = leftovers_in(folder, manifest)};
  std::set<std::string> ops;
  for (const auto& [family, file] : stored.files()) {
    if (!filters.empty() && !families.contains(family)) continue;
    ++result.files;
    verify_file(file, manifest, result.problems);
    if (ops.insert(family.op).second) verify_revision(family.op, manifest, result.problems);
  }
  for (const std::string& name : unlisted_files(folder, manifest)) {
    if (!lowercase(name).ends_with(".h5") || std::ranges::count(result.leftovers, name) > 0)
      continue;
    result.problems.push_back(formatted("{} is not in the manifest", quote(name)));
  }
  verify_keys(golden_cases, keys, stored, result.problems);
  return result;
}

}  // namespace samebits
