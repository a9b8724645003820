#include "runtime/sim/machine/ordering.h"

#include <utility>

#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {
namespace {

constexpr Scope scopes[] = {Scope::Block, Scope::Cluster, Scope::Device};

// A warp's lanes share their fences, which orders a little too much. Each array is by reach.
struct Fences : State {
  Clock released[std::size(scopes)];
  Clock observed[std::size(scopes)];
};

// What has been released at each place, to the cluster and to each of its blocks.
struct Releases : State {
  struct Clocks {
    Clock cluster;
    std::vector<Clock> blocks;
  };
  std::unordered_map<const uint8_t*, Clocks> places;
};

bool covers(Ordering ordering, Scope reach) {
  return reach <= (ordering.isVolatile ? Scope::Block : ordering.scope);
}

// Calls `visit` for each place that the lanes name. They act as one, which orders a little too much
// but keeps their clocks together.
void eachPlace(Warp& warp, Mask lanes, const Address& address, auto visit) {
  const uint8_t* last = nullptr;
  for (unsigned lane : LanesOf(lanes)) {
    // The access itself reports an address that is wrong.
    const auto place =
        tryLocate(warp, lane, address.space, effectiveAddress(warp, address, lane), {1, 1, false});
    if (place.data && std::exchange(last, place.data) != place.data) visit(place);
  }
}

}  // namespace

void releaseTo(Warp& warp, Mask lanes, Ordering ordering, Scope reach, Order unreleased,
               Clock& clock) {
  if (ordering.releases && covers(ordering, reach)) return warp.release(lanes, clock);
  warp.release(lanes, clock, unreleased);
  clock.join(warp.states.get<Fences>().released[static_cast<size_t>(reach)]);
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
}

void acquireThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering) {
  Cluster& cluster = warp.cluster;
  auto& places = cluster.states.get<Releases>().places;
  eachPlace(warp, lanes, address, [&](const Place& place) {
    const Ordering here = place.block ? inSharedMemory(warp, ordering) : ordering;
    if (const auto found = places.find(place.data); found != places.end()) {
      acquireFrom(warp, lanes, here, Scope::Block, found->second.blocks[warp.block.rank]);
      if (cluster.blocks.size() > 1)
        acquireFrom(warp, lanes, here, Scope::Cluster, found->second.cluster);
    }
    if (place.space != Space::Global) return;
    const auto& released = cluster.launch.races->released;
    if (const auto found = released.find(place.data); found != released.end())
      acquireFrom(warp, lanes, here, Scope::Device, found->second.imported(cluster.id));
  });
}

void releaseThrough(Warp& warp, Mask lanes, const Address& address, Ordering ordering) {
  Cluster& cluster = warp.cluster;
  auto& places = cluster.states.get<Releases>().places;
  std::optional<Clock> exported;
  eachPlace(warp, lanes, address, [&](const Place& place) {
    if (!(place.block ? warp.kernel.survey.observesShared : warp.kernel.survey.observesGlobal))
      return;
    Releases::Clocks& clocks = places[place.data];
    clocks.blocks.resize(cluster.blocks.size());
    releaseTo(warp, lanes, ordering, Scope::Block, Order::Timing, clocks.blocks[warp.block.rank]);
    if (cluster.blocks.size() > 1)
      releaseTo(warp, lanes, ordering, Scope::Cluster, Order::Timing, clocks.cluster);
    if (place.space != Space::Global) return;
    if (!exported) {
      Clock own;
      releaseTo(warp, lanes, ordering, Scope::Device, Order::Timing, own);
      exported = own.exported(cluster.id);
    }
    cluster.launch.races->released[place.data].join(*exported);
  });
}

}  // namespace cutec::sim
