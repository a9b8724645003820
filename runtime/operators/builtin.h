#pragma once

#include "runtime/operators/operator.h"

namespace cutec::ops {

// An operator for each kernel of the catalogue, in its order.
Operators builtinOperators();

}  // namespace cutec::ops
