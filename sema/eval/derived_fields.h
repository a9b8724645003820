// CuTe DSL takes an object through a region by its `__new_from_mlir_values__`, so a field that this
// computes from another follows that one.
#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

// To be called when a region has given the object's field new leaves.
void updateDerivedFields(Evaluator& ev, Instance& object, uint32_t slot);

}  // namespace cutec::sema
