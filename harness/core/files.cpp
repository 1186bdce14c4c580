#include "harness/core/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

constexpr std::string_view temporary_prefix = ".samebits-partial-";

std::string last_error() { return std::generic_category().message(errno); }

/// Repeats a system call that a signal cut short, unless that signal asks us to stop.
template <class SystemCall>
auto retrying(SystemCall call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
    throw_if_interrupted();
  }
}

Descriptor open_path(const Path& path, int flags) {
  return Descriptor(retrying([&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); }));
}

Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

}  // namespace

std::string quote_path(const Path& path) { return "'" + printable(path.native()) + "'"; }

std::string file_name_part(std::string_view text) {
  constexpr std::size_t longest_part = 120;
  std::string part(text.substr(0, longest_part));
  const auto is_unsafe = [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '-' && c != '.';
  };
  std::ranges::replace_if(part, is_unsafe, '_');
  return part.starts_with('.') ? '_' + part : part;  // or the file would be hidden
}

void make_folder(const Path& path) {
  std::error_code error;
  create_directories(path, error);
  if (error) throw BadInput("cannot make the folder {}: {}", quote_path(path), error.message());
}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string read_file(const Path& path, std::size_t max_bytes) {
  const Descriptor file(open_path(path, O_RDONLY));
  if (file.get() < 0) throw BadInput("cannot read {}: {}", quote_path(path), last_error());
  FileLedger::note_input(path);
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (const ssize_t count =
             retrying([&] { return ::read(file.get(), block.data(), block.size()); })) {
    if (count < 0) throw BadInput("cannot read {}: {}", quote_path(path), last_error());
    contents.append(block.data(), static_cast<std::size_t>(count));
    if (contents.size() > max_bytes) {
      throw BadInput("{} is too large: the limit is {} bytes", quote_path(path),
                     grouped(max_bytes));
    }
  }
  return contents;
}

AtomicFile::AtomicFile(Path target, Use use) : target_(std::move(target)) {
  if (target_.empty()) throw BadInput("cannot write a file whose name is empty");
  if (use == Use::output) FileLedger::note_output(target_);
  struct stat existing{};
  const bool exists = stat(target_.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = open_path(target_, O_WRONLY);
  } else {
    if (exists) target_ = std::filesystem::canonical(target_);  // write through a symbolic link
    std::random_device entropy;
    temporary_ =
        folder_of(target_) / formatted("{}{:x}{:x}", temporary_prefix, entropy(), entropy());
    file_ = open_path(temporary_, O_WRONLY | O_CREAT | O_EXCL);
    if (exists && file_.get() >= 0) fchmod(file_.get(), existing.st_mode & 0777);
  }
  if (file_.get() >= 0) return;
  if (errno == ENOSPC || errno == EDQUOT) fail();
  throw BadInput("cannot write {}: {}", quote_path(target_), last_error());
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::fail() const {
  throw CannotRun("cannot write {}: {}", quote_path(target_), last_error());
}

void AtomicFile::expect(std::uint64_t bytes) const {
  struct statvfs disk{};
  // Some network file systems report no size at all.
  if (temporary_.empty() || fstatvfs(file_.get(), &disk) != 0 || disk.f_blocks == 0) return;
  if (const std::uint64_t free = disk.f_bfree * disk.f_frsize; bytes > free) {
    throw CannotRun("cannot write {}: it needs {} bytes, and the disk has {} free",
                    quote_path(target_), grouped(bytes), grouped(free));
  }
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        retrying([&] { return ::write(file_.get(), bytes.data(), bytes.size()); });
    if (count < 0) fail();
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void AtomicFile::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  if (lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) < 0) fail();
  write(bytes);
}

void AtomicFile::commit() {
  if (temporary_.empty()) return;
  if (fsync(file_.get()) != 0 || rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
  // Makes the rename survive a power cut. Not every file system can, and the file is whole anyway.
  fsync(open_path(folder_of(target_), O_RDONLY | O_DIRECTORY).get());
}

void AtomicFile::require_writable(const Path& target) {
  FileLedger::plan_output(target);
  // Opening and closing a pipe would tell its reader that nothing more will come.
  std::error_code unknown;
  if (!is_fifo(target, unknown)) const AtomicFile discarded(target, Use::update);
}

bool AtomicFile::is_temporary(std::string_view name) { return name.starts_with(temporary_prefix); }

void write_file(const Path& path, std::string_view contents) {
  AtomicFile file(path);
  file.write(bytes_of(contents));
  file.commit();
}

void update_file(const Path& path, std::string_view contents) {
  AtomicFile file(path, AtomicFile::Use::update);
  file.write(bytes_of(contents));
  file.commit();
}

FolderLock::FolderLock(const Path& folder, Mode mode)
    : folder_(open_path(folder, O_RDONLY | O_DIRECTORY)) {
  if (folder_.get() < 0) throw BadInput("cannot open {}: {}", quote_path(folder), last_error());
  const int operation = mode == Mode::write ? LOCK_EX : LOCK_SH;
  // Where locks are unsupported, as on some cluster mounts, a reader still has the digests.
  if (retrying([&] { return flock(folder_.get(), operation); }) != 0 && mode == Mode::write) {
    throw CannotRun("cannot lock {}: {}", quote_path(folder), last_error());
  }
}

}  // namespace samebits
