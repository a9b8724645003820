#pragma once

#include "cmd/context.h"

namespace cutec::cmd {

// As `codegen::compileKernels`, but kernels whose IR, options and tools have not changed come from
// the cache. Threads may call at once.
codegen::DeviceCode compileCached(const Context& context,
                                  llvm::ArrayRef<const ir::Function*> kernels,
                                  const Sources& sources, const codegen::DeviceOptions& options);

}  // namespace cutec::cmd
