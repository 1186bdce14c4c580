#include "harness/core/json/json_reader.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "harness/core/numbers.hpp"
#include "harness/core/text.hpp"
#include "harness/core/text_file.hpp"

namespace samebits {
namespace {

using nlohmann::json;

/// A first pass that builds nothing. It stops at a syntax error, at deep nesting, and at a
/// repeated key, of which the parser would silently keep the last.
class Validator final : public nlohmann::json_sax<json> {
 public:
  explicit Validator(JsonNode::Keys spelling) : spelling_(spelling) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (keys_.back().insert(spelling_ == JsonNode::Keys::exact ? name : lowercase(name)).second)
      return true;
    throw BadInput("the key {} appears twice in one object", quote(name));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] ..."
    const bool closes_early = message.find("unexpected ']'; expected '['") != std::string::npos ||
                              message.find("unexpected '}'; expected string") != std::string::npos;
    throw BadInput("{}{}", printable(message.substr(message.find(' ') + 1, 300)),
                   closes_early ? " (JSON allows no comma after the last item)" : "");
  }

 private:
  bool enter() {
    if (keys_.size() == JsonNode::max_depth) {
      throw BadInput("it is nested too deeply: the limit is {} levels", JsonNode::max_depth);
    }
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  JsonNode::Keys spelling_;
  std::vector<std::set<std::string>> keys_;
};

/// Such as ".sweeps[2].caps". It is looked for only when there is an error to report.
std::optional<std::string> place_of(const json& target, const json& within) {
  if (&target == &within) return "";
  if (!within.is_structured()) return std::nullopt;
  for (const auto& item : within.items()) {
    const std::optional<std::string> rest = place_of(target, item.value());
    if (!rest) continue;
    if (within.is_array()) return formatted("[{}]{}", item.key(), *rest);
    return formatted(".{}{}", printable(item.key().substr(0, 80)), *rest);
  }
  return std::nullopt;
}

}  // namespace

struct JsonNode::Document {
  std::string source;
  json root;
};

JsonNode JsonNode::parse(std::string_view text, std::string source, Keys keys) {
  const std::string decoded = decode_text(text);
  constexpr bool ignore_comments = true;
  try {
    // The parser would take a NUL for the end of the file.
    if (decoded.find('\0') != std::string::npos)
      throw BadInput("it is not JSON text: it has a NUL character");
    Validator validator(keys);
    json::sax_parse(decoded, &validator, json::input_format_t::json, true, ignore_comments);
  } catch (const BadInput& error) {
    throw Located("{}: {}", source, error.what());
  }
  const auto document = std::make_shared<const Document>(
      Document{std::move(source), json::parse(decoded, nullptr, true, ignore_comments)});
  return {document, document->root};
}

JsonNode JsonNode::read(const Path& path) {
  return parse(read_file(path, max_bytes), printable(path.native()));
}

bool JsonNode::is_list() const { return value_->is_array(); }
bool JsonNode::is_object() const { return value_->is_object(); }
bool JsonNode::is_null() const { return value_->is_null(); }

void JsonNode::require_object() const {
  if (!value_->is_object()) fail(formatted("expected an object, found {}", value_->type_name()));
}

std::optional<JsonNode> JsonNode::find(std::string_view key) const {
  require_object();
  if (const auto exact = value_->find(std::string(key)); exact != value_->end())
    return JsonNode(document_, *exact);
  for (auto it = value_->begin(); it != value_->end(); ++it) {
    if (lowercase(it.key()) == key) return JsonNode(document_, it.value());
  }
  return std::nullopt;
}

JsonNode JsonNode::at(std::string_view key) const {
  if (std::optional<JsonNode> found = find(key)) return *std::move(found);
  fail(formatted("the key '{}' is missing", key));
}

void JsonNode::allow_only(const std::vector<std::string_view>& keys) const {
  require_object();
  for (auto it = value_->begin(); it != value_->end(); ++it) {
    if (std::ranges::count(keys, lowercase(it.key())) > 0) continue;
    blamed([&] { unknown_word("key", it.key(), keys); });
  }
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  require_object();
  std::vector<std::pair<std::string, JsonNode>> members;
  for (auto it = value_->begin(); it != value_->end(); ++it) {
    members.emplace_back(it.key(), JsonNode(document_, it.value()));
  }
  return members;
}

std::vector<JsonNode> JsonNode::items() const {
  if (!is_list()) fail(formatted("expected a list in [brackets], found {}", value_->type_name()));
  std::vector<JsonNode> items;
  items.reserve(value_->size());
  for (const json& item : *value_) items.push_back({document_, item});
  return items;
}

std::string JsonNode::text() const {
  if (value_->is_string()) return value_->get<std::string>();
  if (value_->is_number_unsigned()) return std::to_string(value_->get<std::uint64_t>());
  if (value_->is_number() || value_->is_boolean()) return value_->dump();
  fail(formatted("expected a string or a number, found {}", value_->type_name()));
}

std::string JsonNode::joined_text() const {
  return is_list() ? join(items(), ",", [](const JsonNode& item) { return item.text(); }) : text();
}

std::string JsonNode::quoted_text() const {
  if (value_->is_number()) fail("write this in quotes: as a number, 2.10 is the same as 2.1");
  return text();
}

std::string JsonNode::text_or(std::string_view key, std::string_view absent) const {
  const std::optional<JsonNode> found = find(key);
  return found ? found->text() : std::string(absent);
}

void JsonNode::check_version(std::string_view format, int newest) const {
  const std::int64_t version =
      blamed([&] { return parse_integer("the version", text_or("version", "1")); });
  if (version < 1 || version > newest) {
    fail(formatted("this is {} format version {}, and this release reads up to version {}", format,
                   version, newest));
  }
}

void JsonNode::fail(std::string_view problem) const {
  std::string place = place_of(*value_, document_->root).value_or("");
  if (place.starts_with('.')) place.erase(0, 1);
  throw Located("{}: {}{}{}", document_->source, place, place.empty() ? "" : ": ", problem);
}

}  // namespace samebits
