#pragma once

#include "runtime/operators/operator.h"

namespace cutec::ops {

// An operator for each kernel of the catalogue.
Operators builtinOperators();

}  // namespace cutec::ops
