// Plain files: host functions with raw pointers and one layout, as docs/own-kernel.md describes them.
// The steps of the ladder and users' own files are both served from here.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "host/launcher/include/gemmsteps_abi.hpp"
#include "kernels/core/step.hpp"

namespace gemmsteps {

constexpr int kHopper = 90;  // as GEMM_ARCH it asks for wgmma, which later cards lack

struct PlainFile {
  plain::Contract contract;
  // Runs the file's function on one matrix that arguments_for accepts, in the stream's order. Throws if that fails.
  std::function<void(const Problem&, cudaStream_t)> call;
};

// How a function expects one of its matrices to lie in memory.
struct PlainForm {
  Layout layout = Layout::row_major;
  Index padding = 0;  // elements after each row, or column
};

// For operand 0 to 3, which are A, B, C and the bias. Letters that are left out are `n`, and vectors have no padding.
PlainForm form_of(std::size_t operand, plain::Function function, std::string_view letters, Index padding);

// Throws std::invalid_argument if the file's macros make no sense.
void validate(const plain::Contract& contract);

// The one that a function that fuses applies when it is asked to.
Activation activation_of(const plain::Contract& contract);

// Null if the file has no function for these types.
const plain::Signature* signature_of(const plain::Contract& contract, Type input, Type output);

// The leading dimension to pass for a view; nothing unless it lies as the function expects that operand.
std::optional<int> stride_of(ConstView view, std::size_t operand, const plain::Contract& contract,
                             const plain::Signature& signature);

// For a problem whose C is its D, and which needs no copy. Throws std::logic_error for any other.
plain::Arguments arguments_for(const plain::Contract& contract, const Problem& problem, cudaStream_t stream);

// One kernel for each precision that the file has. What the contract says is added to `traits`.
std::vector<Kernel> kernels_of(PlainFile file, Traits traits, const std::string& label);

}  // namespace gemmsteps
