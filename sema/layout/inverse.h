// From offsets back to indices, and what that tells about contiguity.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

// The largest layout with layout(result(i)) = i that the static strides show.
Tree rightInverse(Context& cx, Tree layout);
// result(layout(i)) = i, or with zero strides, the first index that has the same offset.
Tree leftInverse(Context& cx, Tree layout);
// The indices that map to offset 0 through zero strides.
Tree nullspace(Context& cx, Tree layout);

// The largest static layout with a(result(i)) = a(0) + i, and likewise for b.
Tree maxCommonLayout(Context& cx, Tree a, Tree b);
// The largest N known to split the offsets into contiguous runs of N that start at multiples of N.
int64_t maxAlignment(Context& cx, Tree layout);

}  // namespace cutec::layout
