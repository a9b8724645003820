#include "runtime/sim/machine/ordering.h"

#include <utility>

#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {
namespace {

constexpr Scope scopes[] = {Scope::Block, Scope::Cluster, Scope::Device};

// How many instructions may release at several places before those are pooled.
constexpr unsigned clusterBudget = 32, deviceBudget = 128;

// A warp's lanes share their fences, which orders a little too much. Each array is by reach.
struct Fences : State {
  Clock released[std::size(scopes)];
  Clock observed[std::size(scopes)];
};

// What has been released at a place, to the cluster and to each of its blocks.
struct Released {
  Clock cluster;
  std::vector<Clock> blocks;

  void join(const Released& other) {
    cluster.join(other.cluster);
    blocks.resize(other.blocks.size());
    for (size_t rank = 0; rank < blocks.size(); ++rank) blocks[rank].join(other.blocks[rank]);
  }
};

struct Releases : State {
  ReleaseTable<Released> shared, global;
};

bool covers(Ordering ordering, Scope reach) {
  return reach <= (ordering.isVolatile ? Scope::Block : ordering.scope);
}

// The places in one memory that an instruction's lanes name.
struct Targets {
  struct Target {
    const uint8_t* place;
    Mask lanes;
  };

  void add(const uint8_t* place, unsigned lane) {
    if (count == 0 || all[count - 1].place != place) all[count++] = {place, 0};
    all[count - 1].lanes |= laneBit(lane);
  }
  // Calls `visit` with one for each entry that they have in the table.
  void each(const auto& table, Mask lanes, auto visit) const {
    if (count && table.isPooled()) return visit(Target{nullptr, lanes});
    for (unsigned i = 0; i < count; ++i) visit(all[i]);
  }

  Target all[warpSize];
  unsigned count = 0;
};

// Those in shared memory, and those in global memory.
std::pair<Targets, Targets> targetsOf(Warp& warp, Mask lanes, const Address& address) {
  std::pair<Targets, Targets> targets;
  for (unsigned lane : LanesOf(lanes)) {
    // The access itself reports an address that is wrong.
    const auto place =
        tryLocate(warp, lane, address.space, effectiveAddress(warp, address, lane), {1, 1, false});
    if (place.block) targets.first.add(place.data, lane);
    if (place.data && place.space == Space::Global) targets.second.add(place.data, lane);
  }
  return targets;
}

// To tell lanes and places apart is slow, so only a grid's first clusters do that in full.
bool isWatchedClosely(const Cluster& cluster) { return cluster.linearIndex < 8; }

// Lanes that read together see each other's flags on a GPU, but each acquires only its own.
void acquireAt(Warp& warp, Mask lanes, Mask own, Ordering ordering, Scope reach,
               const Clock& clock) {
  if (own != lanes && ordering.acquires && isWatchedClosely(warp.cluster)) {
    acquireFrom(warp, lanes, {true}, reach, clock);
    lanes = own;
  }
  acquireFrom(warp, lanes, ordering, reach, clock);
}

void acquireInCluster(Warp& warp, Mask lanes, Ordering ordering, const Targets& targets,
                      const ReleaseTable<Released>& table) {
  targets.each(table, lanes, [&](Targets::Target target) {
    const Released* released = table.find(target.place);
    if (!released || released->blocks.empty()) return;
    acquireAt(warp, lanes, target.lanes, ordering, Scope::Block, released->blocks[warp.block.rank]);
    if (released->blocks.size() > 1)
      acquireAt(warp, lanes, target.lanes, ordering, Scope::Cluster, released->cluster);
  });
}

// The lanes release as one, which orders a little too much but keeps their clocks together.
void releaseInCluster(Warp& warp, Mask lanes, Ordering ordering, const Targets& targets,
                      ReleaseTable<Released>& table) {
  if (targets.count > 1) table.scatter(isWatchedClosely(warp.cluster) ? clusterBudget : 0);
  targets.each(table, lanes, [&](Targets::Target target) {
    Released& released = table.at(target.place);
    released.blocks.resize(warp.cluster.blocks.size());
    releaseTo(warp, lanes, ordering, Scope::Block, Order::Timing, released.blocks[warp.block.rank]);
    if (released.blocks.size() > 1)
      releaseTo(warp, lanes, ordering, Scope::Cluster, Order::Timing, released.cluster);
  });
}

}  // namespace

void releaseTo(Warp& warp, Mask lanes, Ordering ordering, Scope reach, Order unreleased,
               Clock& clock) {
  if (ordering.releases && covers(ordering, reach)) return warp.release(lanes, clock);
  warp.release(lanes, clock, unreleased);
  clock.join(warp.states.get<Fences>().released[static_cast<size_t>(reach)]);
  // On a GPU, what any thread has fenced is in memory, whoever then signals.
  clock.add(warp.clocks().of(firstLane(lanes)).before(Fence::Device), Order::Hardware);
}

void acquireFrom(Warp& warp, Mask lanes, Ordering ordering, Scope reach, const Clock& clock) {
  if (ordering.acquires && covers(ordering, reach)) return warp.acquire(lanes, clock);
  warp.acquire(lanes, clock, Order::Hardware);
  warp.states.get<Fences>().observed[static_cast<size_t>(reach)].join(clock);
}

Ordering inSharedMemory(const Warp& warp, Ordering ordering) {
  if (!warp.cluster.launch.options.strict) ordering.scope = Scope::Device;
  return ordering;
}

void fence(Warp& warp, Mask lanes, Ordering ordering, Order most) {
  Fences& fences = warp.states.get<Fences>();
  const size_t count = static_cast<size_t>(ordering.scope) + 1;
  for (size_t i = 0; ordering.acquires && i < count; ++i) warp.acquire(lanes, fences.observed[i]);
  for (size_t i = 0; ordering.releases && i < count; ++i)
    warp.release(lanes, fences.released[i], most);
  if (ordering.releases && ordering.scope == Scope::Device) passFence(warp, lanes, Fence::Device);
}

void passFence(Warp& warp, Mask lanes, Fence kind) {
  Clock over, fenced;
  warp.release(lanes, over, Order::Timing);
  fenced.before(kind) = over.own(Order::Timing);
  warp.acquire(lanes, fenced);
}

void acquireThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering) {
  Cluster& cluster = warp.cluster;
  const Releases& releases = cluster.states.get<Releases>();
  const auto [shared, global] = targetsOf(warp, lanes, address);
  acquireInCluster(warp, lanes, inSharedMemory(warp, ordering), shared, releases.shared);
  acquireInCluster(warp, lanes, ordering, global, releases.global);
  const ReleaseTable<Clock>& table = cluster.launch.races->released;
  global.each(table, lanes, [&](Targets::Target target) {
    if (const Clock* clock = table.find(target.place))
      acquireAt(warp, lanes, target.lanes, ordering, Scope::Device, clock->imported(cluster.id));
  });
}

void releaseThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering) {
  const Survey& survey = warp.kernel.survey;
  if (!survey.observesShared && !survey.observesGlobal) return;
  Cluster& cluster = warp.cluster;
  Releases& releases = cluster.states.get<Releases>();
  const auto [shared, global] = targetsOf(warp, lanes, address);
  if (survey.observesShared) releaseInCluster(warp, lanes, ordering, shared, releases.shared);
  if (!survey.observesGlobal || global.count == 0) return;
  releaseInCluster(warp, lanes, ordering, global, releases.global);

  ReleaseTable<Clock>& table = cluster.launch.races->released;
  if (global.count > 1) table.scatter(deviceBudget);
  Clock own;
  releaseTo(warp, lanes, ordering, Scope::Device, Order::Timing, own);
  const Clock exported = own.exported(cluster.id);
  global.each(table, lanes, [&](Targets::Target target) { table.at(target.place).join(exported); });
}

}  // namespace cutec::sim
