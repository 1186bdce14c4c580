#include "harness/files/tensors/torch_file.hpp"

#include <algorithm>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::string_view pickle_member = "/data.pkl";

/// The low 64 bits of the number that starts a legacy file.
constexpr std::uint64_t legacy_magic = 0xA86A20F9469CFC6C;

bool is_pickle_member(const ZipMember& member) {
  return member.name.ends_with(pickle_member) && std::ranges::count(member.name, '/') == 1;
}

/// Five pickles: a magic number, a version, the system, the object and the names of its storages.
/// The storages follow, and only the object's persistent ids tell the size of their elements.
struct LegacyLayout {
  std::unique_ptr<Pickle> object;
  std::map<std::string, Window> storages;
  std::map<std::string, ElementType> types;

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
      storages[name->text] = place;
    }
  }
};

std::optional<LegacyLayout> legacy_layout(const Region& file, const Pickle& first) {
  const PickleValue& root = first.root();
  if (root.kind != PickleValue::Kind::integer ||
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

/// By where they start. Each replaces the bytes of its window.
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

TorchFile::TorchFile(std::vector<ZipMember> members) : members_(std::move(members)) {
  const ZipMember& data = *std::ranges::find_if(members_, is_pickle_member);
  folder_ = data.name.substr(0, data.name.find('/') + 1);
  pickle_ = data.contents();
  std::map<std::string, const ZipMember*> by_name;
  for (const ZipMember& member : members_) by_name[member.name] = &member;

  const auto storage = [&](const std::string& name) {
    const auto member = by_name.find(folder_ + "data/" + name);
    if (member == by_name.end()) missing_storage(name);
    return member->second->contents();
  };
  const auto order = by_name.find(folder_ + "byteorder");
  const Pickle pickle(pickle_, 0);
  frames_ = pickle.frames();
  contents_ = find_pickled_tensors(
      pickle.root(), {pickle_, storage, nested_storage,
                      order != by_name.end() && order->second->contents().head(8) == "big"});
}

TorchFile::TorchFile(Region pickles) : pickle_(std::move(pickles)) {
  const Pickle first(pickle_, 0);
  const std::optional<LegacyLayout> legacy = legacy_layout(pickle_, first);
  const Pickle& object = legacy ? *legacy->object : first;
  if (!legacy && first.end() < pickle_.size())
    throw BadInput("more follows its first pickle, and only one is read");
  if (legacy) legacy_storages_ = legacy->storages;
  frames_ = object.frames();
  const auto storage = [&](const std::string& name) {
    if (!legacy_storages_.contains(name)) missing_storage(name);
    return pickle_.part(legacy_storages_.at(name).first, legacy_storages_.at(name).count);
  };
  contents_ = find_pickled_tensors(object.root(), {pickle_, storage, nested_storage});
}

void TorchFile::write_with(AtomicFile& file,
                           const std::map<std::string, std::string>& replacements) const {
  Splices splices;
  for (const Window& frame : frames_)
    splices[frame.first] = {frame.count, ""};  // frames are optional
  std::map<std::string, std::string> storages;
  for (const auto& [key, bytes] : replacements) {
    const auto lengths = contents_.resizable.find(key);
    if (lengths == contents_.resizable.end() ||
        contents_.storage_views.contains(lengths->second.storage)) {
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
