// Sorts rows of entries on a device, for the ops whose result is an order.
#pragma once

#include <cstdint>
#include <utility>

#include "harness/compute/ops/elementwise.hpp"

namespace samebits {

class DeviceSort {
 public:
  DeviceSort(Device& device, std::int64_t cap, std::uint64_t count, std::uint64_t row_length)
      : device_(device),
        cap_(cap),
        count_(count),
        row_length_(row_length),
        front_(device, bytes_for(count)),
        back_(device, bytes_for(count)) {}

  /// Of each of its two buffers.
  static std::uint64_t bytes_for(std::uint64_t count) { return count * sizeof(kernels::SortEntry); }

  /// Where the entries go before run(), and where they are after it.
  [[nodiscard]] Address entries() const { return entries_; }

  /// Stable, by key & mask.
  void run(std::uint64_t mask) {
    for (std::uint64_t run = 1; run < row_length_; run *= 2) {
      device_.launch({"sort", "merge"}, grid_for(count_, cap_),
                     kernels::MergeArguments{spare_, entries_, count_, row_length_, run, mask});
      std::swap(entries_, spare_);
    }
  }

  /// Writes a window of the tensor that holds the first `taken` indices of each row.
  void write_indices(DType dtype, std::uint64_t taken, Window window, Address out) const {
    device_.launch(kernel_for("sort", dtype, "sorted_indices"), grid_for(window.count, cap_),
                   kernels::SortedIndicesArguments{out, entries_, window.first, window.count,
                                                   row_length_, taken});
    front_.check_guards();
    back_.check_guards();
  }

 private:
  Device& device_;
  std::int64_t cap_;
  std::uint64_t count_;
  std::uint64_t row_length_;
  DeviceBuffer front_;
  DeviceBuffer back_;
  Address entries_ = front_.address();
  Address spare_ = back_.address();
};

}  // namespace samebits
