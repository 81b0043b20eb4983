// A tiled kernel, with one switch for each thing that should show in its estimate.
#ifndef PADDING
#define PADDING 1
#endif
#ifndef SHIFT
#define SHIFT 0
#endif
#define GEMM_MULTIPLE 32

constexpr int kTile = 32;

__global__ void tiled(int n, int k, const float* a, const float* b, float* c) {
  __shared__ float a_tile[kTile][kTile], b_columns[kTile][kTile + PADDING];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, col = blockIdx.x * kTile + x;
  float accumulator = 0;
  for (int k0 = 0; k0 < k; k0 += kTile) {
    a_tile[y][x] = a[row * k + k0 + x - SHIFT];
    b_columns[x][y] = b[(k0 + y) * n + col];
    __syncthreads();
    for (int i = 0; i < kTile; ++i) accumulator += a_tile[y][i] * b_columns[x][i];
#ifndef RACES
    __syncthreads();
#endif
  }
  c[row * n + col] = accumulator;
}

void gemm(int m, int n, int k, const float* a, const float* b, float* c, cudaStream_t stream) {
  tiled<<<dim3(n / kTile, m / kTile), dim3(kTile, kTile), 0, stream>>>(n, k, a, b, c);
}
