// What the instructions that access memory share.
#pragma once

#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

inline constexpr std::string_view globalStoreUse = "a store to global memory";

// Reads `.relaxed`, `.acquire` and their kin, and the scope. `plain` holds if there are none.
Ordering takeOrdering(Decoder& d, Ordering plain = {});

// Drops the cache qualifiers, and the cache policy if it is the last of the operands.
void ignoreCacheHints(Decoder& d);

// Notes that blocks could synchronise through an atomic access to this space.
void noteAtomicAccess(Decoder& d, Space space);

}  // namespace cutec::sim
