// Cuts PTX into tokens.
#pragma once

#include <string_view>

namespace samebits::emulator {

/// A token is a word, a string or a punctuation mark. Dots belong to words, so "ld.param.u64" and
/// "%tid.x" are one token each. A copy of a lexer keeps its place in the text.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : rest_(text) { advance(); }

  /// The next token, which is empty at the end of the text.
  [[nodiscard]] std::string_view peek() const { return token_; }
  [[nodiscard]] unsigned line() const { return line_; }

  std::string_view take();
  bool take_if(std::string_view token);
  void expect(std::string_view token);
  void skip_line();

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void advance();
  void skip(std::size_t count);

  std::string_view rest_;
  std::string_view token_;
  unsigned line_ = 1;
};

}  // namespace samebits::emulator
