// The activations, each within a few rounding errors of |x|.
#pragma once

#include <numbers>
#include <numeric>

#include "kernels/core/element.cuh"
#include "kernels/ptx/approximate.cuh"

namespace gemmsteps {

// x * sigmoid(linear * x + cubic * x^3), which is SiLU or GELU's tanh form.
template <class Real>
struct TimesSigmoid {
  Real linear, cubic;  // for an exponential of base 2, and negated

  static __device__ constexpr TimesSigmoid of(double linear, double cubic) {
    return {static_cast<Real>(-std::numbers::log2e * linear), static_cast<Real>(-std::numbers::log2e * cubic)};
  }

  static __device__ __forceinline__ Real at(Real x, Real exponent) {
    if constexpr (sizeof(Real) == 8) {
      return x / (1 + exp2(exponent));
    } else {
      return x * ptx::approximate_reciprocal(1 + ptx::approximate_exp2(exponent));
    }
  }

  __device__ __forceinline__ Real operator()(Real x) const { return at(x, x * fma(x * cubic, x, linear)); }
};

template <class Real>
__device__ __forceinline__ Real silu(Real x) {
  return TimesSigmoid<Real>::at(x, x * TimesSigmoid<Real>::of(1, 0).linear);
}

// x * Phi(x), for the normal distribution's Phi, in half the instructions of erff. The polynomial is a minimax fit to
// log2(Phi(-t)) up to t = 6, which leaves Phi off by 9e-8 at most. Beyond that it keeps falling.
__device__ __forceinline__ float gelu(float x) {
  constexpr float kFromHighest[] = {-6.04073705e-07F, 1.08405256e-05F, -4.36519804e-05F,
                                    -4.89513506e-04F, 7.51907611e-03F, -5.27944863e-02F,
                                    -0.45912075F,     -1.15111339F,    -1};
  constexpr float kTailIsZero = 16;  // so that infinity is not multiplied by it
  const float t = fabsf(x);
  float log_tail = kFromHighest[0];
#pragma unroll
  for (int i = 1; i < 9; ++i) log_tail = fmaf(log_tail, t, kFromHighest[i]);
  return fmaf(-fminf(t, kTailIsZero), ptx::approximate_exp2(log_tail), fmaxf(x, 0));
}

__device__ __forceinline__ double gelu(double x) { return x / 2 * (1 + erf(x * (std::numbers::sqrt2 / 2))); }

// Calls use(function) with the activation's function. For swiglu that is the gate's.
template <class Real, class Use>
__device__ __forceinline__ void with_activation(Activation activation, const Use& use) {
  constexpr double kTanhLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kNextToNothing = 1e-30;  // zero would turn an infinity into NaN
  constexpr auto kGeluTanh = TimesSigmoid<Real>::of(kTanhLinear, 0.044715 * kTanhLinear),
                 kSilu = TimesSigmoid<Real>::of(1, kNextToNothing);
  if (activation == Activation::gelu) return use([](Real x) { return gelu(x); });
  if (activation == Activation::relu) return use([](Real x) { return x < 0 ? 0 : x; });  // NaN stays
  const bool is_gelu = activation == Activation::gelu_tanh;
  use(TimesSigmoid<Real>{is_gelu ? kGeluTanh.linear : kSilu.linear, is_gelu ? kGeluTanh.cubic : kSilu.cubic});
}

template <class Real, int N, class Function>
__device__ __forceinline__ Vector<Real, N> mapped(Vector<Real, N> values, const Function& function) {
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] = function(values[i]);
  return values;
}

// A real call, so that a kernel holds one copy of this however many accumulators it has.
template <class Real, int N>
__device__ __noinline__ Vector<Real, N> activated(Vector<Real, N> values, Activation activation) {
  with_activation<Real>(activation, [&](const auto& function) { values = mapped(values, function); });
  return values;
}

// Replaces each `Group` of `Count` values by function(group, the index of its first).
template <int Count, int Group, class Real, class Function>
__device__ __forceinline__ void update_in_groups(Real* values, const Function& function) {
#pragma unroll
  for (int first = 0; first < Count; first += Group) {
    Vector<Real, Group> group;
#pragma unroll
    for (int i = 0; i < Group; ++i) group[i] = values[first + i];
    group = function(group, first);
#pragma unroll
    for (int i = 0; i < Group; ++i) values[first + i] = group[i];
  }
}

// Activates `Count` values in place, up to `AtOnce` in each call. More at once hide more latency, and take more code.
template <int Count, int AtOnce, class Real>
__device__ __forceinline__ void activate([[maybe_unused]] Real* values, [[maybe_unused]] Activation activation) {
  if constexpr (std::is_floating_point_v<Real>) {
    constexpr int kGroup = sizeof(Real) == 8 ? 1 : std::gcd(Count, AtOnce);
    update_in_groups<Count, kGroup>(values, [&](const auto& group, int) { return activated(group, activation); });
  }
}

}  // namespace gemmsteps
