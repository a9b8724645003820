#pragma once

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"
#include "sema/target.h"

namespace cutec::cmd {

// One header serves all the targets, so exports of one name must have one signature.
Diagnostics checkSameExports(Target first, llvm::ArrayRef<const ir::Function*> firstExports,
                             Target other, llvm::ArrayRef<const ir::Function*> otherExports);

}  // namespace cutec::cmd
