// What a thread knows to have happened before, and how surely.
#pragma once

#include <array>

#include "runtime/sim/machine/times.h"

namespace cutec::sim {

// What puts one access before another. Each implies those before it, and a chain of threads gives
// the order of its weakest link.
enum class Order : uint8_t {
  None,
  Timing,    // The first was over, but nothing made what it wrote visible.
  Hardware,  // GPUs make it visible, though the manual does not say so.
  Promised,
};

enum class Scope : uint8_t { Block, Cluster, Device };

// The fences that serve a thread even if another ran them.
enum class Fence : uint8_t { SharedProxy, Device };

class Clock {
 public:
  void add(Agent agent, Mask lanes, uint32_t time, Order most = Order::Promised) {
    for (size_t i = 0; i < static_cast<size_t>(most); ++i) own_[i].add(agent, lanes, time);
  }
  void add(const Times& times, Order most) {
    for (size_t i = 0; i < static_cast<size_t>(most); ++i) own_[i].join(times);
  }
  void join(const Clock& other, Order most = Order::Promised);

  // What came, in the thread's own cluster, before a fence that it knows of.
  Times& before(Fence fence) { return fenced_[static_cast<size_t>(fence)]; }
  const Times& before(Fence fence) const { return fenced_[static_cast<size_t>(fence)]; }

  // Of the thread's own cluster, and of another.
  const Times& own(Order order = Order::Promised) const { return own_[indexOf(order)]; }
  const Times& of(uint64_t cluster, Order order) const {
    return others_[indexOf(order)].of(cluster);
  }
  bool knowsOtherClusters() const { return static_cast<bool>(others_[0]); }

  // The same knowledge, as it leaves the cluster or enters it.
  Clock exported(uint64_t cluster) const;
  Clock imported(uint64_t cluster) const;

  void clear() {
    for (Times& times : own_) times.clear();
    for (Times& times : fenced_) times.clear();
    others_ = {};
  }

  bool operator==(const Clock&) const = default;

 private:
  static constexpr size_t orders = 3;
  static size_t indexOf(Order order) { return static_cast<size_t>(order) - 1; }

  std::array<Times, orders> own_;
  std::array<Times, 2> fenced_;
  std::array<GridTimes, orders> others_;
};

// The clock of each lane of one warp.
class LaneClocks {
 public:
  void reset(Agent agent);

  uint32_t now() const { return now_; }
  bool areAlike() const { return views_.size() == 1; }
  const Clock& of(unsigned lane) const {
    const View* view = views_.data();
    while (!(view->lanes & laneBit(lane))) ++view;
    return view->clock;
  }

  // Adds to `clock` all that the lanes have done or seen.
  void release(Mask lanes, Clock& clock, Order most);
  void acquire(Mask lanes, const Clock& clock, Order most);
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
