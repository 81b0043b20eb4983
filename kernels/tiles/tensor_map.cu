#include "kernels/core/error.hpp"
#include "kernels/core/views.hpp"
#include "kernels/ptx/tensor_map.cuh"
#include "kernels/tiles/tensor_map.hpp"

namespace gemmsteps {

TensorMap make_tensor_map(const ConstView& view, Index batch, Box box, const Context& context) {
  TensorMap result{.map = {}, .batched = is_batched(view, batch)};
  if (context.measuring) return result;

  const auto size = static_cast<cuuint64_t>(size_of(view.type));
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(stored_cols(view)), static_cast<cuuint64_t>(stored_rows(view)),
                              static_cast<cuuint64_t>(result.batched != 0 ? batch : 1)};
  const cuuint64_t strides[] = {view.ld * size, (result.batched != 0 ? view.batch_stride : view.ld) * size};
  const cuuint32_t box_sizes[] = {static_cast<cuuint32_t>(box.bytes / size), static_cast<cuuint32_t>(box.rows), 1};
  const CUtensorMapDataType type = size == 1            ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                   : size == 2          ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                   : box.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                                        : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const CUtensorMapSwizzle swizzle = box.bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                     : box.bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                                       : CU_TENSOR_MAP_SWIZZLE_32B;
  // Fetching 256 bytes at a time pays only if stored rows start on such a boundary.
  const auto promotion =
      is_aligned(view, 256) ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B : CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
  try {
    result.map = ptx::encode_tensor_map(view.data, type, sizes, strides, box_sizes, swizzle, promotion);
  } catch (const std::runtime_error& error) {
    throw Error(Failure::gpu_fault, error.what());
  }
  return result;
}

}  // namespace gemmsteps
