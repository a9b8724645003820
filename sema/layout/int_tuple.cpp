#include "sema/layout/int_tuple.h"

#include <llvm/ADT/STLExtras.h>

#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

Tree divideModes(Context& cx, Tree a, Tree b, llvm::function_ref<Int(Int, Int)> divide) {
  if (b.is(Kind::None)) return a;
  if (!a.isTuple() || !b.isTuple()) {
    const Int dividend = product(cx, a);
    return cx.integer(divide(dividend, product(cx, shapeOf(cx, b))));
  }
  if (b.rank() > a.rank()) cx.fail("{} has more modes than {}", {b, a});
  return zipModes(cx, a, pad(cx, b, cx.none(), static_cast<int64_t>(a.rank())),
                  [&](Tree x, Tree y) { return divideModes(cx, x, y, divide); });
}

// Whether `holds` is true of every pair of modes that both have.
Int allModes(Context& cx, Trees a, Trees b, Int (*holds)(Context&, Tree, Tree)) {
  Int result = 1;
  for (const auto [x, y] : llvm::zip(a, b)) result = cx.both(result, holds(cx, x, y));
  return result;
}

// The later of two differing leaves decides.
Int leavesLess(Context& cx, Tree a, Tree b, bool reversed) {
  if (!isCongruent(a, b)) cx.fail("{} and {} are not nested alike", {a, b});
  TreeVector left = leavesOf(a), right = leavesOf(b);
  if (reversed) {
    std::ranges::reverse(left);
    std::ranges::reverse(right);
  }
  Int result = 0;
  for (const auto [leftLeaf, rightLeaf] : llvm::zip(left, right)) {
    const Int x = cx.toInt(leftLeaf), y = cx.toInt(rightLeaf);
    const Int tie = cx.both(cx.equal(x, y), result);
    result = cx.either(cx.less(x, y), tie);
  }
  return result;
}

}  // namespace

Int product(Context& cx, Tree shape) {
  if (!shape.isTuple()) return cx.toInt(shape);
  Int constant = 1, variable = 1;
  TreeVector leaves = leavesOf(shape);
  // With a 64-bit factor first, no partial product is narrower than the result.
  std::ranges::stable_partition(leaves, [](Tree leaf) { return leaf.integer().hasWideType(); });
  for (const Tree leaf : leaves) {
    Int& factor = leaf.isStatic() ? constant : variable;
    factor = cx.multiply(factor, cx.toInt(leaf));
  }
  return cx.multiply(variable, constant);
}

Tree productLike(Context& cx, Tree shape, Tree profile) {
  if (!profile.isTuple()) return cx.integer(product(cx, shape));
  return zipModes(cx, shape, profile,
                  [&](Tree mode, Tree part) { return productLike(cx, mode, part); });
}

Tree productEach(Context& cx, Tree shape) {
  const auto sizeOf = [&](Tree mode) { return cx.integer(product(cx, mode)); };
  return shape.isTuple() ? mapModes(cx, shape, sizeOf) : sizeOf(shape);
}

Tree ceilDiv(Context& cx, Tree a, Tree tiler) {
  return divideModes(cx, a, tiler, [&](Int x, Int y) { return cx.ceilDiv(x, y); });
}

Tree roundUp(Context& cx, Tree a, Tree multiple) {
  return divideModes(cx, a, multiple,
                     [&](Int x, Int y) { return cx.multiply(cx.ceilDiv(x, y), y); });
}

Tree shapeDiv(Context& cx, Tree shape, Tree divisor) {
  if (shape.isTuple() && divisor.isTuple())
    return zipModes(cx, shape, divisor, [&](Tree x, Tree y) { return shapeDiv(cx, x, y); });
  Int rest = product(cx, divisor);
  return mapLeaves(cx, shape, [&](Tree leaf) {
    const Int extent = cx.toInt(leaf), quotient = cx.ceilDiv(extent, rest);
    const Int isMultiple = cx.divides(rest, extent);
    cx.require(cx.either(isMultiple, cx.divides(extent, rest)),
               "neither of {} and {} divides the other", {extent, rest});
    rest = cx.ceilDiv(rest, cx.nonZero(extent));
    return cx.integer(quotient);
  });
}

Tree addCoords(Context& cx, Tree a, Tree b) {
  if (!a.isTuple() && !b.isTuple()) return cx.integer(cx.add(cx.toInt(a), cx.toInt(b)));
  if (!a.isTuple() || (b.isTuple() && a.rank() < b.rank())) std::swap(a, b);
  if (!b.isTuple()) {
    if (!cx.toInt(b).is(0)) cx.fail("cannot add {} to the coordinate {}", {b, a});
    return a;
  }
  TreeVector sum(a.items());
  for (auto [x, y] : llvm::zip(sum, b.items())) x = addCoords(cx, x, y);
  return cx.tuple(sum);
}

Int indexOf(Context& cx, Tree coord, Tree shape) {
  if (!coord.isTuple()) return coord.is(Kind::None) ? 0 : cx.toInt(coord);
  requireSameRank(cx, coord, shape);
  Int index = 0;
  for (size_t i = coord.rank(); i-- > 0;) {
    const Tree mode = shape.modes()[i];
    if (!index.is(0)) index = cx.multiply(index, product(cx, mode));
    index = cx.add(index, indexOf(cx, coord[i], mode));
  }
  return index;
}

Tree coordOf(Context& cx, Tree index, Tree shape) {
  if (index.isTuple())
    return zipModes(cx, index, shape,
                    [&](Tree part, Tree mode) { return coordOf(cx, part, mode); });
  Int rest = cx.toInt(index);
  size_t remaining = leavesOf(shape).size();
  return mapLeaves(cx, shape, [&](Tree leaf) {
    const Int extent = cx.nonZero(cx.toInt(leaf));
    if (--remaining == 0) return cx.integer(rest);
    const Int digit = cx.mod(rest, extent);
    const Int whole = std::exchange(rest, cx.floorDiv(rest, extent));
    if (whole.facts().min >= 0 || digit.facts().max == 0) return cx.integer(digit);
    // As in CuTe DSL, a negative index is divided towards zero.
    const Int isBelow = cx.both(cx.less(whole, 0), cx.less(0, digit));
    rest = cx.select(isBelow, cx.add(rest, 1, Width::Narrow), rest);
    return cx.integer(cx.select(isBelow, cx.subtract(digit, extent, Width::Narrow), digit));
  });
}

Tree nextCoord(Context& cx, Tree coord, Tree shape) {
  if (!isWeaklyCongruent(coord, shape)) cx.fail("{} is not a coordinate of {}", {coord, shape});
  const TreeVector extents = leavesOf(productLike(cx, shape, coord));
  Int carries = 1;
  size_t index = 0;
  return mapLeaves(cx, coord, [&](Tree leaf) {
    const Int digit = cx.add(cx.toInt(leaf), cx.select(carries, 1, 0));
    if (++index == extents.size()) return cx.integer(digit);
    carries = cx.equal(digit, extents[index - 1].integer());
    return cx.integer(cx.select(carries, 0, digit));
  });
}

Int areEqual(Context& cx, Tree a, Tree b) {
  if (a == b) return 1;
  if (a.kind() != b.kind() || a.items().size() != b.items().size()) return 0;
  if (a.is(Kind::Integer)) return cx.equal(a.integer(), b.integer());
  return allModes(cx, a.items(), b.items(), areEqual);
}

Int elemLess(Context& cx, Tree a, Tree b) {
  if (!a.isTuple() && !b.isTuple()) return cx.less(cx.toInt(a), cx.toInt(b));
  if (a.isTuple() != b.isTuple()) requireSameRank(cx, a, b);
  return a.rank() > b.rank() ? 0 : allModes(cx, a.modes(), b.modes(), elemLess);
}

Int lexLess(Context& cx, Tree a, Tree b) { return leavesLess(cx, a, b, true); }

Int colexLess(Context& cx, Tree a, Tree b) { return leavesLess(cx, a, b, false); }

Int isCompatible(Context& cx, Tree a, Tree b) {
  if (!a.isTuple()) return cx.equal(cx.toInt(a), product(cx, b));
  if (!b.isTuple() || a.rank() != b.rank()) return 0;
  return allModes(cx, a.items(), b.items(), isCompatible);
}

}  // namespace cutec::layout
