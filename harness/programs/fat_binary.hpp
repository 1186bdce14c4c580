// Finds the PTX in what a program gives to CUDA: a fat binary, a cubin, or PTX itself.
// docs/internals/stand-in.md describes the formats.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

inline constexpr std::uint64_t max_module_bytes = 512 << 20;

/// One PTX module, still packed. It points into the image.
struct PackedPtx {
  enum class Packing { none, lz4, zstd, cubin };

  unsigned architecture = 0;   ///< such as 90
  bool is_specific = false;    ///< to that very architecture, as sm_90a is
  bool is_for_family = false;  ///< as sm_100f is
  Packing packing = Packing::none;
  std::string_view payload;
  std::uint64_t unpacked_size = 0;
  std::string_view ptxas_options;
  std::string_view cubin;  ///< the whole of it, for its line tables

  /// Such as "sm_90a".
  [[nodiscard]] std::string target() const;

  /// The text, marked with those of its own options and of these that change bits. Throws
  /// CannotRun if it is damaged or longer than max_module_bytes.
  [[nodiscard]] std::string unpack(std::string_view more_options = {}) const;
};

/// The extent of an image that CUDA's interface passes by its address alone. For the wrapper that
/// nvcc puts around a fat binary, this is the fat binary.
std::string_view image_at(const void* address);

/// The images of what nvcc's code registers. A program that was compiled with -rdc has its PTX in
/// one for each source file, and any other has one.
std::vector<std::string_view> registered_images(const void* wrapper);

/// Reads only headers. Empty if the image has only machine code. Throws CannotRun if it is damaged.
std::vector<PackedPtx> ptx_in(std::string_view image);

/// What a GPU of this compute capability would compile. If it could compile none, the oldest.
const PackedPtx& choose_ptx(std::span<const PackedPtx> choices, unsigned capability);

/// The target of the cubin that a GPU of this compute capability would take from a fat binary, in
/// preference to any PTX. Nothing if none fits, or for another kind of image.
std::optional<std::string> chosen_cubin(std::string_view image, unsigned capability);

}  // namespace samebits
