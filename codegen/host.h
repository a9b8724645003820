// Entries to a C++ header, or to a module for the runtime's plan interpreter.
#pragma once

#include <string>
#include <vector>

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"
#include "sema/target.h"

namespace cutec::codegen {

// One variant of a family. Its entry has the family's leaves, and its kernels are loaded apart.
struct VariantBuild {
  const ir::Function* entry = nullptr;
  const Sources* sources = nullptr;  // Of the analysis that made it.
  std::string cubin;
  std::string ptx;
};

// A file, compiled for one target. Entries of one name have the same parameters for every target
// that has them, but their bodies may differ.
struct TargetBuild {
  Target target;
  std::vector<const ir::Function*> entries;
  std::string cubin;  // Empty if no entry launches a kernel, or only the simulator will run it.
  std::string ptx;    // With line information, for the simulator; or empty.
  std::vector<VariantBuild> variants;  // Those of all the entries.
};

// `fileStem` is the source file's name without its extension: any text. With `source`, the header
// only declares the functions, and that gets a C++ file that defines them.
std::string printHeader(llvm::StringRef fileStem, llvm::ArrayRef<TargetBuild> builds,
                        const Sources& sources, std::string* source = nullptr);

// The bytes of a module: the cubins with their launch plans.
std::string writeModule(llvm::ArrayRef<TargetBuild> builds, const Sources& sources);

}  // namespace cutec::codegen
