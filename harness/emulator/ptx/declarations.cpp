#include "harness/emulator/ptx/declarations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <optional>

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

/// Reads the type of a variable, and gives a nameless variable of one element.
Variable read_element(Lexer& in) {
  if (in.take_if(".attribute")) {
    for (const std::string_view word : {"(", ".managed", ")"}) in.expect(word);
  }
  if (in.take_if(".align")) read_integer(in);
  std::size_t count = 1;
  if (in.take_if(".v2")) count = 2;
  if (in.take_if(".v4")) count = 4;
  const std::string_view type = in.peek();
  return {.size = count * read_type_bits(in) / 8, .kind = type[1]};
}

void read_name_and_extents(Lexer& in, Variable& variable, std::size_t max_bytes) {
  // A pointer parameter may say what it points to.
  while (in.peek().starts_with('.')) {
    if (in.take().ends_with(".align")) read_integer(in);
  }
  variable.name = in.take();
  while (in.take_if("[")) {
    const std::uint64_t count = in.peek() == "]" ? 0 : read_integer(in);
    if (count > max_bytes || count * variable.size > max_bytes)
      in.fail(formatted("a variable may hold at most {} bytes", grouped(max_bytes)));
    variable.size *= count;
    in.expect("]");
  }
}

/// Reads `name` or `generic(name)`, with any offset. The two are the same address here.
Relocation read_address(Lexer& in) {
  Relocation relocation{.target = std::string(in.take())};
  if (relocation.target == "generic" && in.take_if("(")) {
    relocation.target = in.take();
    in.expect(")");
  }
  if (in.take_if("+")) relocation.addend = read_integer(in);
  return relocation;
}

/// Appends one element of an initialiser: a number, an address, or a byte of an address, which is
/// written as in 0xFF00(name).
void read_initial_value(Lexer& in, Variable& variable, std::size_t size) {
  std::optional<Relocation> relocation;
  Term term;
  if (starts_a_literal(in.peek())) {
    term = read_literal(in);
  } else {
    relocation = read_address(in);
  }
  if (!relocation && in.take_if("(")) {
    relocation = read_address(in);
    relocation->shift = static_cast<unsigned>(std::countr_zero(term.value)) % 64;
    if (term.value >> relocation->shift != 0xFF) in.fail("expected the mask of one byte");
    relocation->size = 1;
    term.value = 0;
    in.expect(")");
  } else if (relocation) {
    if (size != 8) in.fail("an address needs 64 bits");
    relocation->size = size;
  }
  if (relocation) {
    relocation->offset = variable.contents.size();
    variable.relocations.push_back(*std::move(relocation));
  }
  if (term.kind == Term::Kind::f64 && size == 4)
    term.value =
        std::bit_cast<std::uint32_t>(static_cast<float>(std::bit_cast<double>(term.value)));
  for (std::size_t i = 0; i < size; ++i)
    variable.contents.push_back(static_cast<std::byte>(term.value >> (8 * i)));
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

Variable read_variable(Lexer& in, std::size_t max_bytes) {
  Variable variable = read_element(in);
  read_name_and_extents(in, variable, max_bytes);
  return variable;
}

Variable read_global(Lexer& in) {
  Variable variable = read_element(in);
  const std::size_t element = variable.size;
  read_name_and_extents(in, variable, max_global_bytes);
  for (const bool has_values = in.take_if("="); has_values && in.peek() != ";";) {
    if (in.take_if("{") || in.take_if("}") || in.take_if(",")) continue;
    if (element == 0 || element > 8) in.fail("the emulator does not model this initialiser");
    read_initial_value(in, variable, element);
  }
  in.expect(";");
  variable.size = std::max(variable.size, variable.contents.size());
  return variable;
}

void skip_declaration(Lexer& in) {
  const bool is_function = is_among(in.peek(), {".entry", ".func"});
  for (int depth = 0;;) {
    const std::string_view token = in.take();
    if (token == "{") ++depth;
    if (token == "}") --depth;
    // A .pragma between a function's signature and its body ends in a semicolon too.
    const bool is_last = token == ";" ? !is_among(in.peek(), {"{", ".pragma"}) || !is_function
                                      : token == "}" && in.peek() != ";";
    if (depth == 0 && is_last) return;
  }
}

}  // namespace samebits::emulator
