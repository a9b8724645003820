// Where the scales of a factor lie in memory.
#pragma once

#include "runtime/operators/operands.h"

namespace cutec::ops {

// Refuses scales that no kernel could take. Otherwise `view` is those that are swizzled as one run,
// and the others as (L, blocks of M or N, blocks of K). `kMode` counts from the factor's end.
Status viewScales(const char* name, const Operand& factor, int kMode, TensorWrapper& view);

// Whether it is compact, with its last mode the fastest.
bool isRowMajor(const TensorWrapper& tensor);

}  // namespace cutec::ops
