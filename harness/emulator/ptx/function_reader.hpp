// Reads one kernel or device function: its signature, its declarations and its statements.
#pragma once

#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/source_map.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// Reads what follows `.entry` or `.func`, and returns whether it has a body. If this throws
/// CannotRun, `function` keeps what had been read by then.
bool read_function(Lexer& in, SourceMap& sources, Opcodes& opcodes, bool is_kernel,
                   Function& function);

}  // namespace samebits::emulator
