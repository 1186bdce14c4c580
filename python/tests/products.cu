// Matrix products for test_wmma.py. Each adds A times B to D, in one warp.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <type_traits>

namespace wmma = nvcuda::wmma;

constexpr int size = 32;  // of each side of each matrix

template <class Layout, class T>
__device__ T* corner(T* matrix, int row, int column) {
  return matrix +
         (std::is_same_v<Layout, wmma::row_major> ? row * size + column : column * size + row);
}

template <int m, int n, int k, class Precision, class LayoutA, class LayoutB, class T, class Sum>
__device__ void add_product(const T* a, const T* b, Sum* d, bool d_by_columns) {
  const wmma::layout_t layout = d_by_columns ? wmma::mem_col_major : wmma::mem_row_major;
  for (int tile = 0; tile < size / m * (size / n); ++tile) {
    const int row = tile / (size / n) * m;
    const int column = tile % (size / n) * n;
    Sum* const place = d_by_columns ? corner<wmma::col_major>(d, row, column)
                                    : corner<wmma::row_major>(d, row, column);
    wmma::fragment<wmma::accumulator, m, n, k, Sum> sum;
    wmma::load_matrix_sync(sum, place, size, layout);
#pragma unroll 1
    for (int depth = 0; depth < size; depth += k) {
      wmma::fragment<wmma::matrix_a, m, n, k, Precision, LayoutA> left;
      wmma::fragment<wmma::matrix_b, m, n, k, Precision, LayoutB> right;
      wmma::load_matrix_sync(left, corner<LayoutA>(a, row, depth), size);
      wmma::load_matrix_sync(right, corner<LayoutB>(b, depth, column), size);
      wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(place, sum, size, layout);
  }
}

#define WMMA(name, m, n, k, Precision, T, Sum)                                                   \
  extern "C" __global__ void wmma_##m##_##n##_##name(                                            \
      const T* a, const T* b, Sum* d, bool a_by_columns, bool b_by_columns, bool d_by_columns) { \
    using Rows = wmma::row_major;                                                                \
    using Columns = wmma::col_major;                                                             \
    if (a_by_columns && b_by_columns) {                                                          \
      add_product<m, n, k, Precision, Columns, Columns>(a, b, d, d_by_columns);                  \
    } else if (a_by_columns) {                                                                   \
      add_product<m, n, k, Precision, Columns, Rows>(a, b, d, d_by_columns);                     \
    } else if (b_by_columns) {                                                                   \
      add_product<m, n, k, Precision, Rows, Columns>(a, b, d, d_by_columns);                     \
    } else {                                                                                     \
      add_product<m, n, k, Precision, Rows, Rows>(a, b, d, d_by_columns);                        \
    }                                                                                            \
  }

#define WMMA_IN_EACH_SHAPE(name, T, Sum) \
  WMMA(name, 16, 16, 16, T, T, Sum)      \
  WMMA(name, 8, 32, 16, T, T, Sum)       \
  WMMA(name, 32, 8, 16, T, T, Sum)

WMMA_IN_EACH_SHAPE(f16_f16, half, half)
WMMA_IN_EACH_SHAPE(f16_f32, half, float)
WMMA_IN_EACH_SHAPE(bf16_f32, __nv_bfloat16, float)
WMMA_IN_EACH_SHAPE(s8_s32, signed char, int)
WMMA_IN_EACH_SHAPE(u8_s32, unsigned char, int)
WMMA(f32_f32, 16, 16, 8, wmma::precision::tf32, float, float)
WMMA(f64_f64, 8, 8, 4, double, double, double)

/// A is 16 x 16, B is 16 x 8 and D is 16 x 8, all by rows. ldmatrix transposes B.
__global__ void inline_mma(const half* a, const half* b, float* d) {
  alignas(16) __shared__ half tile_a[16 * 16];
  alignas(16) __shared__ half tile_b[16 * 8];
  const int lane = threadIdx.x;
  for (int i = lane; i < 16 * 16; i += 32) tile_a[i] = a[i];
  for (int i = lane; i < 16 * 8; i += 32) tile_b[i] = b[i];
  __syncwarp();

  unsigned x[4], y[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "l"(__cvta_generic_to_shared(&tile_a[lane % 16 * 16 + lane / 16 * 8]))
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
               : "=r"(y[0]), "=r"(y[1])
               : "l"(__cvta_generic_to_shared(&tile_b[lane % 16 * 8]))
               : "memory");
  float* const own = d + lane * 2;
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(own[0]), "+f"(own[1]), "+f"(own[64]), "+f"(own[65])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
}
