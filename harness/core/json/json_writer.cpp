#include "harness/core/json/json_writer.hpp"

#include <nlohmann/json.hpp>

namespace samebits {
namespace {

using Value = nlohmann::ordered_json;

std::string dump(const Value& value, int indent) {
  constexpr bool ascii_only = true;
  return value.dump(indent, ' ', ascii_only, Value::error_handler_t::replace) + '\n';
}

}  // namespace

Json::Json() : value_(std::make_unique<Value>()) {}
Json::Json(bool value) : value_(std::make_unique<Value>(value)) {}
Json::Json(double value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::int64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::uint64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::string_view value) : value_(std::make_unique<Value>(std::string(value))) {}

Json::Json(const Json& other) : value_(std::make_unique<Value>(*other.value_)) {}
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) { return *this = Json(other); }
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  *json.value_ = Value::object();
  for (const auto& [key, value] : members) json.set(key, value);
  return json;
}

Json Json::list() {
  Json json;
  *json.value_ = Value::array();
  return json;
}

void Json::set(std::string_view key, const Json& value) {
  (*value_)[std::string(key)] = *value.value_;
}

void Json::push(const Json& item) { value_->push_back(*item.value_); }

std::string Json::indented() const { return dump(*value_, 2); }
std::string Json::one_line() const { return dump(*value_, -1); }

}  // namespace samebits
