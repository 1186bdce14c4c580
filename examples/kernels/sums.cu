// Four ways to sum each row of a matrix. Only the first always gives the same bits.

constexpr int block_threads = 256;

/// Adds up a block's values in one fixed tree. Thread 0 gets the total.
template <bool HasEveryBarrier = true>
__device__ float block_sum(float value) {
  __shared__ float partial[block_threads];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = block_threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    if (HasEveryBarrier) __syncthreads();
  }
  const float total = partial[0];
  __syncthreads();
  return total;
}

__device__ float strided_sum(const float* values, unsigned first, unsigned count, unsigned stride) {
  float sum = 0;
  for (unsigned i = first; i < count; i += stride) sum += values[i];
  return sum;
}

/// One block sums a whole row, so neither the grid nor the other rows can change the order.
__global__ void fixed_order_sum(float* out, const float* in, unsigned rows, unsigned columns) {
  for (unsigned row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* const values = &in[size_t{row} * columns];
    const float total = block_sum(strided_sum(values, threadIdx.x, columns, block_threads));
    if (threadIdx.x == 0) out[row] = total;
  }
}

/// Faulty: warps read partial sums that other warps have yet to write.
__global__ void missing_barrier_sum(float* out, const float* in, unsigned rows, unsigned columns) {
  for (unsigned row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* const values = &in[size_t{row} * columns];
    const float total = block_sum<false>(strided_sum(values, threadIdx.x, columns, block_threads));
    if (threadIdx.x == 0) out[row] = total;
  }
}

/// Faulty: the threads add their parts in whatever order they arrive.
__global__ void atomic_sum(float* out, const float* in, unsigned rows, unsigned columns) {
  for (unsigned row = blockIdx.x; row < rows; row += gridDim.x) {
    const float* const values = &in[size_t{row} * columns];
    atomicAdd(&out[row], strided_sum(values, threadIdx.x, columns, block_threads));
  }
}

/// Faulty: it repeats itself on one GPU, but each row is cut into as many parts as there are
/// blocks. The block that finishes last adds the parts, in order.
__global__ void grid_tree_sum(float* out, const float* in, unsigned rows, unsigned columns,
                              volatile float* parts, unsigned* finished) {
  const unsigned thread = (blockIdx.x * block_threads) + threadIdx.x;
  for (unsigned row = 0; row < rows; ++row) {
    const float* const values = &in[size_t{row} * columns];
    const float part = block_sum(strided_sum(values, thread, columns, gridDim.x * block_threads));
    if (threadIdx.x == 0) parts[(row * gridDim.x) + blockIdx.x] = part;
  }
  __threadfence();
  if (threadIdx.x != 0 || atomicAdd(finished, 1) != gridDim.x - 1) return;
  for (unsigned row = 0; row < rows; ++row) {
    float total = 0;
    for (unsigned block = 0; block < gridDim.x; ++block) total += parts[(row * gridDim.x) + block];
    out[row] = total;
  }
}
