// The number types that tensor-core instructions take.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

// Whoever uses them includes cuda_fp8.h.
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace gemmsteps::ptx {

// Names TF32 in templates. Its elements are stored as plain floats.
struct tf32;

template <class T>
constexpr bool kIsTf32 = std::is_same_v<T, tf32>;
template <class T>
constexpr bool kIsHalf = std::is_same_v<T, __half>;
template <class T>
constexpr bool kIsBfloat16 = std::is_same_v<T, __nv_bfloat16>;
template <class T>
constexpr bool kIsE4m3 = std::is_same_v<T, __nv_fp8_e4m3>;
template <class T>
constexpr bool kIsFp8 = kIsE4m3<T> || std::is_same_v<T, __nv_fp8_e5m2>;

}  // namespace gemmsteps::ptx
