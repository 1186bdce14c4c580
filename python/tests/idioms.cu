// The ways to synchronise that CUDA's own libraries offer, for 4 blocks of 128 threads. Each kernel
// passes values between threads, and lacks one step unless `is_sound`.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;

__device__ int own() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int opposite() { return threadIdx.x ^ 127; }

__global__ void grid_sync(int* out, const int* in, int* scratch, bool is_sound) {
  scratch[own() ^ 128] = in[own()];
  cg::this_grid().sync();
  const int value = scratch[own()];
  if (is_sound) cg::this_grid().sync();
  scratch[own() ^ 255] = value;
  cg::this_grid().sync();
  out[own()] = scratch[own()];
}

__global__ void split_barrier(int* out, const int* in, int*, bool is_sound) {
  __shared__ int tile[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, 128);
  __syncthreads();
  if (is_sound) tile[threadIdx.x] = in[own()];
  auto token = barrier.arrive();
  if (!is_sound) tile[threadIdx.x] = in[own()];
  barrier.wait(cuda::std::move(token));
  out[own()] = tile[opposite()];
}

__global__ void group_copy(int* out, const int* in, int*, bool is_sound) {
  __shared__ alignas(16) int tile[128];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, tile, in + blockIdx.x * 128, cuda::aligned_size_t<16>(sizeof tile));
  is_sound ? cg::wait(block) : block.sync();
  out[own()] = tile[opposite()];
}

__global__ void pipeline(int* out, const int* in, int*, bool is_sound) {
  __shared__ int tile[128];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipe = cuda::make_pipeline(block, &state);
  for (int round = 3; round >= 0; --round) {
    pipe.producer_acquire();
    cuda::memcpy_async(block, tile, in + (blockIdx.x ^ round) * 128,
                       cuda::aligned_size_t<4>(sizeof tile), pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    if (!is_sound) pipe.consumer_release();
    out[own()] = tile[opposite()];
    if (is_sound) pipe.consumer_release();
  }
}

__global__ void wide_tile(int* out, const int* in, int*, bool is_sound) {
  __shared__ int tile[128];
  const auto half = cg::tiled_partition<64>(cg::this_thread_block());
  tile[threadIdx.x] = in[own()];
  if (is_sound) half.sync();
  const int value = tile[threadIdx.x ^ 63];
  const int total = cg::reduce(half, 1, cg::plus<int>());
  out[own() ^ total] = value;
}

__global__ void release_and_acquire(int* out, const int* in, int* scratch, bool is_sound) {
  const auto flag = [&](int i) {
    return cuda::atomic_ref<int, cuda::thread_scope_device>(scratch[512 + i]);
  };
  scratch[own()] = in[own()];
  flag(own()).store(1, is_sound ? cuda::memory_order_release : cuda::memory_order_relaxed);
  while (flag(own() ^ 255).load(cuda::memory_order_acquire) == 0) {
  }
  out[own() ^ 128] = scratch[own() ^ 255];
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> turn(1);

__global__ void semaphore(int* out, const int* in, int* scratch, bool is_sound) {
  out[own()] = in[own() ^ 127];
  if (threadIdx.x % 32 != 0) return;
  turn.acquire();
  if (is_sound) ++*scratch;
  turn.release();
  if (!is_sound) ++*scratch;
}
