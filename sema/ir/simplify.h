// Algebra on scalar integers and Bools.
#pragma once

#include "sema/ir/builder.h"

namespace cutec::ir {

// A cheaper form of `a op b`, built with `builder`, or null. The operands are not both constant, a
// commutative op has its constant second, and `facts` and `overflow` are what the op would have.
Value* simplifyBinary(Builder& builder, Opcode opcode, Value* a, Value* b, const Facts& facts,
                      Overflow overflow);

}  // namespace cutec::ir
