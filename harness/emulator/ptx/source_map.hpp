// Follows the .file and .loc directives that `nvcc -lineinfo` writes.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

class SourceMap {
 public:
  /// Reads the names of the files, which come after the code that refers to them.
  explicit SourceMap(std::string_view ptx);

  /// Reads what follows `.loc`.
  SourceLine read_location(Lexer& in);

 private:
  using Place = std::array<std::uint64_t, 3>;  ///< file, line and column

  [[nodiscard]] SourceLine line_at(const Place& place) const;

  std::map<std::uint64_t, std::string> files_;
  std::map<Place, SourceLine> latest_;  ///< the line that each place last stood for
};

}  // namespace samebits::emulator
