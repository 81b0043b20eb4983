// Compiled behind a plain file, in a namespace that sees both the file and gemmsteps::plain.
// It finds which of the functions in docs/own-kernel.md the file defines, and reads its macros.
#pragma once

constexpr Element element_of(double* /*type*/) { return Element::f64; }
constexpr Element element_of(float* /*type*/) { return Element::f32; }
constexpr Element element_of(__half* /*type*/) { return Element::f16; }
constexpr Element element_of(__nv_bfloat16* /*type*/) { return Element::bf16; }
constexpr Element element_of(signed char* /*type*/) { return Element::i8; }
constexpr Element element_of(int* /*type*/) { return Element::i32; }
constexpr Element element_of(__nv_fp8_e4m3* /*type*/) { return Element::e4m3; }
constexpr Element element_of(__nv_fp8_e5m2* /*type*/) { return Element::e5m2; }

#define GEMMSTEPS_TRY_CALL(name, takes_scalars, takes_strides, expression)                                        \
  if constexpr (requires(Arguments given, InputType* in_a, InputType* in_b, OutputType* out_c) { expression; }) { \
    if (found.function == Function::none) {                                                                       \
      found = {Function::name, input, output, takes_scalars, takes_strides, false, [](const Arguments& given) {   \
                 auto* in_a = static_cast<InputType*>(given.data_a);                                              \
                 auto* in_b = static_cast<InputType*>(given.data_b);                                              \
                 auto* out_c = static_cast<OutputType*>(given.data_c);                                            \
                 expression;                                                                                      \
               }};                                                                                                \
    }                                                                                                             \
  }
#define GEMMSTEPS_TRY(name, takes_scalars, takes_strides, ...)              \
  GEMMSTEPS_TRY_CALL(name, takes_scalars, takes_strides, name(__VA_ARGS__)) \
  GEMMSTEPS_TRY_CALL(name, takes_scalars, takes_strides, name(__VA_ARGS__, given.on_stream))
#define GEMMSTEPS_MNK given.size_m, given.size_n, given.size_k

template <class InputType, class OutputType>
constexpr Signature signature_for() {
  [[maybe_unused]] constexpr Element input = element_of(static_cast<InputType*>(nullptr));
  [[maybe_unused]] constexpr Element output = element_of(static_cast<OutputType*>(nullptr));
  Signature found;
  if constexpr (input == Element::e4m3 || input == Element::e5m2) {
    GEMMSTEPS_TRY(gemm, false, false, GEMMSTEPS_MNK, in_a, in_b, static_cast<float*>(given.scales_of_a),
                  static_cast<float*>(given.scales_of_b), out_c)
    found.takes_block_scales = found.function != Function::none;
  }
  GEMMSTEPS_TRY(gemm, false, false, GEMMSTEPS_MNK, in_a, in_b, out_c)
  GEMMSTEPS_TRY(gemm, true, false, GEMMSTEPS_MNK, given.factor_ab, in_a, in_b, given.factor_c, out_c)
  GEMMSTEPS_TRY(gemm, false, true, GEMMSTEPS_MNK, in_a, given.stride_a, in_b, given.stride_b, out_c, given.stride_c)
  GEMMSTEPS_TRY(gemm, true, true, GEMMSTEPS_MNK, given.factor_ab, in_a, given.stride_a, in_b, given.stride_b,
                given.factor_c, out_c, given.stride_c)
  GEMMSTEPS_TRY(gemv, false, false, given.size_m, given.size_k, in_a, in_b, out_c)
  GEMMSTEPS_TRY(outer, false, false, given.size_m, given.size_n, in_a, in_b, out_c)
  GEMMSTEPS_TRY(outer_batch, false, false, given.batch_size, given.size_m, given.size_n, in_a, in_b, out_c)
  if (found.function != Function::none) return found;
  GEMMSTEPS_TRY(gemm, false, false, GEMMSTEPS_MNK, in_a, in_b, static_cast<InputType*>(given.data_bias),
                given.applies_activation, out_c)
  found.fuses = found.function != Function::none;
  return found;
}

// The first of these pairs of types that the file takes. A template is not compiled for those after it.
template <class InputType, class OutputType, class... OtherPairs>
Signature first_signature() {
  constexpr Signature found = signature_for<InputType, OutputType>();
  if constexpr (found.function == Function::none && sizeof...(OtherPairs) > 0) {
    return first_signature<OtherPairs...>();
  } else {
    return found;
  }
}

// A type of 16 bits or more gets a C of its own type, and one of 16 bits or fewer gets a C of its accumulators.
template <class InputType, class... OtherTypes>
void find_signatures(Signature* next) {
  static_assert(sizeof...(OtherTypes) < 7, "GEMM_TYPES names each type once at most");
  const auto add = [&](const Signature& found) {
    if (found.function != Function::none) *next++ = found;
  };
  if constexpr (sizeof(InputType) > 1) add(signature_for<InputType, InputType>());
  if constexpr (element_of(static_cast<InputType*>(nullptr)) == Element::i8) {
    add(signature_for<InputType, int>());
  } else if constexpr (sizeof(InputType) <= 2) {
    add(signature_for<InputType, float>());
  }
  if constexpr (sizeof...(OtherTypes) > 0) find_signatures<OtherTypes...>(next);
}

inline Contract find_contract() {
  Contract contract;
#ifdef GEMM_TYPES
  find_signatures<GEMM_TYPES>(contract.signatures);
#else
  contract.signatures[0] =
      first_signature<float, float, double, double, __half, float, __half, __half, __nv_bfloat16, float, __nv_bfloat16,
                      __nv_bfloat16, signed char, int, __nv_fp8_e4m3, float, __nv_fp8_e5m2, float>();
#endif
#ifdef GEMM_LAYOUT
  contract.declared_layout = GEMM_LAYOUT;
#endif
#ifdef GEMM_ACTIVATION
  contract.declared_activation = GEMM_ACTIVATION;
#endif
#ifdef GEMM_PADDING
  contract.declared_padding = GEMM_PADDING;
#endif
#ifdef GEMM_MULTIPLE
  contract.multiple_of_m = contract.multiple_of_n = contract.multiple_of_k = GEMM_MULTIPLE;
#endif
#ifdef GEMM_MULTIPLE_M
  contract.multiple_of_m = GEMM_MULTIPLE_M;
#endif
#ifdef GEMM_MULTIPLE_N
  contract.multiple_of_n = GEMM_MULTIPLE_N;
#endif
#ifdef GEMM_MULTIPLE_K
  contract.multiple_of_k = GEMM_MULTIPLE_K;
#endif
#ifdef GEMM_ALIGNMENT
  contract.declared_alignment = GEMM_ALIGNMENT;
#endif
#ifdef GEMM_ARCH
  contract.declared_arch = GEMM_ARCH;
#endif
#ifdef GEMM_TF32
  contract.declared_tf32 = true;
#endif
#ifdef GEMM_F32_FAST
  contract.declared_f32_fast = true;
#endif
  if (contract.signatures[0].function == Function::gemv) contract.multiple_of_n = 1;
  return contract;
}
