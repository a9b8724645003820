// Finds the code behind a spill.
#pragma once

#include "frontend/diagnostic.h"
#include "sema/ir/ir.h"

namespace cutec::codegen {

// The places that make the most of what a kernel holds in registers, where it holds the most.
std::vector<Label> explainPressure(const ir::Function& kernel);

}  // namespace cutec::codegen
