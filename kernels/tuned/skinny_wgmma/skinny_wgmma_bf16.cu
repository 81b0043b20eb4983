#include "kernels/tuned/skinny_wgmma/tiles.cuh"

namespace gemmsteps {

template std::vector<Kernel> skinny_in_16_bits<bfloat16>();

}  // namespace gemmsteps
