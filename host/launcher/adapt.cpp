#include "host/launcher/adapt.hpp"

#include <algorithm>
#include <climits>
#include <limits>
#include <vector>

#include "host/launcher/workspace.hpp"
#include "kernels/core/error.hpp"
#include "kernels/passes/passes.hpp"

namespace gemmsteps {
namespace {

constexpr Index kLargestCopy = Index{1} << 28;  // elements of one operand, over a batch
constexpr Index kCopyAlignment = 256;           // bytes

bool has_scalars(const Problem& problem) { return problem.alpha != 1 || problem.beta != 0; }

// Its bias has one value per column, in the type of its inputs.
bool takes_bias_and_activation(const plain::Contract& contract, const plain::Signature& signature,
                               const Problem& problem) {
  const auto& bias = problem.bias;
  const bool takes_bias = !bias || (bias->rows == 1 && bias->cols == problem.n() &&
                                    size_of(bias->type) <= size_of(static_cast<Type>(signature.input)));
  return signature.fuses && takes_bias &&
         (problem.activation == Activation::none || problem.activation == activation_of(contract));
}

// Whether the function can do all that the problem asks beside the product.
bool finishes(const plain::Contract& contract, const plain::Signature& signature, const Problem& problem) {
  const bool converts = static_cast<Type>(signature.output) == Type::i32 && problem.d.type != Type::i32;
  if (converts || has_epilogue_scales(problem)) return false;
  return (!has_bias_or_activation(problem) || takes_bias_and_activation(contract, signature, problem)) &&
         (!has_scalars(problem) || (signature.scales && static_cast<Type>(signature.output) == problem.d.type));
}

// A file without the problem's 16-bit type gets floats, which hold every such number exactly.
Type input_for(const plain::Contract& contract, Type input) {
  if (is_8_bit(input)) return input;
  const Type wide = accumulator_of(input);
  return signature_of(contract, input, input) != nullptr || signature_of(contract, input, wide) != nullptr ? input
                                                                                                           : wide;
}

// The function whose C holds accumulators, so that a later pass makes the only rounding.
const plain::Signature* unrounded_signature(const plain::Contract& contract, const Problem& problem) {
  return signature_of(contract, input_for(contract, problem.a.type), accumulator_of(problem.a.type));
}

const plain::Signature* signature_for(const plain::Contract& contract, const Problem& problem) {
  const plain::Signature* rounded = signature_of(contract, input_for(contract, problem.a.type), problem.d.type);
  if (rounded != nullptr && finishes(contract, *rounded, problem)) return rounded;
  return unrounded_signature(contract, problem);
}

// What the file is given for one operand: the problem's own view, or a copy that has no address yet.
struct Operand {
  View view;
  bool is_copy = false;

  [[nodiscard]] double copied_elements() const {
    return is_copy ? static_cast<double>(view.rows) * static_cast<double>(view.cols) : 0;
  }
};

// A file takes scales in blocks as dense rows.
Operand adapted_scales(const ConstView& given, Index rows, Index cols) {
  const bool fits = given.rows == rows && given.cols == cols && (cols == 1 || col_stride(given) == 1) &&
                    (rows == 1 || row_stride(given) == cols);
  const Index batch_stride = fits || given.batch_stride == 0 ? given.batch_stride : rows * cols;
  return {{const_cast<void*>(given.data), Type::f32, rows, cols, Layout::row_major, cols, batch_stride}, !fits};
}

struct Adaptation {
  Adaptation(const plain::Contract& file, const Problem& problem)
      : contract(file),
        signature(*signature_for(file, problem)),
        finishes_afterwards(!finishes(file, signature, problem)) {
    const Index m = round_up(problem.m(), file.multiple_of_m), n = round_up(problem.n(), file.multiple_of_n);
    const Index k = round_up(problem.k(), file.multiple_of_k);
    const auto input = static_cast<Type>(signature.input);
    a = adapted(0, problem.a, {.type = input, .rows = m, .cols = k}, false);
    b = adapted(1, problem.b, {.type = input, .rows = k, .cols = n}, false);
    d = adapted(2, problem.d, {.type = static_cast<Type>(signature.output), .rows = m, .cols = n}, finishes_afterwards);
    if (problem.bias && !finishes_afterwards)
      bias = adapted(3, *problem.bias, {.type = input, .rows = 1, .cols = n}, false);
    if (has_block_scales(problem)) {
      a_scales = adapted_scales(problem.a_scales.value(), m, ceil_div(k, kScaleBlock));
      b_scales = adapted_scales(problem.b_scales.value(), ceil_div(k, kScaleBlock), ceil_div(n, kScaleBlock));
    }
  }

  [[nodiscard]] double copied_elements() const {
    return a.copied_elements() + b.copied_elements() + d.copied_elements() + bias.copied_elements() +
           a_scales.copied_elements() + b_scales.copied_elements();
  }

  const plain::Contract& contract;
  const plain::Signature& signature;
  bool finishes_afterwards;
  Operand a, b, d;
  Operand bias, a_scales, b_scales;  // empty unless the function applies them

 private:
  [[nodiscard]] Operand adapted(std::size_t operand, const ConstView& given, View wanted, bool must_copy) const {
    const std::optional<int> stride = stride_of(given, operand, contract, signature);
    ConstView starts = given;
    starts.ld = signature.strided ? stride.value_or(0) : 0;
    if (!must_copy && stride && is_aligned(starts, contract.declared_alignment) && given.type == wanted.type &&
        given.rows == wanted.rows && given.cols == wanted.cols) {
      return {{const_cast<void*>(given.data), given.type, given.rows, given.cols, given.layout, given.ld,
               given.batch_stride}};
    }
    const PlainForm form = form_of(operand, signature.function, contract.declared_layout, contract.declared_padding);
    const Index size = size_of(wanted.type);
    wanted.layout = form.layout;
    wanted.ld = stored_cols(wanted) + form.padding;
    if (signature.strided)
      wanted.ld = round_up(wanted.ld * size, std::max(contract.declared_alignment, kVectorBytes)) / size;
    // Sizes past an int are only ever priced: they are sliced before they run.
    const Index elements = std::min<Index>(wanted.ld, INT_MAX) * std::min<Index>(stored_rows(wanted), INT_MAX / size);
    wanted.batch_stride = given.batch_stride == 0 ? 0 : round_up(elements, kCopyAlignment / size);
    return {wanted, true};
  }
};

// How much of k one call gets, if the problem needs copies.
Index longest_depth(const plain::Contract& contract) {
  const Index widest = std::max(contract.multiple_of_m, contract.multiple_of_n);
  return std::max<Index>(kLargestCopy / widest / contract.multiple_of_k, 1) * contract.multiple_of_k;
}

void take_memory(Operand& operand, Index batch, Workspace& workspace) {
  if (!operand.is_copy) return;
  View& view = operand.view;
  const Index elements = (batch - 1) * view.batch_stride + view.ld * stored_rows(view);
  view.data = workspace.take(static_cast<std::size_t>(elements * size_of(view.type)));
}

// `repack` is the faster pass, and makes two copies in one launch, but it neither converts nor writes unaligned rows.
void copy_inputs(const Problem& problem, const Adaptation& adapted, Context& context) {
  std::vector<Copy> repacked;
  for (const auto& [from, to] : {std::pair{problem.a, adapted.a}, std::pair{problem.b, adapted.b}}) {
    if (!to.is_copy) continue;
    const Copy copy{.from = from, .to = to.view, .batch = from.batch_stride == 0 ? 1 : problem.batch};
    if (from.type == to.view.type && is_aligned(to.view, kVectorBytes)) {
      repacked.push_back(copy);
    } else {
      convert(copy, context);
    }
  }
  if (!repacked.empty()) repack(repacked, context);
  for (const auto& [from, to] : {std::pair{problem.bias, adapted.bias},
                                 {problem.a_scales, adapted.a_scales},
                                 {problem.b_scales, adapted.b_scales}}) {
    if (!to.is_copy) continue;
    convert({.from = from.value(), .to = to.view, .batch = to.view.batch_stride == 0 ? 1 : problem.batch}, context);
  }
}

// Textbook code computes beta * C in place, and does so even if beta is 0.
void prepare_output(const ConstView& c, const Problem& one, Context& context) {
  const Index size = size_of(one.d.type), width = stored_cols(one.d) * size, lines = stored_rows(one.d);
  if (one.beta == 0) {
    check_cuda(cudaMemset2DAsync(one.d.data, one.d.ld * size, 0, width, lines, context.stream), "clearing C");
  } else if (c.layout != one.d.layout || c.rows != one.d.rows || c.cols != one.d.cols) {
    convert({.from = c, .to = one.d}, context);
  } else if (c.data != one.d.data) {
    check_cuda(cudaMemcpy2DAsync(one.d.data, one.d.ld * size, c.data, c.ld * size, width, lines,
                                 cudaMemcpyDeviceToDevice, context.stream),
               "copying C");
  }
}

void call_for_each_matrix(const PlainFile& file, const Problem& problem, const Adaptation& adapted, Context& context) {
  for (Index i = 0; i < problem.batch && !context.measuring; ++i) {
    const auto matrix = [i](const auto& view) { return block_of(view, i, 0, 0, view.rows, view.cols); };
    const View d = matrix(adapted.d.view);
    Problem one{.a = matrix(adapted.a.view), .b = matrix(adapted.b.view), .c = d, .d = d};
    if (!adapted.finishes_afterwards) {
      std::tie(one.alpha, one.beta, one.activation) = std::tie(problem.alpha, problem.beta, problem.activation);
      if (problem.bias) one.bias = matrix(adapted.bias.view);
    }
    if (has_block_scales(problem)) {
      one.a_scales = matrix(adapted.a_scales.view);
      one.b_scales = matrix(adapted.b_scales.view);
    }
    if (adapted.signature.scales) prepare_output(matrix(problem.c), one, context);
    file.call(one, context.stream);
  }
}

void run_whole_depth(const PlainFile& file, const Problem& problem, Adaptation adapted, Context& context) {
  for (Operand* operand : {&adapted.a, &adapted.b, &adapted.d, &adapted.bias, &adapted.a_scales, &adapted.b_scales})
    take_memory(*operand, problem.batch, context.workspace);
  const ConstView result = block_of(adapted.d.view, 0, 0, 0, problem.m(), problem.n());
  // The pass that applies the epilogue reads whole vectors.
  const bool realigns =
      adapted.finishes_afterwards && (result.layout != Layout::row_major || result.ld % kPartialSumVector != 0);
  View realigned = partial_form(problem, {}).d;
  if (realigns) realigned.data = take_scratch(realigned, problem.batch, context.workspace);

  copy_inputs(problem, adapted, context);
  call_for_each_matrix(file, problem, adapted, context);
  if (realigns) convert({result, realigned, problem.batch}, context);
  if (adapted.finishes_afterwards) {
    add_partial_sums(realigns ? realigned : result, 1, problem, context);
  } else if (adapted.d.is_copy) {
    convert({result, problem.d, problem.batch}, context);
  }
}

// Each range of k gives a partial sum of its own.
void run_in_ranges(const PlainFile& file, const Problem& problem, Index depth, Context& context) {
  const KSplit split{.count = static_cast<int>(ceil_div(problem.k(), depth)), .depth = depth};
  Problem partials = partial_form(problem, split);
  partials.d.data = take_scratch(partials.d, partials.batch, context.workspace);
  ReusedWorkspace reused(context.workspace);
  Context range_context{context.device, context.stream, reused, context.measuring, {}};
  for (int i = 0; i < split.count; ++i) {
    const Index first = i * depth, length = std::min(depth, problem.k() - first);
    Problem range{.a = block_of(problem.a, 0, 0, first, problem.m(), length),
                  .b = block_of(problem.b, 0, first, 0, length, problem.n()),
                  .d = block_of(partials.d, i, 0, 0, problem.m(), problem.n()),
                  .batch = problem.batch};
    range.d.batch_stride *= split.count;
    range.c = range.d;
    reused.start_slice();
    run_whole_depth(file, range, {file.contract, range}, range_context);
  }
  add_partial_sums(partials.d, split.count, problem, context);
}

std::optional<std::string> why_no_8_bit_product(const plain::Contract& contract, const Problem& problem) {
  const plain::Signature* signature = unrounded_signature(contract, problem);
  if (problem.a.type != problem.b.type) return "needs A and B of one type";
  if (signature == nullptr) return "has no function for " + std::string(name_of(problem.a.type));
  if (!has_block_scales(problem)) return std::nullopt;
  if (!signature->takes_block_scales) return "its function takes no scales in blocks";
  const Index longest = std::min(longest_depth(contract), kLargestCopy / kScaleBlock);
  if (problem.k() > longest) return "with scales in blocks, k must be at most " + std::to_string(longest);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_unserved(const PlainFile& file, const Problem& problem) {
  const plain::Contract& contract = file.contract;
  const Index most_multiple = std::max({contract.multiple_of_m, contract.multiple_of_n, contract.multiple_of_k});
  if (most_multiple * most_multiple > kLargestCopy || contract.declared_padding > kLargestCopy / most_multiple) {
    return "its multiples must be 16384 at most, and its padding must leave room for a tile in 2^28 elements";
  }
  if (is_8_bit(problem.a.type)) return why_no_8_bit_product(contract, problem);
  if (unrounded_signature(contract, problem) != nullptr) return std::nullopt;
  const std::string rounds = "its C is " + std::string(name_of(problem.a.type));
  if (problem.d.type != problem.a.type) return rounds;
  if (signature_for(contract, problem) == nullptr) {
    return rounds + (has_bias_or_activation(problem) ? ", so this bias or activation would round a second time"
                                                     : ", and its function takes no alpha and beta");
  }
  if (problem.k() > longest_depth(contract))
    return rounds + ", so k must be at most " + std::to_string(longest_depth(contract));
  return std::nullopt;
}

double copied_elements(const PlainFile& file, const Problem& problem) {
  // A function that has only a 16-bit C may take a problem's bias, but not that of its transpose.
  if (signature_for(file.contract, problem) == nullptr) return std::numeric_limits<double>::infinity();
  return Adaptation(file.contract, problem).copied_elements();
}

SliceLimits limits_of(const PlainFile& file, const Problem& problem) {
  if (copied_elements(file, problem) == 0) return {problem.m(), problem.n(), problem.batch};
  const plain::Contract& contract = file.contract;
  const auto fitting = [&](Index size, Index across, Index multiple) {
    const Index most = kLargestCopy / (across + contract.declared_padding);
    return std::min(round_up(size, multiple), std::max<Index>(most / multiple, 1) * multiple);
  };
  const Index depth = std::min(round_up(problem.k(), contract.multiple_of_k), longest_depth(contract));
  const Index cols = fitting(problem.n(), std::max<Index>(depth, contract.multiple_of_m), contract.multiple_of_n);
  const Index rows = fitting(problem.m(), std::max(depth, cols), contract.multiple_of_m);
  return {rows, cols, fitting(problem.batch, std::max({rows * depth, depth * cols, rows * cols, kCopyAlignment}), 1)};
}

void run_plain(const PlainFile& file, const Problem& problem, Context& context) {
  const Adaptation adapted(file.contract, problem);
  const Index depth = longest_depth(file.contract);
  if (adapted.copied_elements() > 0 && problem.k() > depth) return run_in_ranges(file, problem, depth, context);
  run_whole_depth(file, problem, adapted, context);
}

}  // namespace gemmsteps
