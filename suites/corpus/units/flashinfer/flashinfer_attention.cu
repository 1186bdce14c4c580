// FlashInfer's attention over one sequence, for heads of 64: decoding, and causal prefill on tensor
// cores. The tiles are those that it chooses on an A100.
#include <flashinfer/attention/decode.cuh>
#include <flashinfer/attention/default_decode_params.cuh>
#include <flashinfer/attention/default_prefill_params.cuh>
#include <flashinfer/attention/prefill.cuh>
#include <flashinfer/attention/variants.cuh>

using namespace flashinfer;

using Plain = DefaultAttention<false, false, false, false>;
using Tiles = KernelTraits<MaskMode::kCausal, 64, 1, 8, 4, 4, 4, 1, PosEncodingMode::kNone, half,
                           half, half, float, int, Plain>;

void instantiate(void** kept) {
  *kept++ = (void*)SingleDecodeWithKVCacheKernel<PosEncodingMode::kNone, 2, 1, 8, 8, 2, 8, Plain,
                                                 SingleDecodeParams<half, half, half>>;
  *kept++ = (void*)SinglePrefillWithKVCacheKernel<Tiles, SinglePrefillParams<half, half, half>>;
}
