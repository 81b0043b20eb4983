// Fusion. A layer of a neural network is gelu(A * B + bias). The epilogue adds the bias and applies the activation to
// each accumulator before it is stored, so the product never travels to global memory and back, and is rounded once.
#include "kernels/ptx/wmma.cuh"

namespace wmma = nvcuda::wmma;

// The kernel guards no edges: it asks for whole tiles, and for matrices that start on 16-byte boundaries.
#define GEMM_MULTIPLE_M kBlockM
#define GEMM_MULTIPLE_N kBlockN
#define GEMM_MULTIPLE_K kBlockK
#define GEMM_ALIGNMENT 16
#define GEMM_TYPES half, __nv_bfloat16
#define GEMM_ACTIVATION "gelu"

constexpr int kBlockM = 128, kBlockN = 128, kBlockK = 64;  // a block's tile of C, and how much of k it stages at once
constexpr int kWarpM = 64, kWarpN = 64;                    // a warp's tile of C
constexpr int kThreads = (kBlockM / kWarpM) * (kBlockN / kWarpN) * 32;
static_assert(kBlockM % kWarpM == 0 && kBlockN % kWarpN == 0, "the warp tiles must cover the block tile");
static_assert(kWarpM % 16 == 0 && kWarpN % 16 == 0 && kBlockK % 16 == 0, "a warp tile must be whole fragments");

// The rows of each tile that the block copies in one pass, 8 elements to a thread.
constexpr int kARows = kThreads / (kBlockK / 8), kBRows = kThreads / (kBlockN / 8);
static_assert(kBlockM % kARows == 0 && kBlockK % kBRows == 0, "the passes must cover both tiles");

constexpr int kPadding = 8;  // starts each row 16 bytes further on, so that eight rows use all the banks

template <class In>
struct alignas(128) Stage {
  In a[kBlockM][kBlockK + kPadding], b[kBlockK][kBlockN + kPadding];
};

__device__ void copy_vector(void* to, const void* from) { *static_cast<int4*>(to) = *static_cast<const int4*>(from); }

// x times the chance that a standard normal number is below x.
__device__ float gelu(float x) { return 0.5F * x * (1 + erff(x * 0.70710678F)); }

template <class In, class Out>
__global__ void __launch_bounds__(kThreads, 2)
    wmma_fused(int n, int k, const In* a, const In* b, const In* bias, bool activates, Out* c) {
  __shared__ Stage<In> tiles;
  const int block_row = blockIdx.y * kBlockM, block_col = blockIdx.x * kBlockN;

  // Within the tiles: what this thread copies in the first pass, and where its warp's results are.
  const int a_row = threadIdx.x / (kBlockK / 8), a_col = threadIdx.x % (kBlockK / 8) * 8;
  const int b_row = threadIdx.x / (kBlockN / 8), b_col = threadIdx.x % (kBlockN / 8) * 8;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int warp_row = warp / (kBlockN / kWarpN) * kWarpM, warp_col = warp % (kBlockN / kWarpN) * kWarpN;
  a += (block_row + a_row) * k + a_col;
  b += b_row * n + block_col + b_col;

  wmma::fragment<wmma::accumulator, 16, 16, 16, float> accumulators[kWarpM / 16][kWarpN / 16];
  for (auto& row : accumulators) {
    for (auto& accumulator : row) wmma::fill_fragment(accumulator, 0.0F);
  }
  for (int k0 = 0; k0 < k; k0 += kBlockK) {
    for (int i = 0; i < kBlockM; i += kARows) copy_vector(&tiles.a[a_row + i][a_col], &a[i * k + k0]);
    for (int i = 0; i < kBlockK; i += kBRows) copy_vector(&tiles.b[b_row + i][b_col], &b[(k0 + i) * n]);
    __syncthreads();  // both tiles are complete
#pragma unroll
    for (int kk = 0; kk < kBlockK; kk += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, In, wmma::row_major> a_fragments[kWarpM / 16];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, In, wmma::row_major> b_fragments[kWarpN / 16];
      for (int i = 0; i < kWarpM / 16; ++i) {
        wmma::load_matrix_sync(a_fragments[i], &tiles.a[warp_row + 16 * i][kk], kBlockK + kPadding);
      }
      for (int j = 0; j < kWarpN / 16; ++j) {
        wmma::load_matrix_sync(b_fragments[j], &tiles.b[kk][warp_col + 16 * j], kBlockN + kPadding);
      }
      for (int i = 0; i < kWarpM / 16; ++i) {
        for (int j = 0; j < kWarpN / 16; ++j) {
          wmma::mma_sync(accumulators[i][j], a_fragments[i], b_fragments[j], accumulators[i][j]);
        }
      }
    }
    __syncthreads();  // nobody still reads them
  }

  // A lane stores one column of each fragment, so it needs only these few values of the bias.
  float biases[kWarpN / 16];
  for (int j = 0; j < kWarpN / 16; ++j) biases[j] = bias ? float(bias[block_col + warp_col + 16 * j + lane % 16]) : 0;

  // WMMA does not say which lane holds which element, so the results pass through shared memory to be rounded.
  __shared__ __align__(32) float staging[kThreads / 32][16][16];
#pragma unroll
  for (int i = 0; i < kWarpM / 16; ++i) {
#pragma unroll
    for (int j = 0; j < kWarpN / 16; ++j) {
      const int row = block_row + warp_row + 16 * i, col = block_col + warp_col + 16 * j;
      wmma::store_matrix_sync(&staging[warp][0][0], accumulators[i][j], 16, wmma::mem_row_major);
      __syncwarp();
      for (int y = lane / 16, x = lane % 16; y < 16; y += 2) {
        const float sum = staging[warp][y][x] + biases[j];
        c[(row + y) * n + col + x] = Out(activates ? gelu(sum) : sum);
      }
      __syncwarp();
    }
  }
}

// The bias has one value for each column of C, and may be null.
template <class In, class Out>
void gemm(int m, int n, int k, const In* a, const In* b, const In* bias, bool activates, Out* c, cudaStream_t stream) {
  const dim3 grid(n / kBlockN, m / kBlockM);
  wmma_fused<<<grid, kThreads, 0, stream>>>(n, k, a, b, bias, activates, c);
}
