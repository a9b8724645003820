// PTX to a cubin.
#pragma once

#include "codegen/device/compilation.h"

namespace cutec::codegen {

// Reports ptxas's errors, and its notes on slow code as warnings. Only `kernelsWithSlots` are
// warned of local memory: the others use it for printf, libdevice or spills.
std::string assemble(Compilation& compilation, llvm::StringRef ptx,
                     llvm::ArrayRef<const ir::Function*> kernelsWithSlots);

}  // namespace cutec::codegen
