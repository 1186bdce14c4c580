// FlashInfer's norms, activation and samplers. It compiles them on first use, with such arguments.
#include <flashinfer/activation.cuh>
#include <flashinfer/norm.cuh>
#include <flashinfer/sampling.cuh>

__device__ __forceinline__ float silu(const float& x) { return x / (1.0f + __expf(-x)); }

void instantiate(void** kept) {
  using namespace flashinfer::norm;
  using namespace flashinfer::sampling;
  constexpr auto scan = cub::BLOCK_SCAN_WARP_SCANS;
  constexpr auto reduce = cub::BLOCK_REDUCE_WARP_REDUCTIONS;

  *kept++ = (void*)RMSNormKernel<8, half>;
  *kept++ = (void*)QKRMSNormKernel<8, half>;
  *kept++ = (void*)FusedAddRMSNormKernel<8, half>;
  *kept++ = (void*)flashinfer::activation::act_and_mul_kernel<half, silu, 8>;
  *kept++ = (void*)OnlineSoftmaxFusedKernel<1024, 4, float, true>;
  *kept++ = (void*)TopPRenormProbKernel<1024, reduce, 4, float>;
  *kept++ = (void*)SamplingFromLogitsKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)SamplingFromProbKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)TopKSamplingFromProbKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)TopPSamplingFromProbKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)MinPSamplingFromProbKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)TopKTopPSamplingFromProbKernel<1024, scan, reduce, 4, true, float, int>;
  *kept++ = (void*)ChainSpeculativeSampling<1024, scan, reduce, 4, true, float, int>;
}
