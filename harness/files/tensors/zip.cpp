// Offsets are those of PKWARE's APPNOTE. minizip only writes here: the release in Debian 12
// misreads zip64 sizes, and so every checkpoint past 4 GiB.
#include "harness/files/tensors/zip.hpp"

#include <zlib.h>

#include <array>
#include <mutex>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"
#include "harness/files/tensors/stored_tensor.hpp"

namespace samebits {
namespace {

struct ZipEntry {
  std::string name;
  bool is_encrypted;
  std::uint64_t method;
  std::uint64_t checksum;
  std::uint64_t packed_size;
  std::uint64_t size;
  std::uint64_t header_offset;
};

void require_signature(const Region& region, std::uint64_t at, std::string_view signature) {
  if (region.text(at, signature.size()) != signature) throw BadInput("its zip archive is damaged");
}

/// Returns the directory and its number of entries.
std::pair<Region, std::uint64_t> find_zip_directory(const Region& archive) {
  constexpr std::uint64_t locator_bytes = 20;
  constexpr std::uint64_t end_bytes = 22;
  const std::uint64_t searched = std::min(archive.size(), end_bytes + 0xFFFF);
  const std::size_t found = archive.text(archive.size() - searched, searched).rfind("PK\5\6");
  if (found == std::string::npos)
    throw BadInput("it is truncated or damaged: its zip directory is missing");
  const Region end = archive.part(archive.size() - searched + found, end_bytes);
  const std::uint64_t at = archive.size() - searched + found;
  if (at < locator_bytes || archive.text(at - locator_bytes, 4) != "PK\6\7")
    return {archive.part(end.number(16, 4), end.number(12, 4)), end.number(10, 2)};
  const Region end64 = archive.part(archive.number(at - locator_bytes + 8, 8), 56);
  require_signature(end64, 0, "PK\6\6");
  return {archive.part(end64.number(48, 8), end64.number(40, 8)), end64.number(32, 8)};
}

/// A field that is all ones has its value in the zip64 extra field.
void widen_from_extras(ZipEntry& entry, const Region& extras) {
  for (std::uint64_t at = 0; at + 4 <= extras.size(); at += 4 + extras.number(at + 2, 2)) {
    if (extras.number(at, 2) != 1) continue;
    std::uint64_t next = at + 4;
    for (std::uint64_t* field : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (*field == 0xFFFFFFFF) *field = extras.number(std::exchange(next, next + 8), 8);
    }
    return;
  }
}

/// Moves `at` past the entry.
ZipEntry read_zip_entry(const Region& directory, std::uint64_t& at) {
  const Region fixed = Region::of_text(directory.text(at, 46));
  require_signature(fixed, 0, "PK\1\2");
  at += fixed.size();
  ZipEntry entry{.name = directory.text(at, fixed.number(28, 2)),
                 .is_encrypted = fixed.number(8, 2) % 2 == 1,
                 .method = fixed.number(10, 2),
                 .checksum = fixed.number(16, 4),
                 .packed_size = fixed.number(20, 4),
                 .size = fixed.number(24, 4),
                 .header_offset = fixed.number(42, 4)};
  widen_from_extras(entry, directory.part(at + entry.name.size(), fixed.number(30, 2)));
  at += entry.name.size() + fixed.number(30, 2) + fixed.number(32, 2);
  return entry;
}

/// It holds zlib's buffers only between a member's first byte and its last.
class Inflater {
 public:
  Inflater(Region packed, ZipEntry entry) : packed_(std::move(packed)), entry_(std::move(entry)) {}
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { rest(); }

  /// Going backwards starts again from the beginning.
  void read(std::uint64_t offset, std::span<std::byte> into) {
    const std::scoped_lock lock(mutex_);
    if (offset < stream_.total_out) rest();
    if (stream_.state == nullptr && inflateInit2(&stream_, -MAX_WBITS) != Z_OK)
      throw std::bad_alloc();
    std::array<std::byte, 1 << 14> skipped{};
    while (stream_.total_out < offset)
      step(std::span(skipped).first(
          std::min<std::uint64_t>(skipped.size(), offset - stream_.total_out)));
    while (!into.empty())
      into = into.subspan(step(into.first(std::min<std::size_t>(into.size(), 1 << 30))));
    if (stream_.total_out < entry_.size) return;
    const bool is_intact = checksum_ == entry_.checksum;
    rest();
    if (!is_intact) throw BadInput("its member {} fails its checksum", quote(entry_.name));
  }

 private:
  void rest() {
    inflateEnd(&stream_);
    stream_ = {};
    checksum_ = 0;
    std::string().swap(input_);
  }

  std::size_t step(std::span<std::byte> into) {
    if (stream_.avail_in == 0) {
      // Listing an archive reads only the start of each member.
      const std::uint64_t piece = stream_.total_in == 0 ? 1 << 10 : 1 << 18;
      input_ = packed_.text(stream_.total_in, std::min(piece, packed_.size() - stream_.total_in));
      stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
      stream_.avail_in = static_cast<uInt>(input_.size());
    }
    auto* const out = reinterpret_cast<Bytef*>(into.data());
    stream_.next_out = out;
    stream_.avail_out = static_cast<uInt>(into.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    const std::size_t count = into.size() - stream_.avail_out;
    if (result != Z_OK && (result != Z_STREAM_END || count == 0))
      throw BadInput("its compressed member {} is damaged", quote(entry_.name));
    checksum_ = crc32(checksum_, out, static_cast<uInt>(count));
    return count;
  }

  Region packed_;
  ZipEntry entry_;
  std::mutex mutex_;
  z_stream stream_{};
  std::string input_;
  uLong checksum_ = 0;
};

Region contents_of(const Region& archive, const ZipEntry& entry) {
  constexpr std::uint64_t best_deflate_ratio = 1032;
  if (entry.is_encrypted || (entry.method != 0 && entry.method != Z_DEFLATED)) {
    throw BadInput("its member {} is encrypted, or is compressed with something other than deflate",
                   quote(entry.name));
  }
  const Region header = archive.part(entry.header_offset, 30);
  require_signature(header, 0, "PK\3\4");
  const Region packed = archive.part(
      entry.header_offset + header.size() + header.number(26, 2) + header.number(28, 2),
      entry.packed_size);
  if (entry.method == 0) return packed.part(0, entry.size);
  if (entry.size / best_deflate_ratio > packed.size())
    throw BadInput("its member {} claims an impossible size", quote(entry.name));
  const auto inflater = std::make_shared<Inflater>(packed, entry);
  return {
      entry.size,
      [inflater](std::uint64_t offset, std::span<std::byte> into) { inflater->read(offset, into); },
      true};
}

}  // namespace

std::vector<ZipMember> read_zip(const Region& archive) {
  const auto [directory, count] = find_zip_directory(archive);
  if (count > most_keys)
    throw BadInput("it has too many members: the limit is {}", grouped(most_keys));
  std::vector<ZipMember> members;
  for (std::uint64_t at = 0; members.size() < count;) {
    const ZipEntry entry = read_zip_entry(directory, at);
    members.push_back({entry.name, [archive, entry] { return contents_of(archive, entry); }});
  }
  return members;
}

}  // namespace samebits
