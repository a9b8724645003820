// The type of a run-time loop's counter.
#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

// The range's start, stop and step, as values of the type that the loop counts in.
std::array<ir::Value*, 3> typedBounds(Evaluator& ev, const Range& range);

// The loop's index as its body sees it.
Value loopCounter(Evaluator& ev, const Range& range, Value index);

}  // namespace cutec::sema
