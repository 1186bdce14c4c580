// The HDF5 file of one family of goldens.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "harness/core/error.hpp"
#include "harness/gate/golden/golden.hpp"

namespace samebits {

/// Room for the largest suite that is allowed.
inline constexpr std::size_t max_golden_file_bytes = 256 << 20;

struct GoldenFile {
  Family family;
  int revision = 0;  ///< of the op, when the file was written
  Goldens goldens;

  bool operator==(const GoldenFile&) const = default;
};

/// A file of a later format. An update must not mistake it for a damaged file, and replace it.
class NewerGoldenFormat : public BadInput {
 public:
  using BadInput::BadInput;
};

/// Throws NewerGoldenFormat.
void check_golden_format(std::uint64_t version);

std::string encode_golden_file(const GoldenFile& file);

/// Throws BadInput.
GoldenFile decode_golden_file(std::string_view image);

}  // namespace samebits
