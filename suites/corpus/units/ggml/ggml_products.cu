// ggml's products with quantised weights. The kernels of mmvq.cu come without its dispatcher, which
// would instantiate several hundred of them.
#include <ggml-cuda/mmq.cuh>
#include <mmvq_kernels.cuh>

template <ggml_type type>
void instantiate(void** kept) {
  *kept++ = (void*)mul_mat_q<type, 16, false, GGML_PREC_Q8, false>;
  *kept++ = (void*)mul_mat_q_stream_k_fixup<type, 16, false, GGML_PREC_Q8>;
  *kept++ = (void*)mul_mat_vec_q<type, 2, false>;
  *kept++ = (void*)mul_mat_vec_q_moe<type, 2>;
}

template void instantiate<GGML_TYPE_Q4_0>(void**);
template void instantiate<GGML_TYPE_Q8_0>(void**);
