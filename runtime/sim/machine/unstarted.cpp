#include "runtime/sim/machine/unstarted.h"

#include <algorithm>
#include <numeric>

#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {

ClusterOrder::ClusterOrder(const Launch& launch) : launch_(launch), whole_(launch) {
  whole_.cluster = launch.preferredCluster.value_or(launch.cluster);
  whole_.residentClusters = std::max<uint64_t>(
      launch.residentClusters * launch.cluster.volume() / whole_.cluster.volume(), 1);
}

// A seed shuffles each wave that fits the device, so a block can still wait for any block before
// it.
uint64_t ClusterOrder::areaAt(uint64_t position) const {
  if (launch_.options.seed == 0) return position;
  const uint64_t first = position - position % whole_.residentClusters;
  const uint64_t count = std::min(whole_.residentClusters, areaCount() - first);
  uint64_t random = mixHash(launch_.options.seed, first);
  uint64_t stride = nextRandom(random) % count;
  while (std::gcd(stride, count) != 1) ++stride;
  return first + ((position - first) * stride + nextRandom(random) % count) % count;
}

std::deque<ClusterStart> ClusterOrder::split(uint64_t area) const {
  const Dim3 large = whole_.cluster, small = launch_.cluster, grid = launch_.clusterGrid();
  const Dim3 parts{large.x / small.x, large.y / small.y, large.z / small.z};
  const Dim3 outer = coordinates(area, whole_.clusterGrid());
  std::deque<ClusterStart> starts;
  for (uint64_t part = 0; part < parts.volume(); ++part) {
    const Dim3 inner = coordinates(part, parts);
    const uint64_t x = outer.x * parts.x + inner.x, y = outer.y * parts.y + inner.y,
                   z = outer.z * parts.z + inner.z;
    starts.push_back({&launch_, x + grid.x * (y + grid.y * z)});
  }
  return starts;
}

// The two sizes take turns, so that any launch of two areas runs both.
std::deque<ClusterStart> ClusterOrder::clustersAt(uint64_t position) const {
  if (!launch_.preferredCluster || (position + launch_.options.seed) % 2)
    return split(areaAt(position));
  return {{&whole_, areaAt(position)}};
}

uint64_t ClusterOrder::unstartedBlocks() const {
  return (areaCount() - position_) * whole_.cluster.volume() +
         left_.size() * launch_.cluster.volume();
}

ClusterStart ClusterOrder::startNext() {
  if (left_.empty()) left_ = clustersAt(position_++);
  const ClusterStart next = left_.front();
  left_.pop_front();
  return next;
}

std::optional<uint64_t> ClusterOrder::cancel(const Launch& shape) {
  if (&shape == &whole_ || left_.empty()) {
    if (position_ == areaCount()) return std::nullopt;
    const uint64_t area = areaAt(position_++);
    if (&shape == &whole_) return area;
    left_ = split(area);
  }
  return startNext().index;
}

}  // namespace cutec::sim
