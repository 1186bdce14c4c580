// Kernels that use the toolkit's own headers, whose PTX is largely inline assembly.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

namespace cg = cooperative_groups;

__device__ unsigned thread_index() { return (blockIdx.x * blockDim.x) + threadIdx.x; }

template <class Narrow>
__global__ void through(float* out, const __half* in) {
  out[thread_index()] = static_cast<float>(Narrow(in[thread_index()]));
}
template __global__ void through<__nv_fp8_e4m3>(float*, const __half*);
template __global__ void through<__nv_fp8_e5m2>(float*, const __half*);

__global__ void truncate_to_bytes(signed char* out, const __nv_bfloat16* in) {
  out[thread_index()] = __bfloat162char_rz(in[thread_index()]);
}

__global__ void sum_by_tile(int* out, const int* in) {
  const auto tile = cg::tiled_partition<128>(cg::this_thread_block());
  out[thread_index()] = cg::reduce(tile, in[thread_index()], cg::plus<int>());
}

__global__ void reverse_after_a_barrier(int* out, const int* in) {
  alignas(8) __shared__ char room[sizeof(cuda::barrier<cuda::thread_scope_block>)];
  __shared__ int staged[256];
  auto& barrier = *reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(room);
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  cuda::memcpy_async(&staged[threadIdx.x], &in[thread_index()], sizeof(int), barrier);
  barrier.arrive_and_wait();
  out[thread_index()] = staged[255 - threadIdx.x];
}

__global__ void reverse_through_a_pipeline(int* out, const int* in) {
  using State = cuda::pipeline_shared_state<cuda::thread_scope_block, 2>;
  alignas(State) __shared__ char room[sizeof(State)];
  __shared__ int staged[256];
  const auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, reinterpret_cast<State*>(room));
  pipeline.producer_acquire();
  cuda::memcpy_async(block, staged, &in[blockIdx.x * 256], sizeof staged, pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  out[thread_index()] = staged[255 - threadIdx.x];
  pipeline.consumer_release();
}

__global__ void largest(int* out, const int* in) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(*out).fetch_max(in[thread_index()]);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> turn{1};

__global__ void sum_in_turns(int* out, const int* in) {
  if (threadIdx.x % 64 != 0) return;
  turn.acquire();
  *out += in[thread_index()];
  turn.release();
}
