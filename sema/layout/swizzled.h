// What slicing needs to know of the bits that a swizzled layout's modes set.
#pragma once

#include "sema/layout/construct.h"

namespace cutec::layout {

// Within a swizzle's period, a slice's offsets are the sum of the layout's own offset, `constant`
// from the static part of `coord`, a term from its dynamic part, and the kept modes' offsets. Gives
// the mixed bits that the dynamic term may set, or nothing if adding those four may carry.
std::optional<int64_t> dynamicMixedBits(Context& cx, Tree layout, Tree coord, int64_t constant);

// The plain layout of `swizzle(start + outer(c)) - swizzle(start)`, where that sum never carries;
// or null if there is none.
Tree withoutSwizzle(Context& cx, Swizzle swizzle, Int start, Tree outer);

}  // namespace cutec::layout
