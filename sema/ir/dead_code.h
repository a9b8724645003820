#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "sema/ir/ir.h"

namespace cutec::ir {

// Replaces each operand and yield in the block, and in the blocks inside it.
void replaceUses(Block& block, llvm::function_ref<Value*(Value*)> replacement);

// Removes the ops that no effect depends on, and what regions carry without use or without change.
void removeDeadCode(Function& function);

}  // namespace cutec::ir
