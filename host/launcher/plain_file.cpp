#include "host/launcher/plain_file.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <stdexcept>

namespace gemmsteps {
namespace {

using plain::Function;

Precision precision_of(const plain::Contract& contract, Type input) {
  if (input == Type::f32 && contract.declared_tf32) return Precision::tf32;
  if (input == Type::f32 && contract.declared_f32_fast) return Precision::f32_fast;
  return facts_of(input).full;
}

void* address_of(const std::optional<ConstView>& view) { return view ? const_cast<void*>(view->data) : nullptr; }

}  // namespace

PlainForm form_of(std::size_t operand, Function function, std::string_view letters, Index padding) {
  const bool is_matrix = function == Function::gemm || operand == (function == Function::gemv ? 0 : 2);
  if (!is_matrix) return {};
  const bool by_columns = operand < letters.size() && letters[operand] == 't';
  return {.layout = by_columns ? Layout::col_major : Layout::row_major, .padding = padding};
}

Activation activation_of(const plain::Contract& contract) {
  return static_cast<Activation>(std::ranges::find(kActivationNames, contract.declared_activation) -
                                 kActivationNames.begin());
}

void validate(const plain::Contract& contract) {
  if (activation_of(contract) >= Activation::swiglu) {
    throw std::invalid_argument(R"(GEMM_ACTIVATION must be "relu", "gelu", "gelu_tanh" or "silu")");
  }
  const std::string_view layout = contract.declared_layout;
  if (layout.size() > 3 || layout.find_first_not_of("nt") != std::string_view::npos) {
    throw std::invalid_argument("GEMM_LAYOUT must have a letter, n or t, for A, B and optionally C, as in \"nt\"");
  }
  if (contract.declared_padding < 0 ||
      std::min({contract.multiple_of_m, contract.multiple_of_n, contract.multiple_of_k}) < 1) {
    throw std::invalid_argument("GEMM_PADDING must be at least 0, and GEMM_MULTIPLE at least 1");
  }
  if (!std::has_single_bit(static_cast<unsigned>(contract.declared_alignment)) ||
      std::clamp(contract.declared_alignment, 1, 256) != contract.declared_alignment) {
    throw std::invalid_argument("GEMM_ALIGNMENT must be a power of two, and 256 at most");
  }
}

const plain::Signature* signature_of(const plain::Contract& contract, Type input, Type output) {
  for (const plain::Signature& signature : contract.signatures) {
    if (signature.function != Function::none && static_cast<Type>(signature.input) == input &&
        static_cast<Type>(signature.output) == output) {
      return &signature;
    }
  }
  return nullptr;
}

std::optional<int> stride_of(ConstView view, std::size_t operand, const plain::Contract& contract,
                             const plain::Signature& signature) {
  const PlainForm form = form_of(operand, signature.function, contract.declared_layout, contract.declared_padding);
  if (form.layout == Layout::col_major) view = transposed(view);
  const Index usual = view.cols + form.padding;
  const Index stride = view.rows == 1 ? usual : row_stride(view);
  if ((view.cols > 1 && col_stride(view) != 1) || (stride != usual && !signature.strided)) return {};
  if (stride > INT_MAX / std::max<Index>(view.rows, 1)) return {};  // the file's indices are ints
  return static_cast<int>(stride);
}

plain::Arguments arguments_for(const plain::Contract& contract, const Problem& problem, cudaStream_t stream) {
  const plain::Signature* signature = signature_of(contract, problem.a.type, problem.d.type);
  const auto stride = [&](const ConstView& view, std::size_t operand) {
    const std::optional<int> found =
        signature != nullptr ? stride_of(view, operand, contract, *signature) : std::nullopt;
    if (!found) throw std::logic_error("a plain file was handed a matrix that it cannot take");
    return *found;
  };
  return {static_cast<int>(problem.m()),
          static_cast<int>(problem.n()),
          static_cast<int>(problem.k()),
          static_cast<int>(problem.batch),
          const_cast<void*>(problem.a.data),
          const_cast<void*>(problem.b.data),
          problem.d.data,
          stride(problem.a, 0),
          stride(problem.b, 1),
          stride(problem.d, 2),
          problem.alpha,
          problem.beta,
          stream,
          address_of(problem.bias),
          problem.activation != Activation::none,
          address_of(problem.a_scales),
          address_of(problem.b_scales)};
}

std::vector<Kernel> kernels_of(PlainFile file, Traits traits, const std::string& label) {
  const auto shared = std::make_shared<const PlainFile>(std::move(file));
  const plain::Contract& contract = shared->contract;
  traits.needs.arch = contract.declared_arch;
  traits.needs.wgmma = contract.declared_arch == kHopper;
  traits.needs.alignment = contract.declared_alignment;
  std::vector<Kernel> kernels;
  for (const plain::Signature& signature : contract.signatures) {
    const Precision precision = precision_of(contract, static_cast<Type>(signature.input));
    if (signature.function == Function::none || std::ranges::count(kernels, precision, &Kernel::precision) > 0)
      continue;
    kernels.push_back({.precision = precision, .traits = traits, .label = label, .plain = shared});
  }
  return kernels;
}

}  // namespace gemmsteps
