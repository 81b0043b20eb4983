// Promotion. FP8 wgmma is twice as fast as 16-bit, but its sums keep only 14 bits, and are truncated. So each 128 of k
// is summed from zero, and CUDA cores add the result to an FP32 total. That addition can multiply too, so every block
// of the operands may have a scale of its own.
#include <cuda_fp8.h>

#include "kernels/ptx/pair.cuh"
#include "kernels/ptx/tensor_map.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/ptx/wgmma.cuh"

namespace ptx = gemmsteps::ptx;

// TMA fills what lies past an edge with zeros, but needs every row to start on a 16-byte boundary.
#define GEMM_MULTIPLE_N 2
#define GEMM_MULTIPLE_K 16
#define GEMM_ALIGNMENT 16
#define GEMM_LAYOUT "nt"
#define GEMM_TYPES __nv_fp8_e4m3, __nv_fp8_e5m2
#define GEMM_ARCH 90

constexpr int kBlockM = 128, kBlockN = 256, kBlockK = 128;  // a block's tile of C, and how much of k it stages at once
constexpr int kStages = 4;                                  // buffers for each tile
constexpr int kConsumers = kBlockM / 64;                    // warpgroups that compute 64 rows each
constexpr int kThreads = (kConsumers + 1) * 128;
constexpr int kProducerRegisters = 40, kConsumerRegisters = 232;
static_assert(128 * (kProducerRegisters + kConsumers * kConsumerRegisters) <= 65536, "an SM has 65,536 registers");

constexpr int kScaleBlock = 128;  // so much of k, and so many columns of B, share a scale
static_assert(kBlockK == kScaleBlock && kBlockN % kScaleBlock == 0, "a stage must be a row of whole blocks");

// A row of a tile is as wide as the swizzle, 128 bytes, so each tile is one box. FP8 wgmma cannot transpose.
template <class In>
struct alignas(1024) Stage {
  In a[kBlockM][kBlockK], b[kBlockN][kBlockK];
};

template <class In>
struct Shared {
  Stage<In> stages[kStages];
  ptx::Barrier full[kStages], empty[kStages];
};
constexpr int kSharedBytes = sizeof(Shared<__nv_fp8_e4m3>);

// Tells wgmma where an operand starts, how far apart its groups of eight rows are, and how it is swizzled.
__device__ uint64_t descriptor(const void* start) {
  constexpr uint64_t kEightRowsBytes = 8 * 128, kSwizzle128 = 1;
  return ptx::shared_address(start) % (1 << 18) / 16 | kEightRowsBytes / 16 << 32 | kSwizzle128 << 62;
}

// An element of a row-major matrix of scales. Without the matrix, or past its edge, it is 1.
__device__ float scale_at(const float* scales, int row, int col, int rows, int cols) {
  return scales && row < rows && col < cols ? scales[row * cols + col] : 1;
}

template <class In>
__global__ void __launch_bounds__(kThreads, 1)
    wgmma_fp8(int m, int n, int k, const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
              const float* a_scales, const float* b_scales, float* c) {
  auto& [stages, full, empty] = ptx::dynamic_shared<Shared<In>>();
  const int block_row = blockIdx.x * kBlockM, block_col = blockIdx.y * kBlockN;
  const int warpgroup = threadIdx.x / 128, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  if (threadIdx.x < kStages) {
    ptx::init_barrier(full[threadIdx.x], 1);                // the producer, and the bytes that it announced
    ptx::init_barrier(empty[threadIdx.x], 4 * kConsumers);  // every consumer warp
    ptx::publish_barriers();
  }
  __syncthreads();

  // Both sides count the stages that they have used. Turn t is in stage t % kStages, and in its phase t / kStages.
  unsigned turn = 0;
  if (warpgroup == kConsumers) {
    ptx::shrink_registers<kProducerRegisters>();
    if (threadIdx.x % 128 == 0) {
      for (int k0 = 0; k0 < k; k0 += kBlockK, ++turn) {
        const int stage = turn % kStages, parity = turn / kStages % 2;
        Stage<In>& tiles = stages[stage];
        ptx::wait(empty[stage], parity ^ 1);  // the phase before; in the first round this passes at once
        ptx::arrive_expecting(full[stage], sizeof tiles);
        ptx::tma_load(tiles.a, a, block_row, k0, full[stage]);
        ptx::tma_load(tiles.b, b, block_col, k0, full[stage]);
      }
    }
  } else {
    ptx::grow_registers<kConsumerRegisters>();
    // A lane's total i is in row `row` + i / 2 % 2 * 8, and in column `col` + i / 4 * 8 + i % 2.
    const int row = block_row + 16 * warp + lane / 4, col = block_col + lane % 4 * 2;
    const int blocks_deep = (k + kScaleBlock - 1) / kScaleBlock, blocks_across = (n + kScaleBlock - 1) / kScaleBlock;
    float totals[kBlockN / 2] = {};
    for (int k0 = 0; k0 < k; k0 += kBlockK, ++turn) {
      const int stage = turn % kStages, parity = turn / kStages % 2;
      const Stage<In>& tiles = stages[stage];
      float of_rows[2], of_blocks[kBlockN / kScaleBlock];  // loaded early, and needed only after the products
      for (int i = 0; i < 2; ++i) of_rows[i] = scale_at(a_scales, row + 8 * i, turn, m, blocks_deep);
      for (int j = 0; j < kBlockN / kScaleBlock; ++j)
        of_blocks[j] = scale_at(b_scales, turn, block_col / kScaleBlock + j, blocks_deep, blocks_across);
      ptx::wait(full[stage], parity);  // both tiles are complete

      // Beside the totals, there are registers for the sums of only one block of columns.
#pragma unroll
      for (int j = 0; j < kBlockN / kScaleBlock; ++j) {
        float sums[kScaleBlock / 2];
        ptx::wgmma_fence();
#pragma unroll
        for (int kk = 0; kk < kBlockK; kk += 32) {
          ptx::wgmma_fp8<In, In>(sums, descriptor(&tiles.a[64 * warpgroup][kk]),
                                 descriptor(&tiles.b[kScaleBlock * j][kk]), /*accumulate=*/kk > 0);
        }
        ptx::wgmma_commit();
        ptx::wgmma_wait<0>();  // from here on, the tensor cores work for the other warpgroup
        ptx::pin_registers(sums);
#pragma unroll
        for (int i = 0; i < kScaleBlock / 2; ++i)
          totals[j * kScaleBlock / 2 + i] += of_rows[i / 2 % 2] * of_blocks[j] * sums[i];
      }
      if (lane == 0) ptx::arrive(empty[stage]);
    }

    // Four lanes' pairs of floats fill a sector.
#pragma unroll
    for (int i = 0; i < kBlockN / 2; i += 2) {
      const int y = row + i / 2 % 2 * 8, x = col + i / 4 * 8;
      if (y < m && x < n) ptx::store_pair(&c[size_t(y) * n + x], totals[i], totals[i + 1]);
    }
  }
}

// Describes a row-major matrix to TMA, and the box that one copy moves. The contiguous dimension comes first.
template <class T>
CUtensorMap tensor_map(const T* matrix, unsigned rows, unsigned cols, unsigned box_rows) {
  const cuuint64_t size[] = {cols, rows}, row_bytes[] = {cols * sizeof(T)};
  const cuuint32_t box[] = {128 / sizeof(T), box_rows};
  return ptx::encode_tensor_map(matrix, CU_TENSOR_MAP_DATA_TYPE_UINT8, size, row_bytes, box,
                                CU_TENSOR_MAP_SWIZZLE_128B);
}

// The scales are m x ceil(k/128) and ceil(k/128) x ceil(n/128), or both null.
template <class In>
void gemm(int m, int n, int k, const In* a, const In* b, const float* a_scales, const float* b_scales, float* c,
          cudaStream_t stream) {
  const CUtensorMap a_map = tensor_map(a, m, k, kBlockM), b_map = tensor_map(b, n, k, kBlockN);
  cudaFuncSetAttribute(wgmma_fp8<In>, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  const dim3 grid((m + kBlockM - 1) / kBlockM, (n + kBlockN - 1) / kBlockN);  // blocks start down the columns
  wgmma_fp8<In><<<grid, kThreads, kSharedBytes, stream>>>(m, n, k, a_map, b_map, a_scales, b_scales, c);
}
