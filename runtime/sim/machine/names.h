// How reports speak of memory, and of accesses that are not ordered.
#pragma once

#include "runtime/sim/machine/launch.h"
#include "runtime/sim/machine/races.h"

namespace cutec::sim {

// The argument whose allocation the address is near, as "`x`". Empty if none is known.
std::string nameArgument(const Launch& launch, uint64_t address);
// "global memory at byte 8 (in `x`)", with the byte counted from the start of the allocation.
std::string nameGlobal(const Launch& launch, uint64_t address);
std::string nameGlobal(const GlobalMemory& memory, uint64_t address);
// The same for an offset in a block's shared memory.
std::string nameShared(const Kernel& kernel, uint32_t offset);

// Such as "with no barrier after it", of the earlier access.
const char* whyUnordered(const Conflict& conflict);

}  // namespace cutec::sim
