#pragma once

#include "codegen/host.h"
#include "runtime/plan/plan.h"

namespace cutec::codegen {

// One plan for all the targets, of which there is at least one. Where an entry's bodies differ, it
// runs what they begin with, and then dispatches on the device.
plan::Plan makePlan(llvm::ArrayRef<TargetBuild> builds, const Sources& sources);

}  // namespace cutec::codegen
