#include "sema/layout/inverse.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "sema/layout/construct.h"
#include "sema/layout/modes.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

// A mode, with the distance between its indices in the whole layout.
struct PlacedMode : Mode {
  Int position;

  Mode inverse() const { return {extent, position}; }
};
using PlacedModes = llvm::SmallVector<PlacedMode, 8>;

PlacedModes place(Context& cx, const Modes& modes) {
  PlacedModes placed;
  for (const Mode& mode : modes) {
    const Int position =
        placed.empty() ? 1 : cx.multiply(placed.back().position, placed.back().extent, Width::Wide);
    placed.push_back({mode, position});
  }
  return placed;
}

// Dynamic strides come first, with the zeros.
PlacedModes sortedByStride(Context& cx, Tree layout) {
  PlacedModes modes = place(cx, coalesced(flatModes(layout)));
  llvm::stable_sort(modes, [](auto& a, auto& b) { return a.stride.number < b.stride.number; });
  return modes;
}

// Removes and returns the modes that cover the offsets from 0 along one axis, fastest first.
PlacedModes takeContiguous(Context& cx, PlacedModes& sorted, Tree axis = {}) {
  PlacedModes run;
  llvm::erase_if(sorted, [&](const PlacedMode& mode) {
    if (!run.empty() && !run.back().extent.isStatic()) return false;
    const Int next = run.empty() ? 1 : cx.multiply(run.back().stride, run.back().extent);
    if (mode.axis != axis || mode.stride != next || next.is(0)) return false;
    run.push_back(mode);
    return true;
  });
  return run;
}

Modes inverseModes(Context& cx, PlacedModes sorted, Tree axis = {}) {
  Modes inverse;
  for (const PlacedMode& mode : takeContiguous(cx, sorted, axis)) inverse.push_back(mode.inverse());
  return coalesced(inverse);
}

// The inverse has a mode for each element of the coordinates that the layout gives.
Tree inverseAlong(Context& cx, const PlacedModes& sorted, Tree profile, TreeVector& path) {
  if (!profile.isTuple())
    return layoutOf(cx, inverseModes(cx, sorted, path.empty() ? Tree() : cx.tuple(path)));
  TreeVector modes;
  for (const Tree part : profile.items()) {
    path.push_back(cx.integer(std::ssize(modes)));
    modes.push_back(inverseAlong(cx, sorted, part, path));
    path.pop_back();
  }
  return concatenate(cx, modes);
}

// The length of the aligned runs that a composed layout's inner function keeps together, or 0 if
// there is no limit.
uint64_t innerRun(Tree layout) {
  if (!layout.is(Kind::Composed)) return 0;
  if (!layout.inner().is(Kind::Swizzle)) return 1;
  const auto run = static_cast<uint64_t>(Swizzle(layout.inner()).run());
  return std::gcd(run, layout.offset().integer().facts().divisor);
}

}  // namespace

Tree rightInverse(Context& cx, Tree layout) {
  return cx.memoised(requirePlain(cx, layout), {}, [&] {
    TreeVector path;
    return inverseAlong(cx, sortedByStride(cx, layout), offsetOf(cx, layout, cx.none()), path);
  });
}

Tree leftInverse(Context& cx, Tree layout) {
  return cx.memoised(requirePlain(cx, layout), {}, [&] {
    Modes inverse;
    // The offsets from one stride up to the next belong to the earlier mode.
    Mode open{1, 0};
    Int covered = 1;
    for (const PlacedMode& mode : sortedByStride(cx, layout)) {
      if (mode.axis || !mode.stride.isStatic() || mode.stride.number < 0)
        cx.fail("the strides must be static integers, none of them negative");
      if (mode.stride.is(0)) continue;
      cx.require(cx.divides(covered, mode.stride),
                 "the stride {} is not a multiple of the stride {}", {mode.stride, covered});
      const Int room = cx.floorDiv(mode.stride, covered);
      cx.require(cx.atMost(open.extent, room), "the modes of strides {} and {} overlap",
                 {covered, mode.stride});
      inverse.push_back({room, open.stride});
      covered = mode.stride;
      open = mode.inverse();
    }
    inverse.push_back(open);
    return layoutOf(cx, coalesced(inverse));
  });
}

Tree nullspace(Context& cx, Tree layout) {
  Modes modes;
  for (const PlacedMode& mode : place(cx, flatModes(requirePlain(cx, layout))))
    if (mode.stride.is(0) && !mode.extent.is(1)) modes.push_back(mode.inverse());
  return layoutOf(cx, modes);
}

Tree maxCommonLayout(Context& cx, Tree a, Tree b) {
  return cx.memoised(a, b, [&] {
    const auto inverseOf = [&](Tree layout) {
      return inverseModes(cx, sortedByStride(cx, requirePlain(cx, layout.outer())));
    };
    const Modes left = inverseOf(a), right = inverseOf(b);
    const uint64_t run = std::gcd(innerRun(a), innerRun(b));
    int64_t room = run == 0 ? std::numeric_limits<int64_t>::max() : static_cast<int64_t>(run);
    Modes common;
    for (const auto [x, y] : llvm::zip(left, right)) {
      // A dynamic extent reads as 0 here.
      const int64_t extent = std::min({x.extent.number, y.extent.number, room});
      if (extent <= 0 || !x.stride.isStatic() || x.stride != y.stride) break;
      common.push_back({extent, x.stride});
      if (!x.extent.is(extent) || !y.extent.is(extent)) break;
      room /= extent;
    }
    return layoutOf(cx, coalesced(common));
  });
}

int64_t maxAlignment(Context& cx, Tree layout) {
  const Tree result = cx.memoised(layout, {}, [&] {
    PlacedModes others = sortedByStride(cx, requirePlain(cx, layout.outer()));
    const PlacedModes run = takeContiguous(cx, others);
    if (run.empty()) return cx.integer(1);
    const Int length = cx.multiply(run.back().extent, run.back().stride, Width::Wide);
    uint64_t alignment = std::gcd(length.facts().divisor, innerRun(layout));
    for (const PlacedMode& mode : others)
      alignment = std::gcd(alignment, mode.stride.facts().divisor);
    return cx.integer(std::max<int64_t>(static_cast<int64_t>(alignment), 1));
  });
  return result.integer().number;
}

}  // namespace cutec::layout
