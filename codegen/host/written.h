// Finds the tensors that an entry may write, so that a framework hears of no others.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "sema/ir/ir.h"

namespace cutec::codegen {

// The values of a finished entry and its kernels from which the address of a write may come. One
// that is itself stored counts too, since it may be loaded again and used.
llvm::DenseSet<const ir::Value*> valuesBehindWrites(const ir::Function& entry);

}  // namespace cutec::codegen
