// Sums a vector in two passes. `sum` launches one block for each SM, as many libraries do, so its
// answer depends on the GPU. `sum 64` launches 64 blocks on every GPU.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int threads = 256;

__global__ void block_sums(const float* x, int n, float* sums) {
  __shared__ float part[threads];
  float sum = 0;
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += gridDim.x * threads) sum += x[i];
  part[threadIdx.x] = sum;
  for (int half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = part[0];
}

__global__ void total(const float* sums, int n, float* result) {
  float sum = 0;
  for (int i = 0; i < n; ++i) sum += sums[i];
  *result = sum;
}

int main(int count, char** arguments) {
  int blocks = 0;
  cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0);
  if (count > 1) blocks = std::atoi(arguments[1]);

  const int n = 100'000;
  std::vector<float> values(n);
  for (int i = 0; i < n; ++i) values[i] = 1.0f / (1 + i % 1000);

  float *x, *sums, *result;
  cudaMalloc(&x, n * sizeof(float));
  cudaMalloc(&sums, blocks * sizeof(float));
  cudaMalloc(&result, sizeof(float));
  cudaMemcpy(x, values.data(), n * sizeof(float), cudaMemcpyHostToDevice);
  block_sums<<<blocks, threads>>>(x, n, sums);
  total<<<1, 1>>>(sums, blocks, result);

  float sum = 0;
  if (cudaMemcpy(&sum, result, sizeof sum, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("%.8g\n", sum);
}
