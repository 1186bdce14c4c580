#include "harness/emulator/ptx/lexer.hpp"

#include <algorithm>
#include <cctype>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits::emulator {
namespace {

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

/// A word goes on through "::", and a decimal number through the sign of its exponent.
std::size_t word_length(std::string_view text) {
  const bool is_decimal =
      text.size() > 1 && text[0] >= '0' && text[0] <= '9' && (text[0] != '0' || text[1] == '.');
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_word_character(text[at])) continue;
    if (at > 0 && text.substr(at, 2) == "::") {
      ++at;
    } else if (!is_decimal || (text[at - 1] | ' ') != 'e' || (text[at] != '-' && text[at] != '+')) {
      return at;
    }
  }
  return text.size();
}

/// The length up to and including `closer`, or the whole text if it never closes.
std::size_t length_through(std::string_view text, std::string_view closer, std::size_t from) {
  const std::size_t at = text.find(closer, from);
  return at == std::string_view::npos ? text.size() : at + closer.size();
}

}  // namespace

std::string_view Lexer::take() {
  if (token_.empty()) fail("the text ends too soon");
  const std::string_view token = token_;
  advance();
  return token;
}

bool Lexer::take_if(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!take_if(token)) fail(formatted("expected '{}', found {}", token, quote(token_)));
}

void Lexer::skip_line() {
  skip(length_through(rest_, "\n", 0));
  advance();
}

void Lexer::fail(std::string_view problem) const {
  throw CannotRun("PTX line {}: {}", line_, problem);
}

void Lexer::skip(std::size_t count) {
  line_ += static_cast<unsigned>(std::ranges::count(rest_.substr(0, count), '\n'));
  rest_.remove_prefix(count);
}

void Lexer::advance() {
  while (true) {
    skip(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.starts_with("//")) {
      skip(length_through(rest_, "\n", 2));
    } else if (rest_.starts_with("/*")) {
      skip(length_through(rest_, "*/", 2));
    } else {
      break;
    }
  }
  std::size_t length = word_length(rest_);
  if (rest_.starts_with('"')) length = length_through(rest_, "\"", 1);
  token_ = rest_.substr(0, std::max<std::size_t>(length, 1));
  skip(token_.size());
}

}  // namespace samebits::emulator
