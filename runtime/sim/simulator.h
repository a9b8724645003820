// A simulated GPU. It interprets PTX on the CPU, behind the same table of driver calls as a real
// one.
#pragma once

#include <cutec/driver.h>
#include <cutec/simulator.h>

#include <cstdint>
#include <optional>

#include "runtime/gpu_sizes.h"
#include "runtime/sim/profile.h"

namespace cutec::sim {

// A launch runs to its end before it returns, so it is the launch that fails.
const Driver& driver();

// What the calling thread's launches have reported since the last call, unless they printed it.
std::vector<Report> takeReports();

// What the launches since the last call have counted.
std::vector<KernelProfile> takeProfiles();

using cutec::Occupancy;
// With 0 registers, they are left out.
Occupancy occupancyOf(const KernelProfile& kernel, unsigned registers);

// How many instructions the threads of every launch so far have run.
uint64_t executedInstructions();

}  // namespace cutec::sim
