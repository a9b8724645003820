#include "runtime/sim/machine/profiler.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/machine/memory.h"
#include "runtime/sim/machine/transfers.h"

namespace cutec::sim {
namespace {

constexpr unsigned widestAccess = 16;

// A warp's last accesses, by whether they are to global memory and whether they write.
struct LastAccesses : State {
  struct Last {
    Lanes addresses;
    Mask lanes = 0;
    uint32_t size = 0;
    // The first lane's address, by its place in the source.
    std::map<std::tuple<uint32_t, uint32_t, uint32_t>, uint64_t> byPlace;
  } ofKind[2][2];
};

// Whether one aligned access could have made this one and the last, or the last from this place.
bool completesPair(LastAccesses::Last& last, ptx::Loc loc, const WarpAccess& access) {
  const auto& [addresses, lanes, size] = access;
  const uint64_t first = addresses[firstLane(lanes)];
  const bool pairsInPlace =
      std::exchange(last.byPlace[{loc.file, loc.line, loc.column}], first) == (first ^ size);
  bool pairs = std::exchange(last.lanes, lanes) == lanes && last.size == size;
  for (unsigned lane : LanesOf(lanes))
    pairs &= std::exchange(last.addresses[lane], addresses[lane]) == (addresses[lane] ^ size);
  last.size = size;
  return size < widestAccess && (pairs || pairsInPlace);
}

WarpAccess accessAt(const Warp& warp, const Address& address, Mask lanes, uint32_t size) {
  WarpAccess access{.lanes = lanes, .size = size};
  for (unsigned lane : LanesOf(lanes))
    access.addresses[lane] = effectiveAddress(warp, address, lane);
  return access;
}

void add(Traffic& traffic, uint64_t transfers, uint64_t fewest) {
  traffic.transfers += transfers;
  traffic.idealTransfers += std::min(transfers, fewest);
}

void countShared(Traffic& traffic, WarpAccess access, const Footprint& footprint,
                 const WarpAccess& source) {
  // Each block has its own banks.
  for (unsigned lane : LanesOf(access.lanes)) access.addresses[lane] &= lowBits(rankShift);
  const uint64_t own = wavefrontsOf(access, footprint.kind);
  // Through the cache, a copy's source lies in the same banks.
  const uint64_t all = !footprint.copy ? own
                       : footprint.copy->bypassesCache
                           ? wavefrontsOfFill(source, access)
                           : std::max(own, wavefrontsOf(source, Footprint::Store));
  add(traffic, all, fewestWavefronts(access));
  traffic.splitCopies += all - own;
}

void countTraffic(Warp& warp, const Instruction& instruction, const Footprint& footprint,
                  Mask lanes, Costs& costs) {
  lanes &= footprint.lanes;
  const std::optional<Footprint::Copy>& copy = footprint.copy;
  Mask readers = 0;
  for (unsigned lane : LanesOf(copy ? lanes : 0))
    readers |= Mask{warp.value(copy->sourceSize, lane) != 0} << lane;
  const WarpAccess access = accessAt(warp, footprint.address,
                                     copy && !footprint.writes() ? readers : lanes, footprint.size);
  if (!access.lanes) return;
  const Space space = footprint.address.space == Space::Generic
                          ? spaceOf(access.addresses[firstLane(access.lanes)])
                          : footprint.address.space;
  const bool isGlobal = space == Space::Global;
  if (!isGlobal && space != Space::Shared && space != Space::SharedCluster) return;
  const auto kind = footprint.writes() ? (isGlobal ? &Costs::globalStores : &Costs::sharedStores)
                                       : (isGlobal ? &Costs::globalLoads : &Costs::sharedLoads);
  Traffic& traffic = costs.*kind;
  ++traffic.requests;
  ++traffic.widths[footprint.size];
  if (!isGlobal) {
    countShared(traffic, access, footprint,
                copy ? accessAt(warp, copy->from, readers, footprint.size) : WarpAccess());
  } else if (copy && copy->bypassesCache) {
    add(traffic, sectorsOfFill(access, accessAt(warp, copy->to, lanes, footprint.size)),
        fewestSectors(access));
  } else {
    add(traffic, sectorsOf(access), fewestSectors(access));
  }
  traffic.mergeable +=
      completesPair(warp.states.get<LastAccesses>().ofKind[isGlobal][footprint.writes()],
                    instruction.loc, access);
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
