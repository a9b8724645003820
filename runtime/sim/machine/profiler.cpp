#include "runtime/sim/machine/profiler.h"

#include <algorithm>

#include "runtime/sim/machine/memory.h"

namespace cutec::sim {
namespace {

constexpr unsigned sectorBytes = 32, banks = 32, bankBytes = 4, widestAccess = 16;

// Where each of a warp's accesses ended, by its place in the source.
struct LastAccesses : State {
  std::map<std::tuple<uint32_t, uint32_t, uint32_t, bool, bool>, uint64_t> ends;
};

// The distinct units that the lanes reach, in order.
std::vector<uint64_t> unitsOf(const Lanes& addresses, Mask lanes, uint32_t size, uint32_t unit) {
  std::vector<uint64_t> units;
  for (unsigned lane : LanesOf(lanes))
    for (uint32_t at = 0; at < size; at += unit) units.push_back((addresses[lane] + at) / unit);
  std::ranges::sort(units);
  units.erase(std::ranges::unique(units).begin(), units.end());
  return units;
}

void countSectors(Traffic& traffic, const Lanes& addresses, Mask lanes, uint32_t size) {
  traffic.transfers += unitsOf(addresses, lanes, size, sectorBytes).size();
  traffic.idealTransfers +=
      alignUp(unitsOf(addresses, lanes, size, size).size() * size, sectorBytes) / sectorBytes;
}

// Whether each lane reads what its neighbour at that distance does, if both are active.
bool readsInPairs(const Lanes& addresses, Mask lanes, unsigned distance) {
  for (unsigned lane : LanesOf(lanes))
    if (lanes & laneBit(lane ^ distance) && addresses[lane] != addresses[lane ^ distance])
      return false;
  return true;
}

// A wavefront has one word from each bank, so wide accesses go a half or a quarter of a warp at a
// time. Twice as many lanes go together if they read in pairs.
void countWavefronts(Traffic& traffic, const Lanes& addresses, Mask lanes,
                     const Footprint& footprint) {
  unsigned together = banks * bankBytes / std::max(footprint.size, bankBytes);
  if (together < warpSize && footprint.kind == Footprint::Load &&
      (readsInPairs(addresses, lanes, 1) || readsInPairs(addresses, lanes, 2)))
    together *= 2;
  for (unsigned first = 0; first < warpSize; first += together) {
    const Mask group = lanes & lowBits(together) << first;
    unsigned words[banks] = {};
    for (const uint64_t word : unitsOf(addresses, group, footprint.size, bankBytes))
      ++words[word % banks];
    traffic.transfers += std::ranges::max(words);
    traffic.idealTransfers += group != 0;
  }
}

void countTraffic(Warp& warp, const Instruction& instruction, const Footprint& footprint,
                  Mask lanes, Costs& costs) {
  lanes &= footprint.lanes;
  Lanes addresses;
  for (unsigned lane : LanesOf(lanes)) {
    addresses[lane] = effectiveAddress(warp, footprint.address, lane);
    if (footprint.isMade && !warp.value(*footprint.isMade, lane)) lanes &= ~laneBit(lane);
  }
  if (!lanes) return;
  const uint64_t first = addresses[firstLane(lanes)];
  const Space space =
      footprint.address.space == Space::Generic ? spaceOf(first) : footprint.address.space;
  const bool isGlobal = space == Space::Global;
  if (!isGlobal && space != Space::Shared && space != Space::SharedCluster) return;
  const auto kind = footprint.writes() ? (isGlobal ? &Costs::globalStores : &Costs::sharedStores)
                                       : (isGlobal ? &Costs::globalLoads : &Costs::sharedLoads);
  Traffic& traffic = costs.*kind;
  ++traffic.requests;
  ++traffic.widths[footprint.size];
  if (isGlobal) {
    countSectors(traffic, addresses, lanes, footprint.size);
  } else {
    countWavefronts(traffic, addresses, lanes, footprint);
  }

  const ptx::Loc loc = instruction.loc;
  uint64_t& end = warp.states.get<LastAccesses>()
                      .ends[{loc.file, loc.line, loc.column, isGlobal, footprint.writes()}];
  traffic.mergeable += footprint.size < widestAccess && end == first && first / footprint.size % 2;
  end = first + footprint.size;
}

}  // namespace

void Profiler::count(Warp& warp, uint32_t pc, Mask lanes) {
  const Instruction& instruction = warp.kernel.code[pc];
  Costs& own = costs[pc];
  if (instruction.startsPtxInstruction) {
    ++own.instructions;
    own.threadInstructions += std::popcount(warp.active());
  }
  own.divergentBranches += instruction.isBranch && lanes && lanes != warp.active();
  for (const Footprint& footprint : instruction.footprints)
    countTraffic(warp, instruction, footprint, lanes, own);
}

}  // namespace cutec::sim
