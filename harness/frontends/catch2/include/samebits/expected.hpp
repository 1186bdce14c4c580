// What a buffer in someone else's test must hold. It needs only C++17, and no test framework.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>

namespace samebits::testing {

/// Elements in the host's memory, row-major. It does not own them.
struct Bits {
  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t element_size = 1;  ///< elements of one byte may also be the raw bytes of any dtype
  bool is_floating = false;      ///< integers and structs may hold the bits of any dtype
};

template <class Element>
Bits bits_of(const Element* data, std::size_t count) {
  static_assert(std::is_trivially_copyable_v<Element>);
  return {data, count, sizeof(Element), std::is_floating_point_v<Element>};
}

/// Of a vector, an array or a span.
template <class Elements>
Bits bits_of(const Elements& elements) {
  return bits_of(std::data(elements), std::size(elements));
}

/// Says only how many there are, so that a failure does not print a whole tensor.
std::ostream& operator<<(std::ostream& stream, const Bits& bits);

/// The value of an op's parameter. Ranges tell 5 from 5.0, as the frameworks do.
class Value {
 public:
  // NOLINTBEGIN(google-explicit-constructor): values are written in place, as in a literal
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): it sees one when a string literal is tried here
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Value(Integer value) : text_(std::to_string(value)) {}
  Value(bool value) : text_(value ? "true" : "false") {}
  Value(double value);
  Value(const char* text) : text_(text) {}  ///< as on the command line, such as "0,2" for axes
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// A call, in the words of `samebits gen`.
struct Request {
  std::string op{};
  std::map<std::string, Value> params{};
  std::string dtype = "f32";
  std::vector<std::uint64_t> shape{};
  std::vector<std::uint64_t> strides{};
  std::optional<Bits> input{};  ///< of that dtype and shape
  std::string rules = "torch";
  std::string gpu{};
  std::optional<std::int64_t> cap{};
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  std::optional<std::string> slice{};  ///< "FROM:TO"
};

/// Goldens of your own, as `samebits golden update --suite SUITE --golden FOLDER` wrote them.
struct OwnGoldens {
  std::string suite;
  std::string folder;
};

/// A right answer. Copies share it. Whatever samebits refuses throws a std::runtime_error.
class Expected {
 public:
  static Expected reference(const Request& request);

  /// `name` is a case's, as `samebits list cases` prints it, or a filter that fits one golden.
  static Expected golden(const std::string& name, const std::optional<OwnGoldens>& own = {});

  [[nodiscard]] const std::string& name() const;

  /// Of the elements that a buffer must have.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::uint64_t offset_after() const;

  /// What the call reads. The elements must be as wide as its dtype.
  template <class Element>
  [[nodiscard]] std::vector<Element> input() const {
    const std::vector<std::byte> bytes = input_bytes(sizeof(Element));
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    if (!bytes.empty()) std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }

  /// The report, in lines. Nothing if every bit agrees.
  [[nodiscard]] std::optional<std::string> mismatch(const Bits& got) const;

 private:
  struct Truth;

  explicit Expected(Truth truth);
  [[nodiscard]] std::vector<std::byte> input_bytes(std::size_t element_size) const;

  std::shared_ptr<const Truth> truth_;
};

}  // namespace samebits::testing
