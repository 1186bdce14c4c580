// Products through CuTe's atoms, whose layouts are NVIDIA's own description of the instructions.
// Each kernel adds A times the transpose of B to D, and all three lie by rows.
#include <cute/tensor.hpp>

using namespace cute;

constexpr int inner = 128;

template <int rows, int columns, class T>
__device__ auto by_rows(T* first) {
  return make_tensor(make_gmem_ptr(first),
                     Layout<Shape<Int<rows>, Int<columns>>, Stride<Int<columns>, _1>>{});
}

/// One warp, with operands straight from global memory. D is 32 x 32.
template <class Tiled>
__device__ void warp_product(Tiled tiled, void* a, void* b, void* d) {
  const auto own = tiled.get_slice(threadIdx.x);
  const auto part_a =
      own.partition_A(by_rows<32, inner>(static_cast<typename Tiled::ValTypeA*>(a)));
  const auto part_b =
      own.partition_B(by_rows<32, inner>(static_cast<typename Tiled::ValTypeB*>(b)));
  auto part_d = own.partition_C(by_rows<32, 32>(static_cast<typename Tiled::ValTypeC*>(d)));
  auto sum = own.make_fragment_C(part_d);
  copy(DefaultCopy{}, part_d, sum);
#pragma unroll 1
  for (int k = 0; k < size<2>(part_a); ++k) {
    auto left = make_fragment_like(part_a(_, _, k));
    auto right = make_fragment_like(part_b(_, _, k));
    copy(DefaultCopy{}, part_a(_, _, k), left);
    copy(DefaultCopy{}, part_b(_, _, k), right);
    gemm(tiled, left, right, sum);
  }
  copy(DefaultCopy{}, sum, part_d);
}

template <class Source, class Target>
__device__ void copy_together(const Source& from, Target& to) {
#pragma unroll 1
  for (int i = threadIdx.x; i < size(from); i += blockDim.x) to(i) = from(i);
}

/// Two warpgroups, with A and B in dynamic shared memory as `Swizzle` lays them out. D is 128 x
/// 128.
template <class Atom, template <class> class Swizzle>
__device__ void warpgroup_product(void* a, void* b, void* d) {
  const auto tiled = make_tiled_mma(Atom{}, Layout<Shape<_2, _1, _1>>{});
  using A = typename decltype(tiled)::ValTypeA;
  using B = typename decltype(tiled)::ValTypeB;
  using Sum = typename decltype(tiled)::ValTypeC;
  extern __shared__ __align__(1024) char shared[];
  const auto layout = tile_to_shape(Swizzle<A>{}, Shape<_128, Int<inner>>{});
  auto tile_a = make_tensor(make_smem_ptr(reinterpret_cast<A*>(shared)), layout);
  auto tile_b = make_tensor(make_smem_ptr(reinterpret_cast<B*>(shared) + size(layout)), layout);
  copy_together(by_rows<128, inner>(static_cast<A*>(a)), tile_a);
  copy_together(by_rows<128, inner>(static_cast<B*>(b)), tile_b);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();

  const auto own = tiled.get_slice(threadIdx.x);
  auto part_d = own.partition_C(by_rows<128, 128>(static_cast<Sum*>(d)));
  auto sum = own.make_fragment_C(part_d);
  copy(DefaultCopy{}, part_d, sum);
  auto left = own.partition_fragment_A(tile_a);
  if constexpr (is_rmem<decltype(left)>::value &&
                !is_same_v<typename decltype(left)::value_type, GmmaDescriptor>)
    copy(DefaultCopy{}, own.partition_A(tile_a), left);
  warpgroup_fence_operand(sum);
  warpgroup_arrive();
  gemm(tiled, left, own.partition_fragment_B(tile_b), sum);
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(sum);
  copy(DefaultCopy{}, sum, part_d);
}

#define KERNEL(name) extern "C" __global__ void atom_##name(void* a, void* b, void* d)
#define WARP(Atom) \
  KERNEL(Atom) { warp_product(make_tiled_mma(Atom{}), a, b, d); }
#define QUADPAIRS(Atom) \
  KERNEL(Atom) { warp_product(make_tiled_mma(Atom{}, Layout<Shape<_2, _2>>{}), a, b, d); }
#define WARPGROUP(Atom, swizzle, ...)                                            \
  KERNEL(Atom##_##swizzle) {                                                     \
    warpgroup_product<Atom __VA_ARGS__, GMMA::Layout_##swizzle##_Atom>(a, b, d); \
  }

QUADPAIRS(SM70_8x8x4_F16F16F16F16_TN)
QUADPAIRS(SM70_8x8x4_F32F16F16F32_NT)
WARP(SM80_16x8x8_F16F16F16F16_TN)
WARP(SM80_16x8x16_F32BF16BF16F32_TN)
WARP(SM80_16x8x4_F32TF32TF32F32_TN)
WARP(SM80_16x8x8_F32TF32TF32F32_TN)
WARP(SM80_8x8x16_S32S8U8S32_TN)
WARP(SM80_16x8x16_S32U8S8S32_TN)
WARP(SM80_16x8x32_S32S8S8S32_TN_SATURATE)
WARP(SM89_16x8x32_F32E4M3E5M2F32_TN)
WARP(SM89_16x8x32_F16E5M2E4M3F16_TN)
WARP(SM80_8x8x4_F64F64F64F64_TN)
WARP(SM90_16x8x4_F64F64F64F64_TN)
WARP(SM90_16x8x8_F64F64F64F64_TN)
WARP(SM90_16x8x16_F64F64F64F64_TN)

constexpr GMMA::Major along_k = GMMA::Major::K;
constexpr GMMA::Major along_rows = GMMA::Major::MN;

WARPGROUP(SM90_64x128x16_F32F16F16_SS, K_INTER, <along_k, along_k>)
WARPGROUP(SM90_64x128x16_F32F16F16_SS, K_SW128, <along_k, along_k>)
WARPGROUP(SM90_64x128x16_F16F16F16_SS, MN_INTER, <along_rows, along_rows>)
WARPGROUP(SM90_64x128x16_F16F16F16_SS, MN_SW32, <along_rows, along_rows>)
WARPGROUP(SM90_64x128x16_F32BF16BF16_SS, MN_SW64, <along_rows, along_rows>)
WARPGROUP(SM90_64x128x16_F32BF16BF16_RS, MN_SW128, <along_k, along_rows>)
WARPGROUP(SM90_64x128x8_F32TF32TF32_RS_TN, K_SW32, <>)
WARPGROUP(SM90_64x128x32_F32E4M3E5M2_SS_TN, K_SW32, <>)
WARPGROUP(SM90_64x128x32_S32S8U8_RS_TN, K_SW64, )
