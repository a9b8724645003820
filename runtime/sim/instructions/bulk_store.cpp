// Bulk groups, and the fence that lets a bulk copy see ordinary writes to shared memory.
#include "runtime/sim/instructions/bulk_store.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/instructions/async_groups.h"
#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {
namespace {

// Each store is an operation of both, and they have the same groups.
struct BulkGroups : State {
  AsyncGroups reads;
  AsyncGroups writes;

  void threadsExited(Warp& warp) override {
    reads.threadsExited(warp);
    writes.threadsExited(warp);
  }
};

// All that came before some `fence.proxy.async` in the cluster.
struct Fenced : State {
  Clock clock;
};

void requireFenced(Warp& warp, unsigned lane, const Place& place, uint32_t bytes) {
  const std::optional<Access> write =
      place.block->races.unseenWrite(place.offset, bytes, warp.cluster.states.get<Fenced>().clock);
  if (!write) return;
  warp.fail(lane, "data-race",
            "this bulk copy may not see an earlier write to the shared memory that it reads",
            {{warp.kernel.place(write->pc), "the write, with no `fence.proxy.async` after it"}});
}

void decodeAsyncFence(Decoder& d) {
  if (d.space() == Space::Global) return;
  d.run(
      [](Warp& warp, Mask lanes) { warp.release(lanes, warp.cluster.states.get<Fenced>().clock); });
}

// The fences of a cluster, such as `fence.proxy.async::generic.release.sync_restrict::…`.
void decodeRestrictedFence(Decoder& d) {
  d.ignore({"acquire", "release", "sync_restrict::", "cluster"});
  decodeAsyncFence(d);
}

void decodeCommit(Decoder& d) {
  d.run([](Warp& warp, Mask lanes) {
    BulkGroups& groups = warp.states.get<BulkGroups>();
    groups.reads.commit(lanes);
    groups.writes.commit(lanes);
  });
}

void decodeWait(Decoder& d) {
  d.run([onlyReads = d.take("read"), pending = d.immediate(0)](Warp& warp, Mask lanes) {
    BulkGroups& groups = warp.states.get<BulkGroups>();
    groups.reads.wait(warp, lanes, pending);
    if (!onlyReads) groups.writes.wait(warp, lanes, pending);
  });
}

}  // namespace

void startBulkStore(Warp& warp, Mask lanes, const Place& from, uint32_t bytes,
                    std::function<void(std::span<const uint8_t>)> write) {
  BulkGroups& groups = warp.states.get<BulkGroups>();
  // The first lane to wait finishes each step for them all.
  const auto data = std::make_shared<std::vector<uint8_t>>();
  const auto written = std::make_shared<bool>(false);
  groups.reads.start(warp, lanes, [=](Mask) {
    if (data->empty()) data->assign(from.data, from.data + bytes);
  });
  groups.writes.start(warp, lanes, [=, write = std::move(write)](Mask) {
    if (!std::exchange(*written, true)) write(*data);
  });
  const unsigned lane = firstLane(lanes);
  checkRace(warp, from, bytes, groups.reads.access(warp, lane, Access::AsyncRead));
  requireFenced(warp, lane, from, bytes);
}

void storeInto(const Place& to, uint32_t at, std::span<const uint8_t> data) {
  std::ranges::copy(data, to.data + at);
  if (to.defined) std::memset(to.defined + at, 0xff, data.size());
}

void reduceInto(const Warp& warp, uint32_t pc, unsigned lane, const Reduction& reduction,
                const Place& to, uint32_t at, std::span<const uint8_t> data) {
  const auto [operation, type, flushes] = reduction;
  const uint32_t size = type.bytes();
  for (uint32_t done = 0; done < data.size(); done += size, at += size) {
    U64 value = 0;
    std::memcpy(&value, &data[done], size);
    if (to.undefinedBits(at, size))
      warp.failAt(pc, lane, "uninitialized-read",
                  text("this reduction reads ", to.block ? "shared" : "global",
                       " memory that nothing has written"));
    to.store(at, size, combine(operation, type, flushes, to.load(at, size), value));
  }
}

void addBulkStoreInstructions(InstructionSet& set) {
  set.add({"fence.proxy.async"}, decodeAsyncFence);
  set.add({"fence.proxy.async::generic"}, decodeRestrictedFence);
  set.add({"cp.async.bulk.commit_group"}, decodeCommit);
  set.add({"cp.async.bulk.wait_group"}, decodeWait);
}

}  // namespace cutec::sim
