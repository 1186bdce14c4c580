#include "harness/gate/golden/golden_set.hpp"

#include "harness/core/embedded.hpp"
#include "harness/core/sha256.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::size_t max_manifest_bytes = 64 << 20;

/// A pipe in place of a file would make the reader wait for ever.
std::string read_regular_file(const Path& path, std::size_t max_bytes) {
  if (!is_regular_file(path)) throw BadInput("{} is missing", quote_path(path));
  return read_file(path, max_bytes);
}

GoldenFile read_golden_file(const Path& path, const Family& family, std::string_view digest) {
  // HDF5's parser only ever sees bytes that the manifest vouches for.
  const std::string image = read_regular_file(path, max_golden_file_bytes);
  if (sha256(bytes_of(image)) != digest) {
    throw BadInput("{} is truncated or altered: its SHA-256 is not the manifest's",
                   quote_path(path));
  }
  try {
    GoldenFile file = decode_golden_file(image);
    if (file.family != family) throw BadInput("it holds the goldens of another op or other rules");
    return file;
  } catch (const NewerGoldenFormat& error) {
    throw NewerGoldenFormat("{}: {}", quote_path(path), error.what());
  } catch (const BadInput& error) {
    throw BadInput("{}: {}", quote_path(path), error.what());
  }
}

}  // namespace

GoldenSet GoldenSet::built_in() {
  const std::string path = formatted("golden/{}", manifest_name);
  GoldenSet set;
  set.manifest_ = parse_manifest(embedded_file(path), path);
  return set;
}

GoldenSet GoldenSet::read(const Path& folder, const std::optional<std::set<Family>>& families) {
  const Path manifest_path = folder / manifest_name;
  GoldenSet set;
  set.folder_ = folder;
  set.manifest_ = parse_manifest(read_regular_file(manifest_path, max_manifest_bytes),
                                 printable(manifest_path.native()));
  for (const auto& [family, digest] : set.manifest_.files) {
    if (families && !families->contains(family)) continue;
    File& file = set.files_[family];
    file.name = golden_file_name(family, digest);
    try {
      file.contents = read_golden_file(folder / file.name, family, digest);
    } catch (const NewerGoldenFormat&) {
      throw;
    } catch (const BadInput& error) {
      file.damage = error.what();
    }
  }
  return set;
}

StoredGolden GoldenSet::find(std::string_view key) const {
  const auto listed = manifest_.answers.find(key);
  if (listed == manifest_.answers.end()) return {};
  const Answer* const answer = &listed->second;
  if (!folder_) return {.answer = answer};

  const auto found = files_.find(family_of(key));
  if (found == files_.end())
    return {.answer = answer, .damage = "the manifest lists no file for it"};
  const File& file = found->second;
  if (!file.damage.empty()) return {.answer = answer, .damage = file.damage};

  const auto stored = file.contents.goldens.find(key);
  if (stored == file.contents.goldens.end()) {
    return {.answer = answer, .damage = formatted("{} does not hold it", quote(file.name))};
  }
  if (stored->second.answer != *answer) {
    return {.answer = answer,
            .damage = formatted("the manifest and {} give different answers", quote(file.name))};
  }
  return {.answer = answer, .golden = &stored->second};
}

std::optional<Path> checkout_golden_folder() {
  std::error_code error;
  const Path root =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path();
  // The checkout is recognised by its kernels, so that a missing golden folder is still an error.
  if (error || !exists(root / "kernels/cuda", error)) return std::nullopt;
  return root / "golden";
}

}  // namespace samebits
