// What each GPU can hold, and the launches that it refuses.
#pragma once

#include <cuda.h>

#include "runtime/sim/machine/launch.h"
#include "runtime/sim/simulator.h"

namespace cutec::sim {

struct DeviceLimits : GpuSizes {
  std::optional<int> attribute(CUdevice_attribute attribute) const;
  uint64_t residentClusters(const Launch& launch) const;
};

// What `cuKernelSetAttribute` has allowed.
struct KernelAllowances {
  std::optional<uint32_t> dynamicSharedBytes;
  bool largeClusters = false;
};

// Why the device refuses the launch; empty if it does not.
std::string launchProblem(const Launch& launch, bool cooperative, const DeviceLimits& limits,
                          const KernelAllowances& allowances);

}  // namespace cutec::sim
