// How Hopper's `wgmma` adds products of 8-bit floats.
#pragma once

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {

// Adds `scale * left * right` to `sums`, which hold numbers of that format. The addend and all the
// products are aligned to the largest of their exponents, and keep 13 bits after the point. So
// does a Float32 result. What lies below is dropped, not rounded.
void addShortSums(const Factor& left, const Factor& right, double scale, const FloatFormat& format,
                  Factor::Products& sums);

}  // namespace cutec::sim
