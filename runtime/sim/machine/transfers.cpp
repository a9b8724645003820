#include "runtime/sim/machine/transfers.h"

#include <algorithm>
#include <set>

namespace cutec::sim {
namespace {

constexpr unsigned sectorBytes = 32, banks = 32, bankBytes = 4, rowBytes = banks * bankBytes;

// The units that the lanes reach, in order, each once unless they take turns at it.
std::vector<uint64_t> unitsOf(const WarpAccess& access, Mask lanes, uint32_t unit,
                              bool takeTurns = false) {
  std::vector<uint64_t> units;
  for (unsigned lane : LanesOf(lanes & access.lanes))
    for (uint32_t at = 0; at < access.size; at += unit)
      units.push_back((access.addresses[lane] + at) / unit);
  std::ranges::sort(units);
  if (!takeTurns) units.erase(std::ranges::unique(units).begin(), units.end());
  return units;
}

// Whether each lane reads what its neighbour at that distance does, if both are active.
bool readsInPairs(const WarpAccess& access, unsigned distance) {
  for (unsigned lane : LanesOf(access.lanes))
    if (access.lanes & laneBit(lane ^ distance) &&
        access.addresses[lane] != access.addresses[lane ^ distance])
      return false;
  return true;
}

unsigned passesOf(const WarpAccess& access, Mask lanes, bool takeTurns = false) {
  unsigned words[banks] = {};
  for (const uint64_t word : unitsOf(access, lanes, bankBytes, takeTurns)) ++words[word % banks];
  return std::ranges::max(words);
}

// A wavefront has one word from each bank, so wide accesses go a half or a quarter of a warp at a
// time.
unsigned lanesTogether(const WarpAccess& access) {
  return rowBytes / std::max(access.size, bankBytes);
}

uint64_t sumOverGroups(unsigned together, auto count) {
  uint64_t sum = 0;
  for (unsigned first = 0; first < warpSize; first += together)
    sum += count(static_cast<Mask>(lowBits(together) << first));
  return sum;
}

}  // namespace

uint64_t sectorsOf(const WarpAccess& access) {
  return unitsOf(access, allLanes, sectorBytes).size();
}

uint64_t fewestSectors(const WarpAccess& access) {
  return alignUp(unitsOf(access, allLanes, access.size).size() * access.size, sectorBytes) /
         sectorBytes;
}

uint64_t wavefrontsOf(const WarpAccess& access, Footprint::Kind kind) {
  unsigned together = lanesTogether(access);
  if (together < warpSize && kind == Footprint::Load &&
      (readsInPairs(access, 1) || readsInPairs(access, 2)))
    together *= 2;
  return sumOverGroups(
      together, [&](Mask group) { return passesOf(access, group, kind == Footprint::Atomic); });
}

uint64_t fewestWavefronts(const WarpAccess& access) {
  return alignUp(std::popcount(access.lanes), lanesTogether(access)) / lanesTogether(access);
}

// A sector is fetched for each row of shared memory that it goes to, or for each lane if those
// conflict.
uint64_t sectorsOfFill(const WarpAccess& from, const WarpAccess& to) {
  std::set<std::pair<uint64_t, uint64_t>> fetches;
  const uint64_t alone = sumOverGroups(lanesTogether(to), [&](Mask group) {
    if (passesOf(to, group) > 1) return std::popcount(group & from.lanes);
    for (unsigned lane : LanesOf(group & from.lanes))
      fetches.emplace(from.addresses[lane] / sectorBytes, to.addresses[lane] / rowBytes);
    return 0;
  });
  return alone + fetches.size();
}

// A wavefront goes from one line to one row, and takes each sector to one place in it.
uint64_t wavefrontsOfFill(const WarpAccess& from, const WarpAccess& to) {
  return sumOverGroups(lanesTogether(to), [&](Mask group) {
    // By line, row and sector.
    std::map<std::pair<uint64_t, uint64_t>, std::map<uint64_t, std::set<uint64_t>>> places;
    for (unsigned lane : LanesOf(group & from.lanes)) {
      const uint64_t source = from.addresses[lane], target = to.addresses[lane];
      places[{source / rowBytes, target / rowBytes}][source / sectorBytes].insert(target /
                                                                                  sectorBytes);
    }
    size_t wavefronts = 0;
    for (const auto& [ends, sectors] : places) {
      size_t most = 0;
      for (const auto& [sector, targets] : sectors) most = std::max(most, targets.size());
      wavefronts += most;
    }
    return std::max<size_t>(wavefronts, passesOf(to, group));
  });
}

}  // namespace cutec::sim
