// CUTLASS's default GEMMs: f32 on the ordinary cores, and f16 on Ampere's tensor cores.
#include <cutlass/gemm/device/gemm.h>

using cutlass::half_t;
using cutlass::gemm::GemmCoord;
using cutlass::gemm::device::Gemm;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

using SimtGemm = Gemm<float, RowMajor, float, RowMajor, float, RowMajor>;
using TensorGemm = Gemm<half_t, RowMajor, half_t, ColumnMajor, half_t, RowMajor, float,
                        cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80>;

/// Does what CUTLASS's host code does before a launch, for D = alpha A B + beta C. `operands` holds
/// the addresses of the four, and `launch` gets the grid, the threads, and the bytes of shared
/// memory and of `params`.
template <class Device>
__device__ void prepare(void* params, int* launch, void* const* operands, GemmCoord size,
                        float alpha, float beta) {
  using Kernel = typename Device::GemmKernel;
  using Element = typename Device::ElementC;
  const auto operand = [=](int index) { return static_cast<Element*>(operands[index]); };
  const GemmCoord tiles =
      Device::ThreadblockSwizzle::get_tiled_shape(size, Device::ThreadblockShape::toCoord(), 1);
  new (params)
      typename Kernel::Params(size, tiles, {operand(0), Device::LayoutA::packed(size.mk())},
                              {operand(1), Device::LayoutB::packed(size.kn())},
                              {operand(2), size.n()}, {operand(3), size.n()}, {alpha, beta});
  *launch++ = tiles.m();
  *launch++ = tiles.n();
  *launch++ = Kernel::kThreadCount;
  *launch++ = sizeof(typename Kernel::SharedStorage);
  *launch++ = sizeof(typename Kernel::Params);
}

extern "C" __global__ void host_side(bool uses_tensor_cores, void* params, int* launch,
                                     void* const* operands, GemmCoord size, float alpha,
                                     float beta) {
  if (uses_tensor_cores) {
    prepare<TensorGemm>(params, launch, operands, size, alpha, beta);
  } else {
    prepare<SimtGemm>(params, launch, operands, size, alpha, beta);
  }
}

void instantiate(void** kept) {
  *kept++ = (void*)cutlass::Kernel<SimtGemm::GemmKernel>;
  *kept++ = (void*)cutlass::Kernel<TensorGemm::GemmKernel>;
}
