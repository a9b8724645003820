// What a kernel's instructions cost, counted as it runs.
#pragma once

#include <map>

#include "runtime/sim/report.h"

namespace cutec::sim {

// One kind of access to one kind of memory.
struct Traffic {
  // Instructions of a warp.
  uint64_t requests = 0;
  // Global memory's sectors of 32 bytes, or shared memory's wavefronts: its passes over the banks.
  uint64_t transfers = 0;
  // As few as the bytes that were used could take.
  uint64_t idealTransfers = 0;
  // Requests in which a thread's bytes are next to those of its last one, or its last from the same
  // place in the source, and the two would make one aligned access.
  uint64_t mergeable = 0;
  // The wavefronts beyond the ideal that a `cp.async` takes because of where its ends lie in their
  // lines of 128 bytes.
  uint64_t splitCopies = 0;
  // Requests, by each thread's bytes.
  std::map<uint32_t, uint64_t> widths;

  Traffic& operator+=(const Traffic& other);
};

struct Costs {
  // Of a warp, and of its threads.
  uint64_t instructions = 0;
  uint64_t threadInstructions = 0;
  // Those at which a warp's lanes went different ways.
  uint64_t divergentBranches = 0;
  Traffic globalLoads, globalStores, sharedLoads, sharedStores;

  Costs& operator+=(const Costs& other);
};

// The launches of a kernel that have one shape of block.
struct KernelProfile {
  std::string name;
  SourcePlace place;
  uint64_t launches = 0;
  uint64_t threads = 0;
  uint64_t sharedBytes = 0;
  uint64_t mostBlocks = 0;
  // By path and line.
  std::map<std::pair<std::string, uint32_t>, Costs> lines;

  bool isAlike(const KernelProfile& other) const;
  KernelProfile& operator+=(const KernelProfile& other);
};

}  // namespace cutec::sim
