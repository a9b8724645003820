// `cutlass.range(prefetch_stages=)`: runs a loop's copies some iterations ahead of the rest.
#pragma once

#include "sema/ir/finish.h"

namespace cutec::ir {

// Pipelines each loop that asks, or warns why not, and takes the hint away. The block's function is
// optimised already, and must be again if this returns true.
bool pipelineLoops(Module& module, Block& block, FinishWarnings& warnings);

}  // namespace cutec::ir
