#include "sema/layout/construct.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "sema/layout/modes.h"
#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

constexpr int64_t lastOrder = std::numeric_limits<int64_t>::max();

Tree checkedShape(Context& cx, Tree shape) {
  return mapLeaves(cx, shape, [&](Tree leaf) {
    const Int extent = cx.toInt(leaf);
    if (extent.facts().min < 0)
      cx.require(cx.atMost(0, extent), "the extent {} is negative", {extent});
    return cx.integer(cx.assumeNonNegative(extent));
  });
}

// One leaf of a compact layout. One that is left out has stride 0.
struct Placement {
  int64_t order = 0;
  bool isLeftOut = false;
};
using Placements = llvm::SmallVector<Placement, 8>;

Tree compactLayout(Context& cx, Tree shape, const Placements& placements) {
  const TreeVector extents = leavesOf(shape);
  llvm::SmallVector<size_t, 8> fastestFirst(extents.size());
  std::iota(fastestFirst.begin(), fastestFirst.end(), 0);
  llvm::sort(fastestFirst, [&](size_t a, size_t b) {
    return std::pair(placements[a].order, a) < std::pair(placements[b].order, b);
  });
  TreeVector strides(extents.size(), cx.integer(0));
  Int stride = 1, previous = 1;
  for (const size_t index : fastestFirst) {
    if (placements[index].isLeftOut || extents[index].integer().is(1)) continue;
    stride = cx.multiply(stride, previous, Width::Wide);
    strides[index] = cx.integer(stride);
    previous = extents[index].integer();
  }
  return cx.layout(shape, unflatten(cx, strides, shape));
}

void placeInOrder(Context& cx, Tree shape, Tree order, Placements& placements) {
  if (order.isTuple()) {
    requireSameRank(cx, shape, order);
    for (const auto [mode, part] : llvm::zip(shape.modes(), order.items()))
      placeInOrder(cx, mode, part, placements);
    return;
  }
  const bool isOrdered = !order.is(Kind::Basis) && cx.toInt(order).isStatic();
  placements.append(leavesOf(shape).size(), {isOrdered ? order.integer().number : lastOrder});
}

Placements placeLike(Context& cx, Tree layout) {
  Placements placements;
  placeInOrder(cx, layout.shape(), layout.stride(), placements);
  for (Placement& placement : placements) placement.isLeftOut = placement.order == 0;
  return placements;
}

Tree basisLike(Context& cx, Tree shape, TreeVector& path) {
  if (!shape.isTuple()) return cx.basis(1, path.empty() ? Tree() : cx.tuple(path));
  int64_t index = 0;
  return mapModes(cx, shape, [&](Tree mode) {
    path.push_back(cx.integer(index++));
    const Tree stride = basisLike(cx, mode, path);
    path.pop_back();
    return stride;
  });
}

}  // namespace

Tree makeLayout(Context& cx, Tree shape, Tree stride) {
  return cx.memoised(shape, stride, [&] {
    if (!stride) return makeOrderedLayout(cx, shape, cx.integer(0));
    if (!isCongruent(shape, stride))
      cx.fail("the shape {} and the stride {} are not nested alike", {shape, stride});
    for (const Tree leaf : leavesOf(stride))
      if (!leaf.is(Kind::Basis)) cx.toInt(leaf);
    return cx.layout(checkedShape(cx, shape), stride);
  });
}

Tree makeOrderedLayout(Context& cx, Tree shape, Tree order) {
  return cx.memoised(shape, order, [&] {
    Placements placements;
    placeInOrder(cx, shape, order, placements);
    return compactLayout(cx, checkedShape(cx, shape), placements);
  });
}

Tree makeIdentityLayout(Context& cx, Tree shape) {
  TreeVector path;
  return cx.layout(checkedShape(cx, shape), basisLike(cx, shape, path));
}

Tree makeLayoutLike(Context& cx, Tree layout) {
  const Tree outer = requirePlain(cx, layout.outer());
  return cx.memoised(outer, {},
                     [&] { return compactLayout(cx, outer.shape(), placeLike(cx, outer)); });
}

Tree makeFragmentLayout(Context& cx, Tree layout) {
  const Tree outer = requirePlain(cx, layout.outer()), shape = outer.shape();
  if (shape.rank() <= 1 || !shape.isStatic()) return makeLayout(cx, shape);
  return cx.memoised(outer, {}, [&] {
    Placements placements = placeLike(cx, outer);
    const size_t firstMode = leavesOf(shape[0]).size();
    for (const auto [index, placement] : llvm::enumerate(placements)) {
      if (index < firstMode)
        placement.order = std::numeric_limits<int64_t>::min();
      else
        placement.isLeftOut = false;
    }
    return compactLayout(cx, shape, placements);
  });
}

Tree makeSwizzle(Context& cx, int64_t bits, int64_t base, int64_t shift) {
  const ir::Wide distance = shift < 0 ? -ir::Wide(shift) : shift;
  if (bits < 0 || base < 0) cx.fail("a swizzle's bit count and base cannot be negative");
  if (distance < bits) cx.fail("a swizzle must shift by at least its bit count");
  if (distance + bits + base > 62) cx.fail("a swizzle must lie within 62 bits");
  // Every swizzle of no bits is the identity, which CuTe spells one way.
  if (bits == 0) std::tie(base, shift) = std::pair(4, 3);
  return cx.make(Kind::Swizzle, {cx.integer(bits), cx.integer(base), cx.integer(shift)});
}

Tree makeComposedLayout(Context& cx, Tree inner, Tree offset, Tree outer) {
  requirePlain(cx, outer);
  if (inner.is(Kind::Swizzle)) {
    cx.toInt(offset);
    if (outer.has(Kind::Basis)) cx.fail("a swizzle takes integers, but {} gives tuples", {outer});
  } else if (!inner.isAnyLayout()) {
    cx.fail("expected a swizzle or a layout, not {}", {inner});
  } else if (!offset.isIntTuple()) {
    cx.fail("the offset {} must hold only integers", {offset});
  }
  return cx.make(Kind::Composed, {inner, offset, outer});
}

}  // namespace cutec::layout
