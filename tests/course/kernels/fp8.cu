#include <cuda_fp8.h>

using fp8 = __nv_fp8_e4m3;

__global__ void multiply(int m, int n, int k, const fp8* a, const fp8* b, const float* a_scales, const float* b_scales,
                         float* c) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m || col >= n) return;
  const int depth = (k + 127) / 128, across = (n + 127) / 128;
  float total = 0;
  for (int block = 0; block < depth; ++block) {
    float sum = 0;
    for (int i = 128 * block; i < min(k, 128 * block + 128); ++i) sum += float(a[row * k + i]) * float(b[i * n + col]);
    if (a_scales != nullptr) sum *= a_scales[row * depth + block] * b_scales[block * across + col / 128];
    total += sum;
  }
  c[row * n + col] = total;
}

void gemm(int m, int n, int k, const fp8* a, const fp8* b, const float* a_scales, const float* b_scales, float* c) {
  multiply<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(m, n, k, a, b, a_scales, b_scales, c);
}
