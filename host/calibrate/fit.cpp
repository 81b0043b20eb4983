// The loss has three parts: how far predictions are from the times, how much slower than the best plan the picks are,
// and how far the coefficients have moved. All are in logarithms, and so are the unknowns.
#include "host/calibrate/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/auto/cost_model.hpp"
#include "host/calibrate/normal_equations.hpp"
#include "host/launcher/plan.hpp"

namespace gemmsteps {
namespace {

// The fit first gets the times right, and then the picks, ever more sharply.
struct Phase {
  double regret_weight;
  double softness;  // a plan that is priced this much higher is picked e times less often
  int iterations;
};
constexpr std::array<Phase, 3> kPhases{{{0, 1, 12}, {0.5, 0.04, 8}, {1.5, 0.02, 10}}};

constexpr double kOutlier = 0.08;  // errors beyond this count in proportion, and not as their square
constexpr double kAnchor = 0.002;  // the weight of a coefficient's move, where a problem's errors have 1
constexpr double kTiny = 1e-4;     // keeps a coefficient that has reached its limit able to leave it
constexpr double kNudge = 1e-4, kLongestStep = 1;

struct Sample {
  PlanWork launches;
  double log_time, regret;
};
using Samples = std::vector<Sample>;  // of one problem

std::vector<Samples> samples_of(const Timings& timings, bool held_out) {
  std::vector<Samples> problems;
  for (std::size_t i = 0; i < timings.problems.size(); ++i) {
    if (is_held_out(i) != held_out) continue;
    const auto& [test, plans] = timings.problems[i];
    const Problem problem = normalized(outline(test));
    const double best = std::ranges::min(plans, {}, &PlanTiming::microseconds).microseconds;
    Samples& samples = problems.emplace_back();
    for (const auto& [plan, microseconds] : plans) {
      samples.push_back({{}, std::log(microseconds), std::log(microseconds / best)});
      count_work(plan, problem, timings.device, timings.peaks, samples.back().launches);
    }
  }
  return problems;
}

// The loss of one problem, and its derivatives by the logarithm of each plan's prediction.
struct ProblemLoss {
  double value = 0;
  std::vector<double> slopes;
  std::vector<double> curvatures, pulls;  // the second derivatives of the errors, and roughly those of the regret

  ProblemLoss(const Samples& samples, const std::vector<double>& predicted, const Phase& phase) {
    std::vector<double> prices, shares;
    for (std::size_t i = 0; i < samples.size(); ++i)
      prices.push_back(predicted[i] + preference_of(samples[i].launches));
    const double cheapest = std::ranges::min(prices);
    for (const double price : prices) shares.push_back(std::pow(cheapest / price, 1 / phase.softness));
    const double all_shares = std::reduce(shares.begin(), shares.end());
    double regret = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) regret += (shares[i] /= all_shares) * samples[i].regret;
    value = phase.regret_weight * regret;

    for (std::size_t i = 0; i < samples.size(); ++i) {
      const double error = std::log(predicted[i]) - samples[i].log_time, softened = std::hypot(error, kOutlier);
      const double weight = 1 / static_cast<double>(samples.size());
      const double pull = phase.regret_weight * shares[i] * (regret - samples[i].regret) / phase.softness;
      value += weight * (softened - kOutlier);
      slopes.push_back(weight * error / softened + pull);
      curvatures.push_back(weight / softened);
      pulls.push_back(std::abs(pull) / phase.softness);
    }
  }
};

class Fitter {
 public:
  Fitter(const Timings& timings, const Costs& start)
      : peaks_(timings.peaks),
        problems_(samples_of(timings, false)),
        costs_(start),
        coefficients_(coefficients_of(costs_)) {
    for (const Coefficient& each : coefficients_) start_.push_back(std::log(std::max(*each.value - each.least, kTiny)));
    move_to(start_);
  }

  Costs fit() {
    for (const Phase& phase : kPhases) {
      double damping = 1;
      for (int i = 0; i < phase.iterations; ++i) {
        if (!improve(phase, damping)) break;
      }
    }
    return costs_;
  }

 private:
  [[nodiscard]] double value_at(std::size_t index, double unknown) const {
    return coefficients_[index].least + std::exp(unknown);
  }

  void move_to(const std::vector<double>& unknowns) {
    unknowns_ = unknowns;
    for (std::size_t i = 0; i < unknowns.size(); ++i) {
      const Coefficient& each = coefficients_[i];
      unknowns_[i] = std::clamp(unknowns[i], std::log(kTiny), std::log(each.most - each.least));
      *each.value = std::min(value_at(i, unknowns_[i]), each.most);
    }
  }

  [[nodiscard]] std::vector<double> predictions(const Samples& samples) const {
    std::vector<double> predicted;
    for (const Sample& sample : samples) predicted.push_back(microseconds_of(sample.launches, peaks_, costs_));
    return predicted;
  }

  [[nodiscard]] double loss(const Phase& phase) const {
    double total = 0;
    for (const Samples& samples : problems_) total += ProblemLoss(samples, predictions(samples), phase).value;
    for (std::size_t i = 0; i < start_.size(); ++i) total += kAnchor * std::pow(unknowns_[i] - start_[i], 2) / 2;
    return total;
  }

  // Of the logarithm of a prediction. A launch depends only on its own row of costs, and on the card's.
  Gradient gradient_of(const Sample& sample, double predicted) {
    constexpr std::size_t kPerRow = sizeof(KernelCosts) / sizeof(double);
    Gradient gradient;
    for (const LaunchWork& launch : sample.launches) {
      const double before = microseconds_of(launch, peaks_, costs_);
      const auto nudge = [&](std::size_t i) {
        const Coefficient& each = coefficients_[i];
        const double value = std::exchange(*each.value, *each.value + kNudge * (*each.value - each.least));
        const double change = microseconds_of(launch, peaks_, costs_) - before;
        *each.value = value;
        if (change != 0) gradient.emplace_back(i, change / kNudge / predicted);
      };
      for (std::size_t i = 0; i < kPerRow; ++i) nudge(launch.row * kPerRow + i);
      for (std::size_t i = costs_.kernels.size() * kPerRow; i < coefficients_.size(); ++i) nudge(i);
    }
    return gradient;
  }

  NormalEquations approximate(const Phase& phase) {
    NormalEquations equations(unknowns_.size());
    for (const Samples& samples : problems_) {
      const std::vector<double> predicted = predictions(samples);
      const ProblemLoss loss(samples, predicted, phase);
      // Regret does not change if all of a problem's prices move together.
      const double all_pulls = std::reduce(loss.pulls.begin(), loss.pulls.end());
      std::vector<double> together(unknowns_.size());
      for (std::size_t i = 0; i < samples.size(); ++i) {
        const Gradient gradient = gradient_of(samples[i], predicted[i]);
        equations.add(gradient, loss.slopes[i], loss.curvatures[i] + loss.pulls[i]);
        for (const auto& [index, derivative] : gradient) together[index] += loss.pulls[i] * derivative;
      }
      Gradient common;
      for (std::size_t i = 0; i < together.size(); ++i) {
        if (together[i] != 0) common.emplace_back(i, together[i] / all_pulls);
      }
      equations.add(common, 0, -all_pulls);
    }
    for (std::size_t i = 0; i < start_.size(); ++i)
      equations.add({{i, 1}}, kAnchor * (unknowns_[i] - start_[i]), kAnchor);
    return equations;
  }

  // Returns whether it found a step that lowers the loss.
  bool improve(const Phase& phase, double& damping) {
    const NormalEquations equations = approximate(phase);
    const std::vector<double> from = unknowns_;
    const double before = loss(phase);
    for (; damping < 1e5; damping *= 5) {
      std::vector<double> to = equations.step(damping);
      for (std::size_t i = 0; i < to.size(); ++i) to[i] = from[i] + std::clamp(to[i], -kLongestStep, kLongestStep);
      move_to(to);
      if (loss(phase) < before) {
        damping /= 5;
        return true;
      }
      move_to(from);
    }
    return false;
  }

  Peaks peaks_;
  std::vector<Samples> problems_;
  Costs costs_;
  std::vector<Coefficient> coefficients_;  // they point into costs_
  std::vector<double> start_, unknowns_;
};

}  // namespace

Costs fit_costs(const Timings& timings, const Costs& start) { return Fitter(timings, start).fit(); }

Score score_of(const Timings& timings, const Costs& costs) {
  Score score;
  double regrets = 0;
  std::vector<double> errors;
  for (const Samples& samples : samples_of(timings, true)) {
    const auto price = [&](const Sample& sample) { return price_of(sample.launches, timings.peaks, costs); };
    const double regret = std::ranges::min_element(samples, {}, price)->regret;
    ++score.problems;
    regrets += regret;
    score.worst = std::max(score.worst, std::exp(regret));
    for (const Sample& sample : samples) {
      errors.push_back(
          std::abs(microseconds_of(sample.launches, timings.peaks, costs) / std::exp(sample.log_time) - 1));
    }
  }
  if (errors.empty()) return score;
  std::ranges::sort(errors);
  score.regret = std::exp(regrets / score.problems);
  score.error = errors[errors.size() / 2];
  return score;
}

}  // namespace gemmsteps
