#include "sema/layout/offsets.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/modes.h"
#include "sema/layout/structure.h"
#include "sema/layout/swizzled.h"

namespace cutec::layout {
namespace {

// The terms of an offset. They are added up last, so that the static ones become one immediate.
class Sum {
 public:
  Sum(Context& cx, Width width) : cx_(&cx), width_(width) {}

  void add(Int term) {
    if (term.isStatic())
      constant_ = cx_->add(constant_, term).number;
    else
      terms_.push_back(term);
  }

  void add(const Mode& mode, Int coordinate) {
    const Width width = mode.width(width_);
    if (width != Width::Wide && needsWideType(mode)) coordinate = cx_->widen(coordinate);
    // A tile that overhangs the end must not wrap round to coordinates that look valid.
    if (width != Width::Wide && !mode.extent.isStatic() && !mode.extent.hasWideType() &&
        !coordinate.hasWideType() && !mode.stride.hasWideType() &&
        mode.stride.facts().fits(DType::I32))
      cx_->requireNarrowSpan(mode.extent, mode.stride);
    along(mode.axis).add(cx_->multiply(coordinate, mode.stride, width));
  }

  void add(Tree layout, Tree coord) {
    // Every axis is in the result, whichever ones this coordinate moves along.
    if (layout.has(Kind::Basis))
      for (const Mode& mode : flatModes(layout)) along(mode.axis);
    add(layout.shape(), layout.stride(), coord);
  }

  // Moves the terms that are multiples of `period` to another sum.
  Sum takeMultiples(int64_t period) {
    Sum multiples(*cx_, width_);
    llvm::erase_if(terms_, [&](Int term) {
      const bool isMultiple = term.facts().divisor % period == 0;
      if (isMultiple) multiples.add(term);
      return isMultiple;
    });
    multiples.constant_ = constant_ & -period;
    constant_ &= period - 1;
    return multiples;
  }

  int64_t constant() const { return constant_; }
  int64_t takeConstant() { return std::exchange(constant_, 0); }

  // Removes the part of the constant below `run` that no other term can carry into.
  int64_t takeRemainder(uint64_t run) {
    for (const Int term : terms_) run = std::gcd(run, term.facts().divisor);
    const int64_t remainder = run == 0 ? 0 : constant_ & static_cast<int64_t>(run - 1);
    constant_ -= remainder;
    return remainder;
  }

  Tree total() const {
    Int sum = 0;
    for (const bool isWide : {false, true})
      for (const Int term : terms_)
        if (term.hasWideType() == isWide) sum = cx_->add(sum, term, width_);
    sum = cx_->add(sum, constant_, width_);
    if (axes_.empty()) return cx_->integer(sum);
    if (!sum.is(0)) cx_->fail("a layout cannot mix integer strides with bases");
    TreeVector coord;
    for (const Sum& axis : axes_) coord.push_back(axis.total());
    return cx_->tuple(coord);
  }

 private:
  // A 32-bit coordinate can be a valid index into a mode whose offsets need 64 bits.
  static bool needsWideType(const Mode& mode) {
    const ir::Wide span = ir::Wide(mode.extent.number) * mode.stride.number;
    return mode.extent.hasWideType() || span != static_cast<int32_t>(span);
  }

  Sum& along(Tree axis) {
    Sum* sum = this;
    if (!axis) return *sum;
    for (const Tree step : axis.items()) {
      const size_t index = step.integer().number;
      if (index >= sum->axes_.size()) sum->axes_.resize(index + 1, Sum(*cx_, Width::Exact));
      sum = &sum->axes_[index];
    }
    return *sum;
  }

  void add(Tree shape, Tree stride, Tree coord) {
    if (coord.isTuple()) {
      if (coord.rank() != shape.rank()) cx_->fail("{} is not a coordinate of {}", {coord, shape});
      for (size_t i = 0; i < coord.rank(); ++i) add(shape.modes()[i], stride.modes()[i], coord[i]);
      return;
    }
    if (coord.is(Kind::None)) return;
    Int index = cx_->toInt(coord);
    if (index.is(0)) return;
    if (!shape.isTuple()) return add(leafMode(shape, stride), index);

    const Modes modes = coalescedUnbounded(flatModes(shape, stride));
    if (index.facts().min < 0 && modes.size() > 1) return addSigned(modes, index);
    for (const Mode& mode : llvm::drop_end(modes)) {
      const Int extent = cx_->nonZero(mode.extent);
      if (!mode.stride.is(0)) add(mode, cx_->mod(index, extent));
      index = cx_->floorDiv(index, extent);
      if (index.is(0)) return;
    }
    add(modes.back(), index);
  }

  void addSigned(const Modes& modes, Int index) {
    TreeVector extents;
    for (const Mode& mode : modes) extents.push_back(cx_->integer(mode.extent));
    const Tree coord = coordOf(*cx_, cx_->integer(index), cx_->tuple(extents));
    for (const auto [i, mode] : llvm::enumerate(modes)) add(mode, coord[i].integer());
  }

  Context* cx_;
  Width width_;
  int64_t constant_ = 0;
  llvm::SmallVector<Int, 4> terms_;
  std::vector<Sum> axes_;
};

// What a composed layout gives its inner function.
Sum innerOperand(Context& cx, Tree composed, Tree coord, Width width) {
  Sum sum(cx, width);
  if (!composed.offset().isTuple()) sum.add(composed.offset().integer());
  sum.add(composed.outer(), coord);
  return sum;
}

Tree innerCoord(Context& cx, Tree composed, Tree coord, Width width) {
  const Tree sum = innerOperand(cx, composed, coord, width).total();
  return composed.offset().isTuple() ? addCoords(cx, composed.offset(), sum) : sum;
}

Int swizzled(Context& cx, Swizzle swizzle, Tree offset) {
  const Int value = cx.toInt(offset);
  return swizzle.bits == 0 ? value : cx.xorShifted(value, swizzle.mask(), swizzle.shift);
}

// Only what the swizzle can change goes through it. So the elements of a tile share a few swizzled
// bases, and differ by immediates.
Tree swizzledOffset(Context& cx, Tree composed, Tree coord, Width width) {
  const Swizzle swizzle(composed.inner());
  Sum inside = innerOperand(cx, composed, coord, width);
  Sum outside = inside.takeMultiples(swizzle.period());
  outside.add(inside.takeRemainder(swizzle.run()));
  outside.add(swizzled(cx, swizzle, inside.total()));
  return outside.total();
}

}  // namespace

Tree offsetOf(Context& cx, Tree layout, Tree coord, Width width) {
  if (layout.is(Kind::Swizzle)) return cx.integer(swizzled(cx, Swizzle(layout), coord));
  if (layout.is(Kind::Composed)) {
    if (layout.inner().is(Kind::Swizzle)) return swizzledOffset(cx, layout, coord, width);
    return offsetOf(cx, layout.inner(), innerCoord(cx, layout, coord, width), width);
  }
  Sum sum(cx, width);
  sum.add(requirePlain(cx, layout), coord);
  return sum.total();
}

Tree allOffsets(Context& cx, Tree layout, Width width) {
  return cx.memoised(layout, {}, [&] {
    const Int size = product(cx, requirePlain(cx, layout.outer()).shape());
    if (!size.isStatic() || size.number >= Context::maxNodes)
      cx.fail("the size must be static and under {}", {cx.integer(Context::maxNodes)});
    TreeVector offsets;
    for (int64_t index = 0; index < size.number; ++index)
      offsets.push_back(offsetOf(cx, layout, cx.integer(index), width));
    return cx.tuple(offsets);
  });
}

View startAt(Context& cx, Tree layout, Tree coord) {
  // Where an inner layout takes coordinates, a step can carry from one of its modes to the next.
  if (!layout.is(Kind::Composed) || !layout.offset().isTuple())
    return {layout, offsetOf(cx, layout, coord)};
  const Tree start = innerCoord(cx, layout, coord, Width::Wide);
  return {cx.make(Kind::Composed, {layout.inner(), start, layout.outer()}), cx.integer(0)};
}

View sliceAt(Context& cx, Tree layout, Tree coord, Width width) {
  if (!layout.is(Kind::Composed))
    return {slice(cx, layout, coord), offsetOf(cx, layout, coord, width)};
  const Tree kept = slice(cx, layout.outer(), coord);
  const auto withOffset = [&](Tree offset) {
    return cx.make(Kind::Composed, {layout.inner(), offset, kept});
  };
  if (!layout.inner().is(Kind::Swizzle))
    return {withOffset(innerCoord(cx, layout, coord, width)), cx.integer(0)};
  if (!coord.has(Kind::Integer)) return {withOffset(layout.offset()), cx.integer(0)};

  const Swizzle swizzle(layout.inner());
  const Int offset = layout.offset().integer();
  Sum inside(cx, width);
  inside.add(layout.outer(), coord);
  Sum outside = inside.takeMultiples(swizzle.period());
  const std::optional<int64_t> varying = dynamicMixedBits(cx, layout, coord, inside.constant());
  if (!varying) {
    inside.add(offset);
    return {withOffset(inside.total()), outside.total()};
  }

  // The bits that the swizzle reads or changes stay inside it. The others move the pointer.
  const int64_t constant = inside.takeConstant();
  const Int variable = inside.total().integer();
  const int64_t mixed = swizzle.mixedBits();
  Sum start(cx, width);
  start.add(offset);
  start.add(constant & mixed);
  start.add(cx.keepBits(variable, *varying));
  outside.add(constant & ~mixed);
  outside.add(cx.keepBits(variable, ~*varying));

  const Tree first = start.total();
  const Tree plain = withoutSwizzle(cx, swizzle, first.integer(), kept);
  if (!plain) return {withOffset(first), outside.total()};
  outside.add(swizzled(cx, swizzle, first));
  return {makeComposedLayout(cx, makeSwizzle(cx, 0, 0, 0), cx.integer(0), plain), outside.total()};
}

Int cosize(Context& cx, Tree layout) {
  const Tree outer = requirePlain(cx, layout.outer());
  const Tree result = cx.memoised(outer, {}, [&] {
    Sum span(cx, Width::Wide);
    for (const Mode& mode : flatModes(outer)) {
      if (mode.extent.is(0)) return cx.integer(0);
      const Int last = cx.subtract(mode.extent, 1, Width::Wide);
      span.add({mode.extent, cx.abs(mode.stride), mode.axis}, last);
    }
    Int size = 1;
    for (const Tree last : leavesOf(span.total()))
      size = cx.multiply(size, cx.max(cx.add(last.integer(), 1, Width::Wide), 0), Width::Wide);
    return cx.integer(size);
  });
  return result.integer();
}

Tree hierCoordAt(Context& cx, Tree layout, Int offset) {
  if (requirePlain(cx, layout).has(Kind::Basis)) cx.fail("{} must have integer strides", {layout});
  TreeVector coord;
  for (const Mode& mode : flatModes(layout)) {
    if (mode.extent.is(1) || mode.stride.is(0)) {
      coord.push_back(cx.integer(0));
      continue;
    }
    cx.require(cx.atMost(0, mode.stride), "the stride {} is negative", {mode.stride});
    const Int steps = cx.floorDiv(offset, cx.nonZero(mode.stride));
    coord.push_back(cx.integer(cx.mod(steps, cx.nonZero(mode.extent))));
  }
  return unflatten(cx, coord, layout.shape());
}

Tree flatCoordAt(Context& cx, Tree layout, Int offset) {
  const Tree coord = hierCoordAt(cx, layout, offset);
  if (!coord.isTuple()) return coord;
  return zipModes(cx, coord, layout.shape(),
                  [&](Tree part, Tree mode) { return cx.integer(indexOf(cx, part, mode)); });
}

}  // namespace cutec::layout
