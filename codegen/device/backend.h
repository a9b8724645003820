// The LLVM stages: libdevice, optimisation and PTX. Each step reports its own failure.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <memory>

#include "codegen/device/compilation.h"

namespace llvm {
class CallInst;
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace cutec::codegen {

// Whether LLVM must keep every access to memory on its side of an instruction.
inline bool clobbersMemory(ir::Effects effects) {
  return effects.any(ir::Effects::Writes | ir::Effects::Asynchronous | ir::Effects::Orders);
}

class Backend {
 public:
  explicit Backend(Compilation& compilation);
  ~Backend();

  llvm::LLVMContext& context() { return *context_; }
  std::string dataLayout() const;
  // Read on first use, without its functions' bodies. Null if that fails.
  const llvm::Module* libdevice();

  // Puts off freeing the object until this is freed, which is while ptxas runs.
  void keep(std::shared_ptr<void> object) { kept_ = std::move(object); }

  // MLIR cannot carry the effects of inline PTX, so they are found again by its text.
  void noteEffects(const ir::Asm& code) { effects_[code.text].bits |= code.effects.bits; }

  void setModule(std::unique_ptr<llvm::Module> module);
  void optimise();
  // The optimised kernels that still have a stack slot of their own.
  std::vector<const ir::Function*> kernelsWithSlots() const;
  std::string printLlvm() const;
  // The PTX of parts 0, 1… can be put end to end as one file.
  std::string emitPtx(size_t part);

 private:
  void linkLibdevice();
  void describeInlinePtx(llvm::CallInst& call) const;

  Compilation& compilation_;
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::Module> libdevice_;
  std::unique_ptr<llvm::Module> module_;
  std::shared_ptr<void> kept_;
  llvm::StringMap<ir::Effects> effects_;
};

}  // namespace cutec::codegen
