// Who last wrote each byte of a process's global memory. It goes by ranges and not by allocations,
// because frameworks carve many tensors out of one allocation.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>

#include "harness/core/access_map.hpp"
#include "harness/core/dtype.hpp"
#include "harness/programs/step_kinds.hpp"

namespace samebits {

/// An output of a step, or else a source outside the trace.
struct Writer {
  std::optional<std::uint64_t> step;
  std::uint32_t output = 0;
  std::optional<DType> dtype;
  std::string_view source;

  auto operator<=>(const Writer&) const = default;
};

class Writers {
 public:
  void set(ByteRange range, const Writer& writer);
  void erase(ByteRange range);

  /// Visits all of the range, piece by piece. Bytes that nobody wrote are a module's own.
  void visit(ByteRange range, const std::function<void(ByteRange, const Writer&)>& visitor) const;

 private:
  struct Piece {
    std::uint64_t end;
    Writer writer;
  };

  void split_at(std::uint64_t address);

  std::map<std::uint64_t, Piece> pieces_;  ///< by their first addresses
};

}  // namespace samebits
