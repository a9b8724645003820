// Bulk groups, and the fence that lets a bulk copy see ordinary writes.
#include "runtime/sim/instructions/bulk_store.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/instructions/async_groups.h"
#include "runtime/sim/instructions/load_store.h"

namespace cutec::sim {
namespace {

// Each store is an operation of both, and they have the same groups.
struct BulkGroups : State {
  AsyncGroups reads;
  AsyncGroups writes;
  bool isExiting = false;

  void threadsExited(Warp& warp) override {
    isExiting = true;
    reads.threadsExited(warp);
    isExiting = false;
    writes.threadsExited(warp);
  }
};

void decodeAsyncFence(Decoder& d) {
  d.run([space = d.space()](Warp& warp, Mask lanes) {
    if (space != Space::Global) passFence(warp, lanes, Fence::SharedProxy);
    if (space == Space::Global || space == Space::Generic) fenceGlobalProxy(warp, lanes);
  });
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
                    std::function<void(const BulkWriter&, std::span<const uint8_t>)> write) {
  BulkGroups& groups = warp.states.get<BulkGroups>();
  // The first lane to wait finishes each step for them all.
  const auto data = std::make_shared<std::vector<uint8_t>>();
  const auto writer = std::make_shared<std::optional<BulkWriter>>();
  const unsigned lane = firstLane(lanes);
  groups.reads.start(warp, lanes, [=, &warp, &groups, pc = warp.pcOf(lane)](Mask) {
    if (!data->empty()) return;
    data->assign(from.data, from.data + bytes);
    if (groups.isExiting && warp.cluster.isNews(Verdict::Pedantic, pc, pc))
      warp.report(Verdict::Pedantic, pc, lane, "data-race",
                  "no wait covers this store, so its block may exit while it reads shared memory");
  });
  groups.writes.start(warp, lanes, [=, write = std::move(write)](Mask) {
    if (*writer) write(**writer, *data);
    writer->reset();
  });
  writer->emplace(warp, groups.writes.access(warp, lane, Access::AsyncWrite));
  warp.release(lanes, (*writer)->issued);
  const Access read = groups.reads.access(warp, lane, Access::AsyncRead);
  checkProxy(warp, from, bytes, read);
  checkRace(warp, from, bytes, read);
}

void BulkWriter::store(const Place& to, uint32_t at, std::span<const uint8_t> data) const {
  const auto write = [&](uint32_t done, uint32_t bytes) {
    const bool changes =
        std::memcmp(to.data + at + done, &data[done], bytes) != 0 || to.undefinedBits(at + done, 1);
    std::memcpy(to.data + at + done, &data[done], bytes);
    if (to.defined) std::memset(to.defined + at + done, 0xff, bytes);
    return changes;
  };
  GlobalAccess(warp, access, GlobalAccess::AsyncProxy, &issued)
      .addRange(firstLane(access.lanes), to.address + at, data.size(), write);
}

void BulkWriter::reduce(const Reduction& reduction, const Place& to,
                        std::span<const uint8_t> data) const {
  const unsigned lane = firstLane(access.lanes);
  Access atomic = access;
  atomic.kind = Access::AtomicWrite;
  GlobalAccess(warp, atomic, GlobalAccess::AsyncProxy, &issued)
      .addRange(lane, to.address, data.size(), [](uint32_t, uint32_t) { return true; });
  reduceInto(warp, access.pc, lane, reduction, to, data);
}

void reduceInto(const Warp& warp, uint32_t pc, unsigned lane, const Reduction& reduction,
                const Place& to, std::span<const uint8_t> data) {
  const auto [operation, type, flushes] = reduction;
  const uint32_t size = type.bytes();
  for (uint32_t at = 0; at < data.size(); at += size) {
    U64 value = 0;
    std::memcpy(&value, &data[at], size);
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
