// Builds the JSON that reports and stored files are written from.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace samebits {

/// A JSON value to be written. Copies are independent. The class keeps nlohmann's heavy header out
/// of the files that report.
class Json {
 public:
  // NOLINTBEGIN(google-explicit-constructor): values are written in place, as in a literal
  Json();
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  Json(int value) : Json(std::int64_t{value}) {}
  Json(unsigned value) : Json(std::uint64_t{value}) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(google-explicit-constructor)

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  /// Null for the empty text.
  static Json unless_empty(std::string_view text) { return text.empty() ? Json() : Json(text); }

  /// Keys keep their order.
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json list();

  template <class Items, class Describe>
  static Json list(const Items& items, Describe describe) {
    Json json = list();
    for (const auto& item : items) json.push(describe(item));
    return json;
  }

  template <class Items>
  static Json list(const Items& items) {
    return list(items, [](const auto& item) { return Json(item); });
  }

  void set(std::string_view key, const Json& value);
  void push(const Json& item);

  /// Pure ASCII, with a final newline.
  [[nodiscard]] std::string indented() const;
  [[nodiscard]] std::string one_line() const;

 private:
  std::unique_ptr<nlohmann::ordered_json> value_;
};

}  // namespace samebits
