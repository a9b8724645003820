// Dividing a layout into tiles, and repeating one. A tiler is a layout, an extent, None (the whole
// mode), or a tuple of tilers for the leading modes.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

// How a result groups the modes within a tile (a, b) and the modes across tiles (A, B, C).
enum class Grouping : uint8_t {
  Logical,  // ((a,A),(b,B),C)
  Zipped,   // ((a,b),(A,B,C))
  Tiled,    // ((a,b),A,B,C)
  Flat,     // (a,b,A,B,C)
};

// The last tile of a mode may overhang it.
Tree divide(Context& cx, Tree layout, Tree tiler, Grouping grouping);
Tree repeat(Context& cx, Tree block, Tree tiler, Grouping grouping);
// Each mode is (block, tiler), or for a raked product (tiler, block) coalesced.
Tree blockedProduct(Context& cx, Tree block, Tree tiler);
Tree rakedProduct(Context& cx, Tree block, Tree tiler);
// Repeats the block until it covers the shape, along the modes in `order`.
Tree tileToShape(Context& cx, Tree block, Tree shape, Tree order);

// A layout, and the coordinate to slice it at.
struct Partition {
  Tree layout;
  Tree coord;
};
// The tile at `coord`.
Partition tileAt(Context& cx, Tree layout, Tree tiler, Tree coord);
// The element of every tile that the layout `owners` maps to `index`.
Partition elementsOf(Context& cx, Tree layout, Tree owners, Int index);

}  // namespace cutec::layout
