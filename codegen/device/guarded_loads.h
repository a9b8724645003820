// Lets loads under a condition be in flight together.
//
// A tile that is loaded only in bounds is otherwise a constant. LLVM would move the first work on
// the tile into that branch, as the other arm's folds away. The thread would then wait there for
// the load, before it starts the next. So the constants are hidden while LLVM combines
// instructions.
#pragma once

#include <llvm/IR/PassManager.h>

namespace cutec::codegen {

struct HideFillers : llvm::PassInfoMixin<HideFillers> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&);
};

struct ShowFillers : llvm::PassInfoMixin<ShowFillers> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&);
};

}  // namespace cutec::codegen
