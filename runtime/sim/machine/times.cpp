#include "runtime/sim/machine/times.h"

#include <algorithm>
#include <array>

namespace cutec::sim {

void Times::addLanes(Agent agent, Mask lanes, uint32_t time) {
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

void Times::joinSome(const Times& other) {
  const size_t count = other.wholeAgents_.size();
  if (count > wholeAgents_.size()) wholeAgents_.resize(count);
  for (size_t agent = 0; agent < count; ++agent)
    wholeAgents_[agent] = std::max(wholeAgents_[agent], other.wholeAgents_[agent]);
  dropOvertaken();
  for (const Ahead& entry : other.ahead_) add(entry.agent, entry.lanes, entry.time);
}

void Times::dropOvertaken() {
  std::erase_if(ahead_, [&](const Ahead& entry) {
    return !entry.lanes || entry.time <= wholeAgents_[entry.agent];
  });
}

// The path to a cluster is the bits of its number plus one, from the lowest up to the leading 1.
struct GridTimes::Node {
  std::shared_ptr<const Times> times;
  std::array<Link, 2> next;

  bool operator==(const Node&) const = default;
};

GridTimes::GridTimes(uint64_t cluster, const Times& times)
    : root_(std::make_shared<Node>(std::make_shared<Times>(times))) {
  const uint64_t path = cluster + 1;
  for (int bit = std::bit_width(path) - 2; bit >= 0; --bit) {
    Node parent;
    parent.next[path >> bit & 1] = std::move(root_);
    root_ = std::make_shared<Node>(std::move(parent));
  }
}

const Times& GridTimes::of(uint64_t cluster) const {
  static const Times nothing;
  const Node* node = root_.get();
  for (uint64_t path = cluster + 1; node && path > 1; path >>= 1) node = node->next[path & 1].get();
  return node && node->times ? *node->times : nothing;
}

GridTimes::Link GridTimes::joined(const Link& a, const Link& b) {
  if (!a || !b || a == b) return a ? a : b;
  Node node{a->times ? a->times : b->times,
            {joined(a->next[0], b->next[0]), joined(a->next[1], b->next[1])}};
  if (b->times && b->times != node.times) {
    Times both = *node.times;
    both.join(*b->times);
    if (both == *b->times) {
      node.times = b->times;
    } else if (both != *node.times) {
      node.times = std::make_shared<Times>(std::move(both));
    }
  }
  return node == *b ? b : node == *a ? a : std::make_shared<Node>(std::move(node));
}

}  // namespace cutec::sim
