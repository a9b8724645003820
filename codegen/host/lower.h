#pragma once

#include "codegen/host.h"
#include "runtime/plan/plan.h"

namespace cutec::codegen {

// One target's body of an entry. It adds the kernels, parts and paths that it needs to the plan,
// and gives the entry its stream and scratch memory. `variants` are all of the target's.
plan::Block lowerBody(plan::Plan& plan, plan::Entry& entry, const ir::Function& function,
                      llvm::ArrayRef<VariantBuild> variants, const Sources& sources);

}  // namespace cutec::codegen
