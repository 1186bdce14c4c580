// What the host passes to each kernel: one struct, by value. Both nvcc and the host compiler read
// this file. A kernel writes a window of its tensor, whose first element goes to out[0].
#pragma once

#include <cstdint>

namespace samebits::kernels {

inline constexpr unsigned block_threads = 256;

using Address = std::uint64_t;

/// Maps a flat index to an element offset. Axes are listed innermost first.
struct Strides {
  static constexpr unsigned max_axes = 16;

  struct Axis {
    std::uint64_t size;
    std::uint64_t stride;
  };

  std::uint64_t rank;   ///< at least 1
  Axis axes[max_axes];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only
};

/// For a tensor whose elements are not drawn in row-major order. A window of it is scattered over
/// the whole launch, so each thread fetches the draws of some of the window's elements instead.
struct Permutation {
  std::uint64_t threads;  ///< of the framework's grid
  std::uint64_t first;    ///< the positions that this launch covers
  std::uint64_t count;
  Strides positions;
};

/// The part that all samplers share. The grid decides which thread draws which element.
struct DrawArguments {
  Address out;
  std::uint64_t seed;
  std::uint64_t offset;
  std::uint64_t first;
  std::uint64_t end;
  std::uint64_t first_wave;  ///< first / threads; divided on the host, where it is done once
  /// Null if the order is row-major. It is not held by value: nvcc 13.0 never finishes compiling a
  /// sampler whose argument is that large.
  Address permutation;
};

// Real parameters travel as doubles that hold a value of the working type exactly.
struct UniformArguments {
  DrawArguments draw;
  double low;
  double high;
  double width;
  std::uint64_t wrap_unit_draw;  ///< if 0, wrap results that equal `high` instead
  double wrapped;
};

/// Also for log_normal.
struct NormalArguments {
  DrawArguments draw;
  double mean;
  double deviation;
};

struct RandomArguments {
  DrawArguments draw;
  std::int64_t low;
  std::uint64_t span;  ///< 0 stands for 2^64; below 2^32 for the kernels that draw single words
  std::uint64_t through_working_type;
};

struct ExponentialArguments {
  DrawArguments draw;
  double scale;
  std::uint64_t log_in_f32;
};

struct GeometricArguments {
  DrawArguments draw;
  double p;
  std::uint64_t use_log1p;
};

struct CauchyArguments {
  DrawArguments draw;
  double median;
  double sigma;
  double margin;
};

struct BernoulliArguments {
  DrawArguments draw;
  double p;
  std::uint64_t threshold_uniform;
};

struct BernoulliTensorArguments {
  DrawArguments draw;
  Address probabilities;  ///< of the window, in the working type
};

struct DropoutArguments {
  enum Form : std::uint64_t { multiply, select, copy, mask };

  DrawArguments draw;
  Address in;   ///< the window's elements
  double keep;  ///< above 1 to keep everything
  double scale;
  std::uint64_t width;
  Form form;
};

struct PoissonArguments {
  DrawArguments draw;
  double rate;
};

struct alignas(16) SortEntry {
  std::uint64_t key;
  std::uint64_t index;
};

/// One pass of a stable merge sort of each row, by key & mask.
struct MergeArguments {
  Address out;
  Address in;
  std::uint64_t count;  ///< over all rows
  std::uint64_t row_length;
  std::uint64_t run;  ///< the length that is sorted already, a power of two
  std::uint64_t mask;
};

/// Writes the indices of the first `taken` entries of each row.
struct SortedIndicesArguments {
  Address out;
  Address entries;
  std::uint64_t first;
  std::uint64_t count;
  std::uint64_t row_length;
  std::uint64_t taken;
};

struct RandpermEntriesArguments {
  Address out;
  Address keys;
  std::uint64_t count;
};

struct ShuffleTiesArguments {
  Address entries;
  std::uint64_t count;
  std::uint64_t mask;
  std::uint64_t seed;
  std::uint64_t offset;
};

struct MultinomialEntriesArguments {
  Address out;
  Address weights;
  Address exponentials;
  std::uint64_t count;
  std::uint64_t row_length;
};

struct LinspaceArguments {
  Address out;
  std::uint64_t first;
  std::uint64_t count;
  std::uint64_t size;  ///< at least 2
  double start;
  double end;
};

template <class Number>
struct RangeArguments {
  Address out;
  std::uint64_t first;
  std::uint64_t count;
  Number start;
  Number step;
};

/// Each output's inputs are cut into `parts` runs of `part_length`, and the kernel writes the
/// maximum of each run to out[output * parts + part].
struct MaxArguments {
  Address out;
  Address in;
  std::uint64_t first;
  std::uint64_t count;
  std::uint64_t length;  ///< inputs per output
  std::uint64_t parts;
  std::uint64_t part_length;
  Strides kept;
  Strides reduced;
};

}  // namespace samebits::kernels
