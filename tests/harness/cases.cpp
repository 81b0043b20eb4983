#include "tests/harness/cases.hpp"

#include <array>
#include <cmath>
#include <random>

#include "host/verify/operands.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/views.hpp"

namespace gemmsteps::test {

Case laid_out(Case test, std::string_view letters) {
  const std::array placements{&test.a, &test.b, &test.d, &test.c};
  for (std::size_t i = 0; i < letters.size(); ++i) {
    placements.at(i)->layout = letters[i] == 'n' ? Layout::row_major : Layout::col_major;
  }
  return test;
}

Cases in_all_layouts(const Cases& cases) {
  Cases result;
  for (const Case& test : cases) {
    for (const char* letters : {"nn", "nt", "tn", "tt"}) result.push_back(laid_out(test, letters));
  }
  return result;
}

Cases in_both_checks(const Cases& cases) {
  Cases result;
  for (Case test : cases) {
    for (const Inputs inputs : {Inputs::integers, Inputs::normal}) {
      test.inputs = inputs;
      result.push_back(test);
    }
  }
  return result;
}

Case aligned(Case test) {
  const auto align = [](Placement& placement, Index rows, Index cols) {
    placement.padding = 0;
    placement.ld = round_up((placement.layout == Layout::row_major ? cols : rows) + 1, 8);
  };
  align(test.a, test.m, test.k);
  align(test.b, test.k, test.n);
  align(test.c, test.m, test.n);
  align(test.d, test.m, outline(test).d.cols);
  return test;
}

Case random_case(std::uint64_t seed, Index largest) {
  std::mt19937_64 random(seed);
  const auto below = [&](std::uint64_t count) { return static_cast<Index>(random() % count); };
  const auto one_of = [&](std::initializer_list<double> values) { return values.begin()[below(values.size())]; };
  const auto size = [&] {
    const double share = static_cast<double>(below(1000)) / 999;
    const auto drawn =
        static_cast<Index>(below(2) == 0 ? std::pow(largest, share) : static_cast<double>(largest) * share);
    return round_up(std::max<Index>(drawn, 1), below(3) == 0 ? 8 : 1);
  };
  const auto placement = [&] {
    const bool plain = below(2) == 0;
    return Placement{.layout = below(2) == 0 ? Layout::row_major : Layout::col_major,
                     .padding = plain ? 0 : below(10),
                     .offset = plain ? 0 : below(9)};
  };
  Case test{.m = size(),
            .n = size(),
            .k = size(),
            .batch = below(3) == 0 ? 2 + below(2) : 1,
            .a = placement(),
            .b = placement(),
            .c = placement(),
            .d = placement(),
            .alpha = one_of({1, 1, -2, 0.5, 0.7}),
            .beta = one_of({0, 0, 1, -0.5, 1.3}),
            .in_place = below(2) == 0,
            .float_output = below(3) == 0,
            .bare_inputs = below(2) == 0,
            .seed = seed};
  if (below(3) == 0) test = aligned(test);
  for (Placement* input : {&test.a, &test.b, &test.c}) {
    if (test.batch > 1 && below(4) == 0) input->batch_stride = 0;
  }
  return test;
}

Case with_epilogue(Case test, BiasAxis axis, Activation activation) {
  test.bias.axis = axis;
  test.activation = activation;
  if (activation == Activation::swiglu) test.n *= 2;
  return test;
}

Case random_case_with_epilogue(std::uint64_t seed, Index largest) {
  std::mt19937_64 random(~seed);
  const auto below = [&](std::size_t count) { return static_cast<Index>(random() % count); };
  Case test = random_case(seed, largest);
  const bool was_aligned = test.a.ld > 0;
  test.bias = {
      .as_floats = below(2) == 0, .batched = below(2) == 0, .stride = 1 + 2 * (below(3) / 2), .offset = below(3) / 2};
  const auto axis = static_cast<BiasAxis>((1 + below(5)) % kBiasAxisNames.size());
  test = with_epilogue(test, axis, static_cast<Activation>(below(kActivationNames.size())));
  return was_aligned ? aligned(test) : test;
}

Edit with_elements(const Elements& a, const Elements& b, const Elements& c) {
  return [=](const Problem& problem) {
    const HostCopy copy(problem);
    const Problem& host = copy.problem();
    for (const auto& [view, elements] : {std::pair{host.a, a}, std::pair{host.b, b}, std::pair{host.c, c}}) {
      for (Index i = 0; elements && i < view.rows * view.cols * host.batch; ++i) {
        const Position at = position_of(i, view.rows, view.cols, view.layout);
        write_element(writable(view), at, elements(at, read_element(view, at)));
      }
    }
    copy.upload_inputs();
  };
}

Elements all(double value) {
  return [value](Position /*at*/, double /*present*/) { return value; };
}

double first_element(const Problem& problem) {
  alignas(double) std::array<std::byte, sizeof(double)> bytes{};
  copy_bytes(bytes.data(), problem.d.data, size_of(problem.d.type));
  return read_element(ConstView{bytes.data(), problem.d.type}, {});
}

}  // namespace gemmsteps::test
