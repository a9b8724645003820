#include "runtime/sim/machine/clock.h"

#include <algorithm>

namespace cutec::sim {

void Clock::add(Agent agent, Mask lanes, uint32_t time) {
  if (agent >= wholeAgents_.size()) wholeAgents_.resize(agent + 1);
  lanes = unseen(agent, lanes, time);
  if (!lanes) return;

  Mask covered = lanes;
  uint32_t earliest = time;
  for (Ahead& entry : ahead_) {
    if (entry.agent != agent) continue;
    entry.lanes &= ~lanes;
    covered |= entry.lanes;
    if (entry.lanes) earliest = std::min(earliest, entry.time);
  }
  if (lanes != allLanes) ahead_.push_back({agent, lanes, time});
  if (covered == allLanes) wholeAgents_[agent] = earliest;
  dropOvertaken();
}

void Clock::join(const Clock& other) {
  const size_t count = other.wholeAgents_.size();
  if (count > wholeAgents_.size()) wholeAgents_.resize(count);
  for (size_t agent = 0; agent < count; ++agent)
    wholeAgents_[agent] = std::max(wholeAgents_[agent], other.wholeAgents_[agent]);
  dropOvertaken();
  for (const Ahead& entry : other.ahead_) add(entry.agent, entry.lanes, entry.time);
}

void Clock::dropOvertaken() {
  std::erase_if(ahead_, [&](const Ahead& entry) {
    return !entry.lanes || entry.time <= wholeAgents_[entry.agent];
  });
}

void LaneClocks::reset(Agent agent) {
  agent_ = agent;
  now_ = 1;
  views_.resize(1);
  views_[0].lanes = allLanes;
  views_[0].clock.clear();
}

void LaneClocks::release(Mask lanes, Clock& clock) {
  for (const View& view : views_)
    if (view.lanes & lanes) clock.join(view.clock);
  clock.add(agent_, lanes, now_++);
}

void LaneClocks::acquire(Mask lanes, const Clock& clock) {
  for (size_t i = 0, count = views_.size(); i < count; ++i) {
    const Mask others = views_[i].lanes & ~lanes;
    if (others == views_[i].lanes) continue;
    if (others) views_.push_back({others, views_[i].clock});
    views_[i].lanes &= lanes;
    views_[i].clock.join(clock);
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
  release(lanes, merged.clock);
  for (View& view : views_) view.lanes &= ~lanes;
  std::erase_if(views_, [](const View& view) { return !view.lanes; });
  views_.push_back(std::move(merged));
}

}  // namespace cutec::sim
