#include "harness/emulator/ptx/declarations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include "harness/core/format.hpp"
#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

template <class Number, class... Base>
Number number_in(const Lexer& in, std::string_view text, Base... base) {
  Number value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size())
    in.fail("cannot read the number " + quote(text));
  return value;
}

/// A variable of one element, as yet without a name.
Variable read_element(Lexer& in) {
  if (in.take_if(".attribute")) {
    while (in.take() != ")") continue;
  }
  if (in.take_if(".align")) read_integer(in);
  std::size_t count = 1;
  if (in.take_if(".v2")) count = 2;
  if (in.take_if(".v4")) count = 4;
  const std::string_view type = in.peek();
  return {.size = count * read_type_bits(in) / 8, .kind = type[1]};
}

void read_name_and_extents(Lexer& in, Variable& variable, std::size_t most_bytes) {
  // A pointer parameter may say what it points to.
  while (in.peek().starts_with('.')) {
    if (in.take().ends_with(".align")) read_integer(in);
  }
  variable.name = in.take();
  while (in.take_if("[")) {
    const std::uint64_t count = in.peek() == "]" ? 0 : read_integer(in);
    if (count > most_bytes || count * variable.size > most_bytes)
      in.fail(formatted("a variable may hold at most {} bytes", grouped(most_bytes)));
    variable.size *= count;
    in.expect("]");
  }
}

}  // namespace

bool starts_a_literal(std::string_view token) {
  return token == "-" ||
         (!token.empty() && std::isdigit(static_cast<unsigned char>(token[0])) != 0);
}

Term read_literal(Lexer& in) {
  const bool negative = in.take_if("-");
  Term term{.name = std::string(in.take())};
  std::string_view text = term.name;
  const char prefix =
      text.size() > 2 && text[0] == '0' ? static_cast<char>(std::tolower(text[1] & 0x7F)) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    term.kind = prefix == 'f' ? Term::Kind::f32 : Term::Kind::f64;
    term.value = number_in<std::uint64_t>(in, text.substr(2), 16);
  } else if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    term.kind = Term::Kind::f64;
    term.value = std::bit_cast<std::uint64_t>(number_in<double>(in, text));
  } else {
    if (text.ends_with('U')) text.remove_suffix(1);
    term.value = prefix == 'x' || prefix == 'b'
                     ? number_in<std::uint64_t>(in, text.substr(2), prefix == 'x' ? 16 : 2)
                     : number_in<std::uint64_t>(in, text, text.starts_with('0') ? 8 : 10);
    if (negative) term.value = 0 - term.value;
    return term;
  }
  if (negative) term.value ^= std::uint64_t{1} << (term.kind == Term::Kind::f32 ? 31 : 63);
  return term;
}

std::uint64_t read_integer(Lexer& in) {
  const Term term = read_literal(in);
  if (term.kind != Term::Kind::integer) in.fail("expected an integer, found " + quote(term.name));
  return term.value;
}

unsigned read_type_bits(Lexer& in) {
  const std::string_view type = in.take();
  if (type == ".pred") return 1;
  if (type == ".bf16") return 16;
  if (type == ".f16x2" || type == ".bf16x2") return 32;
  if (type.size() > 2 && type[0] == '.' && std::string_view("busf").find(type[1]) < 4) {
    for (const unsigned bits : {8U, 16U, 32U, 64U, 128U}) {
      if (type.substr(2) == std::to_string(bits)) return bits;
    }
  }
  in.fail("the emulator does not model the type " + quote(type));
}

Variable read_variable(Lexer& in, std::size_t most_bytes) {
  Variable variable = read_element(in);
  read_name_and_extents(in, variable, most_bytes);
  return variable;
}

std::optional<Variable> read_global(Lexer& in) {
  const auto unmodelled = [&] {
    while (in.take() != ";") continue;
    return std::nullopt;
  };
  if (in.peek().ends_with("ref")) return unmodelled();
  Variable variable = read_element(in);
  const std::size_t element = variable.size;
  read_name_and_extents(in, variable, most_global_bytes);
  for (const bool has_values = in.take_if("="); has_values && in.peek() != ";";) {
    if (in.take_if("{") || in.take_if("}") || in.take_if(",")) continue;
    if (!starts_a_literal(in.peek()) || element > 8) return unmodelled();
    Term term = read_literal(in);
    if (term.kind == Term::Kind::f64 && element == 4) {
      term.value =
          std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(term.value)));
    }
    for (std::size_t i = 0; i < element; ++i)
      variable.contents.push_back(static_cast<std::byte>(term.value >> (8 * i)));
  }
  in.expect(";");
  variable.size = std::max(variable.size, variable.contents.size());
  return variable;
}

void skip_declaration(Lexer& in) {
  for (int depth = 0;;) {
    const std::string_view token = in.take();
    if (token == "{") ++depth;
    if (token == "}") --depth;
    if (depth == 0 && (token == ";" || (token == "}" && in.peek() != ";"))) return;
  }
}

}  // namespace samebits::emulator
