// How values pass into and out of the blocks of an If, a For, a While or a Launch.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "sema/ir/ir.h"

namespace cutec::ir {

// Each receiver takes the value of the source at its position.
struct Flow {
  llvm::ArrayRef<Value*> receivers;
  llvm::ArrayRef<Value*> sources;
  // Whether an earlier flow has the same receivers.
  bool joins = false;
};

// Visits the op's flows and blocks, each after what it takes values from, but for a loop's way
// back. No flow reaches a For's index. It returns false if the op has no block to follow.
bool followFlows(const Op& op, llvm::function_ref<void(const Flow&)> pass,
                 llvm::function_ref<void(const Block&)> enter);

}  // namespace cutec::ir
