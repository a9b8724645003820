// The MLIR stage: kernels to LLVM IR. Each function reports its own failure.
#pragma once

#include "codegen/device/backend.h"

namespace cutec::codegen {

std::string printMlir(Compilation& compilation, Backend& backend);

// Gives the backend its module.
void translateKernels(Compilation& compilation, Backend& backend);

}  // namespace cutec::codegen
