// PTX to a cubin.
#pragma once

#include "codegen/device/compilation.h"

namespace cutec::codegen {

// Gives `code` the cubin and resources of its PTX.
// Reports ptxas's errors, and its notes on slow code as warnings. Only `kernelsWithSlots` are
// warned of local memory: the others use it for printf, libdevice or spills.
void assemble(Compilation& compilation, DeviceCode& code,
              llvm::ArrayRef<const ir::Function*> kernelsWithSlots);

}  // namespace cutec::codegen
