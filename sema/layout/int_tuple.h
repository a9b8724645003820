// Arithmetic on shapes and coordinates. Dynamic results keep their operands' type.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

Int product(Context& cx, Tree shape);
// The product of each mode that is a leaf of the profile.
Tree productLike(Context& cx, Tree shape, Tree profile);
Tree productEach(Context& cx, Tree shape);

// Mode by mode. Modes that the divisor lacks, or has as None, stay as they are.
Tree ceilDiv(Context& cx, Tree a, Tree tiler);
Tree roundUp(Context& cx, Tree a, Tree multiple);
// Divides an integer out of a shape from the left: (4,5,6) by 40 is (1,1,3).
Tree shapeDiv(Context& cx, Tree shape, Tree divisor);

// Element by element. A missing element, or a plain 0, adds nothing.
Tree addCoords(Context& cx, Tree a, Tree b);
// Between a coordinate and its place in column-major order. The last mode has no bound.
Int indexOf(Context& cx, Tree coord, Tree shape);
Tree coordOf(Context& cx, Tree index, Tree shape);
Tree nextCoord(Context& cx, Tree coord, Tree shape);

// Conditions
Int areEqual(Context& cx, Tree a, Tree b);
Int elemLess(Context& cx, Tree a, Tree b);
Int lexLess(Context& cx, Tree a, Tree b);
Int colexLess(Context& cx, Tree a, Tree b);
// Whether the sizes agree, and every coordinate of `a` is one of `b`.
Int isCompatible(Context& cx, Tree a, Tree b);

}  // namespace cutec::layout
