// What the recorder learns once about a kernel, to describe each of its launches.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/dtype.hpp"
#include "harness/emulator/emulator.hpp"
#include "harness/files/traces/trace.hpp"

namespace samebits {

/// "file:line", or "PTX line N" without line information.
std::string site_text(const emulator::StatementInfo& statement);

/// The opposite of site_text(). The file is empty if the text names none.
SourcePlace place_of_site(std::string_view text);

/// For each parameter of a mangled name, the type of the numbers that it points to, if it does.
std::vector<std::optional<DType>> pointee_types(const std::string& mangled);

class KernelProfile {
 public:
  KernelProfile(const emulator::Ptx& ptx, std::string_view entry, unsigned architecture);

  /// The first line of the source that has code.
  [[nodiscard]] const SourcePlace& place() const { return place_; }
  [[nodiscard]] SourcePlace place_of(std::size_t statement) const;

  /// The type of what a statement stored through a parameter. The signature is the better witness,
  /// because PTX may store a float as plain bits.
  [[nodiscard]] std::optional<DType> stored_type(std::optional<std::size_t> parameter,
                                                 std::size_t statement) const;

  /// Where a launch first ran a `float_atomic`, any `atomic`, a `matrix` instruction, an
  /// `inferred_product`, whose bits no recording confirms, and an `unsure_fusion`.
  [[nodiscard]] TraceFacts sites(const std::vector<bool>& executed) const;

 private:
  struct Site {
    std::string_view fact;
    std::size_t statement;
  };

  std::vector<emulator::StatementInfo> statements_;
  std::vector<std::optional<DType>> pointees_;
  std::vector<Site> sites_;
  SourcePlace place_;
};

}  // namespace samebits
