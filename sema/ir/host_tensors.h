// The tensors and pointers that an entry reads and writes itself.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "sema/ir/finish.h"

namespace cutec::ir {

// The Intrinsics that only an entry has.
// (a parameter's address, its bytes or -1), with the attributes `name` and `required`: host code
// may reach that memory.
inline constexpr char exposeName[] = "host.expose";
// (stream): the address of a buffer for the events of the next launch.
inline constexpr char beginTraceName[] = "host.begin_trace";
// (stream, that buffer), with the attribute `names`: adds its events to the timeline.
inline constexpr char endTraceName[] = "host.end_trace";

// Keeps the exposures that are required, or that the entry's loads and stores need. Refuses an
// access to any other parameter, and a kernel's use of one of these.
std::optional<FinishError> settleHostTensors(Function& entry);

// Of a finished entry: the first leaf of each parameter that is in host memory.
llvm::DenseSet<const Value*> hostAddresses(const Function& entry);

}  // namespace cutec::ir
