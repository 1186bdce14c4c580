#include "harness/gate/update/update.hpp"

#include <algorithm>
#include <iterator>
#include <system_error>
#include <utility>

#include "harness/core/interrupt.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"
#include "harness/gate/cases/recordings.hpp"
#include "harness/gate/update/approval.hpp"
#include "harness/gate/update/verify.hpp"
#include "harness/gate/user_kernels/kernel.hpp"
#include "harness/gate/user_kernels/programs.hpp"

namespace samebits {
namespace {

/// How a manifest names a suite. A user's suite goes by its path from the golden folder, since two
/// files in different folders may have the same name.
std::string name_in_manifest(const Suite& suite, const Path& folder) {
  if (suite.file.empty()) return suite.name;
  return std::string(trimmed(printable(relative(suite.file, folder).native())));
}

int declared_revision(const Case& test) {
  if (test.program) return test.program->revision;
  return test.has_op() ? test.call.op->revision : test.user_kernel->kernel->revision;
}

class Updater {
 public:
  Updater(const GoldenCases& golden_cases, const UpdateRequest& request)
      : golden_cases_(golden_cases),
        request_(request),
        stored_(read_if_present(request.folder)),
        manifest_(stored_.manifest()),
        keys_(select_keys(golden_cases, manifest_, request.filters)) {}

  Update run() {
    update_.review = review(golden_cases_, keys_, stored_, request_.on_progress);
    approve();
    note_suites();
    apply_changes();
    std::set<Family> families;
    for (const std::string& key : keys_) {
      const Family family = family_of(key);
      if (!update_.review.unrecordable.contains(family.op)) families.insert(family);
    }
    for (const Family& family : families) prepare_file(family);
    std::erase_if(manifest_.files, [&](const auto& file) { return keys_of(file.first).empty(); });

    commit();
    return std::move(update_);
  }

 private:
  /// Decides whether the orphans may belong to another suite, and lists the loaded suites.
  void note_suites() {
    // The first release listed a user's suite by its bare name, which fits any file of that name.
    // Such an entry is taken for the loaded suite only if no golden can be lost by that. It is
    // replaced once an update changes a golden, so an update that changes none writes nothing.
    const Review& found = update_.review;
    const bool may_adopt = request_.filters.empty() && found.count(Change::Kind::orphaned) == 0;
    std::set<std::string> absent = manifest_.suites;
    if (request_.filters.empty() && request_.prune) manifest_.suites.clear();
    for (const Suite& suite : golden_cases_.suites) {
      if (!suite.file.empty() && !is_regular_file(suite.file)) {
        // A pipe has no lasting name, so an earlier one may have held any suite.
        manifest_.suites.emplace("(a pipe)");
        continue;
      }
      const std::string bare_name(trimmed(printable(suite.name)));
      if (may_adopt && manifest_.suites.contains(bare_name)) {
        absent.erase(bare_name);
        if (found.changes.empty()) continue;
        manifest_.suites.erase(bare_name);
      }
      absent.erase(*manifest_.suites.insert(name_in_manifest(suite, request_.folder)).first);
    }
    update_.absent_suites.assign(absent.begin(), absent.end());
    update_.kept_orphans = !absent.empty() && !request_.prune;
  }

  void approve() {
    std::vector<Case> recordings = built_in_recordings();
    std::ranges::move(recordings_in(request_.folder).value_or(std::vector<Case>{}),
                      std::back_inserter(recordings));
    std::map<std::string_view, int> revisions;
    for (const Case& test : golden_cases_.cases) {
      if (!update_.review.fresh.contains(test.golden_key())) continue;
      revisions.emplace(test.subject(), declared_revision(test));
    }

    for (const auto& [name, revision] : revisions) {
      require_recordings_reproduced(name, recordings);
      if (const auto reason =
              approve_revision(name, revision, manifest_, update_.review, request_.reason)) {
        require_no_change_left_out(name, revision);
        manifest_.revisions[std::string(name)][revision] = *reason;
      }
    }
  }

  /// A revision approves changes only in the update that records it, so that update must cover
  /// every answer that the revision changes.
  void require_no_change_left_out(std::string_view name, int revision) const {
    std::set<std::string> others;
    for (const auto& [key, answer] : manifest_.answers) {
      if (family_of(key).op == name && !keys_.contains(key)) others.insert(key);
    }
    const Review outside = review(golden_cases_, others, stored_);
    if (!outside.unrecordable.empty())
      throw BadInput("nothing was written: {}", outside.why_unrecordable());
    for (const Change& change : outside.changes) {
      if (change.kind != Change::Kind::changed) continue;
      throw BadInput("nothing was written: revision {} of {} also changes {}, outside the filter",
                     revision, name, printable(change.key));
    }
  }

  void apply_changes() {
    for (const auto& [key, golden] : update_.review.fresh) manifest_.answers[key] = golden.answer;
    if (update_.kept_orphans) return;
    for (const Change& change : update_.review.changes) {
      if (change.kind == Change::Kind::orphaned) manifest_.answers.erase(change.key);
    }
  }

  [[nodiscard]] std::vector<std::string> keys_of(const Family& family) const {
    const std::string prefix = formatted("{}/{}/", family.op, family.rules);
    std::vector<std::string> keys;
    for (auto next = manifest_.answers.lower_bound(prefix);
         next != manifest_.answers.end() && next->first.starts_with(prefix); ++next) {
      keys.push_back(next->first);
    }
    return keys;
  }

  [[nodiscard]] const Golden& golden_for(const std::string& key) const {
    const Goldens& fresh = update_.review.fresh;
    if (const auto found = fresh.find(key); found != fresh.end()) return found->second;
    const StoredGolden kept = stored_.find(key);
    if (kept.golden != nullptr) return *kept.golden;
    throw BadInput(
        "nothing was written: {} is damaged ({}), and this update does not cover it. Update "
        "without a filter, and with every suite of the folder",
        printable(key), kept.damage);
  }

  void prepare_file(const Family& family) {
    GoldenFile file{.family = family, .revision = manifest_.revision_of(family.op)};
    for (const std::string& key : keys_of(family)) file.goldens.emplace(key, golden_for(key));
    if (file.goldens.empty()) return;

    // Another release of HDF5 may lay the same contents out differently, which is no change.
    const auto old = stored_.files().find(family);
    if (old != stored_.files().end() && old->second.contents == file) return;
    std::string image = encode_golden_file(file);
    const std::string& digest = manifest_.files[family] = sha256(bytes_of(image));
    images_.emplace(golden_file_name(family, digest), std::move(image));
  }

  void commit() {
    const Path manifest_path = request_.folder / manifest_name;
    try {
      for (const auto& [name, image] : images_) {
        throw_if_interrupted();
        update_file(request_.folder / name, image);
        update_.written.push_back(name);
      }
      if (manifest_ != stored_.manifest()) {
        update_file(manifest_path, to_text(manifest_));
        update_.written.emplace_back(manifest_name);
      }
    } catch (const Error&) {
      remove_unlisted(update_.written, stored_.manifest());
      throw;
    }

    std::vector<std::string> old = leftovers_in(request_.folder, manifest_);
    for (const auto& [family, file] : stored_.files()) old.push_back(file.name);
    remove_unlisted(old, manifest_);
  }

  void remove_unlisted(const std::vector<std::string>& names, const Manifest& manifest) {
    const std::set<std::string> listed = manifest.file_names();
    for (const std::string& name : names) {
      std::error_code ignored;  // what stays is a leftover, for the next update
      if (!listed.contains(name) && remove(request_.folder / name, ignored)) {
        update_.removed.push_back(name);
      }
    }
  }

  const GoldenCases& golden_cases_;
  const UpdateRequest& request_;
  GoldenSet stored_;
  Manifest manifest_;
  std::set<std::string> keys_;
  std::map<std::string, std::string> images_;
  Update update_;
};

}  // namespace

Update update_goldens(const GoldenCases& golden_cases, const UpdateRequest& request) {
  make_folder(request.folder);
  const FolderLock lock(request.folder, FolderLock::Mode::write);
  return Updater(golden_cases, request).run();
}

}  // namespace samebits
