// The clusters of a launch that have not started, and the order in which they do.
#pragma once

#include <deque>
#include <optional>

#include "runtime/sim/machine/launch.h"
#include "runtime/sim/machine/state.h"

namespace cutec::sim {

// A cluster, by its index in a grid that has only clusters of its size.
struct ClusterStart {
  const Launch* shape;
  uint64_t index;
};

// The grid is made of *areas* of the preferred cluster's size. Each runs as one such cluster, or is
// split into those of the launch's own size.
class ClusterOrder {
 public:
  explicit ClusterOrder(const Launch& launch);

  uint64_t areaCount() const { return whole_.clusterGrid().volume(); }
  // What runs in the area that starts at this position.
  std::deque<ClusterStart> clustersAt(uint64_t position) const;

  uint64_t unstartedBlocks() const;
  // A block must be unstarted.
  ClusterStart startNext();
  // Gives the index of a cluster of that size that will now never start, if one is left.
  std::optional<uint64_t> cancel(const Launch& shape);

 private:
  uint64_t areaAt(uint64_t position) const;
  std::deque<ClusterStart> split(uint64_t area) const;

  const Launch& launch_;
  Launch whole_;
  uint64_t position_ = 0;
  std::deque<ClusterStart> left_;  // Of the last area that was split.
};

// Each cluster of a kernel that communicates has this state.
struct Unstarted : State {
  ClusterOrder* order = nullptr;
};

}  // namespace cutec::sim
