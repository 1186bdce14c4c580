#include "harness/gate/user_kernels/declaration.hpp"

#include <algorithm>
#include <cctype>

#include "harness/compute/ops/registry.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/tensor_file.hpp"

namespace samebits {
namespace {

using Role = BufferDeclaration::Role;
using HeldTo = UserKernel::HeldTo;

constexpr std::array<std::string_view, 3> role_names{"input", "output", "scratch"};
constexpr std::uint64_t max_shuffles = 200;

/// Reads one text, or a list of texts.
Expressions read_texts(const JsonNode& node) {
  Expressions texts;
  for (const JsonNode& item : node.is_list() ? node.items() : std::vector{node})
    texts.push_back(item.text());
  return texts;
}

Expressions read_extent(const JsonNode& node) {
  Expressions sizes = read_texts(node);
  if (sizes.empty() || sizes.size() > 3) node.fail("give one size, or a list of up to three");
  sizes.resize(3, "1");
  return sizes;
}

std::uint64_t read_count(const JsonNode& owner, std::string_view key, std::string_view absent,
                         std::uint64_t most) {
  return owner.find(key).value_or(owner).blamed(
      [&] { return parse_count(key, owner.text_or(key, absent), most); });
}

bool read_flag(const JsonNode& owner, std::string_view key, std::string_view absent) {
  return owner.blamed([&] { return parse_flag(key, owner.text_or(key, absent)); });
}

class KernelReader {
 public:
  KernelReader(UserKernel& kernel, const Path& folder) : kernel_(kernel), folder_(folder) {}

  std::vector<Field> parameter(const JsonNode& node) {
    const std::optional<JsonNode> members = node.is_object() ? node.find("struct") : std::nullopt;
    if (!members) return {field(node)};
    node.allow_only({"struct"});
    std::vector<Field> fields;
    for (const JsonNode& member : members->items()) fields.push_back(field(member));
    if (fields.empty()) members->fail("a struct needs a member");
    return fields;
  }

 private:
  Field field(const JsonNode& node) {
    for (std::size_t role = 0; role < role_names.size(); ++role) {
      if (node.is_object() ? !node.find(role_names[role])
                           : lowercase(node.text()) != role_names[role])
        continue;
      kernel_.buffers.push_back(buffer(node, static_cast<Role>(role)));
      return {.buffer = kernel_.buffers.size() - 1};
    }
    const auto members = node.is_object() ? node.members() : decltype(node.members()){};
    if (members.size() != 1)
      node.fail(
          R"(expected an input, an output, a scratch buffer, or a number such as {"i32": "n"})");
    return {.dtype = node.blamed([&] { return parse_dtype(members[0].first); }),
            .value = members[0].second.text()};
  }

  [[nodiscard]] BufferDeclaration buffer(const JsonNode& node, Role role) const {
    const std::string_view key = role_names.at(static_cast<std::size_t>(role));
    BufferDeclaration buffer{.role = role};
    const bool is_the_ops = kernel_.held_to == HeldTo::op && role != Role::scratch;
    if (is_the_ops && node.is_object())
      node.fail(formatted(R"(the op decides the dtype and the shape, so write only "{}")", key));
    if (is_the_ops) return buffer;
    if (!node.is_object()) node.fail(formatted(R"(write {{"{}": DTYPE, "shape": SIZES}})", key));

    node.allow_only({key, "name", "shape", "pattern", "value", "file", "below"});
    buffer.name = lowercase(node.text_or("name", std::to_string(kernel_.parameters.size() + 1)));
    if (!is_plain_word(buffer.name))
      node.at("name").fail("a name has only letters, digits, _ and -");
    buffer.dtype = node.at(key).parsed(parse_dtype);
    buffer.shape = read_texts(node.at("shape"));
    buffer.pattern = node.text_or("pattern", "");
    buffer.value = node.text_or("value", "");
    buffer.below = node.text_or("below", "");
    if (const auto file = node.find("file"))
      buffer.file = file->parsed(
          [&](const std::string& name) { return open_one_tensor(folder_ / name, buffer.dtype); });
    if (std::ranges::count(
            std::array{!buffer.pattern.empty(), !buffer.value.empty(), buffer.file != nullptr},
            true) > 1)
      node.fail("give only one of 'pattern', 'value' and 'file'");
    if (!buffer.below.empty() && is_floating(*buffer.dtype))
      node.at("below").fail("it is for integers");
    return buffer;
  }

  UserKernel& kernel_;
  const Path& folder_;
};

HeldTo read_held_to(const JsonNode& node) {
  const std::string word = lowercase(trimmed(node.text_or("held_to", "invariance")));
  if (word == "invariance") return HeldTo::invariance;
  if (word == "golden" || word == "goldens") return HeldTo::golden;
  if (find_op(word) != nullptr) return HeldTo::op;
  node.at("held_to").fail(
      formatted("expected invariance, golden or one of `samebits list ops`, not {}", quote(word)));
}

std::string read_name(const JsonNode& node, HeldTo held_to) {
  std::string name = lowercase(node.at("entry").text());
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  name = lowercase(node.text_or("name", name.substr(0, name.find_last_not_of('_') + 1)));
  if (!is_plain_word(name)) node.fail("give it a 'name' of up to 64 letters, digits, _ and -");
  // A filter would read such a name as an op, rules or a dtype.
  const bool is_taken = find_op(name) != nullptr || find_rules(name) != nullptr || find_dtype(name);
  if (is_taken && held_to != HeldTo::op)
    node.fail(formatted("{} is the name of an op, a dtype or rules: give it another 'name'",
                        quote(name)));
  return name;
}

std::shared_ptr<const KernelSource> read_source(const JsonNode& node, const Path& folder,
                                                KernelSources& sources) {
  const Path file = folder / node.at("file").text();
  const Expressions flags = node.find("flags") ? read_texts(node.at("flags")) : Expressions();
  if (node.find("flags") && !node.at("flags").is_list())
    node.at("flags").fail("give a list, with one flag in each item");
  FileLedger::note_input(file);  // nvcc reads it, and not this process
  std::vector<std::string> key = flags;
  key.insert(key.end(), {folder, file});
  std::shared_ptr<const KernelSource>& source = sources[key];
  if (source) return source;
  return source = node.at("file").blamed(
             [&] { return std::make_shared<KernelSource>(file, flags, folder / "."); });
}

}  // namespace

bool UserKernel::uses(std::string_view variable) const {
  Expressions all{entry, shared_bytes};
  all.insert(all.end(), grid.begin(), grid.end());
  all.insert(all.end(), block.begin(), block.end());
  for (const BufferDeclaration& buffer : buffers) {
    all.insert(all.end(), buffer.shape.begin(), buffer.shape.end());
    all.insert(all.end(), {buffer.value, buffer.below});
  }
  for (const std::vector<Field>& fields : parameters) {
    for (const Field& field : fields) all.push_back(field.value);
  }
  return std::ranges::any_of(all, [&](const std::string& one) { return mentions(one, variable); });
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

std::shared_ptr<const UserKernel> read_kernel(const JsonNode& node, const Path& folder,
                                              KernelSources& sources) {
  auto kernel = std::make_shared<UserKernel>();
  kernel->held_to = read_held_to(node);
  std::vector<std::string_view> keys{"about",     "name",  "file",  "flags",  "entry",
                                     "arguments", "grid",  "block", "shared", "held_to",
                                     "shuffles",  "steps", "gpus",  "races",  "cooperative"};
  if (kernel->held_to == HeldTo::op) {
    keys.insert(keys.end(), {"cases", "sweeps"});
  } else {
    keys.insert(keys.end(), {"tier", "sizes", "inputs", "seeds", "caps", "batch", "depends_on_cap",
                             "depends_on_gpu", "revision"});
  }
  node.allow_only(keys);

  kernel->name = read_name(node, kernel->held_to);
  kernel->source = read_source(node, folder, sources);
  kernel->entry = node.at("entry").text();
  kernel->grid = read_extent(node.at("grid"));
  kernel->block = read_extent(node.at("block"));
  kernel->shared_bytes = node.text_or("shared", "0");
  KernelReader reader(*kernel, folder);
  for (const JsonNode& argument : node.at("arguments").items())
    kernel->parameters.push_back(reader.parameter(argument));
  const auto outputs = std::ranges::count(kernel->buffers, Role::output, &BufferDeclaration::role);
  if (outputs == 0) node.at("arguments").fail("without an output there is nothing to check");
  if (outputs > 1 && kernel->held_to == HeldTo::op)
    node.at("arguments").fail("an op has one output");

  kernel->batch = lowercase(trimmed(node.text_or("batch", "")));
  kernel->depends_on_gpu = read_flag(node, "depends_on_gpu", "false");
  kernel->depends_on_cap = read_flag(node, "depends_on_cap", "false") || kernel->depends_on_gpu;
  kernel->detects_races = read_flag(node, "races", "true");
  kernel->is_cooperative = read_flag(node, "cooperative", "false");
  kernel->shuffles = read_count(node, "shuffles", "4", max_shuffles);
  kernel->step_limit = read_count(node, "steps", "10000000", std::uint64_t{1} << 40);
  kernel->revision = static_cast<int>(read_count(node, "revision", "1", 1 << 30));
  return kernel;
}

}  // namespace samebits
