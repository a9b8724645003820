// Every edit of the PTX that LLVM writes. Each names the version of LLVM that needs it.
#pragma once

#include <string>

#include "sema/target.h"

namespace cutec::codegen {

// The newest PTX version that LLVM writes, as 88 for 8.8. Every supported ptxas takes it.
constexpr unsigned llvmPtxVersion = 88;

// The target that LLVM compiles for in this one's place.
Target knownToLlvm(Target target);

// Repairs one part of a module's PTX. Parts after the first lose their header, so that all can be
// put end to end.
std::string repairPtx(llvm::StringRef ptx, Target target, bool isFirstPart);

// Makes the header name the true target, and a version of PTX.
void retarget(std::string& ptx, Target target, unsigned version);

}  // namespace cutec::codegen
