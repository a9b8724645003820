// Builds the variants of a file's families, each from its evaluation to its cubin on one thread.
#pragma once

#include "cmd/context.h"
#include "codegen/host.h"
#include "sema/families.h"

namespace cutec::cmd {

struct Variant {
  const ir::Function* entry = nullptr;  // Null if it has errors.
  const Sources* sources = nullptr;     // What its entry's spans refer to.
  codegen::DeviceCode code;
  Diagnostics diagnostics;  // All of them, placed in the command's own sources.
  std::string printed;
  std::shared_ptr<void> owner;  // Of the entry and the sources.

  codegen::VariantBuild build() const { return {entry, sources, code.cubin, code.ptx}; }
};

// Compiles the kernels of some entries. Threads call it at once.
using CompileVariant =
    llvm::function_ref<codegen::DeviceCode(llvm::ArrayRef<const ir::Function*>, const Sources&)>;

// `found` is from an analysis of the command's file for this target, which had no errors. The
// context learns of the files that the variants read.
std::vector<Variant> buildVariants(Context& context, Target target, const sema::Families& found,
                                   CompileVariant compile, llvm::function_ref<void()> onEach = {});

}  // namespace cutec::cmd
