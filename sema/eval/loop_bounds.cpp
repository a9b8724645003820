#include "sema/eval/loop_bounds.h"

#include "sema/eval/scalars.h"

namespace cutec::sema {

std::array<ir::Value*, 3> typedBounds(Evaluator& ev, const Range& range) {
  const std::array bounds{range.start, range.stop, range.step};
  DType type = commonType(ev, bounds);
  if (bitWidth(type) < 32) type = DType::I32;
  // An unsigned type cannot count down, or start below zero.
  const auto canBeNegative = [&](Value bound) {
    return use(ev, toTyped(ev, bound))->facts.min < 0;
  };
  const auto canPassInt32 = [&](Value bound) {
    return use(ev, toTyped(ev, bound))->facts.max > INT32_MAX;
  };
  if (isUnsigned(type) ? llvm::any_of(bounds, canBeNegative) : llvm::any_of(bounds, canPassInt32))
    type = DType::I64;
  std::array<ir::Value*, 3> typed{};
  for (const auto [bound, value] : llvm::zip(bounds, typed))
    value = convert(ev, bound, type).asDynamic();
  return typed;
}

}  // namespace cutec::sema
