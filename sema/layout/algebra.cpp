#include "sema/layout/algebra.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/modes.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

Tree withoutZeros(Context& cx, Tree shape, Tree profile) {
  if (profile.isTuple())
    return zipModes(cx, shape, profile,
                    [&](Tree mode, Tree part) { return withoutZeros(cx, mode, part); });
  const Tree scale = profile.is(Kind::Basis) ? profile.scale() : profile;
  if (scale != cx.integer(0)) return shape;
  return mapLeaves(cx, shape, [&](Tree) { return cx.integer(1); });
}

// Composes one layout with each leaf of another.
class Composer {
 public:
  Composer(Context& cx, Tree lhs, Ragged ragged) : cx_(cx), lhs_(lhs), ragged_(ragged) {}

  Tree compose(Tree shape, Tree stride) {
    if (!shape.isTuple()) return layoutOf(cx_, compose(leafMode(shape, stride)));
    TreeVector modes;
    for (const auto [mode, step] : llvm::zip(shape.items(), stride.items()))
      modes.push_back(compose(mode, step));
    return concatenate(cx_, modes);
  }

 private:
  // The part of the left layout that strides along one axis index.
  struct Target {
    Tree axis;
    Modes modes;
    // For each mode, the greatest coordinate that the leaves so far add up to.
    llvm::SmallVector<Int, 8> reached;
  };

  Target& targetFor(Tree axis) {
    for (Target& target : targets_)
      if (target.axis == axis) return target;
    Target target{axis, coalescedUnbounded(flatModes(axis ? get(cx_, lhs_, axis) : lhs_))};
    target.reached.resize(target.modes.size());
    return targets_.emplace_back(std::move(target));
  }

  // Takes `leaf.extent` steps of `leaf.stride` through the modes of the left layout.
  Modes compose(const Mode& leaf) {
    if (leaf.stride.is(0)) return {Mode{leaf.extent, 0}};
    Target& target = targetFor(leaf.axis);
    const int64_t sign = leaf.stride.isStatic() && leaf.stride.number < 0 ? -1 : 1;
    Int count = leaf.extent, step = cx_.multiply(leaf.stride, sign);
    if (target.modes.size() > 1)
      cx_.require(cx_.atMost(0, step), "the stride {} is negative", {step});

    Modes result;
    const auto append = [&](const Mode& mode, Int extent) {
      const Int stride = cx_.multiply(cx_.multiply(step, sign), mode.stride, mode.width());
      result.push_back({extent, stride, mode.axis});
    };
    for (auto [index, mode] : llvm::enumerate(llvm::drop_end(target.modes))) {
      const Int extent = cx_.nonZero(mode.extent);
      if (!count.is(1)) {
        if (ragged_ == Ragged::Overhang)
          requireSameTiles(llvm::ArrayRef(target.modes).drop_front(index), count, step);
        const Int taken = stepsWithin(extent, count, step, target.reached[index]);
        if (!taken.is(1)) append(mode, taken);
        count = cx_.floorDiv(count, cx_.nonZero(taken));
      }
      step = cx_.ceilDiv(step, extent);
    }
    if (result.empty() || !count.is(1)) append(target.modes.back(), count);
    return result;
  }

  // Tiles start afresh after a mode that they overhang. But static modes that continue one another
  // are merged first, so the dynamic ones would be tiled differently.
  void requireSameTiles(llvm::ArrayRef<Mode> modes, Int count, Int step) {
    const Mode& mode = modes.front();
    const Int fits = cx_.either(cx_.divides(step, mode.extent), cx_.atMost(mode.extent, step));
    if (fits.facts().min != 0) return;
    const Int end = cx_.multiply(mode.extent, mode.stride, Width::Wide);
    Int isContinued = 0;
    for (const Mode& next : llvm::reverse(modes.drop_front())) {
      const Int isSkipped = cx_.equal(next.extent, 1);
      const Int continues = next.axis == mode.axis ? cx_.equal(next.stride, end) : 0;
      isContinued =
          cx_.either(cx_.both(isSkipped, isContinued), cx_.both(cx_.negate(isSkipped), continues));
    }
    cx_.require(cx_.either(cx_.either(fits, cx_.atMost(count, 1)), cx_.negate(isContinued)),
                "tiles of {} overhang a mode of extent {} that the next mode continues; make the "
                "two one mode",
                {step, mode.extent});
  }

  // How many of `count` steps lie within one mode. All the later ones must repeat that pattern.
  Int stepsWithin(Int extent, Int count, Int step, Int& reached) {
    const Int room = cx_.ceilDiv(extent, cx_.nonZero(step));
    const Int taken = room.is(1) ? room : cx_.min(room, count);
    const Int repeats =
        ragged_ == Ragged::Overhang ? cx_.less(step, extent) : cx_.divides(step, extent);
    const Int skips = cx_.divides(extent, step);
    const Int isRegular = cx_.either(repeats, skips);
    cx_.require(cx_.either(isRegular, cx_.atMost(count, room)),
                "the stride {} and the extent {} that it crosses do not divide one another",
                {step, extent});
    cx_.require(cx_.divides(taken, count),
                "the extent {} is not a multiple of the {} steps that fit a mode of extent {}",
                {count, taken, extent});
    if (ragged_ == Ragged::Reject) {
      const Int span = cx_.multiply(cx_.subtract(taken, 1, Width::Wide), step, Width::Wide);
      const bool isFirst = reached.is(0);
      reached = cx_.add(reached, span, Width::Wide);
      if (!isFirst)
        cx_.require(cx_.less(reached, extent),
                    "together, the strides reach {} in a mode of extent {}", {reached, extent});
    }
    return taken;
  }

  Context& cx_;
  Tree lhs_;
  Ragged ragged_;
  llvm::SmallVector<Target, 1> targets_;
};

Tree composePlain(Context& cx, Tree lhs, Tree rhs, Ragged ragged) {
  if (rhs.is(Kind::None)) return lhs;
  if (rhs.isTuple()) {
    const Tree all = mapByMode(
        cx, lhs, rhs, [&](Tree mode, Tree part) { return composePlain(cx, mode, part, ragged); });
    return concatenate(cx, Trees(modesOf(cx, all)).take_front(rhs.rank()));
  }
  if (rhs.is(Kind::Integer)) rhs = makeLayout(cx, rhs);
  return Composer(cx, lhs, ragged).compose(requirePlain(cx, rhs).shape(), rhs.stride());
}

// How often a block of `span` offsets repeats in each mode of a shape. Neighbours are multiplied
// together, except that static counts stay apart from dynamic ones, and for a block of one.
llvm::SmallVector<Int, 4> repeatsOver(Context& cx, Tree shape, Int span) {
  llvm::SmallVector<Int, 4> counts;
  const TreeVector leaves = leavesOf(shape);
  const bool merges = !span.is(1);
  for (const auto [index, leaf] : llvm::enumerate(leaves)) {
    const Int extent = cx.toInt(leaf), count = cx.ceilDiv(extent, span);
    if (extent.facts().max < 0) cx.fail("the extent {} is negative", {leaf});
    if (merges && !counts.empty() && counts.back().isStatic() == count.isStatic())
      counts.back() = cx.multiply(counts.back(), count);
    else
      counts.push_back(count);
    if (index + 1 < leaves.size()) span = cx.ceilDiv(span, cx.nonZero(extent));
  }
  return counts;
}

Tree complementOf(Context& cx, Tree layout, Tree target, bool mustFill) {
  Modes modes = coalesced(flatModes(filterZeros(cx, layout)));
  for (const Mode& mode : modes) {
    if (mode.axis || (modes.size() > 1 && !mode.stride.isStatic()))
      cx.fail("{} has no complement: with several modes, its strides must be static integers",
              {layout});
    if (mode.extent.is(0)) cx.fail("{} is empty, so it has no complement", {layout});
  }
  llvm::stable_sort(modes, [](auto& a, auto& b) { return a.stride.number < b.stride.number; });

  Modes result;
  Int span = 1, wasSingle = 0;
  // A static mode of extent 1 was dropped above. A dynamic one stays, and must not move the gaps.
  const auto requireNoGap = [&](Int isSingle, Int end) {
    if (!isSingle.is(0))
      cx.require(cx.either(cx.negate(isSingle), cx.divides(span, end)),
                 "beside a dynamic mode of extent 1, {} must be a multiple of {}", {end, span});
  };
  for (const Mode& mode : modes) {
    const Int isSingle = cx.equal(mode.extent, 1);
    requireNoGap(cx.either(isSingle, wasSingle), mode.stride);
    wasSingle = cx.both(isSingle, cx.either(wasSingle, cx.negate(cx.equal(mode.stride, span))));
    cx.require(cx.less(0, mode.stride), "the stride {} is not positive", {mode.stride});
    if (!span.is(1))
      cx.require(cx.atMost(span, mode.stride),
                 "the stride {} overlaps the faster modes, which span {}", {mode.stride, span});
    if (mustFill)
      cx.require(cx.divides(span, mode.stride),
                 "the stride {} is not a multiple of {}, so the tiles leave gaps",
                 {mode.stride, span});
    result.push_back({cx.floorDiv(mode.stride, span), span});
    span = cx.nonZero(cx.multiply(mode.stride, mode.extent, Width::Wide));
  }
  if (!wasSingle.is(0)) requireNoGap(wasSingle, product(cx, target));
  Int previous = 1;
  for (const Int count : repeatsOver(cx, target, span)) {
    span = cx.multiply(span, previous, Width::Wide);
    result.push_back({count, span});
    previous = count;
  }
  return layoutOf(cx, coalesced(result));
}

// Joins each `factor` elements into one.
void upcast(Context& cx, Modes& modes, int64_t factor) {
  for (Mode& mode : modes) {
    if (mode.stride.is(0)) continue;
    const Int distance = cx.abs(mode.stride);
    if (distance.isStatic() && factor % distance.number == 0) {
      mode.extent = cx.ceilDiv(mode.extent, factor / distance.number);
      mode.stride = mode.stride.number < 0 ? -1 : 1;
      continue;
    }
    const Int isUnused = cx.atMost(mode.extent, 1);
    cx.require(
        cx.either(isUnused, cx.divides(factor, mode.stride)),
        "the stride {} is not a whole number of the new elements, which are {} times as wide",
        {mode.stride, factor});
    mode.stride = cx.floorDiv(mode.stride, factor);
  }
}

// Splits each element into `factor`, which lengthens the contiguous mode.
void downcast(Context& cx, Modes& modes, int64_t factor) {
  const auto preference = [](const Mode& mode) {
    return (mode.stride.is(1) || mode.stride.is(-1) ? 3 : 0) ^ (mode.extent.is(1) ? 1 : 0);
  };
  Mode* contiguous = std::ranges::max_element(modes, {}, preference);
  if (modes.empty() || preference(*contiguous) == 0)
    cx.fail("narrower elements need a mode of stride 1 to go in");
  const bool isSpare = preference(*contiguous) == 1;
  if (contiguous->extent.is(1)) contiguous->stride = 1;
  for (Mode& mode : modes) {
    if (&mode == contiguous) {
      mode.extent = cx.multiply(mode.extent, factor);
      continue;
    }
    if (isSpare)
      cx.require(cx.negate(cx.equal(cx.abs(mode.stride), 1)),
                 "narrower elements need the stride {} to be static", {mode.stride});
    mode.stride = cx.multiply(mode.stride, factor, mode.width());
  }
}

Tree recastSwizzled(Context& cx, Tree layout, Tree outer, int64_t up, int64_t down) {
  if (!layout.inner().is(Kind::Swizzle) || !llvm::isPowerOf2_64(up) || !llvm::isPowerOf2_64(down))
    cx.fail("a composed layout can be recast only if it is swizzled, and by a power of two");
  const Swizzle swizzle(layout.inner());
  const int64_t base = swizzle.base + llvm::Log2_64(down) - llvm::Log2_64(up);
  if (base < 0 && swizzle.bits != 0) cx.fail("{} would split the new elements", {layout.inner()});
  const Int offset = layout.offset().integer();
  cx.require(cx.divides(up, offset), "the offset {} is not a multiple of {}", {offset, up});
  const Tree inner = makeSwizzle(cx, swizzle.bits, std::max<int64_t>(base, 0), swizzle.shift);
  const Int scaled = cx.multiply(cx.floorDiv(offset, up), down, Width::Wide);
  return cx.make(Kind::Composed, {inner, cx.integer(scaled), outer});
}

}  // namespace

Tree mapByMode(Context& cx, Tree layout, Tree guide, PairMapper map) {
  TreeVector modes = modesOf(cx, layout);
  if (guide.rank() > modes.size()) cx.fail("{} has more modes than {}", {guide, layout});
  for (auto [mode, part] : llvm::zip(modes, guide.items())) mode = map(mode, part);
  return concatenate(cx, modes);
}

Tree coalesce(Context& cx, Tree layout, Tree profile) {
  return mapOuter(cx, layout, [&](Tree outer) {
    return cx.memoised(outer, profile, [&] {
      if (!profile || !profile.isTuple()) return layoutOf(cx, coalesced(flatModes(outer)));
      return mapByMode(cx, outer, profile,
                       [&](Tree mode, Tree part) { return coalesce(cx, mode, part); });
    });
  });
}

Tree filterZeros(Context& cx, Tree layout, Tree profile) {
  return mapOuter(cx, layout, [&](Tree outer) {
    if (profile && !isWeaklyCongruent(profile, outer.shape()))
      cx.fail("the profile {} does not fit {}", {profile, outer});
    const Tree shape = withoutZeros(cx, outer.shape(), profile ? profile : outer.stride());
    return cx.layout(shape, outer.stride());
  });
}

Tree filter(Context& cx, Tree layout) { return coalesce(cx, filterZeros(cx, layout)); }

Tree composition(Context& cx, Tree lhs, Tree rhs, Ragged ragged) {
  if (lhs.is(Kind::Swizzle)) return makeComposedLayout(cx, lhs, cx.integer(0), rhs);
  return mapOuter(cx, lhs, [&](Tree outer) {
    const auto compose = [&] { return composePlain(cx, outer, rhs, ragged); };
    return ragged == Ragged::Reject ? cx.memoised(outer, rhs, compose) : compose();
  });
}

Tree complement(Context& cx, Tree layout, Tree target, bool mustFill) {
  requirePlain(cx, layout);
  const Tree shape = target ? shapeOf(cx, target) : cx.integer(cosize(cx, layout));
  const auto compute = [&] { return complementOf(cx, layout, shape, mustFill); };
  return mustFill ? compute() : cx.memoised(layout, shape, compute);
}

Tree recast(Context& cx, Tree layout, int64_t newBits, int64_t oldBits) {
  if (newBits <= 0 || oldBits <= 0) cx.fail("an element's width must be positive");
  const Tree outer = requirePlain(cx, layout.outer());
  if (newBits == oldBits) return layout;
  const int64_t common = std::gcd(newBits, oldBits), up = newBits / common, down = oldBits / common;
  Modes modes = flatModes(outer);
  if (up > 1) upcast(cx, modes, up);
  if (down > 1) downcast(cx, modes, down);
  const Tree result = layoutOf(cx, modes, outer.shape());
  return layout.is(Kind::Composed) ? recastSwizzled(cx, layout, result, up, down) : result;
}

}  // namespace cutec::layout
