// A tile of an outer x K operand in shared memory, in the form that TMA writes and wgmma reads.
//
// The tile keeps the operand's layout. Its stored rows are cut into panels at most 128 bytes wide, stored one after
// another, and within a panel each stored row's 16-byte chunks are swizzled by the stored row's number.
#pragma once

#include <cstdint>

#include "kernels/core/matrix.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/tiles/tensor_map.hpp"

namespace gemmsteps {

// The 2^bits blocks of a cluster that want the same tile, and which of them this is.
struct Multicast {
  int bits = 0, rank = 0;
  std::uint16_t mask = 0;  // their places in the cluster
};

struct StageMulticast {
  Multicast a, b;
};

// Where a tile comes from, all along K.
struct TileSource {
  const CUtensorMap* map;
  int outer, matrix;
  int bytes;  // the first so many of the tile; the rest is outside the operand
  Multicast multicast;
};

template <class T, Layout L, int Outer, int Depth>
struct alignas(1024) TmaTile {
  using Element = Stored<T>;
  static constexpr bool kAlongK = L == Layout::row_major;
  static constexpr int kStoredRows = kAlongK ? Outer : Depth, kLength = kAlongK ? Depth : Outer;
  static constexpr int kRowBytes = kLength * sizeof(Element);
  static constexpr int kPanelBytes = kRowBytes % 128 == 0 ? 128 : (kRowBytes % 64 == 0 ? 64 : 32);
  static constexpr int kPanelWidth = kPanelBytes / sizeof(Element), kPanels = kLength / kPanelWidth;
  static_assert(kRowBytes % 32 == 0 && kStoredRows % 16 == 0 && kStoredRows <= 256 &&
                    kStoredRows * kRowBytes % 1024 == 0,
                "a TMA tile must be 16 to 256 stored rows, in steps of 16, of a multiple of 32 bytes");

  Element elements[Outer * Depth];

  // A pair of blocks divide the panels between them if they can, and otherwise the stored rows of each panel.
  static TensorMap map(const Matrix<T, L>& operand, Index batch, const Context& context, int multicast = 1) {
    const Box box{kPanelBytes, multicast == 2 && kPanels % 2 == 0 ? kStoredRows : kStoredRows / multicast,
                  std::is_same_v<T, tf32>};
    return make_tensor_map(operand.view(), batch, box, context);
  }

  // Makes the map for the last tile of an operand, if that is not whole.
  static Trim trim(const Matrix<T, L>& operand, Index batch, const Context& context, CUtensorMap& edge) {
    const int inside = operand.rows % Outer, stored_row_count = kAlongK ? inside : kStoredRows;
    const int panels = kAlongK ? kPanels : ceil_div(inside, kPanelWidth);
    static_assert(!kAlongK || kPanels == 1, "shorter panels would no longer follow each other");
    const Box box{kPanelBytes, stored_row_count, std::is_same_v<T, tf32>};
    if (inside > 0) edge = make_tensor_map(operand.view(), batch, box, context).map;
    return {static_cast<int>(operand.rows - inside), panels * stored_row_count * kPanelBytes,
            is_batched(operand.view(), batch)};
  }

  // One thread starts loading the tile at (outer, k). The barrier gets sizeof *this bytes, however many are inside.
  __device__ __forceinline__ void load(const TensorMap& from, int outer, int k, int matrix, ptx::Barrier& barrier,
                                       Multicast multicast = {}) {
    load({&from.map, outer, matrix * from.batched, sizeof elements, multicast}, k, barrier);
  }

  static __device__ __forceinline__ void prefetch(const TensorMap& from, int outer, int k, int matrix,
                                                  Multicast multicast = {}) {
    for_each_box(outer, k, matrix * from.batched, multicast,
                 [&](int, ptx::BoxOrigin origin) { ptx::prefetch_box(from.map, origin); });
  }

  // Only whole tiles are shared.
  static __device__ __forceinline__ TileSource source(const CUtensorMap& whole, const CUtensorMap& edge,
                                                      const Trim& trim, int outer, int matrix,
                                                      Multicast multicast = {}) {
    if (outer < trim.first) return {&whole, outer, matrix * trim.batched, sizeof elements, multicast};
    return {&edge, outer, matrix * trim.batched, outer == trim.first ? trim.bytes : 0, {}};
  }

  // Whether the tile is not shared and takes all its boxes, so that loading it needs no branch.
  static __device__ __forceinline__ bool is_simple(const TileSource& from) {
    return from.multicast.bits == 0 && from.bytes > (kPanels - 1) * kStoredRows * kPanelBytes;
  }

  template <bool IsSimple = false>
  __device__ __forceinline__ void load(const TileSource& from, int k, ptx::Barrier& barrier) {
    if (!IsSimple && from.multicast.bits > 0) {
      return for_each_box(from.outer, k, from.matrix, from.multicast, [&](int offset, ptx::BoxOrigin origin) {
        ptx::multicast_box(elements + offset, *from.map, origin, barrier, from.multicast.mask);
      });
    }
    for_each_box(from.outer, k, from.matrix, {}, [&](int offset, ptx::BoxOrigin origin) {
      if (IsSimple || offset * static_cast<int>(sizeof(Element)) < from.bytes)
        ptx::load_box(elements + offset, *from.map, origin, barrier);
    });
  }

  // What tells wgmma where the part from (outer, k) on is, and how to step through it.
  __device__ __forceinline__ std::uint64_t descriptor(int outer, int k) const {
    constexpr std::uint64_t kNextPanel = kStoredRows * kPanelBytes, kNextEightRows = 8 * kPanelBytes;
    constexpr std::uint64_t kSwizzle = kPanelBytes == 128 ? 1 : (kPanelBytes == 64 ? 2 : 3);
    const std::uint32_t start =
        ptx::shared_address(elements) % (1U << 18) / 16 + offset(outer, k) / kVectorWidth<Element>;
    return (start + static_cast<std::uint32_t>(kNextPanel / 16 << 16)) | kNextEightRows / 16 << 32 | kSwizzle << 62;
  }

  // Base and step share no bits, so they can be swizzled apart.
  __device__ __forceinline__ Element& at(Stepped outer, Stepped k) {
    const int step = offset(outer.step, k.step), shuffled = step % kPanelWidth;
    return (elements + (offset(outer.base, k.base) ^ shuffled))[step - shuffled];
  }

  static __device__ constexpr int offset(unsigned outer, unsigned k) {
    const unsigned stored_row = kAlongK ? outer : k, position = kAlongK ? k : outer;
    const unsigned shuffle = stored_row / (128 / kPanelBytes) % (kPanelBytes / kVectorBytes) * kVectorWidth<Element>;
    return (position / kPanelWidth * kStoredRows + stored_row) * kPanelWidth + (position % kPanelWidth ^ shuffle);
  }

 private:
  // This block's share of the boxes: visit(where it goes, where it comes from).
  template <class Visit>
  static __device__ __forceinline__ void for_each_box(int outer, int k, int matrix, Multicast multicast,
                                                      const Visit& visit) {
    const bool by_panels = kPanels % 2 == 0 && multicast.bits == 1;
    const int position = kAlongK ? k : outer, stored_row = kAlongK ? outer : k;
    const int first = by_panels ? 0 : multicast.rank * (kStoredRows >> multicast.bits);
#pragma unroll
    for (int i = 0; i < kPanels; ++i) {
      if (by_panels && 2 * i >= kPanels) break;
      const int panel = by_panels ? i + multicast.rank * (kPanels / 2) : i;
      visit((panel * kStoredRows + first) * kPanelWidth,
            ptx::BoxOrigin{position + panel * kPanelWidth, stored_row + first, matrix});
    }
  }
};

}  // namespace gemmsteps
