#include "harness/compute/ops/simd_draws.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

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
        window_(request.window),
        in_size_(request.in.size() / request.window.count),
        tile_{.out_size = request.out.size() / request.window.count} {}

  /// Chooses `rows` rows of elements, `stride` apart. One that the window cuts goes through a
  /// buffer.
  void aim(unsigned rows, std::uint64_t first, std::uint64_t stride) {
    for (unsigned row = 0; row < 4; ++row, first += stride) {
      if (row < rows && first >= window_.first && first + row_length <= window_.end()) {
        tile_.in[row] = request_.in.data() + ((first - window_.first) * in_size_);
        tile_.out[row] = &request_.out[(first - window_.first) * tile_.out_size];
      } else {
        aim_at_buffer(row, row < rows ? overlap(first) : Overlap{});
      }
    }
  }

  /// One or two consecutive draws of each thread, as four rows each.
  const Row* draw(std::uint64_t block, std::uint64_t first_draw, std::size_t draws = 1) {
    const auto [seed, offset] = request_.start;
    const std::size_t counters = draws + (offset % 4 == 0 ? 0 : 1);
    for (std::size_t i = 0; i < counters; ++i) {
      request_.kernels.draw(seed, (offset / 4) + first_draw + i, block * row_length, &words_[4 * i],
                            tile_);
    }
    return &words_[offset % 4];
  }

  /// Fills the chosen rows from four rows of words.
  void sample(const Row* words) {
    tile_.draw = words;
    request_.kernels.sample(request_.sampler, request_.type, tile_);
    const std::size_t size = tile_.out_size;
    for (; cut_count_ > 0; --cut_count_) {
      const auto [row, part] = cuts_[cut_count_ - 1];
      std::memcpy(&request_.out[part.in_window * size], &out_[row][part.in_row * size],
                  part.count * size);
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
    const auto [first, count] = intersection({row_first, row_length}, window_);
    if (count == 0) return {};
    return {first - row_first, first - window_.first, count};
  }

  void aim_at_buffer(unsigned row, Overlap part) {
    tile_.in[row] = in_[row].data();
    tile_.out[row] = out_[row].data();
    if (part.count > 0) cuts_[cut_count_++] = {row, part};
    if (in_size_ == 0) return;
    in_[row] = {};
    std::memcpy(&in_[row][part.in_row * in_size_], &request_.in[part.in_window * in_size_],
                part.count * in_size_);
  }

  const SimdRequest& request_;
  Window window_;
  std::size_t in_size_;
  simd::Tile tile_;
  std::array<std::pair<unsigned, Overlap>, 2> cuts_;  ///< a window has two ends
  std::size_t cut_count_ = 0;
  std::array<Row, 12> words_;
  std::array<Buffer, 4> in_;
  std::array<Buffer, 4> out_;
};

/// The tensor is cut into units of `length` elements, one for each block in each wave. Calls
/// visit(sampler, wave, block) for those that the window touches, on all cores.
template <class Visit>
void for_each_unit(const SimdRequest& request, std::uint64_t blocks, std::uint64_t length,
                   Visit visit) {
  constexpr std::uint64_t batch = 32;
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
    sampler.aim(lanes, (draw * lanes * threads) + (block * row_length), threads);
    sampler.sample(sampler.draw(block, draw));
  };
  for_each_unit(request, blocks, row_length, visit);
}

void sample_packed(const SimdRequest& request, std::uint64_t blocks, unsigned width) {
  const std::uint64_t length = std::uint64_t{width} * row_length;
  const std::size_t draws = ceil_div(width, 4);
  const auto visit = [&](BlockSampler& sampler, std::uint64_t wave, std::uint64_t block) {
    std::array<Row, 8> words;
    if (width == 2) words[2] = words[3] = {};  // a tile always reads four rows
    const std::uint64_t first = ((wave * blocks) + block) * length;
    sampler.aim(std::min(width, 4U), first, row_length);
    request.kernels.interleave(sampler.draw(block, wave * draws, draws), width, words.data());
    sampler.sample(words.data());
    if (width < 8) return;
    sampler.aim(4, first + (length / 2), row_length);
    sampler.sample(&words[4]);
  };
  for_each_unit(request, blocks, length, visit);
}

}  // namespace samebits
