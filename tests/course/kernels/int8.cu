#include <cstdint>

#define GEMM_LAYOUT "nt"

__global__ void multiply(int m, int n, int k, const int8_t* a, const int8_t* b, int* c) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  int sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[col * k + i];
  c[row * n + col] = sum;
}

void gemm(int m, int n, int k, const int8_t* a, const int8_t* b, int* c) {
  multiply<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(m, n, k, a, b, c);
}
