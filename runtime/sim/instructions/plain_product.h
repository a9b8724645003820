// The forms of `mma.sync` that have 8 rows, or elements of 64 bits or of one.
#pragma once

#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {

// It returns false, having read nothing, if the instruction is none of them.
bool decodePlainProduct(Decoder& d);

}  // namespace cutec::sim
