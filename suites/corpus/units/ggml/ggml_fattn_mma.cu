// ggml's attention on tensor cores, for heads of 64 and tiles of 16 queries by 2 heads.
#include <ggml-cuda/fattn-mma-f16.cuh>

DECL_FATTN_MMA_F16_CASE(64, 64, 16, 2);
