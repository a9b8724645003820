#pragma once

#include "runtime/plan/plan.h"

namespace cutec::plan {

// Readies a well-formed entry for the interpreter.
void addSteps(Entry& entry);

}  // namespace cutec::plan
