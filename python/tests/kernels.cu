// The kernels of test_kernels.py and test_kernel_checks.py.
#include <cuda_bf16.h>

#include <cstdio>
#include <type_traits>

template <class T>
__global__ void scale(T* out, const T* in, T factor, int count) {
  const int i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < count) out[i] = in[i] * factor;
}
template __global__ void scale(float*, const float*, float, int);

template <int Count>
__global__ std::enable_if_t<(Count > 0), void> count_to(int* out) {
  *out = Count;
}
template __global__ void count_to<3>(int*);

/// One thread copies forwards, so the result shows whether the two arrays overlap.
extern "C" __global__ void copy_bytes(char* out, const char* in, int stride, int count) {
  for (int i = 0; i < count; ++i) out[i * stride] = in[i * stride];
}

__global__ void copy_vector(float4* out, const float4* in) { *out = *in; }

__global__ void numbers(double* out, bool flag, short small, unsigned mask, long long large,
                        float real, double precise, const int* optional) {
  out[0] = flag;
  out[1] = small;
  out[2] = mask;
  out[3] = large;
  out[4] = real;
  out[5] = precise;
  out[6] = optional == nullptr ? -1 : *optional;
}

struct alignas(16) Job {
  char tag;
  struct {
    double* out;
    short count;
  } inner;
  float weight;
  const float* in;
};

__global__ void weigh(Job job) {
  for (int i = 0; i < job.inner.count; ++i) job.inner.out[i] = (job.in[i] + job.tag) * job.weight;
}

namespace tables {
__constant__ int offsets[3] = {1, 2, 3};
}
__device__ int calls = 10;

__global__ void look_up(int* out) {
  out[threadIdx.x] = tables::offsets[threadIdx.x] + calls;
  __syncthreads();
  if (threadIdx.x == 0) ++calls;
}

__global__ void architecture(int* out) {
#ifdef __CUDA_ARCH__
  *out = __CUDA_ARCH__;
#endif
}

__global__ void take_tickets(int* out, int* next) { out[blockIdx.x] = atomicAdd(next, 1); }

__global__ void lost_update(int* count) { *count += 1; }

__global__ void read_clock(long long* out) { *out = clock64(); }

__global__ void greet(int* out, int index) {
  printf("index %d\n", index);
  out[index] = 1;
  if (index == 2) {
    out[0] = 7;  // only for 2
  }
}

/// Each of `parts` threads sums every parts-th element of a row, and the first adds their sums.
__global__ void row_sums(float* out, const float* in, int rows, int columns, int parts) {
  __shared__ float partial[32];
  for (int row = blockIdx.x; row < rows; row += gridDim.x) {
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += parts) sum += in[(row * columns) + i];
    partial[threadIdx.x] = sum;
    __syncthreads();
    for (int part = 1; threadIdx.x == 0 && part < parts; ++part) sum += partial[part];
    if (threadIdx.x == 0) out[row] = sum;
    __syncthreads();
  }
}

__global__ void atomic_sum(float* out, const float* in) { atomicAdd(out, in[blockIdx.x]); }

/// Adds a row of three from the right if its address is aligned, as a vectorised path might.
__global__ void aligned_sums(float* out, const float* in) {
  const float* const row = &in[3 * blockIdx.x];
  const bool is_aligned = reinterpret_cast<std::size_t>(row) % 16 == 0;
  out[blockIdx.x] = is_aligned ? row[0] + (row[1] + row[2]) : (row[0] + row[1]) + row[2];
}

/// Two blocks may both see the lock free, which none does if they run one after another.
__global__ void tested_lock(int* out) {
  while (*static_cast<volatile int*>(&out[1]) != 0) {
  }
  atomicExch(&out[1], 1);
  __threadfence();
  out[0] += 1;
  __threadfence();
  atomicExch(&out[1], 0);
}
