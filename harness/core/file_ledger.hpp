// Keeps a command from writing over a file that it reads, or from writing two outputs to one file.
// The functions that open files report to the ledger, so no command has to compare its own paths.
// Files are told apart by device and inode, so another spelling or a link does not get past it.
#pragma once

#include "harness/core/files.hpp"

namespace samebits {

/// Files are tracked only while a ledger exists, which is for the length of one command. A
/// long-lived process, such as Python, may go on to write a file that it read earlier.
class FileLedger {
 public:
  FileLedger();
  FileLedger(const FileLedger&) = delete;
  FileLedger& operator=(const FileLedger&) = delete;
  ~FileLedger();

  static void note_input(const Path& path);

  /// Lets the command replace a file that it has read so far, as when it updates a raw state.
  static void forget_input(const Path& path);

  /// Notes a file that the command is going to write, or is writing now. Each throws BadInput if
  /// the file is an input or another output. Devices and pipes, such as /dev/null, may be shared.
  static void plan_output(const Path& path);
  static void note_output(const Path& path);
};

bool is_same_file(const Path& a, const Path& b);

}  // namespace samebits
