// Which statements of a PTX body pass values to which.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "harness/emulator/ptx/syntax.hpp"

namespace samebits::emulator {

/// A statement is identified by its position in the body, which must outlive this.
class DataFlow {
 public:
  using Statements = std::set<std::size_t>;

  explicit DataFlow(const Function& body);

  [[nodiscard]] const std::vector<std::uint64_t>& results(std::size_t statement) const {
    return results_[statement];
  }
  [[nodiscard]] const std::vector<std::uint64_t>& sources(std::size_t statement) const {
    return sources_[statement];
  }

  /// The statements that may read what `writer` puts in the register.
  [[nodiscard]] Statements readers(std::size_t writer, std::uint64_t reg) const;

  /// The statements whose result `reader` may find in the register.
  [[nodiscard]] Statements writers(std::size_t reader, std::uint64_t reg) const;

 private:
  using Edges = std::vector<std::vector<std::size_t>>;
  using Uses = std::map<std::uint64_t, Statements>;

  /// The `wanted` statements that a path from `start` reaches before the register is overwritten.
  [[nodiscard]] Statements reached(std::size_t start, std::uint64_t reg, const Edges& edges,
                                   const Uses& wanted) const;

  const Function& body_;
  std::vector<std::vector<std::uint64_t>> results_;
  std::vector<std::vector<std::uint64_t>> sources_;
  Uses writers_;
  Uses readers_;
  Edges next_;
  Edges previous_;
};

}  // namespace samebits::emulator
