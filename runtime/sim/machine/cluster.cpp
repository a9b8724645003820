#include "runtime/sim/machine/cluster.h"

#include <algorithm>
#include <utility>

#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

// In backward branches.
constexpr uint32_t longestTurn = 256;

// Threads of one block that wait at one instruction for one thing.
struct Waiters {
  uint32_t pc;
  std::string reason;
  ThreadId first;
  unsigned threads = 0;
  std::vector<unsigned> warps;
};

// "warp 1" or "warps 0-3, 6".
std::string nameWarps(const std::vector<unsigned>& warps) {
  std::string names = warps.size() == 1 ? "warp " : "warps ";
  for (size_t first = 0, last = 0; first < warps.size(); first = ++last) {
    while (last + 1 < warps.size() && warps[last + 1] == warps[last] + 1) ++last;
    names += text(first ? ", " : "", warps[first]);
    if (last != first) names += text("-", warps[last]);
  }
  return names;
}

}  // namespace

Cluster::Cluster(const Launch& launch) : launch(launch) {
  if (launch.options.profiles) profiler = std::make_unique<Profiler>(launch.kernel);
  for (unsigned rank = 0; rank < launch.cluster.volume(); ++rank) {
    Block& block = *blocks.emplace_back(std::make_unique<Block>(*this, rank));
    for (unsigned warp = 0; uint64_t{warp} * warpSize < launch.block.volume(); ++warp)
      warps.push_back(std::make_unique<Warp>(block, warp, warps.size()));
  }
}

void Cluster::start(uint64_t newPosition, uint64_t newIndex) {
  position = newPosition;
  linearIndex = newIndex;
  id = 2 * linearIndex + (launch.cluster == launch.preferredCluster);
  index = coordinates(linearIndex, launch.clusterGrid());
  random_ = mixHash(launch.options.seed, linearIndex);
  liveWarps = agentCount_ = warps.size();
  states.clear();
  output.clear();
  deferred_.clear();

  const size_t sharedBytes = launch.sharedBytes() ? reservedSharedBytes + launch.sharedBytes() : 0;
  for (const auto& block : blocks) {
    block->index = blockIndexOf(launch.grid, launch.cluster, linearIndex, block->rank);
    block->liveWarps = lowBits(warps.size() / blocks.size());
    block->exited.clear();
    block->shared.assign(sharedBytes, 0);
    block->sharedDefined.assign(sharedBytes, 0);
    block->storedOrigins.clear();
    block->races.reset(sharedBytes);
    block->states.clear();
  }
  order_.clear();
  for (const auto& warp : warps) {
    warp->start();
    order_.push_back(warp.get());
  }
}

bool Cluster::isNews(Verdict verdict, uint32_t pc, uint32_t otherPc) {
  if (verdict == Verdict::Pedantic && !launch.options.strict) return false;
  const bool stops = verdict == Verdict::Error && !launch.options.keepGoing;
  return stops || reported_.emplace(verdict, pc, otherPc).second;
}

bool Cluster::runRound() {
  constexpr uint32_t shortestTurn = 4;
  awaited_.clear();
  for (size_t i = order_.size(); launch.options.seed && i > 1; --i)
    std::swap(order_[i - 1], order_[nextRandom(random_) % i]);
  bool ran = false;
  for (Warp* warp : order_) {
    try {
      ran |= warp->run(launch.options.seed ? shortestTurn << nextRandom(random_) % 7 : longestTurn);
    } catch (Report& report) {
      if (report.code != "uninitialized-read") throw;
      throw explainUnwritten(*warp, std::move(report));
    }
  }
  return ran;
}

// The write may only be late. The other threads go on for a while, and if one of them then races
// with the read, that is the fault.
Report Cluster::explainUnwritten(Warp& reader, Report report) {
  constexpr unsigned rounds = 256;
  auto halt = [](Warp& warp) { warp.suspend(warp.active() ? warp.active() : warp.live()); };
  const size_t printed = output.size();
  halt(reader);
  bool ran = true;
  for (unsigned round = 0; round < rounds && std::exchange(ran, false); ++round) {
    for (Warp* warp : order_) {
      try {
        ran |= warp->run(longestTurn);
      } catch (Report& later) {
        output.resize(printed);
        if (later.code == "data-race" && !later.notes.empty() &&
            later.notes[0].place == report.place)
          return std::move(later);
        halt(*warp);
        ran = true;
      }
    }
  }
  output.resize(printed);
  return report;
}

void Cluster::checkStepLimit() const {
  uint64_t steps = 0;
  for (const auto& warp : warps) steps += warp->steps();
  if (launch.options.stepLimit == 0 || steps <= launch.options.stepLimit) return;
  Report report{"step-limit"};
  describeWaits(report, "this loop has not ended");
  report.message =
      text("the kernel seems endless: ", *report.thread, " has not exited when the warps have run ",
           launch.options.stepLimit, " instructions, which is the `--step-limit`");
  throw report;
}

Cluster::Progress Cluster::run() {
  constexpr unsigned roundsInTurn = 64;
  checkStepLimit();
  const uint64_t changesAtStart = changes;
  for (unsigned round = 0; round < roundsInTurn; ++round) {
    const uint64_t changesBefore = changes;
    const uint64_t spinsBefore = spins;
    const bool ran = runRound();
    if (liveWarps == 0) {
      while (finishOneDeferred()) continue;
      return Progress::Finished;
    }
    const bool stalled = changes == changesBefore && (!ran || spins != spinsBefore);
    if (!stalled || finishOneDeferred()) continue;
    if (changes != changesAtStart) return Progress::Running;
    return ran ? Progress::Spinning : Progress::Blocked;
  }
  // A warp that is always busy must not keep the others waiting for ever.
  if (!awaited_.empty()) finishOneDeferred();
  return Progress::Running;
}

void Cluster::defer(const void* key, std::function<void()> finish) {
  deferred_.push_back({key, std::move(finish)});
}

bool Cluster::finishOneDeferred() {
  if (deferred_.empty()) return false;
  auto chosen = std::ranges::find_first_of(deferred_, awaited_, {}, &Deferred::key);
  if (chosen == deferred_.end()) chosen = deferred_.begin();
  const std::function<void()> finish = std::move(chosen->finish);
  deferred_.erase(chosen);
  ++changes;
  finish();
  return true;
}

void Cluster::describeWaits(Report& report, std::string_view inLoop) const {
  std::vector<Waiters> groups;
  for (const auto& warp : warps) {
    for (unsigned lane : LanesOf(warp->live())) {
      Waiters one{warp->pcOf(lane), warp->describeWait(lane), warp->threadId(lane)};
      if (one.reason.empty()) one.reason = inLoop;
      auto group = std::ranges::find_if(groups, [&](const Waiters& other) {
        return other.pc == one.pc && other.reason == one.reason &&
               other.first.block == one.first.block;
      });
      if (group == groups.end()) group = groups.insert(group, one);
      ++group->threads;
      if (group->warps.empty() || group->warps.back() != warp->index)
        group->warps.push_back(warp->index);
    }
  }
  for (const Waiters& group : groups) {
    const SourcePlace place = launch.kernel.place(group.pc);
    if (!report.thread) {
      report.thread = group.first;
      report.place = place;
    }
    report.notes.push_back(
        {place, text(counted(group.threads, "thread"), " in ", nameWarps(group.warps), " of block ",
                     group.first.block, group.threads == 1 ? " waits" : " wait",
                     " here: ", group.reason)});
  }
}

}  // namespace cutec::sim
