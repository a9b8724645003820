#include "sema/layout/swizzled.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "sema/ir/facts.h"
#include "sema/layout/algebra.h"
#include "sema/layout/modes.h"
#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

// The bits below `period` that some offset of these modes may set.
int64_t reachedBits(const Modes& modes, int64_t period) {
  const auto span = [&](uint64_t divisor, ir::Wide greatest) {
    const bool isBounded = greatest >= 0 && greatest < period;
    const uint64_t end = isBounded ? llvm::NextPowerOf2(static_cast<uint64_t>(greatest)) : period;
    return static_cast<int64_t>((end - 1) & (0 - ir::lowestBit(divisor)));
  };
  int64_t bits = 0;
  ir::Wide total = 0;
  bool carries = false;
  for (const Mode& mode : modes) {
    const ir::Facts stride = mode.stride.facts();
    const ir::Wide steps = mode.extent.facts().max - 1;
    if (steps <= 0 || stride.divisor % period == 0) continue;
    const ir::Wide greatest = stride.min < 0 ? period : ir::multiply(steps, stride.max);
    const int64_t own = span(stride.divisor, greatest);
    carries |= (bits & own) != 0;
    bits |= own;
    total += std::min<ir::Wide>(greatest, period);
  }
  return carries ? span(bits, total) : bits;
}

void collectDynamicModes(Tree shape, Tree stride, Tree coord, Modes& modes) {
  if (coord.isStatic()) return;
  if (!coord.isTuple()) return llvm::append_range(modes, flatModes(shape, stride));
  for (const auto [i, part] : llvm::enumerate(coord.items()))
    collectDynamicModes(shape.modes()[i], stride.modes()[i], part, modes);
}

}  // namespace

std::optional<int64_t> dynamicMixedBits(Context& cx, Tree layout, Tree coord, int64_t constant) {
  const Swizzle swizzle(layout.inner());
  const int64_t period = swizzle.period(), mixed = swizzle.mixedBits();
  const Tree outer = layout.outer();
  if (!outer.stride().isStatic()) return std::nullopt;
  Modes dynamic;
  collectDynamicModes(outer.shape(), outer.stride(), coord, dynamic);
  const int64_t varying = reachedBits(dynamic, period);
  const int64_t kept = reachedBits(flatModes(slice(cx, outer, coord)), period);
  const int64_t offset = layout.offset().integer().possibleBits() & (period - 1);
  int64_t taken = 0;
  for (const int64_t bits : {offset, constant, kept, varying}) {
    if (taken & bits) return std::nullopt;
    taken |= bits;
  }
  // A coordinate past its mode's end may also set the bits that nothing else does.
  return (varying & mixed) == 0 ? 0 : mixed & ~(taken & ~varying);
}

Tree withoutSwizzle(Context& cx, Swizzle swizzle, Int start, Tree outer) {
  if (swizzle.bits == 0) return outer;
  if (!outer.isStatic()) return {};
  const int64_t reached = reachedBits(flatModes(outer), swizzle.period());
  if ((cx.xorShifted(reached, swizzle.mask(), swizzle.shift).number & reached) != reached)
    return {};

  // A mode for each mixed bit. Setting one flips a changed bit, up or down as `start` has it.
  const auto partnerOf = [&](int64_t bit) {
    const bool isBelow = ((bit & swizzle.mask()) != 0) == (swizzle.shift > 0);
    return isBelow ? bit >> std::abs(swizzle.shift) : bit << std::abs(swizzle.shift);
  };
  Modes bits;
  for (int64_t bit = 1; bit < swizzle.period(); bit *= 2) {
    Int stride = bit;
    if (bit & swizzle.mixedBits() & reached) {
      const int64_t partner = partnerOf(bit);
      const Int isClear = cx.equal(cx.keepBits(start, partner), 0);
      stride = bit & swizzle.mask() ? cx.select(isClear, bit + partner, bit - partner)
                                    : cx.select(isClear, bit, -bit);
    }
    bits.push_back({2, stride});
  }
  bits.push_back({1, swizzle.period()});
  try {
    return composition(cx, layoutOf(cx, bits), outer);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace cutec::layout
