// Float constants that remember the double they were rounded from. CuTe DSL computes with a static
// float at Python's precision, whatever its type, and rounds it only when it meets run-time code.
#pragma once

#include "sema/ir/builder.h"

namespace cutec::ir {

// The constant of a float or float storage type that is nearest to `number`. If that loses
// anything, it is a value apart from the builder's own constant with those bits.
Value* roundedConstant(Builder& builder, DType type, double number);

// The number that a float constant was made from.
double unrounded(const Module& module, const Value* constant);

}  // namespace cutec::ir
