// `cutlass.range(vectorize=True)`: two iterations share each Float32 instruction.
#pragma once

#include "sema/ir/ir.h"

namespace cutec::ir {

// Gives a family to each op of a loop's body that has a packed form.
void markForPairing(const Block& body);

// Once loops are unrolled, joins each marked op with the next of its family, unless that depends on
// it or cannot move up to it. Returns whether it joined any.
bool joinPairs(Module& module, Block& block);

}  // namespace cutec::ir
