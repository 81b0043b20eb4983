// Alpha scales the old C too.
__global__ void mul(int m, int n, int k, float al, const float* a, const float* b, float be, float* c) {
  int r = blockIdx.y * 16 + threadIdx.y, q = blockIdx.x * 16 + threadIdx.x;
  if (r >= m || q >= n) return;
  float s = 0;
  for (int i = 0; i < k; ++i) s += a[r * k + i] * b[i * n + q];
  c[r * n + q] = al * (s + be * c[r * n + q]);
}
void gemm(int m, int n, int k, float al, const float* a, const float* b, float be, float* c) {
  mul<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(m, n, k, al, a, b, be, c);
}
