// Calls that must be refused, naming the argument and leaving D alone, and near misses that must not be.
#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "host/launcher/overlap.hpp"
#include "tests/harness/expect.hpp"

namespace gemmsteps::test {
namespace {

STEP_TEST(BadArguments, !subject.on_cpu()) {
  Trial& trial =
      shared_trial(suited_to(subject, {.m = 6, .n = 5, .k = 7, .batch = 2, .beta = 1, .bias = {BiasAxis::per_row}}));
  trial.reset_output();
  std::vector<double> host(100);
  const auto expect_refused = [&](std::initializer_list<std::string_view> words,
                                  const std::function<void(Problem&)>& spoil) {
    Problem problem = trial.problem();
    spoil(problem);
    expect_refusal(Failure::invalid_argument, words, [&] { run(subject.step, problem); });
  };
  expect_refused({"A is", "negative"}, [](Problem& p) { p.a.rows = p.d.rows = -1; });
  expect_refused({"batch", "negative"}, [](Problem& p) { p.batch = -1; });
  expect_refused({"B.batch_stride"}, [](Problem& p) { p.b.batch_stride = -1; });
  expect_refused({"A.ld", "at least 7"}, [](Problem& p) { p.a.ld = 6; });
  expect_refused({"B.ld"}, [](Problem& p) { p.b.ld = p.b.cols - 1; });
  expect_refused({"C.ld"}, [](Problem& p) { p.c.ld = p.c.cols - 1; });
  expect_refused({"D.ld"}, [](Problem& p) { p.d.ld = p.d.cols - 1; });
  expect_refused({"A spans"}, [](Problem& p) { p.a.ld = Index{1} << 62; });
  expect_refused({"B is", "columns of A"}, [](Problem& p) { p.b.rows = 6; });
  expect_refused({"C is", "must be 6x"}, [](Problem& p) { p.c.rows = 5; });
  expect_refused({"B holds"}, [](Problem& p) { p.b.type = p.a.type == Type::f16 ? Type::bf16 : Type::f16; });
  expect_refused({"precision"},
                 [](Problem& p) { p.precision = p.a.type == Type::f64 ? Precision::f32 : Precision::f64; });
  expect_refused({"A is a null"}, [](Problem& p) { p.a.data = nullptr; });
  expect_refused({"C is a null"}, [](Problem& p) { p.c.data = nullptr; });
  expect_refused({"D is a null"}, [](Problem& p) { p.d.data = nullptr; });
  expect_refused({"B is in host memory"}, [&](Problem& p) { p.b.data = host.data(); });
  expect_refused({"D is in host memory"}, [&](Problem& p) { p.d.data = host.data(); });
  expect_refused({"A's address"}, [](Problem& p) { p.a.data = static_cast<const char*>(p.a.data) + 1; });
  expect_refused({"D shares elements with A"}, [](Problem& p) { p.a.data = p.d.data; });
  expect_refused({"D shares elements with B"}, [](Problem& p) { p.b.data = block_of(p.d, 1, 5, 0, 1, 1).data; });
  expect_refused({"D shares elements with C"}, [](Problem& p) { p.c = block_of(p.d, 0, 1, 0, p.m(), p.n()); });
  expect_refused({"D.batch_stride"}, [](Problem& p) { p.d.batch_stride = 0; });
  expect_refused({"bias is 1x7", "6x1"}, [](Problem& p) { p.bias = block_of(p.a, 0, 0, 0, 1, 7); });
  expect_refused({"bias is 5x1", "6x1"}, [](Problem& p) { p.bias = block_of(p.a, 0, 0, 0, 5, 1); });
  expect_refused({"bias is 6x7"}, [](Problem& p) { p.bias = p.a; });
  expect_refused({"bias holds"}, [](Problem& p) { p.bias->type = p.a.type == Type::f16 ? Type::bf16 : Type::f16; });
  expect_refused({"bias.ld"}, [](Problem& p) { p.bias->ld = 0; });
  expect_refused({"bias is a null"}, [](Problem& p) { p.bias->data = nullptr; });
  expect_refused({"bias is in host memory"}, [&](Problem& p) { p.bias->data = host.data(); });
  expect_refused({"D shares elements with bias"}, [](Problem& p) { p.bias = block_of(p.d, 0, 0, 0, 6, 1); });
  expect_refused({"activation is not"}, [](Problem& p) { p.activation = Activation{kActivationNames.size()}; });
  expect_refused({"swiglu needs an even number"}, [](Problem& p) { p.activation = Activation::swiglu; });
  if (subject.step.op != Op::gemv) {
    const auto gated = [](Problem& p, Index d_cols) {
      p.activation = Activation::swiglu;
      p.b.cols = p.c.cols = 4;
      p.d.cols = d_cols;
    };
    expect_refused({"D is 6x4", "must be 6x2", "swiglu"}, [&](Problem& p) { gated(p, 4); });
    expect_refused({"D shares elements with C"}, [&](Problem& p) {
      p.c = p.d;
      gated(p, 2);
    });
  }

  const Verdict verdict = trial.inspect();
  EXPECT_EQ(verdict.unwritten, verdict.elements);
  EXPECT_EQ(verdict.trampled, 0);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

STEP_TEST(MatrixForAVectorStep, subject.step.op == Op::gemv) {
  Trial& trial = shared_trial({.precision = subject.precision, .m = 2, .n = 2, .k = 2});
  expect_refusal(Failure::unsupported, {subject.step.name, "n = 1"}, [&] { trial.check(subject.step); });
}

STEP_TEST(DeviceMemoryForACpuBaseline, subject.on_cpu()) {
  const Trial& trial = shared_trial(suited_to(subject, {.m = 2, .n = 2, .k = 2}));
  expect_refusal(Failure::invalid_argument, {"host memory"}, [&] { run(subject.step, trial.problem()); });
}

// The update of a blocked factorisation: A, B and D interleave in memory, but share no element.
STEP_TEST(DisjointSlicesOfOneMatrix, subject.is_step()) {
  const Index n = subject.step.op == Op::gemv ? 1 : 23;
  const Operands operands({.precision = subject.precision, .m = 40, .n = 1, .k = 40});
  const View whole = writable(operands.problem().a);
  Problem problem{.a = block_of(whole, 0, 17, 0, 23, 17),
                  .b = block_of(whole, 0, 0, 17, 17, n),
                  .d = block_of(whole, 0, 17, 17, 23, n),
                  .precision = subject.precision};
  const HostCopy before(operands.problem());
  run(subject.step, problem);
  const HostCopy after(operands.problem());
  for (Index i = 0; i < whole.rows * whole.cols; ++i) {
    const Position at = position_of(i, whole.rows, whole.cols, Layout::row_major);
    const auto old = [&](Index row, Index col) { return read_element(before.problem().a, {0, row, col}); };
    const bool in_d = at.row >= 17 && at.col >= 17 && at.col < 17 + n;
    double expected = in_d ? 0 : old(at.row, at.col);
    for (Index k = 0; in_d && k < 17; ++k) expected += old(at.row, k) * old(k, at.col);
    ASSERT_EQ(read_element(after.problem().a, at), rounded_to(whole.type, expected)) << at.row << ", " << at.col;
  }
}

// The address of every byte in the view, once for each element that holds it.
std::multiset<Index> bytes_of(const ConstView& view, Index batch) {
  std::multiset<Index> bytes;
  const Index size = size_of(view.type), start = reinterpret_cast<std::intptr_t>(view.data);
  for (Index i = 0; i < view.rows * view.cols * batch * size; ++i) {
    bytes.insert(start + offset_of(view, position_of(i / size, view.rows, view.cols, view.layout)) * size + i % size);
  }
  return bytes;
}

TEST(Overlap, AgreesWithBruteForce) {
  std::mt19937 random(1);
  const auto below = [&](unsigned count) { return static_cast<Index>(random() % count); };
  const std::vector<float> memory(1000);
  const auto random_view = [&] {
    ConstView view{&memory.at(below(30)), below(2) == 0 ? Type::f16 : Type::f32, 1 + below(4), 1 + below(4),
                   below(2) == 0 ? Layout::row_major : Layout::col_major};
    view.ld = stored_cols(view) + below(14);
    view.batch_stride = below(40);
    return view;
  };
  std::array<int, 2> outcomes{};
  for (int trial = 0; trial < 20'000; ++trial) {
    const ConstView first = random_view(), second = random_view();
    const Index batch = 1 + below(4);
    const std::multiset<Index> ours = bytes_of(first, batch);
    const bool shared = std::ranges::any_of(bytes_of(second, batch), [&](Index byte) { return ours.contains(byte); });
    ASSERT_EQ(share_elements(first, second, batch), shared) << "trial " << trial;
    ASSERT_EQ(batch_overlaps_itself(first, batch), std::ranges::adjacent_find(ours) != ours.end()) << "trial " << trial;
    ++outcomes.at(shared ? 1 : 0);
  }
  EXPECT_GT(std::min(outcomes[0], outcomes[1]), 2000);
}

}  // namespace
}  // namespace gemmsteps::test
