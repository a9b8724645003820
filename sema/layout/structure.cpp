#include "sema/layout/structure.h"

#include <llvm/ADT/STLExtras.h>

namespace cutec::layout {
namespace {

void collectLeaves(Tree tree, TreeVector& leaves) {
  if (!tree.isTuple()) return leaves.push_back(tree);
  for (const Tree mode : tree.items()) collectLeaves(mode, leaves);
}

Tree modeAt(Context& cx, Tree tree, int64_t index) {
  const auto rank = static_cast<int64_t>(tree.rank());
  if (index < -rank || index >= rank) cx.fail("{} has no mode {}", {tree, cx.integer(index)});
  return tree.modes()[index < 0 ? index + rank : index];
}

void collectWhere(Context& cx, Tree tree, Tree coord, bool isNone, TreeVector& kept) {
  if (!coord.isTuple()) {
    if (coord.is(Kind::None) == isNone) kept.push_back(tree);
    return;
  }
  requireSameRank(cx, coord, tree);
  for (const auto [mode, part] : llvm::zip(tree.modes(), coord.items()))
    collectWhere(cx, mode, part, isNone, kept);
}

Tree keepWhere(Context& cx, Tree tree, Tree coord, bool isNone) {
  if (!coord.isTuple() && coord.is(Kind::None) == isNone) return tree;
  return restructure(cx, tree, [&](Tree part) {
    TreeVector kept;
    collectWhere(cx, part, coord, isNone, kept);
    return cx.tuple(kept);
  });
}

}  // namespace

Tree mapModes(Context& cx, Tree tree, Mapper map) {
  TreeVector modes;
  for (const Tree mode : tree.modes()) modes.push_back(map(mode));
  return cx.tuple(modes);
}

Tree mapLeaves(Context& cx, Tree tree, Mapper map) {
  if (!tree.isTuple()) return map(tree);
  return mapModes(cx, tree, [&](Tree mode) { return mapLeaves(cx, mode, map); });
}

Tree zipModes(Context& cx, Tree a, Tree b, PairMapper map) {
  requireSameRank(cx, a, b);
  size_t index = 0;
  return mapModes(cx, a, [&](Tree mode) { return map(mode, b.modes()[index++]); });
}

Tree mapOuter(Context& cx, Tree layout, Mapper map) {
  if (!layout.is(Kind::Composed)) return map(requirePlain(cx, layout));
  return cx.make(Kind::Composed, {layout.inner(), layout.offset(), map(layout.outer())});
}

Tree restructure(Context& cx, Tree tree, Mapper rearrange) {
  if (!tree.isAnyLayout()) return rearrange(tree);
  return mapOuter(cx, tree, [&](Tree outer) {
    const Tree shape = rearrange(outer.shape());
    return cx.layout(shape, rearrange(outer.stride()));
  });
}

TreeVector leavesOf(Tree tree) {
  TreeVector leaves;
  collectLeaves(tree, leaves);
  return leaves;
}

Tree unflatten(Context& cx, Trees leaves, Tree profile) {
  size_t index = 0;
  return mapLeaves(cx, profile, [&](Tree) { return leaves[index++]; });
}

void requireSameRank(Context& cx, Tree a, Tree b) {
  if (a.rank() != b.rank()) cx.fail("{} and {} have different numbers of modes", {a, b});
}

Tree requirePlain(Context& cx, Tree layout) {
  if (layout.is(Kind::Composed)) cx.fail("expected a layout that is not composed: {}", {layout});
  if (!layout.is(Kind::Layout)) cx.fail("expected a layout, not {}", {layout});
  return layout;
}

Tree shapeOf(Context& cx, Tree tree) {
  if (!tree.has(Kind::Layout)) return tree;
  return mapLeaves(cx, tree, [](Tree leaf) { return leaf.isAnyLayout() ? leaf.shape() : leaf; });
}

int64_t depthOf(Tree shape) {
  if (!shape.isTuple()) return 0;
  int64_t deepest = 0;
  for (const Tree mode : shape.items()) deepest = std::max(deepest, depthOf(mode));
  return deepest + 1;
}

bool isCongruent(Tree a, Tree b) { return isWeaklyCongruent(a, b) && isWeaklyCongruent(b, a); }

bool isWeaklyCongruent(Tree a, Tree b) {
  if (!a.isTuple()) return true;
  return b.isTuple() && std::ranges::equal(a.items(), b.items(), isWeaklyCongruent);
}

TreeVector modesOf(Context& cx, Tree layout) {
  TreeVector modes;
  for (const auto [shape, stride] : llvm::zip(layout.shape().modes(), layout.stride().modes()))
    modes.push_back(cx.layout(shape, stride));
  return modes;
}

Tree concatenate(Context& cx, Trees layouts) {
  TreeVector shapes, strides;
  for (const Tree mode : layouts) {
    shapes.push_back(requirePlain(cx, mode).shape());
    strides.push_back(mode.stride());
  }
  return cx.layout(cx.tuple(shapes), cx.tuple(strides));
}

Tree get(Context& cx, Tree tree, int64_t index) {
  return restructure(cx, tree, [&](Tree part) { return modeAt(cx, part, index); });
}

Tree get(Context& cx, Tree tree, Tree path) {
  for (const Tree index : path.modes()) tree = get(cx, tree, index.integer().number);
  return tree;
}

Tree select(Context& cx, Tree tree, Tree indices) {
  return restructure(cx, tree, [&](Tree part) {
    return mapModes(cx, indices,
                    [&](Tree index) { return modeAt(cx, part, index.integer().number); });
  });
}

Tree groupModes(Context& cx, Tree tree, int64_t begin, int64_t end) {
  return restructure(cx, tree, [&](Tree part) {
    const Trees modes = part.modes();
    const auto rank = static_cast<int64_t>(modes.size());
    const auto clamp = [&](int64_t at) {
      return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
    };
    const int64_t first = clamp(begin), last = clamp(end);
    if (first >= last) cx.fail("the group would hold no mode of {}", {part});
    TreeVector result(modes.take_front(first));
    result.push_back(part.isTuple() ? cx.tuple(modes.slice(first, last - first)) : part);
    llvm::append_range(result, modes.drop_front(last));
    return cx.tuple(result);
  });
}

Tree flatten(Context& cx, Tree tree) {
  return restructure(cx, tree,
                     [&](Tree part) { return part.isTuple() ? cx.tuple(leavesOf(part)) : part; });
}

Tree pad(Context& cx, Tree tree, Tree mode, int64_t rank, Side side) {
  const auto padded = [&](Tree part, Tree filler) {
    TreeVector modes(part.modes());
    if (rank < std::ssize(modes) || rank > Context::maxNodes)
      cx.fail("{} cannot be extended to {} modes", {part, cx.integer(rank)});
    modes.insert(side == Side::Front ? modes.begin() : modes.end(), rank - modes.size(), filler);
    return cx.tuple(modes);
  };
  if (!tree.isAnyLayout()) return padded(tree, mode);
  requirePlain(cx, mode);
  return mapOuter(cx, tree, [&](Tree outer) {
    if (rank <= std::ssize(outer.shape().modes())) return outer;
    const Tree shape = padded(outer.shape(), mode.shape());
    return cx.layout(shape, padded(outer.stride(), mode.stride()));
  });
}

Tree slice(Context& cx, Tree tree, Tree coord) { return keepWhere(cx, tree, coord, true); }

Tree dice(Context& cx, Tree tree, Tree coord) { return keepWhere(cx, tree, coord, false); }

}  // namespace cutec::layout
