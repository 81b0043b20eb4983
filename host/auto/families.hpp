// The families that `auto` chooses among, and their kernels.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "kernels/tuned/families.hpp"
#include "kernels/tuned/workload.hpp"

namespace gemmsteps {

struct FamilyFacts {
  Family family;
  std::string_view name;
  std::vector<Kernel> (*kernels)();
  Workload (*workload)(const KernelCall&);
  std::vector<Kernel> (*kernels_of_8_bits)() = nullptr;
};

inline constexpr std::array<FamilyFacts, 12> kFamilies{{
    {Family::wgmma_persistent, "wgmma_persistent", wgmma_persistent_kernels, wgmma_persistent_workload,
     wgmma_persistent_8_bit_kernels},
    {Family::skinny_wgmma, "skinny_wgmma", skinny_wgmma_kernels, skinny_wgmma_workload, skinny_wgmma_8_bit_kernels},
    {Family::split_bf16x6, "split_bf16x6", split_bf16x6_kernels, split_workload},
    {Family::split_fp16x3, "split_fp16x3", split_fp16x3_kernels, split_workload},
    {Family::skinny_split, "skinny_split", skinny_split_kernels, skinny_split_workload},
    {Family::mma_sync, "mma_sync", mma_sync_kernels, mma_sync_workload, mma_sync_8_bit_kernels},
    {Family::pipelined, "pipelined", pipelined_kernels, pipelined_workload},
    {Family::gemv_split, "gemv_split", gemv_split_kernels, gemv_split_workload},
    {Family::patch_per_thread, "patch_per_thread", patch_per_thread_kernels, patch_workload},
    {Family::patch_per_warp, "patch_per_warp", patch_per_warp_kernels, patch_workload},
    {Family::deep, "deep", deep_kernels, patch_workload},
    {Family::thin_mma, "thin_mma", thin_mma_kernels, thin_mma_workload},
}};

constexpr std::size_t index_of(Family family) { return static_cast<std::size_t>(family) - 1; }

static_assert(std::ranges::all_of(kFamilies,
                                  [](const FamilyFacts& each) {
                                    return &each == &kFamilies.at(index_of(each.family));
                                  }),
              "the table is indexed by its enumeration");

}  // namespace gemmsteps
