#include "harness/files/traces/trace.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::string_view trace_format_name = "samebits trace";
constexpr std::size_t max_trace_text = 8192;
constexpr std::size_t max_trace_path = 512;

/// Writes one object. A program may make millions of steps, so this builds no document.
class TraceObject {
 public:
  /// Leaves out an empty text.
  TraceObject& text(std::string_view key, std::string_view value,
                    std::size_t most = max_trace_text) {
    if (value.empty()) return *this;
    std::string quoted = "\"";
    for (const char letter : join(split(value.substr(0, most), '\n'), "\n", printable)) {
      if (letter == '"' || letter == '\\' || letter == '\n') quoted += '\\';
      quoted += letter == '\n' ? 'n' : letter;
    }
    return json(key, quoted + '"');
  }

  TraceObject& number(std::string_view key, std::uint64_t value) {
    return json(key, std::to_string(value));
  }

  TraceObject& place(const SourcePlace& place) {
    if (place.file.empty()) return *this;
    const std::size_t excess = place.file.size() - std::min(place.file.size(), max_trace_path);
    return text("file", std::string_view(place.file).substr(excess)).number("line", place.line);
  }

  TraceObject& facts(std::string_view key, const TraceFacts& all) {
    TraceObject inner;
    for (const auto& [name, value] : all) inner.text(name, value);
    return all.empty() ? *this : json(key, inner.finish());
  }

  template <class Items, class Describe>
  TraceObject& list(std::string_view key, const Items& items, Describe describe) {
    return items.empty() ? *this : json(key, '[' + join(items, ",", describe) + ']');
  }

  TraceObject& json(std::string_view key, std::string_view value) {
    text_.append(text_.size() > 1 ? ",\"" : "\"").append(key).append("\":").append(value);
    return *this;
  }

  [[nodiscard]] std::string finish() const { return text_ + '}'; }

 private:
  std::string text_ = "{";
};

/// Reads one object. A key that it is not asked for is left for a later release.
class TraceFields {
 public:
  explicit TraceFields(const nlohmann::json& value) : value_(&value) {
    if (!value.is_object()) throw BadInput("expected an object");
  }

  [[nodiscard]] std::string text(const char* key) const {
    const nlohmann::json* const value = find(key);
    return value == nullptr ? "" : text_of(*value, key);
  }

  [[nodiscard]] std::string required_text(const char* key) const {
    std::string value = text(key);
    if (value.empty()) throw BadInput("'{}' is missing", key);
    return value;
  }

  [[nodiscard]] std::optional<std::uint64_t> number(const char* key) const {
    const nlohmann::json* const value = find(key);
    if (value == nullptr) return std::nullopt;
    if (!value->is_number_unsigned()) throw BadInput("'{}' must be a whole number, from 0 up", key);
    return value->get<std::uint64_t>();
  }

  [[nodiscard]] bool flag(const char* key) const {
    const nlohmann::json* const value = find(key);
    if (value != nullptr && !value->is_boolean()) throw BadInput("'{}' must be true or false", key);
    return value != nullptr && value->get<bool>();
  }

  [[nodiscard]] SourcePlace place() const { return {text("file"), number("line").value_or(0)}; }

  [[nodiscard]] TraceFacts facts(const char* key) const {
    TraceFacts all;
    const nlohmann::json* const value = find(key);
    if (value == nullptr) return all;
    if (!value->is_object()) throw BadInput("'{}' must be an object", key);
    for (auto member = value->begin(); member != value->end(); ++member)
      all[member.key()] = text_of(member.value(), key);
    return all;
  }

  [[nodiscard]] std::vector<TraceFields> list(const char* key, std::size_t most) const {
    const nlohmann::json* const value = find(key);
    if (value == nullptr) return {};
    if (!value->is_array() || value->size() > most)
      throw BadInput("'{}' must be a list of at most {} items", key, most);
    return {value->begin(), value->end()};
  }

 private:
  [[nodiscard]] const nlohmann::json* find(const char* key) const {
    const auto member = value_->find(key);
    return member == value_->end() || member->is_null() ? nullptr : &*member;
  }

  static std::string text_of(const nlohmann::json& value, const char* key) {
    if (!value.is_string()) throw BadInput("'{}' must hold text", key);
    return value.get<std::string>();
  }

  const nlohmann::json* value_;
};

/// JsonNode would read each line twice, to word its errors for people who write by hand.
nlohmann::json parse_trace_line(std::string_view line) {
  constexpr bool throws = false;
  nlohmann::json document = nlohmann::json::parse(line, nullptr, throws);
  // The parser takes a NUL for the end of the line.
  if (document.is_discarded() || line.find('\0') != std::string_view::npos)
    throw BadInput("it is not JSON");
  return document;
}

}  // namespace

std::string_view fact(const TraceFacts& facts, std::string_view name) {
  const auto found = facts.find(name);
  return found == facts.end() ? std::string_view() : found->second;
}

std::string trace_header_line(const TraceFacts& about) {
  TraceObject header;
  header.text("format", trace_format_name).number("version", trace_format_version);
  return header.facts("about", about).finish() + '\n';
}

std::string trace_step_line(const TraceStep& step) {
  TraceObject object;
  object.number("step", step.number).text("kind", step.kind).text("name", step.name);
  object.place(step.place).number("thread", step.thread);
  if (step.is_result) object.json("result", "true");
  object.text("read", step.read).list("inputs", step.inputs, [](const TraceStep::Input& input) {
    TraceObject one;
    if (input.step) one.number("step", *input.step).number("output", input.output);
    return one.text("source", input.source).text("digest", input.digest).finish();
  });
  object.list("outputs", step.outputs, [](const TraceStep::Output& output) {
    TraceObject one;
    one.text("name", output.name).text("dtype", output.dtype).number("bytes", output.bytes);
    return one.text("digest", output.digest).place(output.place).finish();
  });
  return object.facts("facts", step.facts).finish() + '\n';
}

std::string trace_end_line(std::uint64_t steps) {
  return TraceObject().number("end", steps).finish() + '\n';
}

bool begins_like_a_trace(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  return line.starts_with(R"({"format":)") &&
         trimmed(line.substr(line.find(':') + 1))
             .starts_with(formatted("\"{}\"", trace_format_name));
}

TraceFacts parse_trace_header(std::string_view line) {
  if (!begins_like_a_trace(line)) throw BadInput("it is not the header of a trace");
  const nlohmann::json document = parse_trace_line(line);
  const TraceFields fields(document);
  if (const std::uint64_t version = fields.number("version").value_or(0);
      version < 1 || version > trace_format_version) {
    throw BadInput("this is trace format version {}, and this release reads up to version {}",
                   version, trace_format_version);
  }
  return fields.facts("about");
}

std::optional<TraceStep> parse_trace_step(std::string_view line, std::uint64_t number) {
  const nlohmann::json document = parse_trace_line(line);
  const TraceFields fields(document);
  if (const auto count = fields.number("end")) {
    if (*count == number) return std::nullopt;
    throw BadInput("the end counts {}, but follows {}", counted(*count, "step"), grouped(number));
  }
  if (fields.number("step") != number) throw BadInput("expected step {}", number);

  TraceStep step{.number = number,
                 .kind = fields.required_text("kind"),
                 .name = fields.required_text("name"),
                 .place = fields.place(),
                 .thread = fields.number("thread").value_or(0),
                 .is_result = fields.flag("result"),
                 .read = fields.text("read"),
                 .facts = fields.facts("facts")};
  for (const TraceFields& input : fields.list("inputs", max_step_inputs)) {
    const std::optional<std::uint64_t> from = input.number("step");
    if (from && *from >= number) throw BadInput("an input must come from an earlier step");
    step.inputs.push_back({from, input.number("output").value_or(0), input.text("source"),
                           input.required_text("digest")});
  }
  for (const TraceFields& output : fields.list("outputs", max_step_outputs)) {
    step.outputs.push_back({output.text("name"), output.text("dtype"),
                            output.number("bytes").value_or(0), output.required_text("digest"),
                            output.place()});
  }
  if (step.is_result && step.outputs.empty()) throw BadInput("a result needs an output");
  return step;
}

}  // namespace samebits
