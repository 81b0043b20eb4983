#include "host/auto/costs.hpp"

#include <cmath>
#include <iomanip>
#include <sstream>
#include <stdexcept>

namespace gemmsteps {
namespace {

constexpr double kAny = 1e6;
constexpr int kNameWidth = 17, kLeastWidth = 8;

template <class Row>
struct Column {
  std::string_view name;
  double Row::* member;
  double least = 0, most = kAny;
};

// No limit lets a price fall below the roofline.
constexpr auto kKernelColumns = std::to_array<Column<KernelCosts>>({
    {"launch", &KernelCosts::launch},
    {"block", &KernelCosts::block},
    {"step", &KernelCosts::step},
    {"load", &KernelCosts::load},
    {"operand", &KernelCosts::operand},
    {"store", &KernelCosts::store},
    {"scattered", &KernelCosts::scattered},
    {"math", &KernelCosts::math, 1},
    {"exposed", &KernelCosts::exposed, 0, 1},
    {"warps", &KernelCosts::warps},
});

constexpr auto kCardColumns = std::to_array<Column<CardCosts>>({
    {"memory", &CardCosts::memory, 1},
    {"epilogue", &CardCosts::epilogue},
    {"l2_request", &CardCosts::l2_request},
    {"round_trip", &CardCosts::round_trip},
    {"output_trip", &CardCosts::output_trip},
    {"contention", &CardCosts::contention, 0, 1},
    {"multicast_start", &CardCosts::multicast_start},
    {"multicast_step", &CardCosts::multicast_step},
    {"sum_start", &CardCosts::sum_start},
    {"sum_peer", &CardCosts::sum_peer},
    {"sum_line", &CardCosts::sum_line},
});

std::string_view name_of_row(std::size_t row) {
  if (row < kFamilies.size()) return kFamilies.at(row).name;
  return row == kCopyPass ? "copy_pass" : "sum_pass";
}

// Calls heading(columns) at the top of each table, and row(name, values, columns) for each of its rows.
template <class AnyCosts, class Heading, class Row>
void walk(AnyCosts& costs, const Heading& heading, const Row& row) {
  heading(kKernelColumns);
  for (std::size_t i = 0; i < costs.kernels.size(); ++i) row(name_of_row(i), costs.kernels.at(i), kKernelColumns);
  heading(kCardColumns);
  row("card", costs.card, kCardColumns);
}

auto width_of(std::string_view name) { return std::setw(std::max(static_cast<int>(name.size()), kLeastWidth)); }

}  // namespace

std::vector<Coefficient> coefficients_of(Costs& costs) {
  std::vector<Coefficient> all;
  walk(
      costs, [](const auto&) {},
      [&](std::string_view, auto& values, const auto& columns) {
        for (const auto& column : columns) all.push_back({&(values.*column.member), column.least, column.most});
      });
  return all;
}

std::string text_of(const Costs& costs) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  const auto start = [&](std::string_view name) { text << std::left << std::setw(kNameWidth) << name << std::right; };
  walk(
      costs,
      [&](const auto& columns) {
        start("costs");
        for (const auto& column : columns) text << ' ' << width_of(column.name) << column.name;
        text << '\n';
      },
      [&](std::string_view name, const auto& values, const auto& columns) {
        start(name);
        for (const auto& column : columns)
          text << ' ' << width_of(column.name) << std::round(values.*column.member * 1e3) / 1e3;
        text << '\n';
      });
  return text.str();
}

Costs read_costs(std::istream& text) {
  text.imbue(std::locale::classic());  // whatever the program's is
  const auto require = [](bool is_right, std::string_view name) {
    if (!is_right) throw std::invalid_argument("its costs do not fit this version's model, at " + std::string(name));
  };
  const auto expect = [&](std::string_view name) {
    std::string word;
    require(text >> word && word == name, name);
  };
  Costs costs;
  walk(
      costs,
      [&](const auto& columns) {
        expect("costs");
        for (const auto& column : columns) expect(column.name);
      },
      [&](std::string_view name, auto& values, const auto& columns) {
        expect(name);
        for (const auto& column : columns) {
          double& value = values.*column.member;
          require(text >> value && value >= column.least && value <= column.most, name);
        }
      });
  return costs;
}

const Costs& built_in_costs() {
  static const Costs costs = [] {
    std::istringstream text(
#include "host/auto/built_in_costs.inc"
    );
    return read_costs(text);
  }();
  return costs;
}

}  // namespace gemmsteps
