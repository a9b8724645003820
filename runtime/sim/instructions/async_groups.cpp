#include "runtime/sim/instructions/async_groups.h"

namespace cutec::sim {

void AsyncGroups::start(Warp& warp, Mask lanes, std::function<void(Mask)> finish) {
  if (!agent_) agent_ = warp.cluster.newAgent();
  operations_.push_back({lanes, ++time_, std::move(finish)});
}

Access AsyncGroups::access(const Warp& warp, unsigned lane, Access::Kind kind) const {
  Access access = accessBy(warp, lane, kind);
  access.agent = *agent_;
  access.time = time_;
  return access;
}

void AsyncGroups::wait(Warp& warp, Mask lanes, uint64_t pending) {
  uint64_t newer[warpSize] = {};
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    Mask due = 0;
    for (unsigned lane : LanesOf(group->lanes & lanes))
      due |= Mask{newer[lane]++ >= pending} << lane;
    if (!due) continue;
    group->lanes &= ~due;
    Clock finished;
    finishThrough(due, group->time, finished);
    if (!warp.cluster.launch.options.strict) {
      warp.acquire(due, finished);
      continue;
    }
    // A GPU waits for a warp's copies together, but each lane is promised only its own.
    warp.acquire(due, finished, Order::Hardware);
    for (unsigned lane : LanesOf(due)) {
      Clock own;
      noteFinished(laneBit(lane), group->time, own);
      warp.acquire(laneBit(lane), own);
    }
  }
  std::erase_if(groups_, [](const Group& group) { return !group.lanes; });
}

void AsyncGroups::finishThrough(Mask lanes, uint32_t time, Clock& clock) {
  for (Operation& operation : operations_) {
    if (operation.time > time) break;
    if (operation.lanes & lanes) operation.finish(operation.lanes & lanes);
    operation.lanes &= ~lanes;
  }
  std::erase_if(operations_, [](const Operation& operation) { return !operation.lanes; });
  noteFinished(lanes, time, clock);
}

void AsyncGroups::noteFinished(Mask lanes, uint32_t time, Clock& clock) const {
  if (agent_) clock.add(*agent_, lanes, time);
}

void AsyncGroups::threadsExited(Warp& warp) {
  // Nobody has waited, so nobody may rely on it.
  Clock unknown;
  finishThrough(~warp.live(), time_, unknown);
}

}  // namespace cutec::sim
