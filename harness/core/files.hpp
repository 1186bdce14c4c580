// Reading files with a limit on their size, and writing them atomically.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace samebits {

using Path = std::filesystem::path;

/// A path in quotes, for a message.
std::string quote_path(const Path& path);

/// Any text, made short and harmless enough to be part of a file's name.
std::string file_name_part(std::string_view text);

/// Throws BadInput if the folder neither exists nor can be made.
void make_folder(const Path& path);

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// An open file or folder, closed on destruction.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Reads pipes too. Throws BadInput for a file of more than `max_bytes`.
std::string read_file(const Path& path, std::size_t max_bytes);

/// Writes beside the target, and replaces it only on commit(). Until then the target is untouched,
/// and destruction leaves nothing behind. A device or a pipe is written directly.
class AtomicFile {
 public:
  enum class Use {
    output,  ///< BadInput is thrown if the target is an input or another output of this command
    update,  ///< the target is a file that samebits reads and rewrites by design
  };

  explicit AtomicFile(Path target, Use use = Use::output);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Throws CannotRun now if the disk cannot take that much.
  void expect(std::uint64_t bytes) const;
  void write(std::span<const std::byte> bytes);

  /// Throws CannotRun if the target is a pipe.
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);
  void commit();

  /// Fails now, rather than after long work, if the target could not be written as an output. Call
  /// it once for each output.
  static void require_writable(const Path& target);

  /// Whether a file name is one that a killed writer may have left behind.
  static bool is_temporary(std::string_view name);

 private:
  [[noreturn]] void fail() const;

  Path target_;
  Path temporary_;
  Descriptor file_;
};

void write_file(const Path& path, std::string_view contents);

/// As write_file(), for a manifest, a record or another file that samebits reads and rewrites.
void update_file(const Path& path, std::string_view contents);

/// An advisory lock on a folder, which ends with the process however that ends.
class FolderLock {
 public:
  enum class Mode { read, write };

  /// Waits for the lock.
  FolderLock(const Path& folder, Mode mode);

 private:
  Descriptor folder_;
};

}  // namespace samebits
