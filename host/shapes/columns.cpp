#include "host/shapes/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "host/shapes/cells.hpp"

namespace gemmsteps {
namespace {

constexpr std::size_t kMostColumns = 16'384;  // a whole row of a spreadsheet

bool is_order(std::string_view cell) { return order_named(cell).has_value(); }
bool is_bias(std::string_view cell) { return bias_named(cell).has_value(); }
bool is_activation(std::string_view cell) { return activation_named(cell).has_value(); }
bool is_scaling(std::string_view cell) { return scaling_named(cell).has_value(); }

struct Meaning {
  std::string_view column;
  std::string_view headings;  // as letters_and_digits leaves them
  // For headings that may mean anything: the column is ours only if one of its cells fits.
  bool (*fits)(std::string_view cell) = nullptr;
};

constexpr auto kMeanings = std::to_array<Meaning>({
    {"m", "m"},
    {"n", "n"},
    {"k", "k"},
    {"name", "name"},
    {"batch", "batch batches batchsize batchcount"},
    {"trans_a", "transa transposea at"},
    {"trans_b", "transb transposeb bt"},
    {"layout", "layout"},
    {"order", "order major storage", is_order},
    {"alpha", "alpha"},
    {"beta", "beta"},
    {"bias", "bias", is_bias},
    {"activation", "activation", is_activation},
    {"scales", "scales", is_scaling},
    {"lda", "lda"},
    {"ldb", "ldb"},
    {"ldc", "ldc"},
    {"ldd", "ldd"},
    {"stride_a", "stridea batchstridea"},
    {"stride_b", "strideb batchstrideb"},
    {"stride_c", "stridec batchstridec"},
    {"stride_d", "strided batchstrided"},
    {"dtype", "dtype datatype intype indtype inputtype inputdtype"},
    {"precision", "precision"},
    {"type", "type", looks_like_element},
    {"a", "atype typea adtype dtypea"},
    {"b", "btype typeb bdtype dtypeb"},
    {"c", "ctype typec cdtype dtypec"},
    {"d", "typed ddtype dtyped outtype outdtype outputtype outputdtype"},
    {"a", "a lhs", looks_like_element},
    {"b", "b rhs", looks_like_element},
    {"c", "c", looks_like_element},
    {"d", "d result out output", looks_like_element},
    {"compute_type", "computetype accum accumulator acctype accumtype"},
    {"op_kind", "opkind operationkind"},
    {"grouped_gemm", "groupedgemm"},
    {"activation_type", "activationtype"},
    {"bias_vector", "biasvector"},
});

const Meaning* meaning_of(std::string_view heading) {
  // Only its underscore tells D's type from dtype.
  const std::string word = lower_case(heading) == "d_type" ? "typed" : letters_and_digits(heading);
  const auto found = std::ranges::find_if(kMeanings, [&](const Meaning& meaning) {
    return fmt::format(" {} ", meaning.headings).find(" " + word + " ") != std::string::npos;
  });
  return found == kMeanings.end() ? nullptr : &*found;
}

// The heading that gives away a column-major tool: hipblaslt-Gflops, DeepBench's a_t, or BLAS's own transA beside lda.
std::string sign_of_blas(const Columns& columns, const std::string& transpose) {
  constexpr std::array kSigns{"rocblasgflops", "hipblasgflops", "hipblasltgflops", "groupedgemm", "at", "bt"};
  for (const std::string& heading : columns.headings) {
    if (std::ranges::count(kSigns, letters_and_digits(heading)) > 0) return heading;
  }
  return columns.places.contains("lda") && transpose.find('_') == std::string::npos ? transpose + " and lda" : "";
}

void choose_order(Columns& columns) {
  const auto place = columns.places.find(columns.places.contains("trans_a") ? "trans_a" : "trans_b");
  if (columns.places.contains("order") || place == columns.places.end()) return;
  const std::string& transpose = columns.headings[place->second];
  if (const std::string sign = sign_of_blas(columns, transpose); !sign.empty()) {
    columns.order = Layout::col_major;
    columns.notes.push_back(fmt::format(
        "read as column-major, as in BLAS, because of {}; a column `order` with `row` says otherwise", sign));
  } else if (columns.places.contains("lda") || transpose.find('_') == std::string::npos) {
    columns.notes.emplace_back("read as row-major; if its transposes are BLAS's, add a column `order` with `col`");
  }
}

}  // namespace

std::vector<std::string> headings_of(const Row& header) {
  std::vector<std::string> headings = header.cells;
  for (std::string& heading : headings) {
    const std::size_t end = heading.find("]:");
    if (heading.starts_with('[') && end != std::string::npos) heading.erase(0, end + 2);
  }
  return headings;
}

bool is_header(const Row& row) {
  std::vector<std::string> words = headings_of(row);
  std::ranges::transform(words, words.begin(), letters_and_digits);
  return std::ranges::all_of(std::array{"m", "n", "k"},
                             [&](const char* size) { return std::ranges::count(words, size) > 0; });
}

Columns::Columns(const Row& header, std::span<const Row> rows) : headings(headings_of(header)) {
  std::string passed_over;
  if (headings.size() > kMostColumns) {
    throw std::invalid_argument(fmt::format("line {}: more than {} columns", header.line, kMostColumns));
  }
  for (std::size_t i = 0; i < headings.size(); ++i) {
    const auto any_cell = [&](const auto& test) {
      return std::ranges::any_of(rows, [&](const Row& row) { return i < row.cells.size() && test(row.cells[i]); });
    };
    const Meaning* meaning = meaning_of(headings[i]);
    if (meaning != nullptr && (meaning->fits == nullptr || any_cell(meaning->fits))) {
      if (places.emplace(meaning->column, i).second) continue;
      throw std::invalid_argument(
          fmt::format("line {}: two columns are called {}; keep one", header.line, meaning->column));
    }
    if (headings[i].empty() && !any_cell([](const std::string& cell) { return !cell.empty(); })) continue;
    passed_over +=
        (passed_over.empty() ? "" : ", ") + (headings[i].empty() ? fmt::format("number {}", i + 1) : headings[i]);
  }
  if (places.contains("layout") && (places.contains("trans_a") || places.contains("trans_b"))) {
    throw std::invalid_argument(fmt::format("line {}: give either layout or trans_a and trans_b", header.line));
  }
  choose_order(*this);
  if (!passed_over.empty()) notes.push_back("columns passed over: " + passed_over);
}

}  // namespace gemmsteps
