// How facts flow through operations.
#pragma once

#include "sema/ir/traits.h"

namespace cutec::ir {

// Scalar integers and Bools.
inline bool hasRange(Type type) {
  return !type.isVector() && !type.isPointer() && !isFloat(type.element) &&
         !isStorage(type.element);
}
inline bool mayBeZero(const Value* value) {
  return !hasRange(value->type) || (value->facts.min <= 0 && value->facts.max >= 0);
}

// The largest power of two that divides `n`; 0 for 0.
constexpr uint64_t lowestBit(uint64_t n) { return n & (0 - n); }
Wide floorDivide(Wide a, Wide b);
// Saturates far outside every type's range.
Wide multiply(Wide a, Wide b);

Facts exactly(Wide value);
Facts alignedTo(uint64_t alignment);
// The value is a multiple of `factor`, which is positive.
inline bool isMultiple(const Facts& facts, Wide factor) {
  return facts.divisor % static_cast<uint64_t>(factor) == 0;
}

// What a value of `type` with both sets of facts has. If none can, `known` is kept.
Facts refine(Type type, const Facts& known, const Facts& more);

// The facts of the mathematical result of an op from Add to Abs, which may not fit in `type`.
Facts unboundedFacts(Opcode opcode, DType type, const Facts& a, const Facts& b);
// Such a result as a value of `type`. A result that fits sets `overflow` to Never.
Facts boundedFacts(const Facts& unbounded, DType type, Overflow& overflow);

// An integer as `base + offset`. A constant has no base.
struct Term {
  Value* base;
  Wide offset;
  // Whether the sum holds without wrapping.
  bool exact;

  // Looks only at ops of `function`, and never behind a Checked one.
  static Term of(Value* value, const Function* function);
};

// The bits that may be set in an integer, going by its facts and the few ops that made it.
uint64_t possibleBits(const Value* value, int depth = 8);

// The op that gives `value`, if it has this opcode and is in `function`. Looking into a kernel's
// entry would only give the kernel more parameters.
inline const Op* definedBy(const Value* value, Opcode opcode, const Function* function) {
  const Op* op = value->op;
  return op && op->opcode == opcode && value->block->function == function ? op : nullptr;
}

}  // namespace cutec::ir
