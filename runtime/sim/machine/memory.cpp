#include "runtime/sim/machine/memory.h"

#include <map>
#include <utility>

#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

const char* nameOf(Space space) {
  switch (space) {
    case Space::Shared:
    case Space::SharedCluster: return "shared memory";
    case Space::Local: return "local memory";
    case Space::Const: return "constant memory";
    case Space::Param: return "the kernel's parameters";
    default: return "global memory";
  }
}

// Where an address lies, and whether that is its fault.
struct Whereabouts {
  std::string text;
  bool outside = true;
};

Whereabouts within(uint64_t offset, uint64_t size, Request request, const std::string& whole) {
  const bool outside = offset > size || request.size > size - offset;
  return {text("at byte ", static_cast<int64_t>(offset), " of ", whole), outside};
}

Whereabouts whereabouts(const Warp& warp, Space space, uint64_t address, Request request) {
  const Launch& launch = warp.cluster.launch;
  if (space == Space::Global) {
    const auto* allocation = launch.memory.near(address);
    if (!allocation) return {text("at address ", Hex{address}, ", which is in no allocation")};
    Whereabouts found = within(GlobalMemory::offsetOf(address), allocation->size, request,
                               text("an allocation of ", counted(allocation->size, "byte")));
    return allocation->data ? found : Whereabouts{found.text + " that has been freed"};
  }
  if (space == Space::Shared || space == Space::SharedCluster) {
    const uint64_t rank = address >> rankShift;
    const bool remote = space == Space::SharedCluster && rank < warp.cluster.blocks.size();
    const Block& block = remote ? *warp.cluster.blocks[rank] : warp.block;
    if (!block.liveWarps) return {text("in block ", block.index, ", which has exited")};
    const uint64_t start = (rank ? block.rank << rankShift : 0) + reservedSharedBytes;
    return within(signExtend(address - start, 32), launch.sharedBytes(), request,
                  text("a block's ", counted(launch.sharedBytes(), "byte")));
  }
  if (space != Space::Local && request.writes) return {"not allowed: kernels only read there"};
  const uint64_t size = space == Space::Local   ? warp.kernel.localBytes
                        : space == Space::Param ? launch.parameters.size()
                                                : warp.kernel.constMemory->size();
  return within(signExtend(address, 32), size, request, text("its ", counted(size, "byte")));
}

const char* nameOf(const Access& access) {
  constexpr const char* names[] = {"read",  "atomic read",  "asynchronous read",
                                   "write", "atomic write", "asynchronous write"};
  return names[access.kind];
}

// What has been released at each place.
struct Releases : State {
  std::map<const uint8_t*, Clock> clocks;
};

}  // namespace

void failAccess(const Warp& warp, unsigned lane, Space space, uint64_t address, Request request) {
  const Whereabouts found = whereabouts(warp, space, address, request);
  const std::string access =
      text("a ", request.writes ? "write" : "read", " of ", counted(request.size, "byte"),
           request.writes ? " to " : " from ", nameOf(space), " is ", found.text);
  if (found.outside || address % request.alignment == 0) warp.fail(lane, "out-of-bounds", access);
  warp.fail(lane, "misaligned", text(access, ", but must be at a multiple of ", request.alignment));
}

Place locate(Warp& warp, unsigned lane, const Address& address, Request request) {
  warp.requireDefined(address.base, laneBit(lane), "an address");
  return locate(warp, lane, address.space, effectiveAddress(warp, address, lane), request);
}

Place locateShared(Warp& warp, unsigned lane, const Address& address, Request request) {
  const Place place = locate(warp, lane, address, request);
  if (!place.block) warp.fail(lane, "invalid-argument", "this address must be in shared memory");
  return place;
}

Place inBlock(Warp& warp, unsigned lane, unsigned rank, const Place& place, Request request) {
  return locate(warp, lane, Space::SharedCluster, rank << rankShift | place.offset, request);
}

void checkRace(const Warp& warp, const Place& place, uint32_t size, const Access& access,
               bool sameValue, uint32_t content) {
  const unsigned lane = firstLane(access.lanes);
  const std::optional<Access> earlier = place.block->races.record(
      place.offset, size, access, warp.clocks().of(lane), sameValue, content);
  if (!earlier) return;

  const ThreadId other = warp.cluster.warps[earlier->warp]->threadId(firstLane(earlier->lanes));
  warp.fail(
      lane, "data-race",
      text("this ", nameOf(access), " of shared memory at byte ",
           place.offset - reservedSharedBytes, " races with an earlier ", nameOf(*earlier)),
      {{warp.kernel.place(earlier->pc), text("the ", nameOf(*earlier), " by ", other,
                                             earlier->isAsync() ? ", which may not have finished"
                                                                : ", with no barrier after it")}});
}

void synchronizeThrough(Warp& warp, Mask lanes, const Address& address, Request request,
                        Ordering ordering, bool reads) {
  const bool acquires = reads && (ordering.acquires || warp.kernel.hasFence);
  const bool releases = request.writes && (ordering.releases || warp.kernel.hasFence);
  if ((!acquires && !releases) || warp.cluster.launch.sharedBytes() == 0) return;

  // The lanes act as one, which orders a little too much but keeps their clocks together.
  auto& clocks = warp.cluster.states.get<Releases>().clocks;
  const uint8_t* last = nullptr;
  for (unsigned lane : LanesOf(lanes)) {
    const uint8_t* place = locate(warp, lane, address, request).data;
    if (std::exchange(last, place) == place) continue;
    if (auto found = clocks.find(place); acquires && found != clocks.end())
      warp.acquire(lanes, found->second);
    if (releases) warp.release(lanes, clocks[place]);
  }
}

}  // namespace cutec::sim
