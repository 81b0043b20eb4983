// cuBLASLt's suggestions for a problem, each asked for once and kept.
#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "gemmsteps/problem.hpp"

namespace gemmsteps {

inline constexpr int kHeuristics = 8;

// All these functions take a problem whose C and D are column-major.

// Nothing if cuBLASLt has no epilogue for the problem. Its only GELU is the tanh form, which stands in for both.
std::optional<cublasLtEpilogue_t> lt_epilogue_of(const Problem& problem);

class Heuristics {
 public:
  explicit Heuristics(cublasLtHandle_t handle) : handle_(handle) {}

  int count(const Problem& problem, Type sums) { return static_cast<int>(matmul_for(problem, sums).algorithms.size()); }
  void run(int index, const Problem& problem, Type sums, void* workspace, cudaStream_t stream);

 private:
  // Descriptors that live in place, and need no destruction.
  struct Matmul {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a, b, c, d;
    std::vector<cublasLtMatmulAlgo_t> algorithms;
  };
  using Key = std::array<Index, 33>;

  Matmul& matmul_for(const Problem& problem, Type sums);
  [[nodiscard]] Matmul ask(const Problem& problem, Type sums) const;

  cublasLtHandle_t handle_;
  std::map<Key, Matmul> known_;
};

}  // namespace gemmsteps
