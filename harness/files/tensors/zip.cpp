// Offsets are those of PKWARE's APPNOTE. minizip only writes here: the release in Debian 12
// misreads zip64 sizes, and so every checkpoint past 4 GiB.
#include "harness/files/tensors/zip.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "harness/core/error.hpp"
#include "harness/core/text.hpp"

namespace samebits {
namespace {

struct ZipEntry {
  std::string name;
  bool is_encrypted;
  bool has_descriptor;  ///< whether the checksum and sizes follow the data
  std::uint64_t method;
  std::uint64_t checksum;
  std::uint64_t packed_size;
  std::uint64_t size;
  std::uint64_t header_offset;
};

void require_signature(const Region& region, std::uint64_t at, std::string_view signature) {
  if (region.text(at, signature.size()) != signature) throw BadInput("its zip archive is damaged");
}

/// What the records at the end of an archive say.
struct ZipEnd {
  Window directory;           ///< counted from the archive's own start
  std::uint64_t records = 0;  ///< where the records start in the file
  Window comment;             ///< in the file; the archive ends with it
};

ZipEnd find_zip_end(const Region& file) {
  constexpr std::uint64_t end_bytes = 22;
  constexpr std::uint64_t locator_bytes = 20;
  constexpr std::uint64_t end64_bytes = 56;
  std::uint64_t at = file.size();
  for (const std::uint64_t reach : {end_bytes, end_bytes + 0xFFFF}) {  // a comment is rare
    const std::uint64_t from = file.size() - std::min(file.size(), reach);
    const std::size_t found = file.text(from, file.size() - from).rfind("PK\5\6");
    if (found == std::string::npos || from + found + end_bytes > file.size()) continue;
    at = from + found;
    break;
  }
  if (at == file.size()) throw BadInput("it is truncated or damaged: its zip directory is missing");
  const Region end = file.part(at, end_bytes);
  const Window comment{at + end_bytes, file.part(at + end_bytes, end.number(20, 2)).size()};
  if (at < locator_bytes + end64_bytes || file.text(at - locator_bytes, 4) != "PK\6\7")
    return {{end.number(16, 4), end.number(12, 4)}, at, comment};
  at -= locator_bytes + end64_bytes;
  require_signature(file, at, "PK\6\6");
  return {{file.number(at + 48, 8), file.number(at + 40, 8)}, at, comment};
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
                 .has_descriptor = (fixed.number(8, 2) & 8) != 0,
                 .method = fixed.number(10, 2),
                 .checksum = fixed.number(16, 4),
                 .packed_size = fixed.number(20, 4),
                 .size = fixed.number(24, 4),
                 .header_offset = fixed.number(42, 4)};
  widen_from_extras(entry, directory.part(at + entry.name.size(), fixed.number(30, 2)));
  at += entry.name.size() + fixed.number(30, 2) + fixed.number(32, 2);
  return entry;
}

/// Decompresses one member. It holds zlib's buffers only from the member's first byte to its last.
class Inflater {
 public:
  Inflater(Region packed, ZipEntry entry) : packed_(std::move(packed)), entry_(std::move(entry)) {}
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { rest(); }

  /// Reading before the last position starts again from the member's beginning.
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

/// Where a member's data lies, after its local header.
Window packed_place(const Region& archive, const ZipEntry& entry) {
  const Region header = Region::of_text(archive.text(entry.header_offset, 30));
  require_signature(header, 0, "PK\3\4");
  const std::uint64_t start =
      entry.header_offset + header.size() + header.number(26, 2) + header.number(28, 2);
  if (entry.method == 0 && !entry.is_encrypted && entry.packed_size != entry.size)
    throw BadInput("its member {} has two sizes", quote(entry.name));
  return {start, archive.part(start, entry.packed_size).size()};
}

/// A member's local header, data and descriptor. The descriptor may lack its signature, and its
/// sizes have 8 bytes each if no other record follows sizes of 4.
Window whole_place(const Region& archive, const ZipEntry& entry) {
  std::uint64_t end = packed_place(archive, entry).end();
  if (entry.has_descriptor) {
    end += archive.text(end, 4) == "PK\7\x08" ? 16U : 12U;
    if (const std::string next = archive.text(end, 4); next != "PK\3\4" && next != "PK\1\2")
      end += 8;
  }
  return {entry.header_offset, end - entry.header_offset};
}

Region contents_of(const Region& archive, const ZipEntry& entry) {
  constexpr std::uint64_t best_deflate_ratio = 1032;
  if (entry.is_encrypted || (entry.method != 0 && entry.method != Z_DEFLATED)) {
    throw BadInput("its member {} is encrypted, or is compressed with something other than deflate",
                   quote(entry.name));
  }
  const Window place = packed_place(archive, entry);
  const Region packed = archive.part(place.first, place.count);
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

std::uint64_t start_of_last_zip(const Region& file) {
  const ZipEnd end = find_zip_end(file);
  if (end.directory.count > end.records || end.directory.first > end.records - end.directory.count)
    throw BadInput("its zip archive is damaged");
  const std::uint64_t directory = end.records - end.directory.count;
  if (end.directory.count > 0) require_signature(file, directory, "PK\1\2");
  return directory - end.directory.first;
}

std::uint64_t end_of_first_zip(const Region& file) {
  constexpr std::string_view signature = "PK\5\6";
  constexpr std::uint64_t end_bytes = 22;
  constexpr std::uint64_t step = 1 << 16;
  constexpr unsigned max_candidates = 1000;
  unsigned candidates = 0;
  for (std::uint64_t from = 0; from < file.size(); from += step) {
    const std::string text =
        file.text(from, std::min(step + signature.size() - 1, file.size() - from));
    for (std::size_t at = text.find(signature); at != std::string::npos;
         at = text.find(signature, at + 1)) {
      if (++candidates > max_candidates) return 0;
      try {
        if (start_of_last_zip(file.part(0, from + at + end_bytes)) == 0)
          return from + at + end_bytes;
      } catch (const BadInput&) {
        continue;  // a member's data spelled the signature
      }
    }
  }
  return 0;
}

ZipArchive read_zip(const Region& file, Contents& contents) {
  const ZipEnd end = find_zip_end(file);
  const Region archive = file.part(0, end.comment.end());
  const Region directory = archive.part(end.directory.first, end.directory.count);
  std::vector<ZipMember> members;
  std::vector<Window> claimed{end.directory, {end.records, archive.size() - end.records}};
  for (std::uint64_t at = 0; at < directory.size();) {
    if (members.size() == max_keys)
      throw BadInput("it has too many members: the limit is {}", grouped(max_keys));
    const ZipEntry entry = read_zip_entry(directory, at);
    members.push_back({entry.name, [archive, entry] { return contents_of(archive, entry); }});
    try {
      claimed.push_back(whole_place(archive, entry));
    } catch (const BadInput&) {
      continue;  // the member's bytes stay unclaimed, and reading it gives the error
    }
  }
  contents.add_unclaimed(archive, claimed, "members");
  if (end.comment.count > 0)
    contents.add_value(
        {"(comment)", string_text(archive.part(end.comment.first, end.comment.count))});
  return {std::move(members), archive.size()};
}

}  // namespace samebits
