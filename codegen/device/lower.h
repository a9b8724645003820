// Kernels to MLIR's arith, scf, llvm and nvvm dialects.
#pragma once

#include "codegen/device/backend.h"

namespace mlir {
class Operation;
}

namespace cutec::codegen {

// Fills an empty module. The scf.yield that ends a loop has the loop's annotation as the metadata
// of its location, which is all of it that the branch back will inherit.
void lowerKernels(Compilation& compilation, Backend& backend, mlir::Operation& module);

}  // namespace cutec::codegen
