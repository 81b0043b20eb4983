// Tiles that come by cuda::memcpy_async, in a loop that outlasts the trace. On Hopper, each lane starts a bulk copy.
#include <cuda/barrier>

#define GEMM_MULTIPLE 32
#define GEMM_ALIGNMENT 16

constexpr int kTile = 32;

__global__ void barrier_loop(int n, int k, const float* a, const float* b, float* c) {
  __shared__ alignas(16) float a_tile[kTile][kTile], b_tile[kTile][kTile];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, col = blockIdx.x * kTile + x;
  if (x == 0 && y == 0) init(&barrier, kTile * kTile);
  __syncthreads();
  float accumulator = 0;
  for (int k0 = 0; k0 < k; k0 += kTile) {
    if (x % 4 == 0) {
      cuda::memcpy_async(&a_tile[y][x], &a[row * k + k0 + x], cuda::aligned_size_t<16>(16), barrier);
      cuda::memcpy_async(&b_tile[y][x], &b[(k0 + y) * n + col], cuda::aligned_size_t<16>(16), barrier);
    }
    barrier.arrive_and_wait();
    for (int i = 0; i < kTile; ++i) accumulator += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  c[row * n + col] = accumulator;
}

void gemm(int m, int n, int k, const float* a, const float* b, float* c, cudaStream_t stream) {
  barrier_loop<<<dim3(n / kTile, m / kTile), dim3(kTile, kTile), 0, stream>>>(n, k, a, b, c);
}
