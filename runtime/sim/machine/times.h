// Vector clocks: how far each agent is known to have got.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/sim/machine/lanes.h"

namespace cutec::sim {

// A warp, or a stream of asynchronous operations. Each counts its own time, from 1.
using Agent = uint32_t;

// For each lane of each agent of one cluster, the time up to which its accesses are known to be
// over. Lanes mostly move together, so only those that are ahead of their agent are listed.
class Times {
 public:
  void add(Agent agent, Mask lanes, uint32_t time) {
    if (lanes != allLanes || agent >= wholeAgents_.size() || !ahead_.empty())
      return addLanes(agent, lanes, time);
    wholeAgents_[agent] = std::max(wholeAgents_[agent], time);
  }
  void join(const Times& other) {
    if (!other.wholeAgents_.empty()) joinSome(other);
  }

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

  bool operator==(const Times&) const = default;

 private:
  struct Ahead {
    Agent agent;
    Mask lanes;
    uint32_t time;
    bool operator==(const Ahead&) const = default;
  };

  void addLanes(Agent agent, Mask lanes, uint32_t time);
  void joinSome(const Times& other);
  void dropOvertaken();

  std::vector<uint32_t> wholeAgents_;
  // The entries of one agent have no lane in common.
  std::vector<Ahead> ahead_;
};

// The times of any number of clusters. It is a tree that never changes and whose copies share their
// nodes, so a join costs only as much as the two differ.
class GridTimes {
 public:
  GridTimes() = default;
  GridTimes(uint64_t cluster, const Times& times);

  void join(const GridTimes& other) {
    if (other.root_ && other.root_ != root_) root_ = joined(root_, other.root_);
  }
  // Empty if nothing is known of the cluster.
  const Times& of(uint64_t cluster) const;

  explicit operator bool() const { return root_ != nullptr; }
  bool operator==(const GridTimes&) const = default;

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  static Link joined(const Link& a, const Link& b);

  Link root_;
};

}  // namespace cutec::sim
