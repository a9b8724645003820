// A cluster of blocks, which one host thread runs. A launch with no clusters has one block in each.
#pragma once

#include <deque>
#include <functional>
#include <set>
#include <unordered_map>

#include "runtime/sim/machine/launch.h"
#include "runtime/sim/machine/profiler.h"
#include "runtime/sim/machine/races.h"
#include "runtime/sim/machine/warp.h"

namespace cutec::sim {

// As on a GPU, a shared address has its block's rank in the cluster above its offset.
inline constexpr unsigned rankShift = 24;

struct Block {
  Block(Cluster& cluster, unsigned rank) : cluster(cluster), rank(rank) {}

  Cluster& cluster;
  const unsigned rank;
  Dim3 index;
  Mask liveWarps = 0;  // A bit for each warp that has not exited.
  // All that its exited threads did.
  Clock exited;
  // Both start with the reserved bytes. The second has a set bit for each bit that has been
  // written.
  std::vector<uint8_t> shared;
  std::vector<uint8_t> sharedDefined;
  // For each word in which an undefined value was stored, that value's origin.
  std::unordered_map<uint32_t, uint32_t> storedOrigins;
  RaceDetector races;
  States states;
};

// A report that did not stop its cluster, which started at this position in the launch.
struct Finding {
  uint64_t position;
  Report report;
};

// Steps a seeded sequence.
inline uint64_t nextRandom(uint64_t& state) { return mixHash(mixHash(0, ++state), 0); }

class Cluster {
 public:
  enum class Progress : uint8_t {
    Finished,
    Running,
    Spinning,  // Its threads only poll what does not change.
    Blocked,
  };

  explicit Cluster(const Launch& launch);
  Cluster(const Cluster&) = delete;

  // Begins the launch's cluster of that index, in the memory of the last one.
  void start(uint64_t position, uint64_t linearIndex);
  // Runs for a bounded time.
  Progress run();
  // Where its warps wait, and for what. `inLoop` is the reason for those that are in a loop.
  void describeWaits(Report& report, std::string_view inLoop) const;

  // Puts off an asynchronous operation until the threads can do nothing else. Those with one key
  // finish in order.
  void defer(const void* key, std::function<void()> finish);
  // A thread is waiting for the operations with this key, so they finish before others.
  void await(const void* key) { awaited_.push_back(key); }
  // An agent for a new stream of asynchronous accesses.
  Agent newAgent() { return agentCount_++; }

  // Whether a fault between these two instructions is one to report, and has not been yet.
  bool isNews(Verdict verdict, uint32_t pc, uint32_t otherPc);

  const Launch& launch;
  uint64_t position = 0;
  uint64_t linearIndex = 0;
  // Twice that, plus one if it has the preferred size. No other of the launch has the same.
  uint64_t id = 0;
  Dim3 index;
  std::vector<std::unique_ptr<Block>> blocks;
  std::vector<std::unique_ptr<Warp>> warps;
  unsigned liveWarps = 0;
  States states;
  std::string output;
  // These two last from one cluster to the next.
  std::vector<Finding> findings;
  std::unique_ptr<Profiler> profiler;

  // Whatever may end another thread's wait adds to this.
  uint64_t changes = 0;
  uint64_t spins = 0;
  uint64_t executed = 0;

 private:
  struct Deferred {
    const void* key;
    std::function<void()> finish;
  };

  void checkStepLimit() const;
  bool runRound();
  Report explainUnwritten(Warp& reader, Report report);
  bool finishOneDeferred();

  std::set<std::tuple<Verdict, uint32_t, uint32_t>> reported_;
  std::vector<Warp*> order_;
  std::deque<Deferred> deferred_;
  std::vector<const void*> awaited_;
  Agent agentCount_ = 0;
  uint64_t random_ = 0;
};

}  // namespace cutec::sim
