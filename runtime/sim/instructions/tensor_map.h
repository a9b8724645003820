// Tensor maps in a kernel's memory.
#pragma once

#include "runtime/sim/machine/memory.h"
#include "runtime/sim/tensor_map.h"

namespace cutec::sim {

// The map that a copy names. It reports the lane unless the map is valid and the copy can see it.
TensorMap readTensorMap(Warp& warp, unsigned lane, const Address& address);

}  // namespace cutec::sim
