// Layouts as functions. An offset is an integer, or a tuple if the strides are bases.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

// Of any layout, or of a swizzle. A None in the coordinate counts as 0.
Tree offsetOf(Context& cx, Tree layout, Tree coord, Width width = Width::Wide);
// The tuple of every element's offset, for a layout of static size.
Tree allOffsets(Context& cx, Tree layout, Width width = Width::Wide);

// `offset + layout(c)`
struct View {
  Tree layout;
  Tree offset;
};
// The modes where `coord` is None. As in CuTe, a swizzled slice keeps only the bits of its start
// that the swizzle mixes, and gives up the swizzle if strides can do its work.
View sliceAt(Context& cx, Tree layout, Tree coord, Width width = Width::Wide);
// The same modes, counted from that coordinate.
View startAt(Context& cx, Tree layout, Tree coord);

// One more than the span of the offsets. For bases, the product of that along each axis.
Int cosize(Context& cx, Tree layout);
// The coordinate that a compact layout maps to `offset`: nested as the shape is, or with one
// integer for each mode.
Tree hierCoordAt(Context& cx, Tree layout, Int offset);
Tree flatCoordAt(Context& cx, Tree layout, Int offset);

}  // namespace cutec::layout
