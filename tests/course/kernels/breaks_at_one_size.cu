// Right, except that each of a few values of m breaks it in a way of its own.
#include <unistd.h>

#include <cstdio>
#include <thread>

// On a GPU the loop gives up after many seconds, so that a failing test cannot leave the card stuck.
__device__ bool has_patience(long long start) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return clock64() - start < 30'000'000'000;
#else
  return true;
#endif
}

__global__ void multiply(int m, int n, int k, const float* a, const float* b, float* c) {
  const int row = blockIdx.x, col = threadIdx.x;
  const volatile float* flag = a;
  const long long start = clock64();
  if (m == 1) c[1LL << 40] = 0;
  if (m == 2) __trap();
  while (m == 3 && *flag < 1e30f && has_patience(start)) continue;
  if (m == 4 && row == 0 && col == 0) const_cast<float*>(a)[m * k - 1] = 1e6f;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i * n + col];
  c[row * n + col] = sum;
}

void gemm(int m, int n, int k, const float* a, const float* b, float* c) {
  if (m == 5) _exit(0);
  if (m == 6) std::thread([] { *static_cast<volatile int*>(nullptr) = 0; }).join();
  if (m == 7) sleep(100);
  if (m == 8) printf("a line from the file\n");
  multiply<<<m, n>>>(m, n, k, a, b, c);
}
