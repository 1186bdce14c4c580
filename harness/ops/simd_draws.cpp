#include "harness/ops/simd_draws.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/core/parallel.hpp"
#include "kernels/cuda/arguments.hpp"

namespace samebits {
namespace {

using simd::Row;
using simd::row_length;

static_assert(row_length == kernels::block_threads, "a row of threads is a block of the grid");

/// Runs the kernels on one block of threads after another. Each worker has its own.
class BlockSampler {
 public:
  explicit BlockSampler(const SimdRequest& request)
      : request_(request),
        in_size_(request.in.size() / request.window.count),
        out_size_(request.out.size() / request.window.count) {}

  /// One or two consecutive draws of each thread, as four rows each.
  const Row* draw(std::uint64_t block, std::uint64_t first_draw, std::size_t draws = 1) {
    const auto [seed, offset] = request_.start;
    const std::size_t counters = draws + (offset % 4 == 0 ? 0 : 1);
    for (std::size_t i = 0; i < counters; ++i) {
      request_.kernels.draw(seed, (offset / 4) + first_draw + i, block * row_length,
                            &words_[4 * i]);
    }
    return &words_[offset % 4];
  }

  /// Makes `rows` rows of elements, `stride` apart. One that the window cuts goes through a buffer.
  void sample(const Row* draw, unsigned rows, std::uint64_t first, std::uint64_t stride) {
    simd::Tile tile{.draw = draw};
    std::array<Overlap, 4> buffered{};
    for (unsigned row = 0; row < 4; ++row) {
      const Overlap part = row < rows ? overlap(first + (row * stride)) : Overlap{};
      if (part.count == row_length) {
        tile.in[row] = request_.in.data() + (part.in_window * in_size_);
        tile.out[row] = &request_.out[part.in_window * out_size_];
        continue;
      }
      buffered[row] = part;
      tile.in[row] = in_[row].data();
      tile.out[row] = out_[row].data();
      if (in_size_ == 0) continue;
      in_[row] = {};
      std::memcpy(&in_[row][part.in_row * in_size_], &request_.in[part.in_window * in_size_],
                  part.count * in_size_);
    }
    request_.kernels.sample(request_.sampler, request_.type, tile);
    for (unsigned row = 0; row < rows; ++row) {
      const auto [in_row, in_window, count] = buffered[row];
      if (count == 0) continue;
      std::memcpy(&request_.out[in_window * out_size_], &out_[row][in_row * out_size_],
                  count * out_size_);
    }
  }

 private:
  struct Overlap {
    std::uint64_t in_row;
    std::uint64_t in_window;
    std::uint64_t count;
  };
  using Buffer = std::array<std::byte, row_length * sizeof(double)>;

  [[nodiscard]] Overlap overlap(std::uint64_t row_first) const {
    const std::uint64_t first = std::max(row_first, request_.window.first);
    const std::uint64_t end = std::min(row_first + row_length, request_.window.end());
    if (first >= end) return {};
    return {first - row_first, first - request_.window.first, end - first};
  }

  const SimdRequest& request_;
  std::size_t in_size_;
  std::size_t out_size_;
  std::array<Row, 12> words_;
  std::array<Buffer, 4> in_;
  std::array<Buffer, 4> out_;
};

/// The tensor is cut into units of `length` elements, one for each block in each wave. Calls
/// visit(sampler, wave, block) for those that the window touches, on all cores.
template <class Visit>
void for_each_unit(const SimdRequest& request, std::uint64_t blocks, std::uint64_t length,
                   Visit visit) {
  constexpr std::uint64_t batch = 128;
  const std::uint64_t first = request.window.first / length;
  const std::uint64_t count = ceil_div(request.window.end(), length) - first;
  parallel_for(ceil_div(count, batch), [&](std::uint64_t task, unsigned) {
    BlockSampler sampler(request);
    std::uint64_t wave = (first + (task * batch)) / blocks;
    std::uint64_t block = (first + (task * batch)) % blocks;
    for (std::uint64_t left = std::min(batch, count - (task * batch)); left > 0; --left) {
      visit(sampler, wave, block);
      if (++block < blocks) continue;
      block = 0;
      ++wave;
    }
  });
}

}  // namespace

simd::Type simd_type(DType dtype) {
  using enum simd::Type;
  if (is_floating(dtype))
    return std::array{f16, bf16, f32, f64}.at(static_cast<std::size_t>(dtype));
  return std::array{i8, i16, i32, i64}.at(std::countr_zero(size_of(dtype)));
}

SimdRequest SimdRequest::narrowed(Window part) const {
  const auto cut = [&](auto bytes) {
    const std::size_t size = bytes.size() / window.count;
    return bytes.subspan((part.first - window.first) * size, part.count * size);
  };
  return {kernels, sampler, type, start, part, cut(out), cut(in)};
}

void sample_strided(const SimdRequest& request, std::uint64_t blocks, unsigned lanes) {
  const std::uint64_t threads = blocks * row_length;
  const std::uint64_t first_row = request.window.first / row_length;
  const int lane_bits = std::countr_zero(lanes);
  const auto visit = [&](BlockSampler& sampler, std::uint64_t wave, std::uint64_t block) {
    // A draw fills a row in each of several waves. The first of them in the window makes it.
    const std::uint64_t draw = wave >> lane_bits;
    if (wave != draw * lanes && ((wave - 1) * blocks) + block >= first_row) return;
    sampler.sample(sampler.draw(block, draw), lanes,
                   (draw * lanes * threads) + (block * row_length), threads);
  };
  for_each_unit(request, blocks, row_length, visit);
}

void sample_packed(const SimdRequest& request, std::uint64_t blocks, unsigned width) {
  const std::uint64_t length = std::uint64_t{width} * row_length;
  const std::size_t draws = ceil_div(width, 4);
  const auto visit = [&](BlockSampler& sampler, std::uint64_t wave, std::uint64_t block) {
    std::array<Row, 8> words;
    if (width == 2) words[2] = words[3] = {};  // a tile always reads four rows
    request.kernels.interleave(sampler.draw(block, wave * draws, draws), width, words.data());
    const std::uint64_t first = ((wave * blocks) + block) * length;
    for (std::uint64_t row = 0; row < width; row += 4) {
      sampler.sample(&words[row], std::min(width, 4U), first + (row * row_length), row_length);
    }
  };
  for_each_unit(request, blocks, length, visit);
}

}  // namespace samebits
