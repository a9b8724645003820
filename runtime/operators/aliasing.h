// Blocks run in any order, so a kernel must not write memory that another block reads or writes.
#pragma once

#include "runtime/operators/arguments.h"

namespace cutec::ops {

// Takes valid arguments. An output may share memory only with an input of the epilogue that has
// each element at the same place.
Status checkAliasing(const GemmArguments& args);

}  // namespace cutec::ops
