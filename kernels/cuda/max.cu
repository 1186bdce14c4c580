// Elements are compared as integer keys in a total order, -inf < ... < -0 < +0 < ... < inf < NaN.
// Integer max is associative and commutative, so no grid or schedule can change the result.
#include <cuda/std/limits>

#include "kernels/cuda/common.cuh"

namespace samebits::kernels {
namespace {

constexpr unsigned warp_threads = 32;
constexpr unsigned block_warps = block_threads / warp_threads;

template <class Integer>
struct IntegerOrder {
  using Stored = Integer;
  using Key = Integer;

  __device__ static Key key(Stored value) { return value; }
  __device__ static Stored value(Key key) { return key; }
};

/// Reads a float's bits as a signed integer of the same width.
template <class Bits, Bits Infinity, Bits QuietNan>
struct FloatOrder {
  using Stored = Bits;
  using Key = std::common_type_t<Bits, std::int32_t>;
  static constexpr Key magnitude_mask = cuda::std::numeric_limits<Bits>::max();

  /// From sign and magnitude to two's complement, and back again.
  __device__ static Key reflect(Key bits) { return bits < 0 ? bits ^ magnitude_mask : bits; }

  __device__ static Key key(Stored bits) {
    return (bits & magnitude_mask) > Infinity ? QuietNan : reflect(bits);
  }
  __device__ static Stored value(Key key) { return static_cast<Stored>(reflect(key)); }
};

using F16Order = FloatOrder<std::int16_t, 0x7C00, 0x7E00>;
using BF16Order = FloatOrder<std::int16_t, 0x7F80, 0x7FC0>;
using F32Order = FloatOrder<std::int32_t, 0x7F800000, 0x7FC00000>;
using F64Order = FloatOrder<std::int64_t, 0x7FF0000000000000, 0x7FF8000000000000>;

template <class Key>
constexpr Key below_all = cuda::std::numeric_limits<Key>::min();

/// A block shares a run of neighbours, in packs. The run has a pack for each thread at least.
template <class Stored, class Meet>
__device__ void scan_packs(const Stored* run, std::uint64_t length, Meet meet) {
  constexpr unsigned width = Pack<Stored>::count;
  const unsigned head = (0 - reinterpret_cast<Address>(run)) / sizeof(Stored) % width;
  const std::uint64_t packs = (length - head) / width;
  const std::uint64_t tail = head + (packs * width);
  if (threadIdx.x < head) meet(run[threadIdx.x]);
#pragma unroll 4
  for (std::uint64_t i = threadIdx.x; i < packs; i += block_threads) {
    const Pack<Stored> pack = reinterpret_cast<const Pack<Stored>*>(run + head)[i];
    for (const Stored value : pack.elements) meet(value);
  }
  if (tail + threadIdx.x < length) meet(run[tail + threadIdx.x]);
}

/// The largest key that this thread meets in one part, which `Sharers` threads read together.
template <class Order, unsigned Sharers>
__device__ auto scan(const MaxArguments& arguments, std::uint64_t output, std::uint64_t part) {
  using Stored = typename Order::Stored;
  const Stored* const in =
      pointer<const Stored>(arguments.in) + offset_of(arguments.first + output, arguments.kept);
  const std::uint64_t begin = part * arguments.part_length;
  const std::uint64_t end = min(begin + arguments.part_length, arguments.length);
  const std::uint64_t own = begin + (threadIdx.x % Sharers);
  auto best = below_all<typename Order::Key>;
  const auto meet = [&](Stored value) { best = max(best, Order::key(value)); };

  if (arguments.reduced.rank > 1) {
    for (std::uint64_t i = own; i < end; i += Sharers) meet(in[offset_of(i, arguments.reduced)]);
  } else if (Sharers == block_threads && begin + (Sharers * Pack<Stored>::count) <= end) {
    scan_packs(in + begin, end - begin, meet);
  } else {
    // Memory is kept busy only by several loads in flight from each thread.
#pragma unroll 4
    for (std::uint64_t i = own; i < end; i += Sharers)
      meet(in[i * arguments.reduced.axes[0].stride]);
  }
  return best;
}

template <class Key>
__device__ Key warp_max(Key key) {
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    key = max(key, __shfl_xor_sync(0xFFFFFFFF, key, distance));
  }
  return key;
}

/// The result is valid in the first warp.
template <class Key>
__device__ Key block_max(Key key) {
  __shared__ Key warp_keys[block_warps];  // NOLINT(modernize-avoid-c-arrays)
  key = warp_max(key);
  if (threadIdx.x % warp_threads == 0) warp_keys[threadIdx.x / warp_threads] = key;
  __syncthreads();  // every warp has written
  if (threadIdx.x < warp_threads) key = warp_max(warp_keys[threadIdx.x % block_warps]);
  __syncthreads();  // the next call may overwrite
  return key;
}

/// A block per part: for long runs of inputs that are neighbours in memory.
template <class Order>
__device__ void max_by_block(const MaxArguments& arguments) {
  auto* const out = pointer<typename Order::Stored>(arguments.out);
  const std::uint64_t parts = arguments.parts;
  for (std::uint64_t item = blockIdx.x; item < arguments.count * parts; item += gridDim.x) {
    const auto best = block_max(scan<Order, block_threads>(arguments, item / parts, item % parts));
    if (threadIdx.x == 0) out[item] = Order::value(best);
  }
}

/// A thread per part: for short runs, and for when it is the outputs that are neighbours.
template <class Order>
__device__ void max_by_thread(const MaxArguments& arguments) {
  auto* const out = pointer<typename Order::Stored>(arguments.out);
  const std::uint64_t parts = arguments.parts;
  for (std::uint64_t item = grid_thread(); item < arguments.count * parts; item += grid_threads()) {
    const std::uint64_t output = item % arguments.count;
    const std::uint64_t part = item / arguments.count;
    out[(output * parts) + part] = Order::value(scan<Order, 1>(arguments, output, part));
  }
}

}  // namespace

#define SAMEBITS_MAX_KERNELS(dtype, Order)                                                         \
  SAMEBITS_KERNEL max_by_block_##dtype(MaxArguments arguments) { max_by_block<Order>(arguments); } \
  SAMEBITS_KERNEL max_by_thread_##dtype(MaxArguments arguments) { max_by_thread<Order>(arguments); }

SAMEBITS_MAX_KERNELS(i32, IntegerOrder<std::int32_t>)
SAMEBITS_MAX_KERNELS(i64, IntegerOrder<std::int64_t>)
SAMEBITS_MAX_KERNELS(f16, F16Order)
SAMEBITS_MAX_KERNELS(bf16, BF16Order)
SAMEBITS_MAX_KERNELS(f32, F32Order)
SAMEBITS_MAX_KERNELS(f64, F64Order)

}  // namespace samebits::kernels
