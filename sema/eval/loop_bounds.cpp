#include "sema/eval/loop_bounds.h"

#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

bool countsDown(Evaluator& ev, const Range& range) {
  return use(ev, toTyped(ev, range.step))->facts.max < 0;
}

}  // namespace

// As in CuTe DSL, a loop counts in Int32 or Int64, and reads the bits of a bound as signed.
std::array<ir::Value*, 3> typedBounds(Evaluator& ev, const Range& range) {
  const std::array bounds{range.start, range.stop, range.step};
  const DType type = bitWidth(commonType(ev, bounds)) == 64 ? DType::I64 : DType::I32;
  std::array<ir::Value*, 3> typed{};
  for (const auto [bound, value] : llvm::zip(bounds, typed))
    value = use(ev, convert(ev, asSigned(ev, bound), type));
  return typed;
}

// CuTe DSL works out a falling counter from the start and the stop, so it takes their type.
Value loopCounter(Evaluator& ev, const Range& range, Value index) {
  if (!index.isDynamic() || !countsDown(ev, range)) return index;
  return convert(ev, index, commonType(ev, {range.start, range.stop, index}));
}

}  // namespace cutec::sema
