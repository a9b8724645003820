// `a * b + c` with one rounding, in all of a warp's lanes. Most arithmetic in real kernels is this.
#pragma once

#include "runtime/sim/machine/lanes.h"

// Compiles a function for wide vectors too. The baseline x86-64 has no fused multiply-add.
#ifdef __x86_64__
#define CUTEC_VECTORISED [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define CUTEC_VECTORISED
#endif

namespace cutec::sim {

// In the host's rounding mode.
void multiplyAddF32(Lanes& result, const Lanes* const* sources, Mask lanes);

// To nearest.
void multiplyAddF16(Lanes& result, const Lanes* const* sources, Mask lanes);
void multiplyAddBF16(Lanes& result, const Lanes* const* sources, Mask lanes);

}  // namespace cutec::sim
