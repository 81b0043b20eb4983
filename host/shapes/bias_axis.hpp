// Which way a bias runs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gemmsteps {

// A linear layer has one value per column.
enum class BiasAxis : std::uint8_t { none, per_column, per_row };

inline constexpr std::array<std::string_view, 3> kBiasAxisNames{"none", "per_column", "per_row"};

constexpr std::string_view name_of(BiasAxis axis) { return kBiasAxisNames.at(static_cast<std::size_t>(axis)); }

}  // namespace gemmsteps
