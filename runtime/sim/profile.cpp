#include "runtime/sim/profile.h"

#include <algorithm>

namespace cutec::sim {

Traffic& Traffic::operator+=(const Traffic& other) {
  requests += other.requests;
  transfers += other.transfers;
  idealTransfers += other.idealTransfers;
  mergeable += other.mergeable;
  splitCopies += other.splitCopies;
  for (const auto& [width, count] : other.widths) widths[width] += count;
  return *this;
}

Costs& Costs::operator+=(const Costs& other) {
  instructions += other.instructions;
  threadInstructions += other.threadInstructions;
  divergentBranches += other.divergentBranches;
  globalLoads += other.globalLoads;
  globalStores += other.globalStores;
  sharedLoads += other.sharedLoads;
  sharedStores += other.sharedStores;
  return *this;
}

bool KernelProfile::isAlike(const KernelProfile& other) const {
  return name == other.name && place == other.place && threads == other.threads &&
         sharedBytes == other.sharedBytes;
}

KernelProfile& KernelProfile::operator+=(const KernelProfile& other) {
  launches += other.launches;
  mostBlocks = std::max(mostBlocks, other.mostBlocks);
  for (const auto& [line, costs] : other.lines) lines[line] += costs;
  return *this;
}

}  // namespace cutec::sim
