#include <minizip/zip.h>

#include <exception>

#include "harness/core/error.hpp"
#include "harness/files/tensors/zip.hpp"

namespace samebits {
namespace {

/// What minizip writes to. No exception may pass through it, so the first is kept for later.
struct ZipStream {
  AtomicFile* target = nullptr;
  std::uint64_t position = 0;
  std::uint64_t end = 0;
  std::exception_ptr failure;

  template <class Action>
  static uLong transfer(voidpf opaque, uLong size, Action action) noexcept {
    ZipStream& stream = *static_cast<ZipStream*>(opaque);
    try {
      action(stream);
    } catch (...) {
      stream.failure = std::current_exception();
      return 0;
    }
    stream.position += size;
    stream.end = std::max(stream.end, stream.position);
    return size;
  }

  zlib_filefunc64_def functions() {
    return {.zopen64_file = [](voidpf opaque, const void*, int) { return opaque; },
            .zwrite_file =
                [](voidpf opaque, voidpf, const void* from, uLong size) {
                  return transfer(opaque, size, [&](const ZipStream& stream) {
                    stream.target->write_at(stream.position,
                                            {static_cast<const std::byte*>(from), size});
                  });
                },
            .ztell64_file = [](voidpf opaque, voidpf) -> ZPOS64_T {
              return static_cast<ZipStream*>(opaque)->position;
            },
            .zseek64_file =
                [](voidpf opaque, voidpf, ZPOS64_T offset, int origin) {
                  ZipStream& stream = *static_cast<ZipStream*>(opaque);
                  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += stream.position;
                  stream.position = origin == ZLIB_FILEFUNC_SEEK_END ? offset + stream.end : offset;
                  return 0L;
                },
            .zclose_file = [](voidpf, voidpf) { return 0; },
            .zerror_file = [](voidpf opaque,
                              voidpf) { return static_cast<ZipStream*>(opaque)->failure ? 1 : 0; },
            .opaque = this};
  }

  void check(bool is_fine, std::string_view problem) const {
    if (is_fine) return;
    if (failure) std::rethrow_exception(failure);
    throw BadInput("{}", problem);
  }
};

/// PyTorch's own extra field, of the length that aligns the data.
std::string padding_field(std::uint64_t data_start) {
  constexpr std::uint64_t alignment = 64;
  const std::uint64_t length = (alignment - ((data_start + 4) % alignment)) % alignment;
  return std::string{'F', 'B', static_cast<char>(length), 0} + std::string(length, 'Z');
}

}  // namespace

void write_zip(AtomicFile& file, const std::vector<ZipMember>& members) {
  constexpr std::uint64_t local_header_bytes = 30;
  constexpr std::uint64_t zip64_field_bytes = 20;
  constexpr std::string_view problem = "cannot write the zip archive";
  ZipStream stream{.target = &file};
  zlib_filefunc64_def functions = stream.functions();
  const auto close = [](zipFile handle) { return zipClose(handle, nullptr); };
  std::unique_ptr<void, decltype(close)> zip(
      zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions));
  stream.check(zip != nullptr, problem);
  for (const ZipMember& member : members) {
    const Region contents = member.contents();
    const bool is_large = contents.size() >= 0xFFFFFFFF;
    const std::string padding =
        padding_field(stream.position + local_header_bytes + member.name.size() +
                      (is_large ? zip64_field_bytes : 0));
    stream.check(zipOpenNewFileInZip64(zip.get(), member.name.c_str(), nullptr, padding.data(),
                                       static_cast<uInt>(padding.size()), nullptr, 0, nullptr, 0, 0,
                                       is_large ? 1 : 0) == ZIP_OK,
                 problem);
    contents.stream([&](std::span<const std::byte> bytes) {
      stream.check(zipWriteInFileInZip(zip.get(), bytes.data(),
                                       static_cast<unsigned>(bytes.size())) == ZIP_OK,
                   problem);
    });
    stream.check(zipCloseFileInZip(zip.get()) == ZIP_OK, problem);
  }
  stream.check(close(zip.release()) == ZIP_OK && !stream.failure, problem);
}

}  // namespace samebits
