// The IR's open doors: Intrinsic and Asm ops. They hold the user's text, so they are checked here,
// where a fault can be put in the user's terms.
#pragma once

#include <llvm/Support/Error.h>

#include "codegen/device/emitter.h"

namespace cutec::codegen {

class Backend;

using DoorResults = llvm::Expected<llvm::SmallVector<mlir::Value>>;

DoorResults lowerIntrinsic(Emitter& emit, Backend& backend, const ir::Op& op,
                           Emitter::Values operands);
DoorResults lowerInlinePtx(Emitter& emit, Backend& backend, const ir::Op& op,
                           Emitter::Values operands);

}  // namespace cutec::codegen
