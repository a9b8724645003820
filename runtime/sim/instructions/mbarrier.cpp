#include "runtime/sim/instructions/mbarrier.h"

#include "runtime/sim/instructions/load_store.h"

namespace cutec::sim {
namespace {

constexpr int64_t greatestCount = (1 << 20) - 1;
// What a barrier's bytes hold, unless something has overwritten them.
constexpr uint64_t barrierMark = 0xba55'1e55'c0de'7a91;

// A block's barriers, by offset. One that is invalidated stays, since operations may refer to it.
struct MBarriers : State {
  struct Slot {
    MBarrier barrier;
    bool valid = false;
  };
  std::unordered_map<uint32_t, Slot> slots;

  void threadsExited(Warp& warp) override {
    if (warp.block.liveWarps) return;
    for (const auto& [offset, slot] : slots) slot.barrier.checkFinished();
  }
};

// What each lane of a warp last waited for in vain.
struct FailedWaits : State {
  const MBarrier* barriers[warpSize] = {};
  uint32_t pcs[warpSize] = {};

  std::string describeWait(const Warp& warp, unsigned lane) const override {
    return barriers[lane] && pcs[lane] == warp.pcOf(lane) ? barriers[lane]->describe() : "";
  }
};

MBarriers::Slot& slotAt(Warp& warp, unsigned lane, const Place& place) {
  if (!place.block) warp.fail(lane, "invalid-argument", "an mbarrier must be in shared memory");
  return place.block->states.get<MBarriers>().slots[place.offset];
}

constexpr Ordering plainOrdering{true, true, true, Scope::Block};

Address takeAddress(Decoder& d, size_t index) {
  takeOrdering(d);
  d.take("b64");
  return d.address(index, d.space());
}

int64_t countOf(const Warp& warp, unsigned lane, Operand count, int64_t least,
                std::string_view what) {
  warp.requireDefined(count, laneBit(lane), what);
  const auto value = static_cast<int64_t>(warp.value(count, lane));
  if (value < least || value > greatestCount)
    warp.fail(lane, "invalid-argument",
              text(what, " must be from ", least, " to ", greatestCount, ", not ", value));
  return value;
}

void decodeInit(Decoder& d) {
  d.run([address = takeAddress(d, 0), count = d.source(1, b32Type)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) {
      const Place place = locateBarrier(warp, lane, address);
      MBarriers::Slot& slot = slotAt(warp, lane, place);
      const int64_t arrivals = countOf(warp, lane, count, 1, "an mbarrier's count");
      // Threads that give a fresh barrier the same count do not race.
      const bool same =
          slot.valid && slot.barrier.phase() == 0 && slot.barrier.pending() == arrivals;
      checkRace(warp, place, MBarrier::request.size, accessBy(warp, lane, Access::Write), same);
      place.store(0, MBarrier::request.size, barrierMark, ~U64{0});
      slot.barrier.initialize(*place.block, place.offset, arrivals);
      slot.valid = true;
    }
  });
}

void decodeInvalidate(Decoder& d) {
  d.run([address = takeAddress(d, 0)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes))
      slotAt(warp, lane, locate(warp, lane, address, MBarrier::request)).valid = false;
  });
}

void decodeBytes(Decoder& d) {
  const int sign = d.opcode() == "mbarrier.expect_tx" ? 1 : -1;
  d.run([sign, address = takeAddress(d, 0), bytes = d.source(1, b32Type)](Warp& warp, Mask lanes) {
    eachBarrier(warp, lanes, address, [&](MBarrier& barrier, Mask same) {
      if (sign < 0) barrier.release(warp, same, {});
      for (unsigned lane : LanesOf(same))
        barrier.expectBytes(sign * countOf(warp, lane, bytes, 0, "a count of bytes"));
    });
  });
}

// The state that an arrival returns is its phase, above the count that was pending.
void decodeArrive(Decoder& d) {
  const bool drops = d.opcode() == "mbarrier.arrive_drop";
  const bool expectsBytes = d.take("expect_tx");
  d.take("noComplete");
  const Ordering ordering = takeOrdering(d, plainOrdering);
  const Operand state = d.result();
  const Address address = takeAddress(d, 1);
  const Operand count =
      d.operandCount() > 2 && !expectsBytes ? d.source(2, b32Type) : d.constant(1);
  const Operand bytes = expectsBytes ? d.source(2, b32Type) : d.constant(0);
  d.run([=](Warp& warp, Mask lanes) {
    Lanes states;
    eachBarrier(warp, lanes, address, [&](MBarrier& barrier, Mask same) {
      barrier.release(warp, same, ordering);
      for (unsigned lane : LanesOf(same)) {
        const int64_t arrivals = countOf(warp, lane, count, 1, "a count of arrivals");
        states[lane] = barrier.phase() << 32 | barrier.pending();
        barrier.expectBytes(countOf(warp, lane, bytes, 0, "a count of bytes"));
        if (drops) barrier.drop(arrivals);
        barrier.arrive(warp, lane, warp.pcOf(lane), arrivals);
      }
    });
    warp.write(state, lanes, states);
  });
}

void decodeWait(Decoder& d) {
  const bool byParity = d.take("parity");
  const Ordering ordering = takeOrdering(d, plainOrdering);
  const Operand result = d.result();
  const Address address = takeAddress(d, 1);
  const Operand awaited = d.source(2, byParity ? b32Type : b64Type);
  d.ignoreOperandsFrom(3);  // How long it may wait.
  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(awaited, lanes, "the phase of an mbarrier");
    Lanes results;
    Mask failed = 0;
    uint64_t sight = 0;
    eachBarrier(warp, lanes, address, [&](MBarrier& barrier, Mask same) {
      Mask passed = 0;
      for (unsigned lane : LanesOf(same)) {
        const U64 value = warp.value(awaited, lane);
        results[lane] =
            byParity ? (barrier.phase() ^ value) & 1 : (barrier.phase() << 32 ^ value) >> 32 != 0;
        passed |= results[lane] << lane;
      }
      if (passed) barrier.acquire(warp, passed, ordering);
      if (passed == same) return;

      failed |= same & ~passed;
      sight = mixHash(mixHash(sight, effectiveAddress(warp, address, firstLane(same))),
                      barrier.phase());
      warp.cluster.await(&barrier);
      FailedWaits& waits = warp.states.get<FailedWaits>();
      for (unsigned lane : LanesOf(same & ~passed)) {
        waits.barriers[lane] = &barrier;
        waits.pcs[lane] = warp.pcOf(lane);
      }
    });
    warp.write(result, lanes, results);
    if (failed) warp.polled(failed, sight);
  });
}

void decodePendingCount(Decoder& d) { d.move(d.result(), d.source(1, d.type())); }

}  // namespace

Place locateBarrier(Warp& warp, unsigned lane, const Address& address) {
  const Place place = locate(warp, lane, address, MBarrier::request);
  // A pipeline's barriers often run on from one field of a struct into the next.
  if (const ptx::Array* array = arrayOf(warp, lane); array && place.block && !array->isField)
    warnOfOverrun(warp, lane, warp.pcOf(lane), *array, place.offset, "mbarrier");
  return place;
}

MBarrier& MBarrier::find(Warp& warp, unsigned lane, const Address& address) {
  return find(warp, lane, locate(warp, lane, address, request));
}

MBarrier& MBarrier::find(Warp& warp, unsigned lane, const Place& place) {
  MBarriers::Slot& slot = slotAt(warp, lane, place);
  checkRace(warp, place, request.size, accessBy(warp, lane, Access::AtomicRead));
  if (!slot.valid || place.load(0, request.size) != barrierMark)
    warp.fail(lane, "uninitialized-read",
              text("the mbarrier at byte ", place.offset - reservedSharedBytes, " of block ",
                   place.block->index,
                   slot.valid ? " has been overwritten since it was initialised"
                              : " is used before it is initialised"));
  return slot.barrier;
}

void MBarrier::initialize(Block& block, uint32_t offset, int64_t count) {
  block_ = &block;
  offset_ = offset;
  expected_ = pending_ = count;
  pendingBytes_ = 0;
  phase_ = 0;
  arriving_.clear();
  completed_.clear();
  arrivingFromAfar_.clear();
  completedFromAfar_.clear();
  ++block.cluster.changes;
}

void MBarrier::release(Warp& warp, Mask lanes, Ordering ordering) {
  if (&warp.block == block_)
    return releaseTo(warp, lanes, ordering, Scope::Block, Order::Hardware, arriving_);
  releaseTo(warp, lanes, ordering, Scope::Cluster, Order::Timing,
            warp.cluster.launch.options.strict ? arrivingFromAfar_ : arriving_);
}

void MBarrier::acquire(Warp& warp, Mask lanes, Ordering ordering) const {
  acquireFrom(warp, lanes, ordering, Scope::Block, completed_);
  if (warp.cluster.launch.options.strict)
    acquireFrom(warp, lanes, ordering, Scope::Cluster, completedFromAfar_);
}

void MBarrier::arrive(const Warp& warp, unsigned lane, uint32_t pc, int64_t count) {
  if (count > pending_)
    warp.failAt(pc, lane, "invalid-argument", text("this is an arrival too many: ", describe()));
  pending_ -= count;
  advance();
}

void MBarrier::expectBytes(int64_t bytes) {
  pendingBytes_ += bytes;
  if (bytes != 0) advance();
}

void MBarrier::advance() {
  ++block_->cluster.changes;
  if (pending_ != 0 || pendingBytes_ != 0) return;
  ++phase_;
  pending_ = expected_;
  completed_ = arriving_;
  completedFromAfar_ = arrivingFromAfar_;
}

Access MBarrier::startAsync(Warp& warp, unsigned lane, Access::Kind kind, uint32_t bytes,
                            std::function<void()> finish) {
  if (!agent_) agent_ = warp.cluster.newAgent();
  Access access = accessBy(warp, lane, kind);
  access.agent = *agent_;
  access.time = lastAsync_.time + 1;
  lastAsync_ = access;
  Clock issued;
  warp.release(laneBit(lane), issued);
  issued.add(access.agent, allLanes, access.time);
  warp.cluster.defer(this, [this, bytes, issued = std::move(issued), finish = std::move(finish)] {
    finish();
    arriving_.join(issued);
    expectBytes(-int64_t{bytes});
  });
  return access;
}

void MBarrier::checkFinished() const {
  const Access& last = lastAsync_;
  if (!last.lanes || !last.unseenIn(block_->exited.own(Order::Timing)) ||
      !block_->cluster.isNews(Verdict::Warning, last.pc, last.pc))
    return;
  block_->cluster.warps[last.warp]->report(
      Verdict::Warning, last.pc, firstLane(last.lanes), "data-race",
      text("no thread waits for this write, so block ", block_->index,
           " may exit before it, and leave its shared memory to another"));
}

std::string MBarrier::describe() const {
  std::string description =
      text("the mbarrier at byte ", offset_ - reservedSharedBytes, " has ", expected_ - pending_,
           " of its ", counted(expected_, "arrival"), " in phase ", phase_);
  if (pendingBytes_ > 0) description += text(", and expects ", counted(pendingBytes_, "more byte"));
  if (pendingBytes_ < 0)
    description += text(", and has ", counted(-pendingBytes_, "byte"), " that it does not expect");
  return description;
}

void addMBarrierInstructions(InstructionSet& set) {
  set.add({"mbarrier.init"}, decodeInit);
  set.add({"mbarrier.inval"}, decodeInvalidate);
  set.add({"mbarrier.expect_tx", "mbarrier.complete_tx"}, decodeBytes);
  set.add({"mbarrier.arrive", "mbarrier.arrive_drop"}, decodeArrive);
  set.add({"mbarrier.test_wait", "mbarrier.try_wait"}, decodeWait);
  set.add({"mbarrier.pending_count"}, decodePendingCount);
}

}  // namespace cutec::sim
