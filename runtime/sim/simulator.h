// A simulated GPU. It interprets PTX on the CPU, behind the same table of driver calls as a real
// one.
#pragma once

#include <cutec/driver.h>
#include <cutec/simulator.h>

#include <cstdint>
#include <optional>

#include "runtime/sim/profile.h"

namespace cutec::sim {

// A launch runs to its end before it returns, so it is the launch that fails.
const Driver& driver();

// What the calling thread's launches have reported since the last call, unless they printed it.
std::vector<Report> takeReports();

// What the launches since the last call have counted.
std::vector<KernelProfile> takeProfiles();

// What a multiprocessor can hold of a kernel at once.
struct Occupancy {
  uint64_t blocks;
  uint64_t warps;
  uint64_t mostWarps;
  uint64_t multiprocessors;
  // Such as "registers".
  const char* limit;
};
// With 0 registers, they are left out.
Occupancy occupancyOf(const KernelProfile& kernel, unsigned registers);

// How many instructions the threads of every launch so far have run.
uint64_t executedInstructions();

}  // namespace cutec::sim
