// One launch of a kernel.
#pragma once

#include <cutec/simulator.h>

#include "runtime/sim/machine/global_memory.h"
#include "runtime/sim/machine/kernel.h"
#include "runtime/sim/profile.h"

namespace cutec::sim {

struct GlobalRaces;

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
  Options options;
  bool prints = true;
  // Work on another stream may write what this only reads.
  bool watchesAll = false;
  uint64_t serial = 0;
  unsigned multiprocessors = 1;
  unsigned sm = 0;
  // How many clusters the device can hold at once.
  uint64_t residentClusters = 1;
  // `run` makes the first. The others are those of the kernels that may still be running.
  std::shared_ptr<GlobalRaces> races;
  std::vector<std::shared_ptr<GlobalRaces>> overlapped;

  uint64_t sharedBytes() const { return uint64_t{kernel.staticSharedBytes} + dynamicSharedBytes; }
  Dim3 clusterGrid() const { return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}; }
  // The parts of a parameter that could be addresses.
  std::vector<uint64_t> wordsOf(size_t parameter) const;
};

// The x coordinate varies fastest.
inline Dim3 coordinates(uint64_t index, Dim3 extents) {
  if (index < extents.x) return {static_cast<uint32_t>(index), 0, 0};
  const uint64_t row = index / extents.x;
  return {static_cast<uint32_t>(index % extents.x), static_cast<uint32_t>(row % extents.y),
          static_cast<uint32_t>(row / extents.y)};
}

// Of the block with this rank, in the cluster with this index in a grid of such clusters.
inline Dim3 blockIndexOf(Dim3 grid, Dim3 cluster, uint64_t index, unsigned rank) {
  const Dim3 outer =
      coordinates(index, {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z});
  const Dim3 inner = coordinates(rank, cluster);
  return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
          outer.z * cluster.z + inner.z};
}

struct Outcome {
  // One for each place, or pair of places.
  std::vector<Report> reports;
  // By instruction, if they were counted.
  std::vector<Costs> costs;
  uint64_t executedInstructions = 0;
};

// Runs every block, or stops at the first error. What the kernel prints goes to standard output.
Outcome run(Launch& launch);

}  // namespace cutec::sim
