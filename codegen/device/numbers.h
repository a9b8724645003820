// The language's number rules, on the device. <cutec/scalar.h> has them for the host.
#pragma once

#include "codegen/device/emitter.h"
#include "sema/target.h"

namespace cutec::codegen {

// An op from Add to Fma.
mlir::Value lowerArithmetic(Emitter& emit, const ir::Op& op, Emitter::Values operands);

mlir::Value lowerCast(Emitter& emit, mlir::Value value, ir::Type from, ir::Type to,
                      ir::Overflow overflow, Target target);

}  // namespace cutec::codegen
