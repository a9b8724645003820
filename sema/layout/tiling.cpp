#include "sema/layout/tiling.h"

#include <llvm/ADT/STLExtras.h>

#include "sema/layout/algebra.h"
#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/inverse.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

// Takes a plain layout and a Layout, and gives a layout of two modes.
using Operation = Tree (*)(Context&, Tree, Tree);

Tree divideWhole(Context& cx, Tree layout, Tree tile) {
  const Tree rest = complement(cx, tile, coalesce(cx, layout).shape(), /*mustFill=*/true);
  // Only whole runs of indices may overhang, so the tiles that interleave to make one must not.
  const Int run = product(cx, rightInverse(cx, tile).shape());
  if (run != product(cx, filter(cx, tile).shape()))
    composition(cx, layout, concatenate(cx, {tile, complement(cx, tile, cx.integer(1))}));
  const Tree within = composition(cx, layout, tile);
  return concatenate(cx, {within, composition(cx, layout, rest, Ragged::Overhang)});
}

Tree repeatWhole(Context& cx, Tree block, Tree tiler) {
  const Int size = product(cx, block.shape());
  const Int span = cx.multiply(size, cosize(cx, tiler), Width::Wide);
  return concatenate(cx, {block, composition(cx, complement(cx, block, cx.integer(span)), tiler)});
}

Tree applyTiler(Context& cx, Tree layout, Tree tiler, Operation operation) {
  if (tiler.is(Kind::None)) return layout;
  if (tiler.isTuple())
    return mapByMode(cx, layout, tiler,
                     [&](Tree mode, Tree part) { return applyTiler(cx, mode, part, operation); });
  return operation(cx, layout,
                   tiler.is(Kind::Integer) ? makeLayout(cx, tiler) : requirePlain(cx, tiler));
}

// From the logical grouping to the zipped one.
Tree unzip(Context& cx, Tree tree, Tree tiler) {
  if (!tiler.isTuple()) {
    if (tree.rank() != 2) cx.fail("None in a tiler needs a mode of two parts, not {}", {tree});
    return tree;
  }
  TreeVector within, across;
  for (const auto [mode, part] : llvm::zip(tree.modes(), tiler.items())) {
    const Tree pair = unzip(cx, mode, part);
    within.push_back(pair[0]);
    across.push_back(pair[1]);
  }
  llvm::append_range(across, tree.modes().drop_front(tiler.rank()));
  return cx.tuple({cx.tuple(within), cx.tuple(across)});
}

Tree tile(Context& cx, Tree layout, Tree tiler, Grouping grouping, Operation operation) {
  const Tree logical = applyTiler(cx, layout, tiler, operation);
  if (grouping == Grouping::Logical) return logical;
  return restructure(cx, logical, [&](Tree part) {
    const Tree zipped = unzip(cx, part, tiler);
    if (grouping == Grouping::Zipped) return zipped;
    TreeVector modes(grouping == Grouping::Flat ? zipped[0].modes() : zipped.items().take_front());
    llvm::append_range(modes, zipped[1].modes());
    return cx.tuple(modes);
  });
}

Tree keyOf(Context& cx, Tree tiler, Grouping grouping) {
  return cx.tuple({tiler, cx.integer(static_cast<int64_t>(grouping))});
}

Tree padLayout(Context& cx, Tree layout, size_t rank) {
  return pad(cx, layout, makeLayout(cx, cx.integer(1)), static_cast<int64_t>(rank));
}

Tree productByMode(Context& cx, Tree block, Tree tiler, bool blockFirst) {
  requirePlain(cx, tiler);
  return mapOuter(cx, block, [&](Tree outer) {
    const size_t rank = std::max(outer.shape().rank(), tiler.shape().rank());
    const Tree pair =
        repeat(cx, padLayout(cx, outer, rank), padLayout(cx, tiler, rank), Grouping::Logical);
    return restructure(cx, pair, [&](Tree part) {
      return zipModes(cx, part[blockFirst ? 0 : 1], part[blockFirst ? 1 : 0],
                      [&](Tree first, Tree second) { return cx.tuple({first, second}); });
    });
  });
}

// A coordinate that keeps each mode of `shape` as a mode of the slice.
Tree everyMode(Context& cx, Tree shape) {
  return shape.isTuple() ? mapModes(cx, shape, [&](Tree) { return cx.none(); }) : cx.none();
}

Tree keepingOtherModes(Context& cx, Tree coord, Tree shape) {
  if (!coord.isTuple() || coord.rank() >= shape.rank()) return coord;
  return pad(cx, coord, cx.none(), static_cast<int64_t>(shape.rank()));
}

}  // namespace

Tree divide(Context& cx, Tree layout, Tree tiler, Grouping grouping) {
  return mapOuter(cx, layout, [&](Tree outer) {
    return cx.memoised(outer, keyOf(cx, tiler, grouping),
                       [&] { return tile(cx, outer, tiler, grouping, divideWhole); });
  });
}

Tree repeat(Context& cx, Tree block, Tree tiler, Grouping grouping) {
  return mapOuter(cx, block, [&](Tree outer) {
    return cx.memoised(outer, keyOf(cx, tiler, grouping),
                       [&] { return tile(cx, outer, tiler, grouping, repeatWhole); });
  });
}

Tree blockedProduct(Context& cx, Tree block, Tree tiler) {
  return productByMode(cx, block, tiler, true);
}

Tree rakedProduct(Context& cx, Tree block, Tree tiler) {
  const Tree raked = productByMode(cx, block, tiler, false);
  return coalesce(cx, raked, everyMode(cx, raked.shape()));
}

Tree tileToShape(Context& cx, Tree block, Tree shape, Tree order) {
  const Tree blockShape = requirePlain(cx, block.outer()).shape();
  if (blockShape.rank() > shape.rank()) cx.fail("{} has more modes than {}", {block, shape});
  const Tree target = productEach(cx, cx.tuple(shape.modes()));
  const Tree counts = ceilDiv(cx, target, cx.tuple(blockShape.modes()));
  return blockedProduct(cx, block, makeOrderedLayout(cx, counts, order));
}

Partition tileAt(Context& cx, Tree layout, Tree tiler, Tree coord) {
  const Tree tiles = divide(cx, layout, tiler, Grouping::Zipped), shape = tiles.shape();
  return {tiles, cx.tuple({everyMode(cx, shape[0]), keepingOtherModes(cx, coord, shape[1])})};
}

Partition elementsOf(Context& cx, Tree layout, Tree owners, Int index) {
  const Tree coord = flatCoordAt(cx, owners, index);
  const Tree tiles = divide(cx, layout, productEach(cx, owners.shape()), Grouping::Zipped);
  return {tiles, cx.tuple({coord, everyMode(cx, tiles.shape()[1])})};
}

}  // namespace cutec::layout
