#include "runtime/sim/machine/clock.h"

#include <algorithm>

namespace cutec::sim {

void Clock::join(const Clock& other, Order most) {
  for (size_t i = 0; i < static_cast<size_t>(most); ++i) own_[i].join(other.own_[i]);
  for (size_t i = 0; i < fenced_.size(); ++i) fenced_[i].join(other.fenced_[i]);
  if (!other.knowsOtherClusters()) return;
  // The orders mostly agree, and then go on sharing their nodes.
  const auto before = others_;
  for (size_t i = 0; i < static_cast<size_t>(most); ++i) {
    if (i > 0 && before[i] == before[i - 1] && other.others_[i] == other.others_[i - 1]) {
      others_[i] = others_[i - 1];
    } else {
      others_[i].join(other.others_[i]);
    }
  }
}

Clock Clock::exported(uint64_t cluster) const {
  Clock own;
  for (size_t i = 0; i < orders; ++i) {
    if (own_[i] == Times()) break;
    own.others_[i] =
        i > 0 && own_[i] == own_[i - 1] ? own.others_[i - 1] : GridTimes(cluster, own_[i]);
  }
  Clock known;
  known.others_ = others_;
  known.join(own);
  return known;
}

Clock Clock::imported(uint64_t cluster) const {
  Clock known = *this;
  for (size_t i = 0; i < orders; ++i) known.own_[i].join(others_[i].of(cluster));
  return known;
}

void LaneClocks::reset(Agent agent) {
  agent_ = agent;
  now_ = 1;
  views_.resize(1);
  views_[0].lanes = allLanes;
  views_[0].clock.clear();
}

void LaneClocks::release(Mask lanes, Clock& clock, Order most) {
  for (const View& view : views_)
    if (view.lanes & lanes) clock.join(view.clock, most);
  clock.add(agent_, lanes, now_++, most);
}

void LaneClocks::acquire(Mask lanes, const Clock& clock, Order most) {
  for (size_t i = 0, count = views_.size(); i < count; ++i) {
    const Mask others = views_[i].lanes & ~lanes;
    if (others == views_[i].lanes) continue;
    if (others) views_.push_back({others, views_[i].clock});
    views_[i].lanes &= lanes;
    views_[i].clock.join(clock, most);
  }
  for (size_t i = views_.size(); i-- > 1;) {
    for (size_t j = 0; j < i; ++j) {
      if (views_[j].clock != views_[i].clock) continue;
      views_[j].lanes |= views_[i].lanes;
      views_.erase(views_.begin() + static_cast<ptrdiff_t>(i));
      break;
    }
  }
}

void LaneClocks::synchronize(Mask lanes) {
  if (lanes == allLanes && views_.size() == 1) return views_[0].clock.add(agent_, lanes, now_++);
  View merged{lanes};
  release(lanes, merged.clock, Order::Promised);
  for (View& view : views_) view.lanes &= ~lanes;
  std::erase_if(views_, [](const View& view) { return !view.lanes; });
  views_.push_back(std::move(merged));
}

}  // namespace cutec::sim
