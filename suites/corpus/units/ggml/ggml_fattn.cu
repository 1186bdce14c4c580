// ggml's attention for a few queries, which needs no tensor cores.
#include <ggml-cuda/fattn-vec.cuh>

DECL_FATTN_VEC_CASE(64, GGML_TYPE_F16, GGML_TYPE_F16);
