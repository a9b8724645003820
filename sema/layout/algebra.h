// The core of the layout algebra. On a composed layout, each acts on the outer layout.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

// Replaces the leading modes of a plain layout with `map(mode, guide[i])`, and keeps the others.
Tree mapByMode(Context& cx, Tree layout, Tree guide, llvm::function_ref<Tree(Tree, Tree)> map);

// The flattest layout with the same offsets, within each leaf of the profile if there is one.
Tree coalesce(Context& cx, Tree layout, Tree profile = {});
// Gives extent 1 to the modes where the profile, by default the stride, is 0.
Tree filterZeros(Context& cx, Tree layout, Tree profile = {});
Tree filter(Context& cx, Tree layout);

// What a composition does with steps that do not fill a mode of the left layout evenly.
enum class Ragged : uint8_t {
  Reject,
  // The last step overhangs that mode, as the last tile of a divide does.
  Overhang,
};
// result(c) = lhs(rhs(c)). `rhs` is a tiler: a layout, an extent, None, or a tuple of tilers, which
// drops the modes of `lhs` that it lacks. `lhs` may be a swizzle.
Tree composition(Context& cx, Tree lhs, Tree rhs, Ragged ragged = Ragged::Reject);

// The increasing layout that repeats `layout`, with no overlap, until it covers the shape `target`
// (by default its own cosize). A gap that is too small for a repeat stays empty, unless `mustFill`.
Tree complement(Context& cx, Tree layout, Tree target = {}, bool mustFill = false);

// The same bits as elements of another width.
Tree recast(Context& cx, Tree layout, int64_t newBits, int64_t oldBits);

}  // namespace cutec::layout
