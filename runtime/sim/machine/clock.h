// Vector clocks: what is known to have happened before.
#pragma once

#include <cstddef>
#include <vector>

#include "runtime/sim/machine/lanes.h"

namespace cutec::sim {

// A warp, or a stream of asynchronous operations. Each counts its own time, from 1.
using Agent = uint32_t;

// For each lane of each agent, the time up to which its accesses are known to be over. Lanes
// mostly move together, so only those that are ahead of their agent are listed.
class Clock {
 public:
  void add(Agent agent, Mask lanes, uint32_t time);
  void join(const Clock& other);

  // Those of `lanes` whose accesses at `time` may still be to come.
  Mask unseen(Agent agent, Mask lanes, uint32_t time) const {
    if (agent < wholeAgents_.size() && time <= wholeAgents_[agent]) return 0;
    for (const Ahead& entry : ahead_)
      if (entry.agent == agent && time <= entry.time) lanes &= ~entry.lanes;
    return lanes;
  }

  void clear() {
    wholeAgents_.clear();
    ahead_.clear();
  }

  bool operator==(const Clock&) const = default;

 private:
  struct Ahead {
    Agent agent;
    Mask lanes;
    uint32_t time;
    bool operator==(const Ahead&) const = default;
  };

  void dropOvertaken();

  std::vector<uint32_t> wholeAgents_;
  // The entries of one agent have no lane in common.
  std::vector<Ahead> ahead_;
};

// The clock of each lane of one warp.
class LaneClocks {
 public:
  void reset(Agent agent);

  uint32_t now() const { return now_; }
  const Clock& of(unsigned lane) const {
    const View* view = views_.data();
    while (!(view->lanes & laneBit(lane))) ++view;
    return view->clock;
  }

  // Adds to `clock` all that the lanes have done or seen.
  void release(Mask lanes, Clock& clock);
  void acquire(Mask lanes, const Clock& clock);
  // Orders the lanes among themselves.
  void synchronize(Mask lanes);

 private:
  struct View {
    Mask lanes;
    Clock clock;
  };

  Agent agent_ = 0;
  uint32_t now_ = 1;
  // They partition the lanes.
  std::vector<View> views_;
};

}  // namespace cutec::sim
