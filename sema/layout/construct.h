// Makes layouts from operands that a program wrote, and checks them.
#pragma once

#include "sema/layout/tree.h"

namespace cutec::layout {

// Column-major if the stride is null. In a compact layout, a mode of extent 1 has stride 0.
Tree makeLayout(Context& cx, Tree shape, Tree stride = {});
// Compact, with the mode of least order the fastest. An order that is not a static integer comes
// after those that are, and ties go from left to right.
Tree makeOrderedLayout(Context& cx, Tree shape, Tree order);
Tree makeIdentityLayout(Context& cx, Tree shape);
// Compact, with the same order of strides. Zero strides stay zero.
Tree makeLayoutLike(Context& cx, Tree layout);
// The same, but the first mode is the fastest and column-major, and only it keeps zero strides.
Tree makeFragmentLayout(Context& cx, Tree layout);

Tree makeSwizzle(Context& cx, int64_t bits, int64_t base, int64_t shift);
Tree makeComposedLayout(Context& cx, Tree inner, Tree offset, Tree outer);
// Whether it is a composed layout that does only what its outer one does.
inline bool isNormal(Tree layout) {
  return layout.is(Kind::Composed) && layout.inner().is(Kind::Swizzle) &&
         layout.inner()[0].integer().is(0) && layout.offset().integer().is(0);
}

// The parts of a Swizzle.
struct Swizzle {
  explicit Swizzle(Tree tree)
      : bits(tree[0].integer().number),
        base(tree[1].integer().number),
        shift(tree[2].integer().number) {}

  // The bits that it reads.
  int64_t mask() const {
    return ((int64_t{1} << bits) - 1) << (base + std::max<int64_t>(shift, 0));
  }
  // The bits that it changes.
  int64_t changedBits() const { return shift < 0 ? mask() << -shift : mask() >> shift; }
  int64_t mixedBits() const { return mask() | changedBits(); }
  // The length of the aligned runs that it keeps together; 0 if it changes nothing.
  int64_t run() const { return bits == 0 ? 0 : int64_t{1} << base; }
  // Adding a multiple of this commutes with it.
  int64_t period() const { return bits == 0 ? 1 : int64_t{1} << (base + std::abs(shift) + bits); }

  int64_t bits, base, shift;
};

}  // namespace cutec::layout
