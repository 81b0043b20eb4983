// Element types, the types that they are summed in, and vectors of neighbours that move in one access.
#pragma once

#include <cuda_fp8.h>

#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "kernels/core/arithmetic.hpp"
#include "kernels/core/formats.hpp"
#include "kernels/ptx/types.cuh"
#include "kernels/ptx/wide_store.cuh"

namespace gemmsteps {

using half = __half;
using bfloat16 = __nv_bfloat16;
using int8 = std::int8_t;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;

using ptx::tf32;

// The C++ types of a row of kFormats, which a kernel's template names by its element type. There is no default.
template <class T>
struct FormatOf;

template <Precision P, class ElementA, class ElementB, class Total, class ElementD, int TensorArch>
struct FormatTypes {
  static constexpr Precision kPrecision = P;
  static constexpr int kTensorArch = TensorArch;  // the first architecture whose tensor cores take it
  using A = ElementA;
  using B = ElementB;
  using Accumulator = Total;
  using D = ElementD;
  static_assert(sizeof(Accumulator) == size_of(format_of(P).accumulator) && sizeof(D) == size_of(format_of(P).d));
};

template <>
struct FormatOf<double> : FormatTypes<Precision::f64, double, double, double, double, 80> {};
template <>
struct FormatOf<float> : FormatTypes<Precision::f32, float, float, float, float, 80> {};
template <>
struct FormatOf<tf32> : FormatTypes<Precision::tf32, tf32, tf32, float, float, 80> {};
template <>
struct FormatOf<half> : FormatTypes<Precision::f16, half, half, float, half, 75> {};
template <>
struct FormatOf<bfloat16> : FormatTypes<Precision::bf16, bfloat16, bfloat16, float, bfloat16, 80> {};
template <>
struct FormatOf<int8> : FormatTypes<Precision::int8, int8, int8, int, int, 75> {};
template <>
struct FormatOf<int> : FormatOf<int8> {};  // as an element of D
template <>
struct FormatOf<e4m3> : FormatTypes<Precision::fp8, e4m3, e4m3, float, bfloat16, 89> {};
template <>
struct FormatOf<e5m2> : FormatTypes<Precision::fp8, e5m2, e5m2, float, bfloat16, 89> {};

template <class T>
using Stored = std::conditional_t<std::is_same_v<T, tf32>, float, T>;

template <class T>
using Accumulator = typename FormatOf<T>::Accumulator;

template <class T>
constexpr Precision kPrecisionOf = FormatOf<T>::kPrecision;

template <class T>
constexpr int kTensorArch = FormatOf<T>::kTensorArch;

template <class T>
constexpr Type kTypeOf = storage_of(kPrecisionOf<T>);
template <>
inline constexpr Type kTypeOf<e5m2> = Type::e5m2;
template <>
inline constexpr Type kTypeOf<int> = Type::i32;

// Calls function<T>() with the element type that `type` names, which is a float of 16 bits or more.
template <class Function>
void with_element_type(Type type, const Function& function) {
  switch (type) {
    case Type::f64:
      return function.template operator()<double>();
    case Type::f32:
      return function.template operator()<float>();
    case Type::f16:
      return function.template operator()<half>();
    case Type::bf16:
      return function.template operator()<bfloat16>();
    default:
      throw std::logic_error("this pass takes neither integers nor 8-bit floats");
  }
}

__device__ __forceinline__ int widen(int x) { return x; }
__device__ __forceinline__ double widen(double x) { return x; }
__device__ __forceinline__ float widen(float x) { return x; }
__device__ __forceinline__ float widen(half x) { return __half2float(x); }
__device__ __forceinline__ float widen(bfloat16 x) { return __bfloat162float(x); }

// Rounds to nearest, ties to even.
template <class T>
__device__ __forceinline__ T narrow(Accumulator<T> x) {
  if constexpr (std::is_same_v<T, half>) {
    return __float2half_rn(x);
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return __float2bfloat16_rn(x);
  } else {
    static_assert(std::is_same_v<T, Accumulator<T>>);
    return x;
  }
}

// Elements in one 16-byte access.
template <class T>
constexpr int kVectorWidth = kVectorBytes / static_cast<int>(sizeof(T));

// N neighbours. The alignment is what lets the compiler move them with one instruction, as it does a float4.
template <class T, int N = kVectorWidth<T>>
struct alignas(sizeof(T) * N < kVectorBytes ? sizeof(T) * N : kVectorBytes) Vector {
  T values[N];

  __device__ __forceinline__ T& operator[](int i) { return values[i]; }
  __device__ __forceinline__ const T& operator[](int i) const { return values[i]; }
};

// The built-in type as wide as a vector. Copying through it keeps the compiler from splitting the access.
template <int Bytes>
using Bits = std::conditional_t<Bytes == 2, unsigned short,
                                std::conditional_t<Bytes == 4, unsigned, std::conditional_t<Bytes == 8, uint2, uint4>>>;

template <class To, class From>
__device__ __forceinline__ To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <int N, class T>
__device__ __forceinline__ Vector<T, N> load_vector(const T* from) {
  if constexpr (sizeof(T) * N > kVectorBytes) {
    return *reinterpret_cast<const Vector<T, N>*>(from);
  } else {
    const auto bits = *reinterpret_cast<const Bits<sizeof(T) * N>*>(from);
    return bit_cast<Vector<T, N>>(bits);
  }
}

template <int N, class T>
__device__ __forceinline__ void store_vector(T* to, const Vector<T, N>& vector) {
  if constexpr (sizeof(T) * N > kVectorBytes) {
    *reinterpret_cast<Vector<T, N>*>(to) = vector;
  } else {
    *reinterpret_cast<Bits<sizeof(T) * N>*>(to) = bit_cast<Bits<sizeof(T) * N>>(vector);
  }
}

template <int N, class T>
__device__ __forceinline__ void store_global_vector(T* to, const Vector<T, N>& vector) {
  if constexpr (sizeof(T) * N == 8 || sizeof(T) * N == 16) {
    ptx::store_global(to, bit_cast<Bits<sizeof(T) * N>>(vector));
  } else {
    store_vector(to, vector);
  }
}

// Two floats rounded to a 16-bit type, the first in the low half.
template <class T>
__device__ __forceinline__ unsigned narrow_pair(float first, float second) {
  if constexpr (std::is_same_v<T, half>) {
    return bit_cast<unsigned>(__floats2half2_rn(first, second));
  } else {
    static_assert(std::is_same_v<T, bfloat16>);
    return bit_cast<unsigned>(__floats2bfloat162_rn(first, second));
  }
}

template <class T, int N>
__device__ __forceinline__ Vector<T, N> narrow_vector(const Vector<Accumulator<T>, N>& accumulators) {
  if constexpr (sizeof(T) > 2) {
    return accumulators;
  } else if constexpr (N == 1) {
    return {narrow<T>(accumulators[0])};
  } else {
    Vector<unsigned, N / 2> pairs;
#pragma unroll
    for (int i = 0; i < N / 2; ++i) pairs[i] = narrow_pair<T>(accumulators[2 * i], accumulators[2 * i + 1]);
    return bit_cast<Vector<T, N>>(pairs);
  }
}

template <class T>
__device__ __forceinline__ Vector<float, 2> widen_pair(unsigned pair) {
  if constexpr (std::is_same_v<T, half>) {
    const auto halves = bit_cast<Vector<half, 2>>(pair);
    return {widen(halves[0]), widen(halves[1])};
  } else {
    static_assert(std::is_same_v<T, bfloat16>);
    return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000U)};
  }
}

// A vector that is loaded only if it is inside, and is zeros if not. It stays in whole registers until it is used:
// taking 16-bit elements apart any sooner would wait for this load before starting the next.
template <class T, int N>
struct GuardedVector {
  std::conditional_t<sizeof(T) == 2 && (N > 1), Vector<unsigned, (N + 1) / 2>, Vector<T, N>> bits{};

  __device__ __forceinline__ void load_if(bool inside, const T* from) {
    using Word = std::remove_reference_t<decltype(bits[0])>;
    if (inside) bits = load_vector<sizeof bits / sizeof(Word)>(reinterpret_cast<const Word*>(from));
  }

  __device__ __forceinline__ Vector<T, N> vector() const { return bit_cast<Vector<T, N>>(bits); }

  __device__ __forceinline__ auto widened(int i) const {
    if constexpr (sizeof(T) == 2 && N > 1) {
      return widen_pair<T>(bits[i / 2])[i % 2];
    } else {
      return widen(bits[i]);
    }
  }
};

}  // namespace gemmsteps
