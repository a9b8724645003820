#pragma once

#include "sema/ir/ir.h"

namespace cutec::ir {

// A stack slot is one place in memory, but each iteration of a loop makes a new register tensor.
// Where a loop carries the old one into the next iteration, this gives the slot room for several,
// and takes one that nothing points to. Throws FinishError if it cannot tell which that is.
void separateSlotInstances(Module& module, Function& function);

}  // namespace cutec::ir
