// Reading 16 bytes at a time from memory that is not aligned to 16.
#pragma once

#include <cstdint>

#include "kernels/core/element.cuh"
#include "kernels/core/views.hpp"

namespace gemmsteps {

// The bytes from an operand's first element to its last, padding included.
struct Extent {
  std::uintptr_t begin, end;

  static Extent of(const ConstView& view, Index batch) {
    const auto begin = reinterpret_cast<std::uintptr_t>(view.data);
    const Index elements = (batch - 1) * view.batch_stride + (stored_rows(view) - 1) * view.ld + stored_cols(view);
    return {begin, begin + elements * size_of(view.type)};
  }

  template <class T>
  __device__ __forceinline__ bool holds(const T* first, Index count) const {
    const auto address = reinterpret_cast<std::uintptr_t>(first);
    return address >= begin && address + count * sizeof(T) <= end;
  }
};

// The vector that starts `skip` bytes into two neighbouring aligned ones.
template <class T>
__device__ __forceinline__ Vector<unsigned> shifted(const Vector<unsigned>& low, const Vector<unsigned>& high,
                                                    unsigned skip) {
  unsigned words[8] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = (skip & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = (skip & 4) != 0 ? words[i + 1] : words[i];
  Vector<unsigned> result;
#pragma unroll
  for (int i = 0; i < 4; ++i) result[i] = sizeof(T) < 4 ? __funnelshift_r(words[i], words[i + 1], skip * 8) : words[i];
  return result;
}

// One thread's vectors at the same position in several stored rows, wherever those start. Each is loaded as the two
// aligned vectors that it lies in, and cut out later, so that all the loads are in flight before the first is waited
// for.
template <class T, int StoredRows>
class UnalignedVectors {
 public:
  // Reads `count` elements from each of the first `stored_row_count`. No aligned vector is read that holds none of
  // them.
  __device__ __forceinline__ void load(const T* from, Index stride, int stored_row_count, int count,
                                       const Extent& extent) {
    from_ = from;
    stride_ = stride;
    stored_row_count_ = count > 0 ? stored_row_count : 0;
    bytes_ = (count < kVectorWidth<T> ? count : kVectorWidth<T>)*static_cast<int>(sizeof(T));
    const Index reach =
        (stored_row_count < StoredRows ? stored_row_count - 1 : StoredRows - 1) * stride * Index{sizeof(T)} +
        2 * kVectorBytes;
    const auto address = reinterpret_cast<std::uintptr_t>(from);
    at_end_ = stored_row_count_ > 0 && (address - skip(0) < extent.begin || address + reach > extent.end);
    const int loaded = at_end_ ? 0 : stored_row_count_;
#pragma unroll
    for (int i = 0; i < StoredRows; ++i, from += stride) {
      const auto* words = reinterpret_cast<const unsigned*>(from - skip(i) / sizeof(T));
      low_[i] = high_[i] = {};
      low_[i].load_if(i < loaded, words);
      high_[i].load_if(i < loaded && skip(i) + bytes_ > kVectorBytes, words + 4);
    }
  }

  // Calls put(i, vector) for every stored row, with zeros for what was not read.
  template <class Put>
  __device__ __forceinline__ void for_each(const Put& put) const {
    if (at_end_) return for_each_by_element(put);
    Vector<unsigned> vectors[StoredRows];
#pragma unroll
    for (int i = 0; i < StoredRows; ++i) vectors[i] = shifted<T>(low_[i].bits, high_[i].bits, skip(i));
    if (bytes_ < kVectorBytes) {
#pragma unroll
      for (int i = 0; i < StoredRows * 4; ++i)
        vectors[i / 4][i % 4] &= bytes_ >= i % 4 * 4 + 4 ? ~0U : (bytes_ > i % 4 * 4 ? part_of_word() : 0);
    }
#pragma unroll
    for (int i = 0; i < StoredRows; ++i) put(i, vectors[i]);
  }

 private:
  // The mask of a word in which the elements end.
  __device__ unsigned part_of_word() const { return sizeof(T) == 1 ? (1U << bytes_ % 4 * 8) - 1 : 0xffffU; }

  __device__ int skip(int stored_row) const {
    return reinterpret_cast<std::uintptr_t>(from_ + stored_row * stride_) % kVectorBytes;
  }

  // At the operand's two ends, an aligned vector could reach outside its allocation.
  template <class Put>
  __device__ __forceinline__ void for_each_by_element(const Put& put) const {
#pragma unroll 1
    for (int i = 0; i < StoredRows; ++i) {
      Vector<T> vector{};
#pragma unroll
      for (int j = 0; j < kVectorWidth<T>; ++j) {
        if (i < stored_row_count_ && j * static_cast<int>(sizeof(T)) < bytes_) vector[j] = from_[i * stride_ + j];
      }
      put(i, bit_cast<Vector<unsigned>>(vector));
    }
  }

  GuardedVector<unsigned, 4> low_[StoredRows], high_[StoredRows];
  const T* from_;
  Index stride_;
  int stored_row_count_, bytes_;
  bool at_end_;
};

}  // namespace gemmsteps
