// Finds writes to an `In` by way of a bare address, which the library's pointers cannot see.
#pragma once

#include "sema/ir/finish.h"

namespace cutec::ir {

// Refuses a finished entry with a write whose address is in a read-only parameter on every path.
std::optional<FinishError> checkReadOnlyParameters(const Function& entry);

}  // namespace cutec::ir
