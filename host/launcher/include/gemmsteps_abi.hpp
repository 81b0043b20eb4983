// What passes between the launcher and a plain file, be it a step of the ladder or a user's. See docs/own-kernel.md.
#pragma once

#include <cuda_runtime.h>

struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace gemmsteps::plain {

enum class Function : unsigned char { none, gemm, gemv, outer, outer_batch };
enum class Element : unsigned char { f64, f32, f16, bf16, i8, i32, e4m3, e5m2 };  // in the order of gemmsteps::Type

// These names are read after the user's own macros, so none is as short as M or lda.
struct Arguments {
  int size_m, size_n, size_k, batch_size;
  void *data_a, *data_b, *data_c;
  int stride_a, stride_b, stride_c;
  double factor_ab, factor_c;
  cudaStream_t on_stream;
  void* data_bias;  // null if there is none
  bool applies_activation;
  void *scales_of_a, *scales_of_b;  // null unless there are scales in blocks
};

struct Signature {
  Function function = Function::none;
  Element input = Element::f32, output = Element::f32;
  bool scales = false;   // takes alpha and beta
  bool strided = false;  // takes leading dimensions
  bool fuses = false;    // takes a bias, and whether to activate
  void (*call)(const Arguments&) = nullptr;
  bool takes_block_scales = false;
};

struct Contract {
  Signature signatures[9];  // one for each pair of types, the default first; the rest have no function
  // What the file's GEMM_ macros say.
  const char* declared_layout = "";
  const char* declared_activation = "none";
  int declared_padding = 0;
  int multiple_of_m = 1, multiple_of_n = 1, multiple_of_k = 1;
  int declared_alignment = 1;
  int declared_arch = 75;
  bool declared_tf32 = false, declared_f32_fast = false;
};

}  // namespace gemmsteps::plain
