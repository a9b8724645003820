#include "runtime/sim/device.h"

#include <algorithm>

#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

// The reports of the other schedules, which leave memory as it was.
std::vector<Report> tryOtherSchedules(const Launch& launch, GlobalMemory& memory) {
  std::vector<Report> reports;
  const GlobalMemory::Snapshot before = memory.save();
  Launch trial = launch;
  trial.prints = trial.options.profiles = false;
  for (uint64_t tried = 1; tried < launch.options.schedules; ++tried) {
    const uint64_t seed = ++trial.options.seed;
    for (Report& report : run(trial).reports) {
      report.message += text(", under the seed ", seed);
      reports.push_back(std::move(report));
    }
    memory.restore(before);
    if (!std::ranges::all_of(reports, &Report::isWarning) && !launch.options.keepGoing) break;
  }
  return reports;
}

}  // namespace

Device& Device::instance() {
  // Never destroyed: the destructors of a program's own statics may unload libraries.
  static Device& device = *new Device;
  return device;
}

DeviceLimits Device::limits() const {
  DeviceLimits limits{GpuSizes::of(options.sm)};
  if (options.multiprocessors) limits.multiprocessors = options.multiprocessors;
  return limits;
}

std::vector<Report> Device::run(Launch& launch, CUstream handle, bool isDependent) {
  constexpr size_t mostRunning = 8;
  Streams::Stream& stream = streams.start(handle, isDependent);
  std::vector<std::shared_ptr<GlobalRaces>>& running = stream.running;
  launch.overlapped = running;
  launch.watchesAll = streams.mayOverlap(stream);
  std::vector<Report> others;
  if (options.schedules > 1) others = tryOtherSchedules(launch, memory);
  Outcome outcome = sim::run(launch);
  executedInstructions += outcome.executedInstructions;
  if (options.profiles) addToProfile(launch, outcome.costs);

  if (!launch.races || !launch.races->signalledEarly) running.clear();
  if (running.size() == mostRunning) running.erase(running.begin());
  if (launch.races) running.push_back(launch.races);
  if (launch.races && launch.watchesAll) {
    for (Report& report :
         streams.races.record({stream.id, stream.known, memory, &launch}, usesOf(launch)))
      if (options.keepGoing || std::ranges::all_of(outcome.reports, &Report::isWarning))
        outcome.reports.push_back(std::move(report));
  }

  if (options.keepGoing || std::ranges::all_of(outcome.reports, &Report::isWarning))
    outcome.reports.insert(outcome.reports.end(), others.begin(), others.end());
  std::vector<Report> reports;
  for (const Report& report : outcome.reports) {
    const auto repeats = [&](const Report& earlier) { return earlier.repeats(report); };
    std::vector<Report>& given = warnings[&launch.kernel];
    if (std::ranges::any_of(report.isWarning ? given : reports, repeats)) continue;
    if (report.isWarning) given.push_back(report);
    reports.push_back(report);
  }
  return reports;
}

void Device::addToProfile(const Launch& launch, const std::vector<Costs>& costs) {
  const Kernel& kernel = launch.kernel;
  KernelProfile fresh{.name = std::string(kernel.function->name),
                      .place = kernel.module->place(kernel.function->firstLoc),
                      .launches = 1,
                      .threads = launch.block.volume(),
                      .sharedBytes = launch.sharedBytes(),
                      .mostBlocks = launch.grid.volume()};
  for (uint32_t pc = 0; pc < costs.size(); ++pc) {
    const SourcePlace place = kernel.place(pc);
    fresh.lines[{place.path, place.line}] += costs[pc];
  }
  const auto alike =
      std::ranges::find_if(profiles, std::bind_front(&KernelProfile::isAlike, &fresh));
  if (alike == profiles.end()) return profiles.push_back(std::move(fresh));
  *alike += fresh;
}

}  // namespace cutec::sim
