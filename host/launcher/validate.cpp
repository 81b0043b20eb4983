#include "host/launcher/validate.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>
#include <sstream>

#include "host/launcher/memory_pool.hpp"
#include "host/launcher/overlap.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps {
namespace {

// Far more than any memory holds, and far enough from 2^63 that offsets cannot overflow.
constexpr double kMostElements = 0x1p56;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(Failure::invalid_argument, message.str());
}

bool is_zero(double scalar, Type type) { return type == Type::f64 ? scalar == 0 : static_cast<float>(scalar) == 0; }

void validate_view(const char* name, const ConstView& view, Index batch) {
  if (view.type > Type::e5m2) refuse(name, ".type is not one of f64, f32, f16, bf16, i8, i32, e4m3, e5m2");
  if (view.layout > Layout::col_major) refuse(name, ".layout is neither row_major nor col_major");
  if (view.rows < 0 || view.cols < 0) refuse(name, " is ", view.rows, "x", view.cols, "; sizes must not be negative");
  if (view.ld < 0 || (view.ld < stored_cols(view) && stored_rows(view) > 0)) {
    refuse(name, ".ld is ", view.ld, "; a ", view.layout == Layout::row_major ? "row-major " : "column-major ",
           view.rows, "x", view.cols, " matrix needs at least ", stored_cols(view));
  }
  if (view.batch_stride < 0) refuse(name, ".batch_stride is ", view.batch_stride, "; it must not be negative");
  const double span = static_cast<double>(view.ld) * static_cast<double>(stored_rows(view)) +
                      static_cast<double>(view.batch_stride) * static_cast<double>(batch);
  if (span > kMostElements) refuse(name, " spans more than 2^56 elements; check its sizes, ld and batch_stride");
}

void validate_size(const char* name, const ConstView& view, Index rows, Index cols, const char* reason) {
  if (view.rows != rows || view.cols != cols) {
    refuse(name, " is ", view.rows, "x", view.cols, "; it must be ", rows, "x", cols, " to match ", reason);
  }
}

void validate_result_type(const char* name, Type type, Type input) {
  if (type == input || type == accumulator_of(input)) return;
  refuse(name, " holds ", name_of(type), "; with these inputs it must hold ", name_of(input),
         size_of(input) == 2 ? " or f32" : "");
}

void validate_8_bit_result(const Problem& problem) {
  const Type output = problem.d.type;
  const bool is_int8 = problem.a.type == Type::i8;
  if (is_int8 && problem.k() > kLongestInt8K) {
    refuse("k is ", problem.k(), ", so int8 sums could overflow 32 bits; it must be at most ", kLongestInt8K);
  }
  if (output == Type::f32 || output == Type::f16 || output == Type::bf16) return;
  if (!is_int8 || output != Type::i32) {
    refuse("D holds ", name_of(output), "; with these inputs it must hold ", is_int8 ? "i32, " : "",
           "f32, f16 or bf16");
  }
  if (!keeps_integers(problem)) {
    refuse("D holds i32, which takes no scales, bias or activation, and needs alpha = 1 and beta = 0 or 1; ",
           "for anything else it must hold f32, f16 or bf16");
  }
}

void validate_types(const Problem& problem) {
  const Type input = problem.a.type;
  if (!can_multiply(input, problem.b.type)) {
    refuse("B holds ", name_of(problem.b.type), "; it must hold A's type, ", name_of(input));
  }
  is_8_bit(input) ? validate_8_bit_result(problem) : validate_result_type("D", problem.d.type, input);
  const Precision precision = precision_of(problem);
  if (precision > Precision::fp8) refuse("precision is not one of f64, f32, f32_fast, tf32, f16, bf16, int8, fp8");
  if (!can_multiply(storage_of(precision), input)) {
    refuse("precision ", name_of(precision), " needs A and B to hold ", name_of(storage_of(precision)),
           ", but they hold ", name_of(input));
  }
}

void validate_bias(const ConstView& bias, const Problem& problem) {
  validate_view("bias", bias, problem.batch);
  if (!(bias.rows == 1 && bias.cols == problem.n()) && !(bias.rows == problem.m() && bias.cols == 1)) {
    refuse("bias is ", bias.rows, "x", bias.cols, "; it must be 1x", problem.n(), ", to be added to every row, or ",
           problem.m(), "x1, to be added to every column");
  }
  validate_result_type("bias", bias.type, epilogue_type_of(problem));
}

void validate_scales(const Problem& problem) {
  for (const auto& [name, scales] : {std::pair{"a_scales", problem.a_scales}, {"b_scales", problem.b_scales}}) {
    if (!scales) continue;
    if (!is_8_bit(problem.a.type))
      refuse(name, " is given, but A holds ", name_of(problem.a.type), "; only int8 and fp8 take scales");
    validate_view(name, *scales, problem.batch);
    if (scales->type != Type::f32) refuse(name, " holds ", name_of(scales->type), "; it must hold f32");
  }
  if (!has_block_scales(problem)) return;  // which is what any shape counts as that is not per tensor or per row

  const Index m = problem.m(), n = problem.n(), depth = ceil_div(problem.k(), kScaleBlock),
              across = ceil_div(n, kScaleBlock);
  const auto size = [](Index rows, Index cols) { return std::to_string(rows) + "x" + std::to_string(cols); };
  const auto size_of_scales = [&](const auto& scales) { return scales ? size(scales->rows, scales->cols) : "absent"; };
  const std::string a = size_of_scales(problem.a_scales), b = size_of_scales(problem.b_scales);
  const bool is_fp8 = problem.a.type != Type::i8;
  if (is_fp8 && a == size(m, depth) && b == size(depth, across)) return;
  refuse("a_scales is ", a, " and b_scales is ", b, "; a_scales must be 1x1 or ", size(m, 1), " and b_scales 1x1 or ",
         size(1, n),
         is_fp8 ? ", or for blocks they must be " + size(m, depth) + " and " + size(depth, across)
                : ", since int8 has no scales in blocks");
}

void validate_output_size(const Problem& problem) {
  if (problem.activation > Activation::swiglu)
    refuse("activation is not one of none, relu, gelu, gelu_tanh, silu, swiglu");
  if (!is_gated(problem)) {
    return validate_size("D", problem.d, problem.m(), problem.n(), "the rows of A and the columns of B");
  }
  if (problem.n() % 2 != 0) {
    refuse("B has ", problem.n(), " columns; swiglu needs an even number, the gates first and then the values");
  }
  validate_size("D", problem.d, problem.m(), problem.n() / 2, "the rows of A and, for swiglu, half the columns of B");
}

void validate_pointer(const char* name, const ConstView& view, const Device* device, cudaStream_t stream) {
  if (view.data == nullptr) refuse(name, " is a null pointer; pass the address of its first element");
  if (reinterpret_cast<std::uintptr_t>(view.data) % static_cast<std::uintptr_t>(size_of(view.type)) != 0) {
    refuse(name, "'s address must be a multiple of its element size, ", size_of(view.type), " bytes");
  }
  if (device != nullptr) return validate_device_pointer(name, view.data, *device, stream);
  cudaPointerAttributes where{};
  if (cudaPointerGetAttributes(&where, view.data) == cudaSuccess && where.type == cudaMemoryTypeDevice) {
    refuse(name, " is in GPU memory; a CPU baseline needs host memory");
  }
}

bool host_can_read(const void* pointer) {
  char byte = 0;
  const iovec to{&byte, 1}, from{const_cast<void*>(pointer), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

bool same_elements(const ConstView& c, const ConstView& d, Index batch) {
  return c.data == d.data && c.cols == d.cols && (d.rows == 1 || row_stride(c) == row_stride(d)) &&
         (d.cols == 1 || col_stride(c) == col_stride(d)) && (batch == 1 || c.batch_stride == d.batch_stride);
}

}  // namespace

bool can_multiply(Type a, Type b) {
  return a == b || (facts_of(a).full == Precision::fp8 && facts_of(b).full == Precision::fp8);
}

bool keeps_integers(const Problem& problem) {
  return problem.a.type == Type::i8 && scaling_of(problem) == Scaling::none && !has_bias_or_activation(problem) &&
         problem.alpha == 1 && (problem.beta == 0 || problem.beta == 1);
}

bool reads_c(const Problem& problem) { return !is_zero(problem.beta, problem.d.type); }
bool reads_a_and_b(const Problem& problem) { return problem.k() > 0 && !is_zero(problem.alpha, problem.d.type); }

void validate_description(const Problem& problem) {
  if (problem.batch < 0) refuse("batch is ", problem.batch, "; it must not be negative");
  validate_view("A", problem.a, problem.batch);
  validate_view("B", problem.b, problem.batch);
  validate_view("D", problem.d, problem.batch);
  validate_size("B", problem.b, problem.a.cols, problem.b.cols, "the columns of A");
  validate_output_size(problem);
  validate_types(problem);
  if (problem.bias) validate_bias(*problem.bias, problem);
  validate_scales(problem);
  if (!reads_c(problem) || is_empty(problem)) return;
  validate_view("C", problem.c, problem.batch);
  validate_size("C", problem.c, problem.m(), problem.n(),
                is_gated(problem) ? "the product, since beta is not 0" : "D, since beta is not 0");
  if (problem.c.type != problem.d.type) {
    refuse("C holds ", name_of(problem.c.type), "; it must hold D's type, ", name_of(problem.d.type));
  }
}

void validate_device_pointer(const char* name, const void* pointer, const Device& device, cudaStream_t stream) {
  cudaPointerAttributes where{};
  check_cuda(cudaPointerGetAttributes(&where, pointer), "looking up a pointer");
  // What a capture allocates is only an address until its graph is launched, and CUDA knows nothing of it.
  if (where.type == cudaMemoryTypeUnregistered && is_capturing(stream) && !host_can_read(pointer)) return;
  if (where.type == cudaMemoryTypeUnregistered || where.type == cudaMemoryTypeHost) {
    refuse(name, " is in host memory; copy it to memory from cudaMalloc");
  }
  if (where.type == cudaMemoryTypeDevice && where.device != device.ordinal) {
    refuse(name, " is on GPU ", where.device, ", but GPU ", device.ordinal, " is current; call cudaSetDevice first");
  }
}

void validate_memory(const Problem& problem, const Device* device, cudaStream_t stream) {
  const auto validate_input = [&](const char* name, const ConstView& view, const char* remedy) {
    validate_pointer(name, view, device, stream);
    if (share_elements(problem.d, view, problem.batch)) refuse("D shares elements with ", name, "; ", remedy);
  };
  validate_pointer("D", problem.d, device, stream);
  if (batch_overlaps_itself(problem.d, problem.batch)) {
    refuse("D.batch_stride is ", problem.d.batch_stride, ", so its matrices overlap; ",
           problem.d.ld * stored_rows(problem.d), " would work");
  }
  if (reads_a_and_b(problem)) {
    validate_input("A", problem.a, "give it memory of its own");
    validate_input("B", problem.b, "give it memory of its own");
    if (problem.a_scales) validate_input("a_scales", *problem.a_scales, "give it memory of its own");
    if (problem.b_scales) validate_input("b_scales", *problem.b_scales, "give it memory of its own");
  }
  if (problem.bias) validate_input("bias", *problem.bias, "give it memory of its own");
  if (reads_c(problem) && !same_elements(problem.c, problem.d, problem.batch)) {
    validate_input("C", problem.c, "C must be either exactly D or apart from it");
  }
}

}  // namespace gemmsteps
