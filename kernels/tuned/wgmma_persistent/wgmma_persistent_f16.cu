#include "kernels/tuned/wgmma_persistent/tiles.cuh"

namespace gemmsteps {

template std::vector<Kernel> persistent_in_16_bits<half>();

}  // namespace gemmsteps
