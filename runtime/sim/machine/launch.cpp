// Schedules a launch's clusters. The result never depends on how many cores run them.
#include "runtime/sim/machine/launch.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/machine/names.h"
#include "runtime/sim/machine/unstarted.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

using Progress = Cluster::Progress;
using Clusters = std::vector<std::unique_ptr<Cluster>>;

// A loop that polls may give up by itself, so spinning is a deadlock only after this many polls.
constexpr uint64_t patience = 1 << 20;

// Takes a cluster of the right size from `spare`, or makes one.
std::unique_ptr<Cluster> reuse(Clusters& spare, const Launch& shape) {
  const auto found = std::ranges::find(spare, &shape, [](auto& each) { return &each->launch; });
  if (found == spare.end()) return std::make_unique<Cluster>(shape);
  std::unique_ptr<Cluster> cluster = std::move(*found);
  spare.erase(found);
  return cluster;
}

[[noreturn]] void failDeadlock(const Clusters& stuck, uint64_t unstartedBlocks) {
  constexpr size_t clustersShown = 4;
  Report report{"deadlock"};
  for (size_t i = 0; i < std::min(stuck.size(), clustersShown); ++i)
    stuck[i]->describeWaits(report, "nothing that this loop tests can change");
  report.message = text("no thread can go on; the first that waits is ", *report.thread);
  size_t others = 0;
  for (size_t i = clustersShown; i < stuck.size(); ++i) others += stuck[i]->blocks.size();
  if (others)
    report.notes.push_back(
        {report.place, text("the same goes for ", counted(others, "more block"))});
  if (unstartedBlocks)
    report.notes.push_back({report.place, text(counted(unstartedBlocks, "block"),
                                               " cannot start, because the device is full")});
  throw report;
}

void print(const Launch& launch, std::string& output) {
  if (launch.prints) std::fwrite(output.data(), 1, output.size(), stdout);
  output.clear();
}

// Runs `work`, and returns the report that stopped it.
std::optional<Report> attempt(const Launch& launch, auto work) {
  try {
    work();
    return std::nullopt;
  } catch (Report& report) {
    return std::move(report);
  } catch (const std::bad_alloc&) {
    return Report{"launch-limit", "this machine has too little memory to simulate the launch",
                  launch.kernel.module->place(launch.kernel.function->firstLoc)};
  }
}

// What the clusters have found and counted.
class Harvest {
 public:
  void add(uint64_t position, Report report) { findings_.push_back({position, std::move(report)}); }

  void add(Cluster& cluster) {
    for (auto& [position, report] : cluster.findings) add(position, std::move(report));
    outcome_.executedInstructions += cluster.executed;
    if (!cluster.profiler) return;
    const std::vector<Costs>& costs = cluster.profiler->costs;
    outcome_.costs.resize(costs.size());
    for (size_t pc = 0; pc < costs.size(); ++pc) outcome_.costs[pc] += costs[pc];
  }

  // Clusters after the one at `last` were abandoned.
  Outcome take(uint64_t last) {
    std::ranges::stable_sort(findings_, {}, [](const Finding& finding) {
      return std::pair(!finding.report.isWarning, finding.position);
    });
    for (auto& [position, report] : findings_) {
      const auto repeats = [&](const Report& earlier) { return earlier.repeats(report); };
      // An error makes a warning at its own place needless, and one of the alignment behind it.
      const auto outweighs = [&](const Finding& other) {
        return !other.report.isWarning && other.position <= last &&
               other.report.code == report.code &&
               (report.code == "misaligned" || other.report.place == report.place);
      };
      if (position > last || std::ranges::any_of(outcome_.reports, repeats) ||
          (report.isWarning && std::ranges::any_of(findings_, outweighs)))
        continue;
      outcome_.reports.push_back(report);
    }
    return std::move(outcome_);
  }

 private:
  std::vector<Finding> findings_;
  Outcome outcome_;
};

// Blocks that cannot see one another's progress run on every core, each to its end.
class ParallelRun {
 public:
  explicit ParallelRun(const Launch& launch)
      : launch_(launch), order_(launch), end_(order_.areaCount()) {}

  Outcome run() {
    cpu_set_t cores;
    const uint64_t coreCount =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    std::vector<std::thread> helpers(std::min<uint64_t>(coreCount, end_) - 1);
    for (std::thread& helper : helpers) helper = std::thread([this] { work(); });
    work();
    for (std::thread& helper : helpers) helper.join();
    for (auto& [position, output] : outputs_)
      if (position <= end_) print(launch_, output);
    return harvest_.take(end_);
  }

 private:
  void work() {
    Clusters only, spare;
    for (uint64_t position = next_++; position < end_; position = next_++) {
      std::string output;
      std::optional<Report> report;
      for (const ClusterStart& start : order_.clustersAt(position)) {
        report = attempt(launch_, [&] {
          only.push_back(reuse(spare, *start.shape));
          only[0]->start(position, start.index);
          runCluster(only, position);
        });
        if (!only.empty()) {
          output += only[0]->output;
          spare.push_back(std::move(only[0]));
          only.clear();
        }
        if (report) break;
      }
      if (!report && output.empty()) continue;
      const std::lock_guard lock(mutex_);
      outputs_[position] = std::move(output);
      if (!report || position >= end_) continue;
      if (!launch_.options.keepGoing) end_ = position;
      harvest_.add(position, std::move(*report));
    }
    const std::lock_guard lock(mutex_);
    for (const auto& cluster : spare) harvest_.add(*cluster);
  }

  void runCluster(const Clusters& only, uint64_t position) {
    Cluster& cluster = *only[0];
    for (uint64_t spinsAtChange = cluster.spins; position < end_;) {
      const Progress progress = cluster.run();
      if (progress == Progress::Finished) return;
      if (progress == Progress::Running) spinsAtChange = cluster.spins;
      if (progress == Progress::Blocked || cluster.spins - spinsAtChange > patience)
        failDeadlock(only, 0);
    }
  }

  const Launch& launch_;
  const ClusterOrder order_;
  std::atomic<uint64_t> next_ = 0;
  // The position of the earliest cluster that has failed: later ones are abandoned.
  std::atomic<uint64_t> end_;
  std::mutex mutex_;
  std::map<uint64_t, std::string> outputs_;
  Harvest harvest_;
};

// Blocks that can see one another take turns on one core. More start when those that run are stuck.
class InterleavedRun {
 public:
  explicit InterleavedRun(const Launch& launch) : launch_(launch), order_(launch) {}

  Outcome run() {
    std::optional<Report> report = attempt(launch_, [&] { schedule(); });
    Harvest harvest;
    for (const Clusters* clusters : {&resident_, &spare_}) {
      for (const auto& cluster : *clusters) {
        print(launch_, cluster->output);
        harvest.add(*cluster);
      }
    }
    if (report) harvest.add(0, std::move(*report));
    return harvest.take(0);
  }

 private:
  void schedule() {
    constexpr uint64_t sweepsBetweenStarts = 64;
    uint64_t idleSpins = 0;
    for (uint64_t sweeps = 1; !resident_.empty() || admit(1); ++sweeps) {
      uint64_t spins = 0;
      if (sweep(spins)) {
        idleSpins = 0;
        // A thread that waits busily looks as if it were working.
        if (sweeps % sweepsBetweenStarts == 0) admit(1);
      } else if (!admit(resident_.size())) {
        idleSpins += spins;
        if (spins == 0 || idleSpins > patience) failDeadlock(resident_, order_.unstartedBlocks());
      }
    }
  }

  // Gives each resident cluster a turn, and returns whether any made progress.
  bool sweep(uint64_t& spins) {
    bool moved = false;
    for (auto at = resident_.begin(); at != resident_.end();) {
      Cluster& cluster = **at;
      const uint64_t spinsBefore = cluster.spins;
      const Progress progress = cluster.run();
      print(launch_, cluster.output);
      spins += cluster.spins - spinsBefore;
      moved |= progress == Progress::Finished || progress == Progress::Running;
      if (progress == Progress::Finished) spare_.push_back(std::move(*at));
      at = *at ? at + 1 : resident_.erase(at);
    }
    return moved;
  }

  bool admit(uint64_t wanted) {
    auto room = static_cast<int64_t>(launch_.residentClusters * launch_.cluster.volume());
    for (const auto& cluster : resident_) room -= std::ssize(cluster->blocks);
    uint64_t admitted = 0;
    for (; admitted < wanted && room > 0 && order_.unstartedBlocks(); ++admitted) {
      const ClusterStart start = order_.startNext();
      Cluster& cluster = *resident_.emplace_back(reuse(spare_, *start.shape));
      cluster.start(0, start.index);
      cluster.states.get<Unstarted>().order = &order_;
      room -= std::ssize(cluster.blocks);
    }
    return admitted != 0;
  }

  const Launch& launch_;
  ClusterOrder order_;
  Clusters resident_;
  Clusters spare_;
};

// Host code may have stated an alignment that it does not check.
void checkAlignments(const Launch& launch, std::vector<Report>& reports) {
  constexpr uint32_t widestAccess = 16;
  const ptx::Function& function = *launch.kernel.function;
  const auto isMisaligned = [](const Report& report) { return report.code == "misaligned"; };
  for (auto [index, alignment] : function.parameterAlignments) {
    if (!launch.options.strict) alignment = std::min(alignment, widestAccess);
    const std::vector<uint64_t> words = launch.wordsOf(index);
    if (words.size() != 1 || words[0] % alignment == 0 ||
        std::ranges::any_of(reports, isMisaligned))
      continue;
    const std::string name = nameArgument(launch, words[0]);
    reports.insert(reports.begin(),
                   {.code = "misaligned",
                    .message = text("`assumed_align` is false: this kernel is given an address",
                                    name.empty() ? "" : " in " + name,
                                    " that is not a multiple of ", alignment),
                    .place = launch.kernel.module->place(function.firstLoc),
                    .isWarning = true});
  }
}

}  // namespace

std::vector<uint64_t> Launch::wordsOf(size_t parameter) const {
  if (parameter >= kernel.parameters.size()) return {};
  const auto [offset, size] = kernel.parameters[parameter];
  std::vector<uint64_t> words(size / sizeof(uint64_t));
  std::copy_n(&parameters[offset], words.size() * sizeof(uint64_t),
              reinterpret_cast<uint8_t*>(words.data()));
  return words;
}

Outcome run(Launch& launch) {
  if (auto report = attempt(launch, [&] { launch.races = std::make_shared<GlobalRaces>(launch); }))
    return {{std::move(*report)}};
  Outcome outcome =
      launch.kernel.communicates ? InterleavedRun(launch).run() : ParallelRun(launch).run();
  std::fflush(stdout);
  checkAlignments(launch, outcome.reports);
  return outcome;
}

}  // namespace cutec::sim
