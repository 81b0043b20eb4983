// Times its own kernel with events, and declares its function in the manner of C.
__global__ void mul(int m, int n, int k, const float* a, const float* b, float* c) {
  int r = blockIdx.y * 16 + threadIdx.y, q = blockIdx.x * 16 + threadIdx.x;
  if (r >= m || q >= n) return;
  float s = 0;
  for (int i = 0; i < k; ++i) s += a[r * k + i] * b[i * n + q];
  c[r * n + q] = s;
}
extern "C" void gemm(size_t m, size_t n, size_t k, float* a, float* b, float* c) {
  cudaEvent_t e, f;
  cudaEventCreate(&e);
  cudaEventCreate(&f);
  cudaEventRecord(e);
  mul<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(m, n, k, a, b, c);
  cudaEventRecord(f);
  cudaEventSynchronize(f);
  float ms;
  cudaEventElapsedTime(&ms, e, f);
}
