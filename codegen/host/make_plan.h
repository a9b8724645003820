#pragma once

#include "codegen/host.h"
#include "runtime/plan/plan.h"

namespace cutec::codegen {

// Each slot of its entries has one definition.
plan::Plan makePlan(llvm::ArrayRef<TargetBuild> builds, const Sources& sources);

}  // namespace cutec::codegen
