// Runs cases through a subject and the checker. The first wrong result fails the test, with one line.
#pragma once

#include <memory>
#include <optional>

#include "host/verify/trial.hpp"
#include "tests/harness/cases.hpp"
#include "tests/harness/subject.hpp"

namespace gemmsteps::test {

// The plans to try on a problem, of which it may read sizes and addresses.
using Plans = std::function<std::vector<Plan>(const Step&, const Problem&)>;

struct Options {
  // By default only the step's own choice runs, on the library's pool. These run on a caller's workspace that is
  // exactly as large as workspace_bytes says, and full of NaN.
  Plans plans;
  Edit edit;
  std::optional<double> first_element;  // what D[0, 0] must be
  bool worth_the_time = false;          // runs on a CPU too, although it is more than one test's share
};

// Gives the cases the subject's precision; a matrix-vector step gets each once with n = 1 and once with m = 1.
// The test is skipped if they are too much for the CPU that would run them, or for the card's memory.
void expect_right(const Subject& subject, const Cases& cases, const Options& options = {});

// The step's candidate_plans. Those of `auto` leave out what is slow on the problem, which on small problems is most
// of its kernels, so this adds the cheapest plan of each kernel for each way of splitting K.
std::vector<Plan> every_kernel(const Step& step, const Problem& problem);

// The same as expect_right, with every plan that candidate_plans lists.
void expect_every_plan_right(const Subject& subject, const Cases& cases, Options options = {});

// The case as the subject can run it: in its precision, and with n = 1 (for swiglu m = 1) for a matrix-vector step.
Case suited_to(const Subject& subject, Case test);

// Trials are kept, while there is room, for the next step that needs the same one.
Trial& shared_trial(const Case& test);

// Fails the test unless `call` throws this failure, with all these words in its message.
void expect_refusal(Failure failure, std::initializer_list<std::string_view> words, const std::function<void()>& call);

inline constexpr const char* kTooLarge = "too large for a CPU";

struct DestroyStream {
  void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
};
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, DestroyStream>;

// It does not wait for the default stream, nor that for it.
Stream side_stream();

}  // namespace gemmsteps::test
