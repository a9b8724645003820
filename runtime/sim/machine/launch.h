// One launch of a kernel.
#pragma once

#include "runtime/sim/machine/global_memory.h"
#include "runtime/sim/machine/kernel.h"

namespace cutec::sim {

struct Launch {
  const Kernel& kernel;
  const GlobalMemory& memory;
  Dim3 grid;
  Dim3 block;
  Dim3 cluster{1, 1, 1};
  // A multiple of `cluster`, which some of the blocks get in its place.
  std::optional<Dim3> preferredCluster;
  bool explicitCluster = false;
  uint32_t dynamicSharedBytes = 0;
  std::vector<uint8_t> parameters;
  uint64_t seed = 0;
  uint64_t stepLimit = 0;
  uint64_t serial = 0;
  unsigned multiprocessors = 1;
  unsigned sm = 0;
  // How many clusters the device can hold at once.
  uint64_t residentClusters = 1;

  uint64_t sharedBytes() const { return uint64_t{kernel.staticSharedBytes} + dynamicSharedBytes; }
  Dim3 clusterGrid() const { return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}; }
};

// The x coordinate varies fastest.
inline Dim3 coordinates(uint64_t index, Dim3 extents) {
  if (index < extents.x) return {static_cast<uint32_t>(index), 0, 0};
  const uint64_t row = index / extents.x;
  return {static_cast<uint32_t>(index % extents.x), static_cast<uint32_t>(row % extents.y),
          static_cast<uint32_t>(row / extents.y)};
}

struct Outcome {
  std::optional<Report> report;
  uint64_t executedInstructions = 0;
};

// Runs every block, or stops at the first report. What the kernel prints goes to standard output.
Outcome run(const Launch& launch);

}  // namespace cutec::sim
