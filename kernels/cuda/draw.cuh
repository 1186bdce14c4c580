// The grid-stride loop of every sampler. Thread t owns Philox subsequence t and the elements
// t, t + T, t + 2T, ..., where T is the size of the grid. That is why the grid changes the bits.
#pragma once

#include <curand_kernel.h>

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/common.cuh"

namespace samebits::kernels {

using Philox = curandStatePhilox4_32_10_t;

template <class Real>
struct DrawUniform {
  __device__ auto operator()(Philox* state) const {
    if constexpr (std::is_same_v<Real, double>) {
      return curand_uniform2_double(state);
    } else {
      return curand_uniform4(state);
    }
  }
};

/// Never build this with -fmad=false: the frameworks' bits depend on nvcc contracting the angle in
/// cuRAND's Box-Muller transform.
template <class Real>
struct DrawNormal {
  __device__ auto operator()(Philox* state) const {
    if constexpr (std::is_same_v<Real, double>) {
      return curand_normal2_double(state);
    } else {
      return curand_normal4(state);
    }
  }
};

// What the frameworks call: an approximate instruction in f32, and the ordinary function in f64.
__device__ inline float fast_log(float x) { return __logf(x); }
__device__ inline double fast_log(double x) { return log(x); }

template <class Variates>
constexpr unsigned lanes_in = sizeof(Variates) / sizeof(Variates::x);

template <class Variates>
__device__ auto lane_of(const Variates& variates, std::uint64_t lane) {
  if constexpr (lanes_in<Variates> == 4) {
    if (lane >= 2) return lane == 2 ? variates.z : variates.w;
  }
  return lane == 0 ? variates.x : variates.y;
}

/// The stream of any thread, `skipped_words` into the call.
__device__ inline Philox stream_of(const DrawArguments& call, std::uint64_t owner,
                                   std::uint64_t skipped_words) {
  Philox state;
  curand_init(call.seed, owner, call.offset, &state);
  skipahead(skipped_words, &state);
  return state;
}

/// Calls visit(slot, position) for the window's elements in this launch. A slot is an index into
/// the window, and a position counts the launch's elements in the order of their draws.
template <class Visit>
__device__ void for_each_position(const DrawArguments& window, Visit visit) {
  const auto* const order = pointer<const Permutation>(window.permutation);
  for (std::uint64_t slot = grid_thread(); slot < window.end - window.first;
       slot += grid_threads()) {
    const bool is_row_major = window.permutation == 0;
    const std::uint64_t position =
        is_row_major ? window.first + slot
                     : offset_of(window.first + slot, order->positions) - order->first;
    if (is_row_major || position < order->count) visit(slot, position);
  }
}

/// Calls visit(slot, variate) for each element of a row-major window. `draw` returns a CUDA vector
/// of two or four variates.
template <class Draw, class Visit>
__device__ void for_each_variate(const DrawArguments& window, Draw draw, Visit visit) {
  using Variates = decltype(draw(static_cast<Philox*>(nullptr)));
  constexpr unsigned lanes = lanes_in<Variates>;
  const std::uint64_t threads = grid_threads();
  const std::uint64_t thread = grid_thread();

  // Jump to the draw that holds this thread's first element of the window, if it has one.
  std::uint64_t wave = window.first_wave;
  if ((wave * threads) + thread < window.first) ++wave;
  if ((wave * threads) + thread >= window.end) return;
  const std::uint64_t skipped_draws = wave / lanes;

  Philox state;
  curand_init(window.seed, thread, window.offset, &state);
  skipahead(4 * skipped_draws, &state);

  // Before the window, the slot wraps around to a huge number: one comparison tests both ends.
  const std::uint64_t count = window.end - window.first;
  std::uint64_t slot = (skipped_draws * lanes * threads) + thread - window.first;
  const auto store = [&](auto variate) {
    if (slot < count) visit(slot, variate);
    slot += threads;
  };
  do {  // NOLINT(bugprone-infinite-loop): store() moves the slot
    const Variates variates = draw(&state);
    store(variates.x);
    store(variates.y);
    if constexpr (lanes == 4) {
      store(variates.z);
      store(variates.w);
    }
  } while (slot < count);
}

/// Stores transform(variate) in each element of the window.
template <class T, class Draw, class Transform>
__device__ void fill(const DrawArguments& window, Draw draw, Transform transform) {
  T* const out = pointer<T>(window.out);
  if (window.permutation == 0) {
    for_each_variate(window, draw,
                     [&](std::uint64_t slot, auto variate) { out[slot] = transform(variate); });
    return;
  }
  const std::uint64_t threads = pointer<const Permutation>(window.permutation)->threads;
  for_each_position(window, [&](std::uint64_t slot, std::uint64_t position) {
    constexpr unsigned lanes = lanes_in<decltype(draw(static_cast<Philox*>(nullptr)))>;
    const std::uint64_t wave = position / threads;
    Philox state = stream_of(window, position - (wave * threads), wave / lanes * 4);
    out[slot] = transform(lane_of(draw(&state), wave % lanes));
  });
}

}  // namespace samebits::kernels
