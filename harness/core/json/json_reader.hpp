// Reads JSON that people write by hand, with errors that name the file and the place in it.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"

namespace samebits {

/// A value in a JSON file that knows where it is, so that every error names the file and the
/// place. Comments, a byte-order mark and CRLF are accepted, and keys may be in any case.
class JsonNode {
 public:
  static constexpr std::size_t max_bytes = 16 << 20;
  static constexpr std::size_t max_depth = 32;

  /// Whether two keys of one object may differ in case alone.
  enum class Keys { any_case, exact };

  /// `source` is how messages name the file.
  static JsonNode parse(std::string_view text, std::string source, Keys keys = Keys::any_case);
  static JsonNode read(const Path& path);

  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_null() const;

  [[nodiscard]] std::optional<JsonNode> find(std::string_view key) const;
  [[nodiscard]] JsonNode at(std::string_view key) const;
  void allow_only(const std::vector<std::string_view>& keys) const;

  [[nodiscard]] std::vector<std::pair<std::string, JsonNode>> members() const;
  [[nodiscard]] std::vector<JsonNode> items() const;

  /// A string's contents, or a number or boolean as text. 64-bit integers keep every digit.
  [[nodiscard]] std::string text() const;

  /// As text(), but a list is accepted too, and its items are joined with commas.
  [[nodiscard]] std::string joined_text() const;
  [[nodiscard]] std::string text_or(std::string_view key, std::string_view absent) const;

  /// As text(), but refuses a number, because a number loses its spelling: release 2.10 would read
  /// as 2.1.
  [[nodiscard]] std::string quoted_text() const;

  /// Refuses a "version" newer than `newest`. Without one, a file is version 1.
  void check_version(std::string_view format, int newest) const;

  /// Returns action(), with this place added to any BadInput that it throws.
  template <class Action>
  decltype(auto) blamed(Action action) const {
    try {
      return action();
    } catch (const Located&) {
      throw;
    } catch (const BadInput& error) {
      fail(error.what());
    }
  }

  /// Returns parser(text()), blamed on this place.
  template <class Parser>
  decltype(auto) parsed(Parser parser) const {
    return blamed([&]() -> decltype(auto) { return parser(text()); });
  }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  class Located : public BadInput {
   public:
    using BadInput::BadInput;
  };
  struct Document;

  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json& value)
      : document_(std::move(document)), value_(&value) {}

  void require_object() const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
};

}  // namespace samebits
