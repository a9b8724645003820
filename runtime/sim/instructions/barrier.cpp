// The barriers of a block and of a cluster, and fences.
#include "runtime/sim/instructions/load_store.h"

namespace cutec::sim {
namespace {

enum Reduction : int8_t { NoReduction = -1, Count, And, Or };

struct Waiter {
  Warp* warp;
  Mask lanes;
  Reduction reduction = NoReduction;
};

// A block's numbered barriers. They count whole warps.
class BlockBarriers : public State {
 public:
  // With no thread count, it waits for every warp that has not exited.
  void arrive(const Meeting& meeting, bool counted, bool waits, Reduction reduction) {
    Warp& warp = meeting.warp;
    const unsigned lane = firstLane(meeting.lanes);
    const uint64_t id = meeting.uniform(0, "a barrier's number");
    const uint64_t blockThreads = alignUp(warp.cluster.launch.block.volume(), warpSize);
    const uint64_t threads =
        counted ? meeting.uniform(1, "a barrier's thread count") : blockThreads;
    if (id >= std::size(barriers_))
      warp.fail(lane, "invalid-argument", text("there is no barrier ", id, "; the last is 15"));
    if (threads == 0 || threads % warpSize)
      warp.fail(lane, "invalid-argument",
                text("a barrier's thread count must be a multiple of 32, not ", threads));

    Barrier& barrier = barriers_[id];
    if (barrier.arrivals && barrier.expected != threads / warpSize)
      warp.fail(lane, "invalid-argument",
                text("barrier ", id, " is used for ", threads, " threads while it waits for ",
                     barrier.expected * warpSize));
    barrier.expected = threads / warpSize;
    barrier.wholeBlock = threads == blockThreads;
    barrier.arrivedWarps |= laneBit(warp.index);
    ++barrier.arrivals;
    warp.release(meeting.lanes, barrier.clock);
    for (unsigned voter : LanesOf(reduction == NoReduction ? 0 : meeting.lanes)) {
      warp.requireDefined(meeting.sourceOperand(2, voter), laneBit(voter), "a barrier's reduction");
      ++barrier.votes[meeting.source(2, voter)];
    }
    if (waits) {
      warp.suspend(meeting.lanes);
      barrier.waiters.push_back({&warp, meeting.lanes, reduction});
    }
    openIfComplete(barrier, warp.block);
  }

  void threadsExited(Warp& warp) override {
    for (Barrier& barrier : barriers_)
      if (barrier.arrivals) openIfComplete(barrier, warp.block);
  }

  std::string describeWait(const Warp& warp, unsigned lane) const override {
    for (const Barrier& barrier : barriers_) {
      const unsigned expected = barrier.wholeBlock
                                    ? std::popcount(warp.block.liveWarps | barrier.arrivedWarps)
                                    : barrier.expected;
      for (const Waiter& waiter : barrier.waiters)
        if (waiter.warp == &warp && waiter.lanes & laneBit(lane))
          return text("barrier ", &barrier - barriers_, " has ", barrier.arrivals * warpSize,
                      " of its ", expected * warpSize, " threads");
    }
    return "";
  }

 private:
  struct Barrier {
    unsigned expected = 0;
    bool wholeBlock = false;
    unsigned arrivals = 0;
    Mask arrivedWarps = 0;
    unsigned votes[2] = {};
    Clock clock;
    std::vector<Waiter> waiters;
  };

  static void openIfComplete(Barrier& barrier, const Block& block) {
    const bool restExited = barrier.wholeBlock && !(block.liveWarps & ~barrier.arrivedWarps);
    if (barrier.arrivals < barrier.expected && !restExited) return;
    if (barrier.wholeBlock) barrier.clock.join(block.exited);
    const U64 reduced[] = {barrier.votes[1], barrier.votes[0] == 0, barrier.votes[1] != 0};
    for (const auto& [warp, lanes, reduction] : barrier.waiters) {
      warp->resume(lanes);
      warp->acquire(lanes, barrier.clock);
      for (unsigned lane : LanesOf(reduction == NoReduction ? 0 : lanes))
        Meeting{*warp, lanes}.set(0, lane, reduced[reduction]);
    }
    barrier.arrivals = barrier.arrivedWarps = barrier.votes[0] = barrier.votes[1] = 0;
    barrier.clock.clear();
    barrier.waiters.clear();
  }

  Barrier barriers_[16];
};

// An aligned barrier counts a warp as soon as any of its lanes comes.
void checkConverged(const Meeting& meeting) {
  const Warp& warp = meeting.warp;
  const unsigned first = firstLane(meeting.lanes);
  Mask others = warp.strays();
  for (unsigned lane : LanesOf(meeting.lanes))
    others |= Mask{&warp.collectiveOf(lane) != &warp.collectiveOf(first)} << lane;
  if (const uint32_t pc = warp.pcOf(first); others && warp.cluster.isNews(Verdict::Warning, pc, pc))
    warp.report(Verdict::Warning, pc, first, "divergent-barrier",
                text("a whole warp must reach this barrier together, but the lanes ", Hex{others},
                     " go another way"));
}

void decodeBlockBarrier(Decoder& d) {
  enum Mode : uint8_t { Sync, Arrive, Reduce };
  d.ignore({"cta"});
  const bool isAligned = d.take("aligned") || d.opcode() == "bar";
  const int mode = d.requireOneOf({"sync", "arrive", "red"});
  const bool reduces = mode == Reduce;
  const auto reduction =
      reduces ? static_cast<Reduction>(d.requireOneOf({"popc", "and", "or"})) : NoReduction;
  const size_t first = reduces;
  const bool counted = d.operandCount() == (reduces ? 4 : 2);
  Operands sources{d.source(first, b32Type),
                   counted ? d.source(first + 1, b32Type) : d.constant(0)};
  Operands results;
  if (reduces) {
    d.type();
    results.push_back(d.result());
    sources.push_back(d.source(d.operandCount() - 1, predType));
  }
  d.meet(d.constant(allLanes, 32), sources, results, makeCollective([=](const Meeting& meeting) {
           if (isAligned) checkConverged(meeting);
           meeting.warp.block.states.get<BlockBarriers>().arrive(meeting, counted, mode != Arrive,
                                                                 reduction);
         }),
         text("barrier ", mode, int{reduction}, counted));
}

// It counts threads, and arriving is separate from waiting.
class ClusterBarrier : public State {
 public:
  void arrive(Warp& warp, Mask lanes, Ordering ordering) {
    Arrivals& arrivals = arrivalsOf(warp);
    if (const Mask again = lanes & arrivals.unanswered)
      warp.fail(firstLane(again), "invalid-argument",
                "a thread arrives at the cluster's barrier again before it has waited");
    arrivals.current |= lanes;
    arrivals.unanswered |= lanes;
    arriving_.resize(warp.cluster.blocks.size());
    releaseTo(warp, lanes, ordering, Scope::Cluster, Order::Timing, arrivingInCluster_);
    releaseTo(warp, lanes, ordering, Scope::Block, Order::Hardware, arriving_[warp.block.rank]);
    threadsExited(warp);
  }

  void wait(Warp& warp, Mask lanes) {
    Arrivals& arrivals = arrivalsOf(warp);
    const Mask passing = lanes & arrivals.unanswered & ~arrivals.current;
    arrivals.unanswered &= ~lanes;
    arrivals.waiting |= lanes & ~passing;
    warp.suspend(lanes & ~passing);
    if (passing) warp.acquire(passing, completed_[warp.block.rank]);
  }

  void threadsExited(Warp& warp) override {
    const Cluster& cluster = warp.cluster;
    for (const auto& each : cluster.warps)
      if (each->live() & ~arrivalsOf(*each).current) return;
    for (const auto& block : cluster.blocks) arrivingInCluster_.join(block->exited);
    completed_ = arriving_;
    completed_.resize(cluster.blocks.size());
    for (Clock& clock : completed_) clock.join(arrivingInCluster_);
    for (const auto& each : cluster.warps) {
      Arrivals& arrivals = arrivalsOf(*each);
      each->resume(arrivals.waiting);
      if (arrivals.waiting) each->acquire(arrivals.waiting, completed_[each->block.rank]);
      arrivals.current = arrivals.waiting = 0;
    }
  }

  std::string describeWait(const Warp& warp, unsigned lane) const override {
    if (!(warps_[warp.agent].waiting & laneBit(lane))) return "";
    unsigned arrived = 0;
    unsigned expected = 0;
    for (const auto& each : warp.cluster.warps) {
      arrived += std::popcount(warps_[each->agent].current);
      expected += std::popcount(warps_[each->agent].current | each->live());
    }
    return text("the cluster's barrier has ", arrived, " of its ", expected, " threads");
  }

 private:
  struct Arrivals {
    Mask current = 0;     // In the phase that is not complete.
    Mask unanswered = 0;  // Have arrived, and not waited since.
    Mask waiting = 0;
  };

  Arrivals& arrivalsOf(const Warp& warp) {
    warps_.resize(warp.cluster.warps.size());
    return warps_[warp.agent];
  }

  std::vector<Arrivals> warps_;
  Clock arrivingInCluster_;
  // By block.
  std::vector<Clock> arriving_;
  std::vector<Clock> completed_;
};

void decodeClusterBarrier(Decoder& d) {
  d.ignore({"aligned"});
  const Ordering ordering = takeOrdering(d, {true, true, true, Scope::Cluster});
  d.run([ordering, waits = d.requireOneOf({"arrive", "wait"}) == 1](Warp& warp, Mask lanes) {
    ClusterBarrier& barrier = warp.cluster.states.get<ClusterBarrier>();
    waits ? barrier.wait(warp, lanes) : barrier.arrive(warp, lanes, ordering);
  });
}

void decodeFence(Decoder& d) {
  d.ignore({"sync_restrict::"});
  // That fence is for mbarriers alone, which ask for no more.
  const Order most = d.take("mbarrier_init") ? Order::Hardware : Order::Promised;
  const Ordering ordering = takeOrdering(d, {true, true, true});
  d.kernel().communicates |= ordering.scope == Scope::Device;
  d.run([=](Warp& warp, Mask lanes) { fence(warp, lanes, ordering, most); });
}

void decodeProxyFence(Decoder& d) {
  d.ignore({"alias", "async", "async::", "tensormap::", "acquire", "release",
            "sync_restrict::", "cta", "cluster", "gpu", "sys"});
  d.space();
  d.ignoreOperandsFrom(0);
}

}  // namespace

void addBarrierInstructions(InstructionSet& set) {
  set.add({"bar", "barrier"}, decodeBlockBarrier);
  set.add({"barrier.cluster"}, decodeClusterBarrier);
  set.add({"fence", "membar"}, decodeFence);
  set.add({"fence.proxy", "membar.proxy"}, decodeProxyFence);
}

}  // namespace cutec::sim
