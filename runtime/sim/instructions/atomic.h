// The operations with which atomics and reductions change memory.
#pragma once

#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {

enum class Combination : uint8_t {
  And,
  Or,
  Xor,
  Add,
  Inc,
  Dec,
  Min,
  Max,
  Exchange,
  CompareAndSwap
};

Combination takeCombination(Decoder& d);

// With `flushes`, a single-precision sum treats subnormal numbers as zero.
U64 combine(Combination operation, Type type, bool flushes, U64 old, U64 operand);

}  // namespace cutec::sim
