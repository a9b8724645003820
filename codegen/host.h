// Entries to a C++ header, or to a module for the runtime's plan interpreter.
#pragma once

#include <string>
#include <vector>

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"
#include "sema/target.h"

namespace cutec::codegen {

// A file, compiled for one target. Every target has the same entries with the same parameters,
// but their bodies may differ.
struct TargetBuild {
  Target target;
  std::vector<const ir::Function*> entries;
  std::string cubin;  // Empty if no entry launches a kernel, or only the simulator will run it.
  std::string ptx;    // With line information, for the simulator; or empty.
};

// `fileStem` is the source file's name without its extension: any text.
std::string printHeader(llvm::StringRef fileStem, llvm::ArrayRef<TargetBuild> builds,
                        const Sources& sources);

// The bytes of a module: the cubins with their launch plans.
std::string writeModule(llvm::ArrayRef<TargetBuild> builds, const Sources& sources);

}  // namespace cutec::codegen
