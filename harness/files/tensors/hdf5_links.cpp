#include "harness/files/tensors/hdf5_links.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

/// Links can lead to one entry in exponentially many ways.
constexpr std::size_t max_linked_entries = 100'000;
constexpr std::size_t max_link_depth = 200;

/// HDF5 itself gives up on a path after this many soft links.
constexpr int max_links_in_path = 16;

/// Calls visit(rest of the key, entry) for the entry at `key` and for each one below it.
template <class Map, class Visit>
void visit_under(const Map& entries, const std::string& key, const Visit& visit) {
  const std::string prefix = key.empty() ? "" : key + '/';
  for (auto [at, end] = entries.equal_range(key); !key.empty() && at != end; ++at)
    visit("", at->second);
  for (auto at = entries.lower_bound(prefix); at != entries.end() && at->first.starts_with(prefix);
       ++at)
    visit(at->first.substr(prefix.size()), at->second);
}

class LinkFollower {
 public:
  LinkFollower(const LinkTargets& targets, Contents& contents)
      : targets_(targets), contents_(contents) {
    for (std::size_t i = 0; i < contents.tensors.size(); ++i)
      tensors_.emplace(contents.tensors[i].key, i);
    for (std::size_t i = 0; i < contents.values.size(); ++i)
      values_.emplace(contents.values[i].key, i);
  }

  /// `followed` has the targets of the links that led to this one. Throws BadInput past a limit.
  void follow(const std::string& key, const std::string& path, std::vector<std::string> followed) {
    spend();
    int links_left = max_links_in_path;
    const std::optional<std::string> target = first_name(path, links_left);
    if (!target || std::ranges::count(followed, *target) > 0) return;
    if (followed.size() == max_link_depth)
      throw BadInput("it leads through too many links: the limit is {}", max_link_depth);
    followed.push_back(*target);

    visit_under(tensors_, *target, [&](const std::string& rest, std::size_t index) {
      spend();
      StoredTensor tensor = contents_.tensors[index];
      tensor.key = key_below(key, rest);
      tensor.is_auxiliary = true;
      contents_.add_tensor(std::move(tensor));
    });
    visit_under(values_, *target, [&](const std::string& rest, std::size_t index) {
      spend();
      PlainValue value = contents_.values[index];
      value.key = key_below(key, rest);
      contents_.add_value(std::move(value));
    });
    visit_under(targets_, *target, [&](const std::string& rest, const std::string& next) {
      follow(key_below(key, rest), next, followed);
    });
  }

 private:
  void spend() {
    if (++entries_ > max_linked_entries)
      throw BadInput("the file's links lead to too many entries: the limit is {}",
                     grouped(max_linked_entries));
  }

  /// The key under which the object at `path` is listed. Nothing if soft links form a loop. The
  /// path ends early at a tensor, which is how a link to another file is listed.
  std::optional<std::string> first_name(const std::string& path, int& links_left) const {
    std::string key;
    for (const auto& name : split(path, '/')) {
      if (name != ".") key = key_below(key, name);
      if (const auto link = targets_.find(key); link != targets_.end()) {
        const std::optional<std::string> target =
            links_left-- > 0 ? first_name(link->second, links_left) : std::nullopt;
        if (!target) return std::nullopt;
        key = *target;
      }
      if (tensors_.contains(key)) break;
    }
    return key;
  }

  const LinkTargets& targets_;
  Contents& contents_;
  std::multimap<std::string, std::size_t> tensors_;  ///< positions in `contents_`, by key
  std::multimap<std::string, std::size_t> values_;
  std::size_t entries_ = 0;
};

}  // namespace

void add_linked_entries(const LinkTargets& targets, Contents& contents) {
  if (targets.empty()) return;
  LinkFollower follower(targets, contents);
  for (const auto& [key, path] : targets) {
    try {
      follower.follow(key, path, {});
    } catch (const BadInput& error) {
      contents.add_tensor(unreadable_tensor(key, error.what()));
      contents.tensors.back().is_auxiliary = true;
    }
  }
}

}  // namespace samebits
