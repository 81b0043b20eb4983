#include "host/verify/operands.hpp"

#include <algorithm>
#include <cmath>

#include "host/launcher/launcher.hpp"
#include "host/launcher/validate.hpp"
#include "host/verify/passes.hpp"
#include "kernels/core/arithmetic.hpp"

namespace gemmsteps {
namespace {

constexpr Index kAlignment = 256;
constexpr Index kGuardBytes = 2048;  // a row of the widest tile

ConstView view_of(const Problem& problem, Operand operand) {
  const PerOperand<std::optional<ConstView>> views{problem.a,    problem.b,        problem.c,       problem.d,
                                                   problem.bias, problem.a_scales, problem.b_scales};
  return views.at(operand).value_or(ConstView{});
}

bool c_is_d(const Problem& problem) { return problem.beta == 0 || problem.c.data == problem.d.data; }

bool has_memory(const Case& test, Operand operand) {
  if (operand == kBias) return test.bias.axis != BiasAxis::none;
  if (operand == kAScales) return outline(test).a_scales.has_value();
  if (operand == kBScales) return outline(test).b_scales.has_value();
  return operand != kC || (test.beta != 0 && !reads_d(test));
}

// The same problem at other addresses. A null C stands for D.
Problem moved_to(Problem problem, const PerOperand<std::byte*>& addresses) {
  problem.a.data = addresses[kA];
  problem.b.data = addresses[kB];
  problem.d.data = addresses[kD];
  problem.c.data = addresses[kC] != nullptr ? addresses[kC] : addresses[kD];
  if (problem.bias) problem.bias->data = addresses[kBias];
  if (problem.a_scales) problem.a_scales->data = addresses[kAScales];
  if (problem.b_scales) problem.b_scales->data = addresses[kBScales];
  return problem;
}

// In floating point, because the sizes may be absurd.
double operand_bytes(const Case& test) {
  double bytes = 0;
  for (const Operand operand : kOperands) {
    if (!has_memory(test, operand)) continue;
    const ConstView view = view_of(outline(test), operand);
    const double elements = static_cast<double>(test.batch - 1) * static_cast<double>(view.batch_stride) +
                            static_cast<double>(stored_rows(view) - 1) * static_cast<double>(view.ld) +
                            static_cast<double>(stored_cols(view));
    bytes += std::max(elements, 0.0) * static_cast<double>(size_of(view.type));
  }
  return bytes;
}

bool is_read(const Case& test, Operand operand) {
  if (operand <= kB || operand >= kAScales) return test.alpha != 0;
  return operand != kD || reads_d(test);
}

}  // namespace

double Operands::bytes_of(const Case& test) { return operand_bytes(test) + 2 * kOperands.size() * kGuardBytes; }

Operands::Operands(const Case& test, Index count) : first_(outline(test)), count_(count) {
  require_memory(bytes_of(test) * static_cast<double>(count));
  validate_description(first_);
  PerOperand<std::byte*> addresses{};
  for (const Operand operand : kOperands) {
    if (!has_memory(test, operand)) continue;
    View view = writable(view_of(first_, operand));
    const Index size = size_of(view.type);
    const Index guard = test.bare_inputs && operand != kD ? 0 : kGuardBytes;
    const Index offset = PerOperand<Index>{test.a.offset,
                                           test.b.offset,
                                           test.c.offset,
                                           test.d.offset,
                                           test.bias.offset,
                                           test.quantization.a_scales.offset,
                                           test.quantization.b_scales.offset}
                             .at(operand) *
                         size;
    const Index used = std::max(offset + extent_bytes(view, test.batch), size);
    const Index stride = strides_.at(operand) = round_up(used, kAlignment);
    const DeviceBuffer& buffer = buffers_.at(operand) =
        DeviceBuffer((count - 1) * stride + (guard == 0 ? used : guard + stride + guard));
    view.data = addresses.at(operand) = buffer.data() + guard + offset;

    if (operand == kD) {
      passes::for_each(std::ssize(buffer.bytes()) / 8, passes::Poison{buffer.data<std::uint64_t>()});
    } else {
      check_cuda(cudaMemsetAsync(buffer.data(), 0xff, buffer.bytes().size(), nullptr), "filling padding with NaN");
    }
    if (!is_read(test, operand)) continue;
    const Index matrices = view.batch_stride == 0 ? std::min<Index>(test.batch, 1) : test.batch;
    passes::for_each(count * matrices * view.rows * view.cols,
                     passes::Fill{view, matrices, stride / size, operand, test.inputs, test.seed,
                                  test.precision == Precision::int8});
  }
  first_ = moved_to(first_, addresses);
  check_cuda(cudaStreamSynchronize(nullptr), "preparing a test problem");
}

Problem Operands::problem(Index copy) const {
  PerOperand<std::byte*> addresses{};
  for (const Operand operand : kOperands) {
    if (buffers_.at(operand).data() == nullptr) continue;
    auto* first = static_cast<std::byte*>(writable(view_of(first_, operand)).data);
    addresses.at(operand) = first + copy * strides_.at(operand);
  }
  return moved_to(first_, addresses);
}

Operands rotating_operands(Case test, Index most) {
  if (test.inputs == Inputs::integers) test.inputs = Inputs::normal;
  const double copies = 2 * static_cast<double>(current_device().l2_bytes) / std::max(operand_bytes(test), 1.0);
  return Operands(test, std::clamp<Index>(static_cast<Index>(std::ceil(copies)), 1, most));
}

HostCopy::HostCopy(const Problem& on_device) : device_(on_device) {
  PerOperand<std::byte*> addresses{};
  for (const Operand operand : kOperands) {
    if (operand == kC && c_is_d(device_)) continue;
    const ConstView view = view_of(device_, operand);
    const Index bytes = extent_bytes(view, device_.batch);
    buffers_.at(operand) = std::make_unique_for_overwrite<std::byte[]>(static_cast<std::size_t>(bytes));
    addresses.at(operand) = buffers_.at(operand).get();
    copy_bytes(addresses.at(operand), view.data, bytes);
  }
  host_ = moved_to(device_, addresses);
}

void HostCopy::upload_inputs(cudaStream_t stream) const {
  for (const Operand operand : kInputs) {
    if (operand == kC && device_.beta == 0) continue;
    const ConstView from = view_of(host_, operand);
    copy_bytes(writable(view_of(device_, operand)).data, from.data, extent_bytes(from, host_.batch), stream);
  }
}

void HostCopy::download_output(cudaStream_t stream) {
  copy_bytes(host_.d.data, device_.d.data, extent_bytes(host_.d, host_.batch), stream);
}

void HostCopy::upload_output(cudaStream_t stream) const {
  copy_bytes(device_.d.data, host_.d.data, extent_bytes(host_.d, host_.batch), stream);
}

}  // namespace gemmsteps
