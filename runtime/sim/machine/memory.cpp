#include "runtime/sim/machine/memory.h"

#include "runtime/sim/machine/names.h"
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
    address = launch.memory.resolve(address);
    const auto* allocation = launch.memory.near(address);
    if (!allocation) return {text("at address ", Hex{address}, ", which is in no allocation")};
    const uint64_t size = allocation->size - allocation->start;
    const std::string name = nameArgument(launch, address);
    Whereabouts found = within(GlobalMemory::offsetOf(address) - allocation->start, size, request,
                               text("an allocation of ", counted(size, "byte"),
                                    name.empty() ? "" : text(" (", name, ")")));
    if (request.writes && allocation->reachesGap(address, request.size))
      return {found.text + ", in a gap that the tensor's strides skip"};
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

Verdict verdictOn(const Warp& warp, const Place& place, const Conflict& conflict,
                  const Access& access) {
  const auto& [earlier, order] = conflict;
  if (order == Order::None) return Verdict::Error;
  // A pipeline frees a stage, or offers its own to a pair's MMA, by an arrival of block scope.
  if (earlier.kind != Access::Write || access.isAsync()) return Verdict::Pedantic;
  // An mbarrier's initialisation has a fence of its own, which gives no more than this order.
  if (access.isAtomic()) return order == Order::Timing ? Verdict::Warning : Verdict::Pedantic;
  // A write into another block gets there before the arrival that follows it.
  const bool wasSentHere =
      place.block == &warp.block && &warp.cluster.warps[earlier.warp]->block != place.block;
  return order == Order::Hardware || wasSentHere ? Verdict::Warning : Verdict::Error;
}

void reportConflict(const Warp& warp, Verdict verdict, const Place& place, const Access& access,
                    const Access& earlier, std::string_view problem, std::string_view reason) {
  if (!warp.cluster.isNews(verdict, access.pc, earlier.pc)) return;
  const ThreadId other = warp.cluster.warps[earlier.warp]->threadId(firstLane(earlier.lanes));
  warp.report(
      verdict, access.pc, firstLane(access.lanes), "data-race",
      text("this ", access.name(), " of ", nameShared(warp.kernel, place.offset), " ", problem,
           " an earlier ", earlier.name()),
      warp.kernel.notesOn(earlier.pc, text("the ", earlier.name(), " by ", other, ", ", reason)));
}

// Any word from one of its threads shows that a block has started.
void checkHasStarted(const Warp& warp, const Block& block, const Access& access,
                     const Clock& known) {
  const unsigned count = warp.cluster.warps.size() / warp.cluster.blocks.size();
  for (Agent agent = block.rank * count; agent < (block.rank + 1) * count; ++agent)
    if (known.own(Order::Timing).unseen(agent, allLanes, 1) != allLanes) return;
  if (warp.cluster.isNews(Verdict::Error, access.pc, access.pc))
    warp.report(Verdict::Error, access.pc, firstLane(access.lanes), "out-of-bounds",
                text("this ", access.name(), " is in the shared memory of block ", block.index,
                     ", which may not have started, since no barrier comes before it"));
}

}  // namespace

Place failAccess(const Warp& warp, unsigned lane, Space space, uint64_t address, Request request) {
  resolveGeneric(space, address);
  const Whereabouts found = whereabouts(warp, space, address, request);
  const std::string access =
      text("a ", request.writes ? "write" : "read", " of ", counted(request.size, "byte"),
           request.writes ? " to " : " from ", nameOf(space), " is ", found.text);
  if (!found.outside && address % request.alignment)
    warp.fail(lane, "misaligned",
              text(access, ", but must be at a multiple of ", request.alignment));
  constexpr size_t widestAccess = 32;
  thread_local uint8_t zeros[widestAccess], sink[widestAccess];
  if (!warp.cluster.launch.options.keepGoing || space != Space::Global ||
      request.size > widestAccess)
    warp.fail(lane, "out-of-bounds", access);
  if (const uint32_t pc = warp.pcOf(lane); warp.cluster.isNews(Verdict::Error, pc, Warp::noOrigin))
    warp.report(Verdict::Error, pc, lane, "out-of-bounds", access);
  std::ranges::fill(sink, 0);
  return {request.writes ? sink : zeros, nullptr, Space::Local};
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
  const Clock& known = warp.clocks().of(firstLane(access.lanes));
  for (const Conflict& conflict :
       place.block->races.record(place.offset, size, access, known, sameValue, content))
    reportConflict(warp, verdictOn(warp, place, conflict, access), place, access, conflict.earlier,
                   "races with", whyUnordered(conflict));
  if (place.block != &warp.block && access.writes())
    checkHasStarted(warp, *place.block, access, known);
}

void checkProxy(Warp& warp, const Place& place, uint32_t size, const Access& access) {
  const Clock& known = warp.clocks().of(firstLane(access.lanes));
  const Times &fenced = known.before(Fence::SharedProxy), &over = known.own(Order::Timing);
  const bool withReads = access.writes() && warp.cluster.launch.options.strict;
  place.block->races.eachEarlier(place.offset, size, withReads, [&](const Access& earlier) {
    if (earlier.agent != earlier.warp || !earlier.unseenIn(fenced)) return;
    // If nothing orders them at all, that is the fault.
    if (earlier.narrowed(earlier.lanes & ~(earlier.agent == access.warp ? access.lanes : 0))
            .unseenIn(over))
      return;
    const Verdict verdict = access.writes() ? Verdict::Pedantic : Verdict::Error;
    reportConflict(warp, verdict, place, access, earlier,
                   access.writes() ? "may overtake" : "may not see",
                   "with no `fence.proxy.async` after it");
  });
}

std::optional<uint32_t> checkOverrun(const Warp& warp, unsigned lane, const Place& place,
                                     uint32_t size, bool writes) {
  const ptx::Array* array = arrayOf(warp, lane);
  if (!misses(array, place, size)) return std::nullopt;
  const uint32_t pc = warp.pcOf(lane), offset = place.offset - reservedSharedBytes - array->offset;
  if (array->isField && array->isTraced) {
    warnOfOverrun(warp, lane, pc, *array, place.offset, "access");
    return std::nullopt;
  }
  const bool isOverlaid = offset < array->reach;
  if (!isOverlaid && !writes) return pc | Warp::overrunFlag;
  // Kernels lay one tensor over several fields of a struct on purpose.
  if (isOverlaid && array->isField) return std::nullopt;
  const Verdict verdict = isOverlaid ? Verdict::Warning : Verdict::Error;
  if (warp.cluster.isNews(verdict, pc, pc))
    warp.report(
        verdict, pc, lane, "out-of-bounds",
        text("this ", writes ? "write" : "read", " is at byte ", static_cast<int32_t>(offset),
             " of ", array->describe(), isOverlaid ? ", over which a larger tensor is laid" : ""),
        {array->note()});
  return std::nullopt;
}

void warnOfOverrun(const Warp& warp, unsigned lane, uint32_t pc, const ptx::Array& array,
                   uint32_t offset, std::string_view access) {
  offset -= reservedSharedBytes + array.offset;
  if (offset >= array.reach && warp.cluster.isNews(Verdict::Warning, pc, Warp::noOrigin))
    warp.report(Verdict::Warning, pc, lane, "out-of-bounds",
                text("this ", access, " is at byte ", static_cast<int32_t>(offset), " of ",
                     array.describe()),
                {array.note()});
}

void checkWhollyWithin(const Warp& warp, unsigned lane, const Place& place, uint32_t size) {
  Place last = place;
  last.offset += size - 1;
  for (const Place& end : {place, last})
    if (size) checkOverrun(warp, lane, end, 1, true);
}

}  // namespace cutec::sim
