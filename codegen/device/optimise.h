// The LLVM passes that run before PTX is emitted.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace cutec::codegen {

void inlineLibdevice(llvm::Module& module, llvm::TargetMachine& machine);
void optimiseKernels(llvm::Module& module, llvm::TargetMachine& machine);

}  // namespace cutec::codegen
