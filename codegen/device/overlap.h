// Keeps work in the shadow of a warpgroup MMA.
#pragma once

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/OptBisect.h>

namespace llvm {
class Function;
class Instruction;
class Module;
}  // namespace llvm

namespace cutec::codegen {

// Whether it is one of a warpgroup's MMAs, or a fence, commit or wait for them.
bool isOfMmas(const llvm::Instruction& instruction);

// It signals no event, but ptxas moves no instruction across it.
inline constexpr llvm::StringLiteral schedulingBarrier = "pmevent.mask 0;";

// ptxas takes the wait for an MMA to be free, and moves it up to the first idle cycle, such as the
// one in a reduction's shuffles. The warp then sleeps through the time that a softmax was meant to
// fill. This puts a barrier before such a wait, after as much of the work as the MMA takes. The
// rest of the work can then mix with what follows the wait.
void holdBackMmaWaits(llvm::Function& function);

// LLVM would negate a sum, or take its magnitude, right after the MMA that starts it. ptxas then
// adds a wait there.
void holdBackSignChanges(llvm::Function& function);

// LLVM sinks work to the block that uses it, even past a wait on an mbarrier that the work was
// written to fill. This turns that off for kernels with warpgroup MMAs; the others gain by it.
class NoSinkingAmongMmas : public llvm::OptPassGate {
 public:
  explicit NoSinkingAmongMmas(const llvm::Module& module);

  bool isEnabled() const override { return !kernels_.empty(); }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef unit) const override;

 private:
  // As LLVM describes them.
  llvm::StringSet<> kernels_;
};

}  // namespace cutec::codegen
