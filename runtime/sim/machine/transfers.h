// How many sectors or wavefronts a warp's access takes. The rules are those that Nsight Compute's
// counts follow on an H100.
#pragma once

#include "runtime/sim/machine/kernel.h"

namespace cutec::sim {

struct WarpAccess {
  Lanes addresses;
  Mask lanes;
  uint32_t size;
};

// Of global memory: those that it fetches, and as few as could hold its bytes.
uint64_t sectorsOf(const WarpAccess& access);
uint64_t fewestSectors(const WarpAccess& access);

// Likewise for the passes over shared memory's banks.
uint64_t wavefrontsOf(const WarpAccess& access, Footprint::Kind kind);
uint64_t fewestWavefronts(const WarpAccess& access);

// The same for a `cp.async` that bypasses the cache. Lanes that only `to` has fill with zeros.
uint64_t sectorsOfFill(const WarpAccess& from, const WarpAccess& to);
uint64_t wavefrontsOfFill(const WarpAccess& from, const WarpAccess& to);

}  // namespace cutec::sim
