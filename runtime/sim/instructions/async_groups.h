// A warp's asynchronous operations that finish through `commit_group` and `wait_group`.
#pragma once

#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

// Each family of instructions derives its own State from this. Nothing finishes before a wait
// demands it, or its thread exits.
class AsyncGroups : public State {
 public:
  // `finish` does the operation for some of the lanes.
  void start(Warp& warp, Mask lanes, std::function<void(Mask)> finish);
  // What stands for the lane's access to shared memory, in the operation that was started last.
  Access access(const Warp& warp, unsigned lane, Access::Kind kind) const;

  void commit(Mask lanes) { groups_.push_back({lanes, time_}); }
  // Finishes all but each lane's `pending` newest groups.
  void wait(Warp& warp, Mask lanes, uint64_t pending);

  // How many operations have been started.
  uint32_t time() const { return time_; }
  // Finishes the lanes' operations up to that time, and adds them to the clock.
  void finishThrough(Mask lanes, uint32_t time, Clock& clock);
  // Only adds them to the clock.
  void noteFinished(Mask lanes, uint32_t time, Clock& clock) const;

  void threadsExited(Warp& warp) override;

 private:
  struct Operation {
    Mask lanes;
    uint32_t time;
    std::function<void(Mask)> finish;
  };

  struct Group {
    Mask lanes;
    uint32_t time;
  };

  std::optional<Agent> agent_;
  uint32_t time_ = 0;
  std::vector<Operation> operations_;
  std::vector<Group> groups_;
};

}  // namespace cutec::sim
