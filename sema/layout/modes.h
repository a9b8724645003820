// A layout as a flat list, which is how the algebra works on it.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

struct Mode {
  Int extent;
  Int stride;
  Tree axis;  // Null unless the stride is a Basis.

  // A step along a coordinate is a coordinate. Any other stride widens.
  Width width(Width otherwise = Width::Wide) const { return axis ? Width::Exact : otherwise; }
};

using Modes = llvm::SmallVector<Mode, 8>;

inline Mode leafMode(Tree extent, Tree stride) {
  if (stride.is(Kind::Basis)) return {extent.integer(), stride.scale().integer(), stride.axis()};
  return {extent.integer(), stride.integer(), {}};
}

Modes flatModes(Tree shape, Tree stride);
inline Modes flatModes(Tree layout) { return flatModes(layout.shape(), layout.stride()); }

// Drops the modes of extent 1, and merges static neighbours that are contiguous.
Modes coalesced(const Modes& modes);
// The same, but the last mode stays, so that indices past the end also keep their offsets. The
// result is never empty.
Modes coalescedUnbounded(const Modes& modes);

// `1:0` for no mode, and no tuple for one.
Tree layoutOf(Context& cx, const Modes& modes);
// Nested as `profile` is.
Tree layoutOf(Context& cx, const Modes& modes, Tree profile);

}  // namespace cutec::layout
