// PTX Interoperability, "System Calls": vprintf, which is what a kernel's printf calls. The inliner
// makes it an instruction, whose sources are the local addresses of the call's result, of the
// pointer to the format, and of the pointer to the arguments. __assertfail likewise becomes
// assertfail, with the local address of the pointer to the asserted expression.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "harness/core/text.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/emulator/isa/instruction_set.hpp"

namespace samebits::emulator {
namespace {

/// As large as the buffer that CUDA gives a launch by default.
constexpr std::size_t max_printed_bytes = 1 << 20;
constexpr int max_arguments = 32;
constexpr int max_field_width = 4096;
constexpr std::size_t max_expression_bytes = 1024;

/// One thread's call of printf, or of an assert that prints its expression.
class PrintfCall {
 public:
  PrintfCall(const Warp& warp, unsigned lane) : warp_(warp), lane_(lane) {}

  [[nodiscard]] std::byte* bytes_at(std::uint64_t generic_address, std::size_t size) const {
    const auto [which, address] = resolve(Space::generic, generic_address);
    const AddressSpace& space =
        warp_.spaces[static_cast<std::size_t>(which)][which == Space::local ? lane_ : 0];
    if (std::byte* const bytes = space.find(address, size)) return bytes;
    throw LaneFault{lane_, formatted("printf reads {} out of bounds at {}", counted(size, "byte"),
                                     space.describe(address))};
  }

  template <class T>
  [[nodiscard]] T value_at(std::uint64_t address) const {
    T value{};
    std::memcpy(static_cast<void*>(&value), bytes_at(address, sizeof value), sizeof value);
    return value;
  }

  /// Gives what printf returns on a GPU: how many arguments it read, or -1 without a format.
  int run(std::uint64_t format_address, std::uint64_t arguments_address) {
    if (format_address == 0) return -1;
    next_argument_ = arguments_address;
    const std::string format = string_at(format_address, max_printed_bytes);
    for (std::string_view rest = format; !rest.empty();) {
      const std::size_t length = rest[0] == '%' ? convert(rest) : 0;
      if (length == 0) text_ += rest[0];
      rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return arguments_;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

  [[nodiscard]] std::string string_at(std::uint64_t address, std::size_t longest) const {
    std::string text;
    while (text.size() < longest && value_at<char>(address) != '\0')
      text += value_at<char>(address++);
    return text;
  }

 private:
  template <class T>
  T take_argument() {
    const std::uint64_t address = ceil_div(next_argument_, sizeof(T)) * sizeof(T);
    next_argument_ = address + sizeof(T);
    return value_at<T>(address);
  }

  /// A width or a precision: digits, or a star for the next argument.
  int field_size(std::string_view written) {
    const long size = written == "*" ? take_argument<std::int32_t>()
                                     : std::strtol(std::string(written).c_str(), nullptr, 10);
    if (size < -max_field_width || size > max_field_width) {
      throw NotModelled("the emulator's printf allows a width or a precision of at most {}",
                        grouped(max_field_width));
    }
    return static_cast<int>(size);
  }

  /// Prints the conversion that `format` starts with. Gives its length, or 0 if there is none.
  std::size_t convert(std::string_view format) {
    std::size_t end = 1;
    const auto take = [&](std::string_view characters) {
      const std::size_t start = end;
      end = std::min(format.find_first_not_of(characters, start), format.size());
      return format.substr(start, end - start);
    };
    const std::string_view flags = take("-+ #0");
    const std::string_view width = take("*0123456789");
    const bool has_precision = !take(".").empty();
    const std::string_view precision = take("*0123456789");
    const std::string_view size = take("hlzjt");
    const char type = end < format.size() ? format[end] : '\0';
    if (type == '%') {
      text_ += '%';
      return end + 1;
    }
    const auto is_any_of = [&](std::string_view types) { return types.find(type) < types.size(); };
    if (!is_any_of("cdiouxXpeEfFgGaAs") || arguments_ == max_arguments) return 0;

    ++arguments_;
    const int columns = field_size(width);
    const int digits = has_precision ? field_size(precision) : -1;
    // The host's printf formats a GPU's output too.
    const auto print = [&](std::string_view host_size, auto value) {
      const std::string conversion = formatted("%{}*.*{}{}", flags, host_size, type);
      const int length = std::snprintf(nullptr, 0, conversion.c_str(), columns, digits, value);
      std::string field(static_cast<std::size_t>(std::max(length, 0)), '\0');
      std::snprintf(field.data(), field.size() + 1, conversion.c_str(), columns, digits, value);
      text_ += field;
    };
    if (type == 's') {
      const auto address = take_argument<std::uint64_t>();
      const std::size_t longest = digits < 0 ? max_printed_bytes : static_cast<std::size_t>(digits);
      print("", (address == 0 ? "(null)" : string_at(address, longest)).c_str());
    } else if (type == 'p') {
      print("", take_argument<const void*>());
    } else if (is_any_of("eEfFgGaA")) {
      print("", take_argument<double>());
    } else if (type == 'c' || size.empty() || size[0] == 'h') {
      print(size == "h" || size == "hh" ? size : "", take_argument<std::int32_t>());
    } else {
      print("ll", take_argument<long long>());
    }
    return end + 1;
  }

  const Warp& warp_;
  unsigned lane_;
  std::uint64_t next_argument_ = 0;
  int arguments_ = 0;
  std::string text_;
};

void append_within_limit(std::string& printed, std::string_view text) {
  if (printed.size() > max_printed_bytes) return;
  printed += text;
  if (printed.size() <= max_printed_bytes) return;
  printed.resize(max_printed_bytes);
  printed += formatted("\n[cut off: the emulator keeps {} bytes of what a kernel prints]\n",
                       grouped(max_printed_bytes));
}

/// A launch that prints into a report runs on one host thread, so nothing here locks.
void call_vprintf(Warp& warp, const Instruction& instruction) {
  for_each_lane(warp.active, [&](unsigned lane) {
    const auto parameter = [&](std::size_t i) {
      return generic_window(Space::local) + warp.wide(instruction.source(i))[lane];
    };
    PrintfCall call(warp, lane);
    const std::int32_t result = call.run(call.value_at<std::uint64_t>(parameter(1)),
                                         call.value_at<std::uint64_t>(parameter(2)));
    std::memcpy(call.bytes_at(parameter(0), sizeof result), &result, sizeof result);
    if (warp.printed != nullptr) append_within_limit(*warp.printed, call.text());
  });
}

void call_assertfail(Warp& warp, const Instruction& instruction) {
  const unsigned lane = first_lane(warp.active);
  const PrintfCall call(warp, lane);
  const auto address = call.value_at<std::uint64_t>(generic_window(Space::local) +
                                                    warp.wide(instruction.source(0))[lane]);
  const std::string expression =
      address == 0 ? "(null)" : call.string_at(address, max_expression_bytes);
  throw LaneFault{lane, "an assertion failed: " + printable(expression)};
}

}  // namespace

void define_printf(InstructionSet& set) {
  set.add("vprintf", {.sources = {b64, b64, b64}, .plain = call_vprintf});
  set.add("assertfail", {.sources = {b64}, .plain = call_assertfail});
}

}  // namespace samebits::emulator
