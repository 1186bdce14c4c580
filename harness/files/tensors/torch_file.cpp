#include "harness/files/tensors/torch_file.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/pickled_arrays.hpp"

namespace samebits {
namespace {

constexpr std::string_view pickle_member = "/data.pkl";

/// Members that describe the archive's own format, or that PyTorch fills at random.
constexpr std::array<std::string_view, 6> bookkeeping_members{
    "byteorder",          "version",
    ".data/version",      ".format_version",
    ".storage_alignment", ".data/serialization_id"};

/// The low 64 bits of the number that starts a legacy file.
constexpr std::uint64_t legacy_magic = 0xA86A20F9469CFC6C;

bool is_pickle_member(const ZipMember& member) {
  return member.name.ends_with(pickle_member) && std::ranges::count(member.name, '/') == 1;
}

/// A legacy file has five pickles: a magic number, a version, the system, the object and the names
/// of its storages. The storages follow, and only the object's persistent ids tell the size of
/// their elements.
struct LegacyLayout {
  std::unique_ptr<Pickle> object;
  std::map<std::string, Window> storages;
  std::map<std::string, ElementType> types;
  std::uint64_t end = 0;

  LegacyLayout(const Region& file, std::uint64_t after_magic) {
    object = std::make_unique<Pickle>(file, Pickle(file, Pickle(file, after_magic).end()).end());
    for (const PickleValue& value : object->values()) {
      if (value.kind != PickleValue::Kind::persistent) continue;
      const std::vector<const PickleValue*>& id = value.arguments->items;
      if (id.size() >= 3 && id[0]->text == "storage")
        types[id[2]->text] = torch_element_type(*id[1]);
    }
    const Pickle names(file, object->end());
    std::uint64_t position = names.end();
    for (const PickleValue* name : names.root().items) {
      if (!types.contains(name->text)) throw BadInput("it lists a storage that no tensor has");
      const std::uint64_t count = file.number(position, 8);
      const Window place{position + 8, std::min(count, file.size()) * types.at(name->text).size()};
      position = place.first + file.part(place.first, place.count).size();
      if (!storages.emplace(name->text, place).second) throw BadInput("it lists a storage twice");
    }
    end = position;
  }
};

std::optional<LegacyLayout> legacy_layout(const Region& file, const Pickle& first) {
  const PickleValue& root = first.root();
  if (root.kind != PickleValue::Kind::long_integer ||
      static_cast<std::uint64_t>(root.integer) != legacy_magic)
    return std::nullopt;
  return LegacyLayout(file, first.end());
}

std::pair<Region, ElementType> nested_storage(const Region& file) {
  const std::optional<LegacyLayout> layout = legacy_layout(file, Pickle(file, 0));
  if (!layout || layout->storages.size() != 1) throw BadInput("its storage is damaged");
  const auto& [name, place] = *layout->storages.begin();
  return {file.part(place.first, place.count), layout->types.at(name)};
}

[[noreturn]] void missing_storage(const std::string& name) {
  throw BadInput("its storage {} is missing", quote(name));
}

/// Edits of a file, by where they start: how many bytes to remove, and what to put in their place.
using Splices = std::map<std::uint64_t, std::pair<std::uint64_t, std::string>>;

void write_spliced(const Region& original, const Splices& splices,
                   const std::function<void(std::span<const std::byte>)>& sink) {
  std::uint64_t position = 0;
  for (const auto& [first, splice] : splices) {
    original.part(position, first - position).stream(sink);
    sink(bytes_of(splice.second));
    position = first + splice.first;
  }
  original.part(position, original.size() - position).stream(sink);
}

std::string little_endian(std::uint64_t value, std::size_t bytes) {
  return {reinterpret_cast<const char*>(&value), bytes};
}

}  // namespace

bool TorchFile::is_one(const std::vector<ZipMember>& members) {
  return std::ranges::any_of(members, is_pickle_member);
}

TorchFile::TorchFile(std::vector<ZipMember> members, Contents& contents)
    : members_(std::move(members)) {
  const std::string& pickle_name = std::ranges::find_if(members_, is_pickle_member)->name;
  folder_ = pickle_name.substr(0, pickle_name.find('/') + 1);
  std::map<std::string, const ZipMember*> by_name;
  for (const ZipMember& member : members_) by_name[member.name] = &member;

  std::set<const ZipMember*> used;
  const auto use = [&](const std::string& name) -> const ZipMember* {
    const auto member = by_name.find(folder_ + name);
    return member == by_name.end() ? nullptr : *used.insert(member->second).first;
  };
  // The storages of NAME.pkl are the members under NAME/.
  const auto storages_of = [&](const std::string& stem) {
    return [&use, stem](const std::string& name) {
      const ZipMember* const member = use(stem + '/' + name);
      if (member == nullptr) missing_storage(name);
      return member->contents();
    };
  };
  for (const std::string_view name : bookkeeping_members) use(std::string(name));
  const ZipMember* const order = use("byteorder");
  pickle_ = use("data.pkl")->contents();
  const Pickle pickle(pickle_, 0);
  frames_ = pickle.frames();
  const bool is_big_endian = order != nullptr && order->contents().head(8) == "big";
  uses_ =
      walk_pickle(pickle, {pickle_, storages_of("data"), nested_storage, is_big_endian}, contents);
  contents.add_unclaimed(pickle_, {{.first = 0, .count = pickle.end()}}, "pickles");
  // TorchScript has two more pickles. It writes the storages of the traced inputs empty, so that
  // pickle only records their shapes.
  if (const ZipMember* const member = use("constants.pkl")) {
    const Region bytes = member->contents();
    const Pickle constants(bytes, 0);
    Contents inner;
    walk_pickle(constants, {bytes, storages_of("constants"), nested_storage, is_big_endian}, inner);
    inner.add_unclaimed(bytes, {{.first = 0, .count = constants.end()}}, "pickles");
    contents.add_under("constants.pkl", std::move(inner));
  }
  if (const ZipMember* const member = use("traced_inputs.pkl")) {
    contents.add_value({"traced_inputs.pkl", string_text(member->contents())});
    for (const ZipMember& input : members_) {
      if (input.name.starts_with(folder_ + "traced_inputs/") && input.contents().size() == 0)
        used.insert(&input);
    }
  }
  for (const ZipMember& member : members_) {
    if (used.contains(&member)) continue;
    other_members_.push_back(
        {member.name.substr(member.name.starts_with(folder_) ? folder_.size() : 0),
         member.contents});
  }
}

TorchFile::TorchFile(const Region& file, Contents& contents) {
  const Pickle first(file, 0);
  const std::optional<LegacyLayout> legacy = legacy_layout(file, first);
  const Pickle& object = legacy ? *legacy->object : first;
  pickle_ = file.part(0, legacy ? legacy->end : first.end());
  if (legacy) legacy_storages_ = legacy->storages;
  frames_ = object.frames();
  std::map<std::string, Window> unused = legacy_storages_;
  const auto storage = [&](const std::string& name) {
    if (!legacy_storages_.contains(name)) missing_storage(name);
    unused.erase(name);
    return pickle_.part(legacy_storages_.at(name).first, legacy_storages_.at(name).count);
  };
  uses_ = walk_pickle(object, {pickle_, storage, nested_storage}, contents);
  for (const auto& [name, place] : unused)
    contents.add_bytes("(unclaimed bytes)", pickle_.part(place.first, place.count));
}

void TorchFile::write_with(AtomicFile& file,
                           const std::map<std::string, std::string>& replacements) const {
  Splices splices;
  for (const Window& frame : frames_)
    splices[frame.first] = {frame.count, ""};  // frames are optional
  std::map<std::string, std::string> storages;
  for (const auto& [key, bytes] : replacements) {
    const auto lengths = uses_.resizable.find(key);
    if (lengths == uses_.resizable.end() || uses_.viewed.contains(lengths->second.storage)) {
      throw BadInput(
          "{} cannot be rewritten: it shares its storage with another view, or torch.save did not "
          "write it",
          quote(key));
    }
    for (const Window& place : lengths->second.places)
      splices[place.first] = {place.count, 'M' + little_endian(bytes.size(), 2)};
    storages[folder_ + "data/" + lengths->second.storage] = bytes;
    if (const auto stored = legacy_storages_.find(lengths->second.storage);
        stored != legacy_storages_.end()) {
      splices[stored->second.first - 8] = {8 + stored->second.count,
                                           little_endian(bytes.size(), 8) + bytes};
    }
  }
  if (members_.empty())
    return write_spliced(pickle_, splices,
                         [&](std::span<const std::byte> bytes) { file.write(bytes); });

  std::string& pickle = storages[folder_ + "data.pkl"];
  write_spliced(pickle_, splices, [&](std::span<const std::byte> bytes) {
    pickle.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  });
  std::vector<ZipMember> members = members_;
  for (ZipMember& member : members) {
    if (storages.contains(member.name))
      member.contents = [&bytes = storages.at(member.name)] { return Region::of_text(bytes); };
  }
  write_zip(file, members);
}

}  // namespace samebits
