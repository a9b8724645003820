// Finds where an address lost the alignment that an access needs.
#pragma once

#include "sema/ir/ir.h"

namespace cutec::ir {

// The greatest power of two that is known to divide `scale * value`, up to `needed`.
uint64_t alignmentUpTo(const Value* value, uint64_t needed, int64_t scale = 1);

// The earliest address that this one is made from and that is short of the alignment.
const Value* firstShortAddress(const Value* address, uint64_t needed);

// A sentence on the op that made that earliest address, which must have one.
std::string describeLoss(const Value* address, uint64_t needed);

}  // namespace cutec::ir
