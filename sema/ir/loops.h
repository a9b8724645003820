// What is known of loops: their trip counts, what they carry, and which to unroll.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "sema/ir/ir.h"

namespace cutec::ir {

// A loop whose index is `base + first`, `base + first + step`, …. The base may be null.
struct Trips {
  uint64_t count = 0;
  Value* base = nullptr;
  Wide first = 0;
  Wide step = 0;
};

// `bounds` are a For's start, stop and step.
std::optional<Trips> constantTrips(llvm::ArrayRef<Value*> bounds, const Function& function);

// Facts of a For's carried integer at `position`, if the loop has these bounds and first value.
Facts carriedFacts(const Op& loop, size_t position, llvm::ArrayRef<Value*> bounds,
                   const Value* initial);

inline bool asksForUnrolling(const Op& loop) {
  return loop.opcode == Opcode::For && loop.get<LoopHints>().full;
}

// The loops to unroll once their trip counts are constant: the `full` ones, and those that a
// Register pointer or a vector's lane depends on.
llvm::DenseSet<const Op*> loopsToUnroll(const Function& function);

}  // namespace cutec::ir
