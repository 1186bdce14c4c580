// Compares the tensors of two files, key by key.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/explain/diagnose/differences.hpp"
#include "harness/explain/diagnose/provenance.hpp"
#include "harness/files/tensors/tensor_file.hpp"

namespace samebits {

struct TensorDiff {
  struct Side {
    std::string dtype;
    Shape shape;
  };

  std::string key;
  std::array<Side, 2> sides;
  DType dtype = DType::u8;
  std::string_view cause;
  std::optional<Differences> differences;  ///< nothing if the dtypes or the shapes differ
  std::optional<Explanation> explanation;

  [[nodiscard]] bool is_equal() const { return cause == "equal"; }
};

struct FileDiff {
  std::vector<TensorDiff> unequal;  ///< or the only pair, whatever became of it
  std::size_t compared = 0;
  std::array<std::vector<std::string>, 2> only_in;
  std::vector<std::string> unreadable;  ///< the reasons

  [[nodiscard]] bool differs() const;
};

struct DiffRequest {
  std::optional<Belief> belief;  ///< only for a single pair, or the only one that differs
  bool with_maps = false;
};

/// Two lone tensors are compared whatever their keys. Throws BadInput.
FileDiff diff_files(const TensorFile& left, const TensorFile& right, const DiffRequest& request);

}  // namespace samebits
