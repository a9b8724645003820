// Addresses, loads, stores and printf.
#pragma once

#include "codegen/device/emitter.h"

namespace cutec::codegen {

// The power of two that a pointer with these facts is aligned to.
uint64_t alignmentOf(const ir::Facts& facts);

// The start of the block's shared memory, which a kernel takes once.
mlir::Value sharedBase(Emitter& emit);
mlir::Value lowerShared(Emitter& emit, mlir::Value base, const ir::Allocation& allocation);
mlir::Value lowerOffset(Emitter& emit, const ir::Op& op, mlir::Value pointer, mlir::Value index);
mlir::Value lowerLoad(Emitter& emit, const ir::Op& op, mlir::Value pointer);
void lowerStore(Emitter& emit, const ir::Op& op, mlir::Value pointer, mlir::Value value);
// Zero, or an instruction that only the simulator has.
mlir::Value lowerUnwritten(Emitter& emit, const ir::Op& op, bool forSimulator);

// The Print and Check ops of one module.
class Printer {
 public:
  explicit Printer(Emitter& emit) : emit_(emit) {}

  void enterKernel() { buffer_ = nullptr; }
  void lower(const ir::Op& op, Emitter::Values operands);
  // Calls the simulator's `cutec_check_failed`, which takes what `vprintf` does.
  void lowerCheck(const ir::Op& op, Emitter::Values operands);

 private:
  void call(llvm::StringRef function, llvm::StringRef format, llvm::ArrayRef<ir::Value*> arguments,
            Emitter::Values values);

  Emitter& emit_;
  mlir::Value buffer_;
  llvm::StringMap<size_t> formats_;
};

}  // namespace cutec::codegen
