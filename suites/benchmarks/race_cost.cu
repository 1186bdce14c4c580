// The kernels that race_cost.py times.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <cub/cub.cuh>

using Reduce = cub::BlockReduce<float, 256>;

__global__ void softmax(float* out, const float* in, int columns) {
  __shared__ Reduce::TempStorage scratch;
  __shared__ float top, total;
  in += blockIdx.x * columns;
  out += blockIdx.x * columns;
  float most = -INFINITY;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) most = fmaxf(most, in[i]);
  most = Reduce(scratch).Reduce(most, [](float a, float b) { return fmaxf(a, b); });
  if (threadIdx.x == 0) top = most;
  __syncthreads();
  float sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += expf(in[i] - top);
  sum = Reduce(scratch).Sum(sum);
  if (threadIdx.x == 0) total = sum;
  __syncthreads();
  for (int i = threadIdx.x; i < columns; i += blockDim.x) out[i] = expf(in[i] - top) / total;
}

__global__ void tiled_product(float* c, const float* a, const float* b, int n) {
  __shared__ float a_tile[16][16], b_tile[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void double_in_place(__half* x) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] += x[i];
}

__global__ void histogram(int* counts, const unsigned char* x) {
  atomicAdd(&counts[x[blockIdx.x * blockDim.x + threadIdx.x]], 1);
}

__global__ void sums_of_eight(float* out, const float* in) {
  namespace cg = cooperative_groups;
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = in[i];
  for (int step = 4; step > 0; step /= 2) sum += tile.shfl_xor(sum, step);
  if (tile.thread_rank() == 0) out[i / 8] = sum;
}

__global__ void last_block_sums(float* sums, unsigned* tickets, const float* in) {
  __shared__ Reduce::TempStorage scratch;
  __shared__ bool is_last;
  const float sum = Reduce(scratch).Sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
  if (threadIdx.x == 0) {
    sums[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(tickets, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  float part = 0;
  for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x) part += sums[i];
  part = Reduce(scratch).Sum(part);
  if (threadIdx.x == 0) sums[0] = part;
}
