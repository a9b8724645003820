// The type of a run-time loop's counter.
#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

// The range's start, stop and step, as values of that type.
std::array<ir::Value*, 3> typedBounds(Evaluator& ev, const Range& range);

}  // namespace cutec::sema
