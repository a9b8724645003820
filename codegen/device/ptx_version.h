// Chooses the version of PTX that a module claims.
#pragma once

#include <llvm/Support/Program.h>

#include "codegen/device/compilation.h"

namespace cutec::codegen {

// The user's own PTX may be of any version, so a module that has some claims the newest that ptxas
// takes. Any other claims the least that its target and its instructions need. ptxas is asked only
// when the answer matters, and while LLVM works.
class PtxVersion {
 public:
  explicit PtxVersion(Compilation& compilation);
  ~PtxVersion();

  // As 88 for 8.8. If a cubin is wanted, it reports a ptxas that is too old.
  unsigned choose();

 private:
  // Null if ptxas was not asked, or cannot run.
  std::optional<unsigned> newestOfPtxas();

  Compilation& compilation_;
  unsigned needed_;
  // Null if it is the target that needs it.
  const ir::Op* neediest_ = nullptr;
  bool hasUsersPtx_ = false;
  int answer_ = -1;
  llvm::sys::ProcessInfo process_;
};

}  // namespace cutec::codegen
