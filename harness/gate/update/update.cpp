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

namespace samebits {
namespace {

class Updater {
 public:
  Updater(const Questions& questions, const UpdateRequest& request)
      : questions_(questions),
        request_(request),
        stored_(read_if_present(request.folder)),
        manifest_(stored_.manifest()),
        keys_(select_keys(questions, manifest_, request.filters)) {}

  Update run() {
    update_.review = review(questions_, keys_, stored_, request_.on_progress);
    update_.kept_orphans = !update_.review.absent_suites.empty() && !request_.prune;
    approve();

    if (request_.filters.empty() && request_.prune) manifest_.suites.clear();
    manifest_.suites.insert(questions_.suite_names.begin(), questions_.suite_names.end());
    apply_changes();
    std::set<Family> families;
    for (const std::string& key : keys_) families.insert(family_of(key));
    for (const Family& family : families) prepare_file(family);
    std::erase_if(manifest_.files, [&](const auto& file) { return keys_of(file.first).empty(); });

    commit();
    return std::move(update_);
  }

 private:
  void approve() {
    std::vector<Case> recordings = built_in_recordings();
    std::ranges::move(recordings_in(request_.folder).value_or(std::vector<Case>{}),
                      std::back_inserter(recordings));
    std::map<std::string, const Op*> ops;
    for (const Case& test : questions_.cases) {
      if (update_.review.fresh.contains(test.golden_key))
        ops.emplace(test.call.op->name, test.call.op);
    }

    for (const auto& [name, declared] : ops) {
      const Op& op = *declared;
      require_recordings_reproduced(op, recordings);
      if (const auto reason = approve_revision(op, manifest_, update_.review, request_.reason)) {
        require_no_change_left_out(op);
        manifest_.revisions[name][op.revision] = *reason;
      }
    }
  }

  /// Once a revision is on record it approves nothing more, so its changes go in together.
  void require_no_change_left_out(const Op& op) const {
    std::set<std::string> others;
    for (const auto& [key, answer] : manifest_.answers) {
      if (family_of(key).op == op.name && !keys_.contains(key)) others.insert(key);
    }
    for (const Change& change : review(questions_, others, stored_).changes) {
      if (change.kind != Change::Kind::changed) continue;
      throw BadInput("nothing was written: revision {} of {} also changes {}, outside the filter",
                     op.revision, op.name, printable(change.key));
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
    const Expectation kept = stored_.expect(key);
    if (kept.golden != nullptr) return *kept.golden;
    throw BadInput(
        "nothing was written: {} is damaged ({}), and this update does not cover it. Update "
        "without "
        "a filter, and with every suite of the folder",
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
        write_file(request_.folder / name, image);
        update_.written.push_back(name);
      }
      if (manifest_ != stored_.manifest()) {
        write_file(manifest_path, to_text(manifest_));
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

  const Questions& questions_;
  const UpdateRequest& request_;
  GoldenSet stored_;
  Manifest manifest_;
  std::set<std::string> keys_;
  std::map<std::string, std::string> images_;
  Update update_;
};

}  // namespace

Update update_goldens(const Questions& questions, const UpdateRequest& request) {
  make_folder(request.folder);
  const FolderLock lock(request.folder, FolderLock::Mode::write);
  return Updater(questions, request).run();
}

}  // namespace samebits
