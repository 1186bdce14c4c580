#include "harness/files/tensors/region.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/file_ledger.hpp"
#include "harness/core/interrupt.hpp"
#include "harness/core/text.hpp"

namespace samebits {

Region::Region(std::uint64_t size, Reader reader, bool is_sequential)
    : reader_(std::make_shared<const Reader>(std::move(reader))),
      size_(size),
      is_sequential_(is_sequential) {}

Region Region::of_file(const Path& path) {
  constexpr std::size_t max_piped_bytes = std::size_t{1} << 31;
  std::error_code unknown;
  if (is_directory(path, unknown))
    throw BadInput("cannot read {}: it is a directory", quote_path(path));
  if (!is_regular_file(path, unknown)) return of_text(read_file(path, max_piped_bytes));

  const auto file = std::make_shared<const Descriptor>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file->get() < 0) throw BadInput("cannot read {}: {}", quote_path(path), std::strerror(errno));
  FileLedger::note_input(path);
  return {file_size(path), [file, path](std::uint64_t offset, std::span<std::byte> into) {
            while (!into.empty()) {
              const ssize_t count =
                  pread(file->get(), into.data(), into.size(), static_cast<off_t>(offset));
              throw_if_interrupted();
              if (count <= 0)
                throw BadInput("cannot read {}: {}", quote_path(path),
                               count == 0 ? "it has shrunk" : std::strerror(errno));
              offset += static_cast<std::uint64_t>(count);
              into = into.subspan(static_cast<std::size_t>(count));
            }
          }};
}

Region Region::of_text(std::string bytes) {
  const std::uint64_t size = bytes.size();
  return {size, [bytes = std::move(bytes)](std::uint64_t offset, std::span<std::byte> into) {
            std::memcpy(into.data(), &bytes[offset], into.size());
          }};
}

void Region::require_within(std::uint64_t offset, std::uint64_t size) const {
  if (offset <= size_ && size <= size_ - offset) return;
  throw BadInput("it is truncated: {} should follow byte {}, but it ends at byte {}",
                 counted(size, "byte"), grouped(offset), grouped(size_));
}

Region Region::part(std::uint64_t offset, std::uint64_t size) const {
  require_within(offset, size);
  Region part = *this;
  part.start_ += offset;
  part.size_ = size;
  return part;
}

void Region::read(std::uint64_t offset, std::span<std::byte> into) const {
  require_within(offset, into.size());
  if (!into.empty()) (*reader_)(start_ + offset, into);
}

std::string Region::text(std::uint64_t offset, std::uint64_t size) const {
  require_within(offset, size);
  std::string text(size, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

void Region::stream(const std::function<void(std::span<const std::byte>)>& sink) const {
  std::vector<std::byte> piece;
  for (std::uint64_t done = 0; done < size_; done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(size_ - done, 1 << 20));
    read(done, piece);
    sink(piece);
  }
}

}  // namespace samebits
