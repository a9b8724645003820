// The nesting of tuples and layouts. Nothing here does arithmetic.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

using Mapper = llvm::function_ref<Tree(Tree)>;
using PairMapper = llvm::function_ref<Tree(Tree, Tree)>;

// The tuple of `map(mode)`.
Tree mapModes(Context& cx, Tree tree, Mapper map);
Tree mapLeaves(Context& cx, Tree tree, Mapper map);
// The tuple of `map(a[i], b[i])`, for two of one rank.
Tree zipModes(Context& cx, Tree a, Tree b, PairMapper map);
// Replaces the outer layout of a composed layout, or a plain layout itself.
Tree mapOuter(Context& cx, Tree layout, Mapper map);
// Rearranges a tuple, or a layout's shape and stride alike.
Tree restructure(Context& cx, Tree tree, Mapper rearrange);

TreeVector leavesOf(Tree tree);
// Nests the leaves as `profile` is nested.
Tree unflatten(Context& cx, Trees leaves, Tree profile);
void requireSameRank(Context& cx, Tree a, Tree b);
// It must be a Layout, and neither composed nor a tuple.
Tree requirePlain(Context& cx, Tree layout);

// The tuple with each layout in it replaced by its shape.
Tree shapeOf(Context& cx, Tree tree);
int64_t depthOf(Tree shape);
bool isCongruent(Tree a, Tree b);
// Whether `b` nests as `a` does, or further.
bool isWeaklyCongruent(Tree a, Tree b);

// The plain layouts that are the modes of a plain layout, and the reverse.
TreeVector modesOf(Context& cx, Tree layout);
Tree concatenate(Context& cx, Trees layouts);

// Each of these takes a tuple or any layout. A negative index counts from the end.
Tree get(Context& cx, Tree tree, int64_t index);
Tree get(Context& cx, Tree tree, Tree path);
Tree select(Context& cx, Tree tree, Tree indices);
Tree groupModes(Context& cx, Tree tree, int64_t begin, int64_t end);
Tree flatten(Context& cx, Tree tree);
// Adds copies of `mode` until the rank is `rank`. For a layout, the mode is a Layout.
enum class Side : uint8_t { Front, Back };
Tree pad(Context& cx, Tree tree, Tree mode, int64_t rank, Side side = Side::Back);
// The modes where the coordinate is None.
Tree slice(Context& cx, Tree tree, Tree coord);
// The modes where it is not.
Tree dice(Context& cx, Tree tree, Tree coord);

}  // namespace cutec::layout
