// `cp.async`, `cp.async.bulk` and `st.async`. Each checks its addresses when it starts and moves
// its data when it finishes; any other access to its shared memory in between is a race.
#include <algorithm>
#include <array>

#include "runtime/sim/instructions/async_groups.h"
#include "runtime/sim/instructions/bulk_store.h"
#include "runtime/sim/instructions/load_store.h"
#include "runtime/sim/instructions/mbarrier.h"

namespace cutec::sim {
namespace {

struct CopyGroups : AsyncGroups {};

struct Copy {
  Place to;
  Place from;
  uint32_t size;
  uint32_t sourceSize;  // The rest becomes zero.

  void operator()() const {
    if (sourceSize) std::memmove(to.data, from.data, sourceSize);
    std::memset(to.data + sourceSize, 0, size - sourceSize);
    if (!to.defined) return;
    std::memset(to.defined, 0xff, size);
    if (from.defined) std::memmove(to.defined, from.defined, sourceSize);
  }

  // Two copies of the same bytes to the same place do not race.
  uint32_t content() const { return mixHash(reinterpret_cast<uintptr_t>(from.data), sourceSize); }
};

void decodeCopy(Decoder& d) {
  const bool bypassesCache = d.requireOneOf({"ca", "cg"}) == 1;
  const bool hinted = d.take("L2::cache_hint");
  d.ignore({"L2::"});
  const Address to = d.address(0, d.space());
  const Address from = d.address(1, d.space());
  const uint32_t size = d.immediate(2);
  if (size != 4 && size != 8 && size != 16) d.unsupported("it copies 4, 8 or 16 bytes");

  Operand sourceSize = d.constant(size);
  if (d.operandCount() - hinted > 3) {
    sourceSize = !d.isPredicate(3)
                     ? d.source(3, b32Type)
                     : d.compute(d.temporary(32), {d.source(3, predType)}, Spread::Whole,
                                 [=](U64 ignored) { return ignored & 1 ? 0 : size; });
  }
  d.ignoreOperandsFrom(d.operandCount() - hinted);

  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(sourceSize, lanes, "the size of a copy");
    std::array<Copy, warpSize> copies;
    for (unsigned lane : LanesOf(lanes)) {
      const uint32_t bytes = warp.value(sourceSize, lane);
      if (bytes > size)
        warp.fail(lane, "invalid-argument", text("a copy of ", size, " bytes cannot read ", bytes));
      copies[lane] = {locateShared(warp, lane, to, {size, size, true}),
                      bytes ? locate(warp, lane, from, {bytes, size, false}) : Place{}, size,
                      bytes};
    }
    CopyGroups& groups = warp.states.get<CopyGroups>();
    groups.start(warp, lanes, [copies](Mask due) {
      for (unsigned lane : LanesOf(due)) copies[lane]();
    });
    GlobalAccess global(warp, groups.access(warp, firstLane(lanes), Access::AsyncRead));
    for (unsigned lane : LanesOf(lanes)) {
      const Copy& copy = copies[lane];
      checkOverrun(warp, lane, copy.to, size, true);
      checkRace(warp, copy.to, size, groups.access(warp, lane, Access::AsyncWrite), false,
                copy.content());
      if (copy.from.space == Space::Global) global.add(lane, copy.from.address, copy.sourceSize);
    }
    global.finish();
  });
  const Footprint::Copy copy{from, to, sourceSize, bypassesCache};
  d.touches({Footprint::Load, from, size, allLanes, copy});
  d.touches({Footprint::Store, to, size, allLanes, copy});
}

void decodeCommit(Decoder& d) {
  d.run([](Warp& warp, Mask lanes) { warp.states.get<CopyGroups>().commit(lanes); });
}

void decodeWait(Decoder& d) {
  d.run([pending = d.operandCount() ? d.immediate(0) : 0](Warp& warp, Mask lanes) {
    warp.states.get<CopyGroups>().wait(warp, lanes, pending);
  });
}

void decodeArriveAfterCopies(Decoder& d) {
  const bool counted = d.take("noinc");
  d.take("b64");
  d.run([counted, address = d.address(0, d.space())](Warp& warp, Mask lanes) {
    CopyGroups& groups = warp.states.get<CopyGroups>();
    eachBarrier(warp, lanes, address, [&](MBarrier& barrier, Mask same) {
      if (!counted) barrier.expectArrivals(std::popcount(same));
      Clock issued;
      warp.release(same, issued);
      const uint32_t pc = warp.pcOf(firstLane(same));
      // It queues behind the copies, so whatever finishes a later one makes it happen too.
      groups.start(warp, same, [=, &warp, &groups, &barrier, time = groups.time()](Mask due) {
        groups.noteFinished(due, time, barrier.arriving());
        barrier.arriving().join(issued);
        for (unsigned lane : LanesOf(due)) barrier.arrive(warp, lane, pc, 1);
      });
      warp.cluster.defer(&barrier, [=, &groups, time = groups.time()] {
        Clock unused;
        groups.finishThrough(same, time, unused);
      });
    });
  });
}

constexpr uint32_t bulkAlignment = 16;

uint32_t bulkSize(const Warp& warp, unsigned lane, Operand size) {
  warp.requireDefined(size, laneBit(lane), "the size of a copy");
  const uint32_t bytes = warp.value(size, lane);
  if (bytes % bulkAlignment)
    warp.fail(lane, "misaligned", text("a bulk copy's size must be a multiple of 16, not ", bytes));
  return bytes;
}

// A mask chooses the bytes of each 16 that are written.
void decodeBulkStore(Decoder& d, const Address& to, const Address& from, Operand size,
                     std::optional<Reduction> reduction = std::nullopt) {
  constexpr U64 everyByte = 0xffff;
  const Operand mask =
      d.take("cp_mask") ? d.source(d.operandCount() - 1, {Type::Bits, 16}) : d.constant(everyByte);
  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(mask, lanes, "the mask of a copy");
    for (unsigned lane : LanesOf(lanes)) {
      const uint32_t bytes = bulkSize(warp, lane, size), pc = warp.pcOf(lane);
      const U64 written = warp.value(mask, lane) & everyByte;
      const Place target = locate(warp, lane, to, {bytes, bulkAlignment, true});
      const Place source = locateShared(warp, lane, from, {bytes, bulkAlignment, false});
      const auto write = [=](const BulkWriter& writer, std::span<const uint8_t> data) {
        if (reduction) return writer.reduce(*reduction, target, data);
        if (written == everyByte) return writer.store(target, 0, data);
        for (uint32_t at = 0; at < bytes; ++at)
          if (written >> at % bulkAlignment & 1) writer.store(target, at, data.subspan(at, 1));
      };
      Place last = source;
      last.offset += bytes - 1;
      for (const Place& end : {source, last})
        if (const auto overrun = bytes ? checkOverrun(warp, lane, end, 1, false) : std::nullopt)
          warp.failUndefined(lane, *overrun, globalStoreUse);
      startBulkStore(warp, laneBit(lane), source, bytes, write);
      const uint32_t step = written == everyByte ? 8 : 1;
      for (uint32_t at = 0; at < bytes; at += step)
        if (written >> at % bulkAlignment & 1 && source.undefinedBits(at, step))
          warp.failUndefined(lane, pc, globalStoreUse);
    }
  });
}

void decodeBulkReduction(Decoder& d) {
  ignoreCacheHints(d);
  d.take("noftz");
  const Address to = d.address(0, d.space());
  const Address from = d.address(1, d.space());
  const Operand size = d.source(2, b32Type);
  const Reduction reduction{takeCombination(d), d.type(), false};
  noteAtomicAccess(d, to.space);
  if (d.requireOneOf({"bulk_group", "mbarrier::complete_tx::bytes"}) == 0)
    return decodeBulkStore(d, to, from, size, reduction);

  d.run([=, signal = d.address(3, to.space)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) {
      const uint32_t bytes = bulkSize(warp, lane, size), pc = warp.pcOf(lane);
      const Place target = locateShared(warp, lane, to, {bytes, bulkAlignment, true});
      const Place source = locateShared(warp, lane, from, {bytes, bulkAlignment, false});
      Access access = MBarrier::find(warp, lane, signal)
                          .startAsync(warp, lane, Access::AtomicWrite, bytes, [=, &warp] {
                            reduceInto(warp, pc, lane, reduction, target, {source.data, bytes});
                          });
      checkRace(warp, target, bytes, access);
      access.kind = Access::AsyncRead;
      checkProxy(warp, source, bytes, access);
      checkRace(warp, source, bytes, access);
    }
  });
}

void decodeBulkCopy(Decoder& d) {
  ignoreCacheHints(d);
  const Address to = d.address(0, d.space());
  const Address from = d.address(1, d.space());
  const Operand size = d.source(2, b32Type);
  if (d.requireOneOf({"bulk_group", "mbarrier::complete_tx::bytes"}) == 0)
    return decodeBulkStore(d, to, from, size);

  const Address signal = d.address(3, to.space);
  const bool multicasts = d.take("multicast::cluster");
  const Operand receivers = multicasts ? d.source(4, {Type::Bits, 16}) : d.constant(0);
  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(receivers, lanes, "a mask of blocks");
    for (unsigned lane : LanesOf(lanes)) {
      const uint32_t bytes = bulkSize(warp, lane, size);
      const Request request{bytes, bulkAlignment, true};
      const Place target = locateShared(warp, lane, to, request);
      const Place source = locate(warp, lane, from, {bytes, bulkAlignment, false});
      const Place flag = locateShared(warp, lane, signal, MBarrier::request);
      checkWhollyWithin(warp, lane, target, bytes);
      for (unsigned rank :
           LanesOf(multicasts ? warp.value(receivers, lane) : laneBit(target.block->rank))) {
        const Copy copy{inBlock(warp, lane, rank, target, request), source, bytes, bytes};
        MBarrier& barrier = MBarrier::find(
            warp, lane, multicasts ? inBlock(warp, lane, rank, flag, MBarrier::request) : flag);
        Access access = barrier.startAsync(warp, lane, Access::AsyncWrite, bytes, copy);
        checkProxy(warp, copy.to, bytes, access);
        checkRace(warp, copy.to, bytes, access, false, copy.content());
        access.kind = Access::AsyncRead;
        if (!source.block) {
          GlobalAccess(warp, access, GlobalAccess::AsyncProxy).addRead(lane, source.address, bytes);
          continue;
        }
        checkProxy(warp, source, bytes, access);
        checkRace(warp, source, bytes, access);
      }
    }
  });
}

void decodeAsyncStore(Decoder& d) {
  takeOrdering(d);
  d.requireOneOf({"mbarrier::complete_tx::bytes"});
  const Type type = d.type();
  const Space space = d.space();
  const Address to = d.address(0, space);
  const Operands sources = d.sources(1, type);
  const Address signal = d.address(2, space);
  const uint32_t size = type.bytes();
  const uint32_t bytes = size * d.vectorLength();
  if (sources.size() * size != bytes) d.unsupported("its registers do not match its type");
  d.run([=](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) {
      const Place place = locateShared(warp, lane, to, {bytes, bytes, true});
      std::vector<std::pair<U64, U64>> parts;
      uint64_t content = 0;
      for (Operand source : sources)
        content = mixHash(
            content,
            parts.emplace_back(warp.value(source, lane), warp.undefinedBits(source, lane)).first);
      auto finish = [=] {
        for (size_t i = 0; i < parts.size(); ++i)
          place.store(i * size, size, parts[i].first, parts[i].second);
      };
      const Access access = MBarrier::find(warp, lane, signal)
                                .startAsync(warp, lane, Access::AsyncWrite, bytes, finish);
      checkRace(warp, place, bytes, access, false, content);
    }
  });
}

}  // namespace

void addAsyncCopyInstructions(InstructionSet& set) {
  set.add({"cp.async"}, decodeCopy);
  set.add({"cp.async.commit_group"}, decodeCommit);
  set.add({"cp.async.wait_group"}, decodeWait);
  set.add({"cp.async.wait_all"}, [](Decoder& d) {
    decodeCommit(d);
    decodeWait(d);
  });
  set.add({"cp.async.mbarrier.arrive"}, decodeArriveAfterCopies);
  set.add({"cp.async.bulk"}, decodeBulkCopy);
  set.add({"cp.reduce.async.bulk"}, decodeBulkReduction);
  set.add({"st.async"}, decodeAsyncStore);
}

}  // namespace cutec::sim
