#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "sema/ir/finish.h"

namespace cutec::ir {

// Gives what replaces the result of a Checked op that `builder` has just built.
using CheckedHandler = llvm::function_ref<Value*(Builder& builder, Value* result)>;

// Builds an ended function again, in place, until it has no loop left to unroll and no slot left to
// promote. Constant branches fold, dead code goes, and an entry's vectors become scalars. Values of
// other functions stay as they are. Throws FinishError if the function grows too large.
void optimise(Module& module, Function& function, FinishWarnings& warnings,
              CheckedHandler handleChecked = {});

}  // namespace cutec::ir
