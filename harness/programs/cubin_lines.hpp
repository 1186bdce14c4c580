// Puts source lines back into the PTX that a cubin holds, as Triton's do. ptxas blanks the `.loc`
// directives there, but gives two DWARF tables: from machine code to PTX, and to the source.
#pragma once

#include <string>
#include <string_view>

namespace samebits {

/// Every statement stays on its line. The text is unchanged if the cubin lacks the tables, or they
/// do not fit together. Throws CannotRun if one is damaged.
std::string with_source_lines(std::string ptx, std::string_view cubin);

}  // namespace samebits
