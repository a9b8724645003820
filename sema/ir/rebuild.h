// Builds an op that has no blocks again, from other operands.
#pragma once

#include "sema/ir/builder.h"

namespace cutec::ir {

using Values = llvm::SmallVector<Value*, 8>;

// For the ops from Add to Assume. `type` is the result's.
Value* rebuildArithmetic(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands, Type type,
                         Overflow overflow);

// Returns what stands for the op's results.
Values rebuild(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands);

// The same with scalar ops only. Each vector, given or returned, is a mere list of scalars.
Values rebuildAsScalars(Builder& builder, const Op& op, llvm::ArrayRef<Value*> operands);

// Appends a scalar, or each lane of a vector.
void appendScalars(Builder& builder, Value* value, Values& scalars);

}  // namespace cutec::ir
