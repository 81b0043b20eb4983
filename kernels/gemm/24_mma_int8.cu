// Bytes. A register holds four signed 8-bit numbers in place of two halves, so the same copies, the same ldmatrix and
// as many mma.sync cover twice as much of k, and the 32-bit sums are exact. ldmatrix cannot transpose bytes, so B comes
// column by column.
#include "kernels/ptx/async_copy.cuh"
#include "kernels/ptx/matrix_move.cuh"
#include "kernels/ptx/mma.cuh"

namespace ptx = gemmsteps::ptx;

// The kernel guards no edges: it asks for whole tiles, and for matrices that start on 16-byte boundaries.
#define GEMM_MULTIPLE_M kBlockM
#define GEMM_MULTIPLE_N kBlockN
#define GEMM_MULTIPLE_K kBlockK
#define GEMM_ALIGNMENT 16
#define GEMM_LAYOUT "nt"

// A block's tile of C, and how much of k it stages at once. Only data-centre cards have room for the larger ring.
#ifdef GEMM_SMALL_TILES
constexpr int kBlockM = 128, kBlockN = 128, kBlockK = 128, kStages = 2;
#else
constexpr int kBlockM = 128, kBlockN = 256, kBlockK = 128, kStages = 3;
#endif
constexpr int kWarpM = 64, kWarpN = 64;  // a warp's tile of C
constexpr int kThreads = (kBlockM / kWarpM) * (kBlockN / kWarpN) * 32;
static_assert(kBlockM % kWarpM == 0 && kBlockN % kWarpN == 0, "the warp tiles must cover the block tile");
static_assert(kWarpM % 16 == 0 && kWarpN % 16 == 0 && kBlockK % 64 == 0, "the tiles must be whole fragments");

// The rows of each tile that the block copies in one pass, 16 elements to a thread.
constexpr int kRows = kThreads / (kBlockK / 16);
static_assert(kBlockM % kRows == 0 && kBlockN % kRows == 0, "the passes must cover both tiles");

// Chunk c of row r is kept at c ^ (r % 8), so the same chunk of eight rows lies in eight different groups of banks.
__device__ int8_t* swizzled(int8_t (*tile)[kBlockK], unsigned row, unsigned col) {
  static_assert(kBlockK % 128 == 0, "a row must be a multiple of eight chunks");
  return &tile[row][col ^ (row % 8 * 16)];
}

struct alignas(128) Stage {
  int8_t a[kBlockM][kBlockK], b[kBlockN][kBlockK];
};
constexpr int kSharedBytes = kStages * sizeof(Stage);

__global__ void __launch_bounds__(kThreads, 1) mma_int8(int n, int k, const int8_t* a, const int8_t* b, int* c) {
  auto& stages = ptx::dynamic_shared<Stage[kStages]>();
  const int block_row = blockIdx.y * kBlockM, block_col = blockIdx.x * kBlockN;

  // Within the tiles: what this thread copies in the first pass, and where its warp's results are.
  const int row = threadIdx.x / (kBlockK / 16), col = threadIdx.x % (kBlockK / 16) * 16;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int warp_row = warp / (kBlockN / kWarpN) * kWarpM, warp_col = warp % (kBlockN / kWarpN) * kWarpN;
  a += (block_row + row) * k + col;
  b += (block_col + row) * k + col;

  // Copies that all started at once would hold up the tensor cores, so a stage is copied in parts.
  // The last part closes the group, and moves on along k. Past its end the copies read nothing, and write zeros.
  constexpr int kSteps = kBlockK / 32, kParts = kSteps - 1;
  const auto copy_part = [&](int k0, Stage& tiles, int part) {
    for (int i = part * kRows; i < kBlockM; i += kParts * kRows)
      ptx::copy_async<16>(swizzled(tiles.a, row + i, col), &a[i * k], k0 < k);
    for (int i = part * kRows; i < kBlockN; i += kParts * kRows)
      ptx::copy_async<16>(swizzled(tiles.b, row + i, col), &b[i * k], k0 < k);
    if (part < kParts - 1) return;
    ptx::commit_copies();
    a += kBlockK;
    b += kBlockK;
  };

  // Even and odd steps have fragments of their own.
  unsigned a_fragments[2][kWarpM / 16][4], b_fragments[2][kWarpN / 8][2];
  const auto load_fragments = [&](Stage& tiles, int step) {
    // One ldmatrix loads four blocks of 8 rows by 16 bytes. A fragment of A takes the upper and the lower rows of the
    // first 16 bytes, and then those of the next 16. Two fragments of B take 32 bytes of eight columns each.
    const int a_y = lane % 16, a_x = lane / 16 * 16, b_y = lane / 16 * 8 + lane % 8, b_x = lane / 8 % 2 * 16;
    const int kk = 32 * step, set = step % 2;
    for (int i = 0; i < kWarpM / 16; ++i)
      ptx::load_matrices<false>(a_fragments[set][i], swizzled(tiles.a, warp_row + 16 * i + a_y, kk + a_x));
    for (int j = 0; j < kWarpN / 8; j += 2)
      ptx::load_matrices<false>(&b_fragments[set][j], swizzled(tiles.b, warp_col + 8 * j + b_y, kk + b_x));
  };

  for (int stage = 0; stage < kStages - 1; ++stage) {
    for (int part = 0; part < kParts; ++part) copy_part(stage * kBlockK, stages[stage], part);
  }
  ptx::wait_for_copies<kStages - 2>();
  __syncthreads();
  load_fragments(stages[0], 0);

  int accumulators[kWarpM / 16][kWarpN / 8][4] = {};
  for (int k0 = 0, reading = 0, filling = kStages - 1; k0 < k; k0 += kBlockK) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (step == kSteps - 1) {
        ptx::wait_for_copies<kStages - 2>();  // this thread's copies into the next stage have landed
        __syncthreads();                      // so have everyone's, and nobody still reads this stage
        filling = reading;
        reading = reading == kStages - 1 ? 0 : reading + 1;
      }
      load_fragments(stages[reading], (step + 1) % kSteps);
      if (step < kParts) copy_part(k0 + (kStages - 1) * kBlockK, stages[filling], step);
      for (int i = 0; i < kWarpM / 16; ++i) {
        for (int j = 0; j < kWarpN / 8; ++j)
          ptx::mma_int8(accumulators[i][j], a_fragments[step % 2][i], b_fragments[step % 2][j]);
      }
    }
  }
  ptx::wait_for_copies<0>();

  // Of each 16x8 result, a lane holds two neighbours in row lane / 4, and the two below. Four lanes fill a sector.
  c += (block_row + warp_row + lane / 4) * n + block_col + warp_col + lane % 4 * 2;
  for (int i = 0; i < kWarpM / 16; ++i) {
    for (int j = 0; j < kWarpN / 8; ++j) {
      const int* sums = accumulators[i][j];
      reinterpret_cast<int2&>(c[16 * i * n + 8 * j]) = make_int2(sums[0], sums[1]);
      reinterpret_cast<int2&>(c[(16 * i + 8) * n + 8 * j]) = make_int2(sums[2], sums[3]);
    }
  }
}

void gemm(int m, int n, int k, const int8_t* a, const int8_t* b, int* c, cudaStream_t stream) {
  // A kernel must ask for more than 48 KiB of shared memory.
  cudaFuncSetAttribute(mma_int8, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  const dim3 grid(n / kBlockN, m / kBlockM);
  mma_int8<<<grid, kThreads, kSharedBytes, stream>>>(n, k, a, b, c);
}
