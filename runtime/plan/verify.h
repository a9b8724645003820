#pragma once

#include "runtime/plan/plan.h"

namespace cutec::plan {

// Whether every count, position and enumerator is in range.
bool isWellFormed(const Plan& plan);

}  // namespace cutec::plan
