#include "sema/layout/modes.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "sema/layout/structure.h"

namespace cutec::layout {
namespace {

void collectModes(Tree shape, Tree stride, Modes& modes) {
  if (!shape.isTuple()) return modes.push_back(leafMode(shape, stride));
  for (size_t i = 0; i < shape.rank(); ++i) collectModes(shape[i], stride[i], modes);
}

void appendMerging(Modes& modes, const Mode& next) {
  const auto isStatic = [](const Mode& mode) {
    return mode.extent.isStatic() && mode.stride.isStatic();
  };
  if (!modes.empty() && isStatic(modes.back()) && isStatic(next)) {
    Mode& last = modes.back();
    int64_t extent = 0;
    if (last.axis == next.axis &&
        ir::Wide(last.extent.number) * last.stride.number == next.stride.number &&
        !llvm::MulOverflow(last.extent.number, next.extent.number, extent)) {
      last.extent = extent;
      return;
    }
  }
  modes.push_back(next);
}

Modes mergeAll(llvm::ArrayRef<Mode> modes) {
  Modes result;
  for (const Mode& mode : modes)
    if (!mode.extent.is(1)) appendMerging(result, mode);
  return result;
}

std::pair<TreeVector, TreeVector> extentsAndStrides(Context& cx, const Modes& modes) {
  TreeVector extents, strides;
  for (const Mode& mode : modes) {
    extents.push_back(cx.integer(mode.extent));
    strides.push_back(cx.basis(mode.stride, mode.axis));
  }
  return {extents, strides};
}

}  // namespace

Modes flatModes(Tree shape, Tree stride) {
  Modes modes;
  collectModes(shape, stride, modes);
  return modes;
}

Modes coalesced(const Modes& modes) { return mergeAll(modes); }

Modes coalescedUnbounded(const Modes& modes) {
  if (modes.empty()) return {Mode{1, 0}};
  Modes result = mergeAll(llvm::ArrayRef(modes).drop_back());
  appendMerging(result, modes.back());
  return result;
}

Tree layoutOf(Context& cx, const Modes& modes) {
  if (modes.empty()) return cx.layout(cx.integer(1), cx.integer(0));
  const auto [extents, strides] = extentsAndStrides(cx, modes);
  if (modes.size() == 1) return cx.layout(extents[0], strides[0]);
  return cx.layout(cx.tuple(extents), cx.tuple(strides));
}

Tree layoutOf(Context& cx, const Modes& modes, Tree profile) {
  const auto [extents, strides] = extentsAndStrides(cx, modes);
  return cx.layout(unflatten(cx, extents, profile), unflatten(cx, strides, profile));
}

}  // namespace cutec::layout
