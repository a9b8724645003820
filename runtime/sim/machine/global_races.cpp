#include "runtime/sim/machine/global_races.h"

#include <cstring>

#include "runtime/sim/machine/names.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

struct Dependence : State {
  // A thread that has waited for the earlier kernels knows this agent's time 1.
  std::optional<Agent> earlierKernels;
};

struct Signal : State {
  bool wasGiven = false;
};

// All that came before some `fence.proxy.async` in the cluster.
struct GlobalFences : State {
  Clock clock;
};

// What another cluster has told the thread may include its wait.
bool hasWaited(Cluster& cluster, const Clock& known) {
  const std::optional<Agent> agent = cluster.states.get<Dependence>().earlierKernels;
  return (known.knowsOtherClusters() && cluster.launch.races->hasWaited) ||
         (agent && !known.own(Order::Timing).unseen(*agent, 1, 1));
}

Verdict verdictOn(const Conflict& conflict, const Access& access) {
  const auto& [earlier, order] = conflict;
  // A thread that polls sees a plain store whole.
  const auto isPolled = [](const Access& store, const Access& poll) {
    return store.kind == Access::Write && poll.kind == Access::AtomicRead;
  };
  if (order == Order::None)
    return isPolled(earlier, access) || isPolled(access, earlier) ? Verdict::Warning
                                                                  : Verdict::Error;
  // The counter or flag that gave the order is itself up to date, but sums beside it may not be.
  if (earlier.kind == Access::AtomicWrite && order == Order::Timing && !access.writes())
    return Verdict::Warning;
  if (earlier.kind != Access::Write) return Verdict::Pedantic;
  if (order == Order::Timing) return Verdict::Error;
  // Only a plain read can find an old value in the multiprocessor's cache.
  return access.kind == Access::Read ? Verdict::Warning : Verdict::Pedantic;
}

}  // namespace

GlobalRaces::GlobalRaces(const Launch& launch)
    : kernel(launch.kernel),
      clusterSizes{launch.cluster, launch.preferredCluster.value_or(Dim3())} {
  const Survey& survey = kernel.survey;
  for (const size_t index : survey.writtenParameters)
    for (const uint64_t word : launch.wordsOf(index)) visits.watch(launch.memory, word, true);
  // The next kernel may overwrite what this one only reads.
  const bool mayWriteAny = survey.writesAnywhere || launch.watchesAll;
  if (mayWriteAny || survey.signalsDependents)
    for (const uint64_t address : launch.memory.addresses())
      visits.watch(launch.memory, address, mayWriteAny);
}

void waitForEarlierKernels(Warp& warp, Mask lanes) {
  std::optional<Agent>& agent = warp.cluster.states.get<Dependence>().earlierKernels;
  if (!agent) agent = warp.cluster.newAgent();
  Clock over;
  over.add(*agent, allLanes, 1);
  warp.acquire(lanes, over);
  warp.cluster.launch.races->hasWaited = true;
}

void signalLaterKernels(Warp& warp, Mask /*lanes*/) {
  warp.block.states.get<Signal>().wasGiven = true;
  if (!warp.cluster.states.get<Dependence>().earlierKernels)
    warp.cluster.launch.races->signalledEarly = true;
}

void fenceGlobalProxy(Warp& warp, Mask lanes) {
  Clock& clock = warp.cluster.states.get<GlobalFences>().clock;
  warp.release(lanes, clock);
  if (warp.kernel.survey.observesGlobal)
    warp.cluster.launch.races->fenced.join(clock.exported(warp.cluster.id));
}

GlobalAccess::GlobalAccess(Warp& warp, const Access& access, Path path, const Clock* issued)
    : warp_(warp), launch_(warp.cluster.launch), path_(path), issued_(issued) {
  run_.access = access.narrowed(0);
  run_.cluster = warp.cluster.id;
  run_.isLate = warp.kernel.survey.signalsDependents && warp.block.states.get<Signal>().wasGiven;
}

void GlobalAccess::addWatched(unsigned lane, uint64_t address, uint32_t size) {
  if (const Mask lanes = run_.access.lanes) {
    const bool follows = address == line_ + run_.end && run_.end < lineBytes &&
                         run_.laneBytes == size && lanes & laneBit(lane) >> 1;
    const bool repeats = address == line_ + run_.first && size == run_.end - run_.first &&
                         (!run_.access.writes() || run_.access.isAtomic());
    if (follows || repeats) {
      run_.access.lanes |= laneBit(lane);
      run_.end += follows ? size : 0;
      run_.laneBytes = follows ? size : 0;
      return;
    }
    finish();
  }
  Visits& visits = launch_.races->visits;
  if (!table_ || (table_->address ^ address) >> windowShift) table_ = visits.tableOf(address);
  const Visits::Table* table = table_;
  if (table && !table->mayBeWritten && !run_.isLate) table = nullptr;
  if (!table && launch_.overlapped.empty()) {
    ignoredWindow_ = address >> windowShift;
    return;
  }
  page_ = table ? visits.pageOf(*table, address) : nullptr;
  if (page_ && !warp_.kernel.communicates) lock_ = std::unique_lock(page_->mutex);
  line_ = address - address % lineBytes;
  changed_ = 0;
  run_.access.lanes = laneBit(lane);
  run_.first = address % lineBytes;
  run_.end = run_.first + size;
  run_.laneBytes = size;
}

void GlobalAccess::finish() {
  if (!run_.access.lanes) return;
  run_.isSilent = run_.access.writes() && !run_.access.isAtomic() && !changed_;
  run_.overtakes = false;
  if (!launch_.overlapped.empty()) checkEarlierKernels();
  if (page_) record(page_->lines[line_ % Visits::Page::bytes / lineBytes]);
  if (lock_) lock_.unlock();
  run_.access.lanes = 0;
}

void GlobalAccess::record(Line& line) {
  const Access& access = run_.access;
  const bool changes = access.writes() && !access.isAtomic() && !run_.isSilent;
  for (const Visit& write : line.writes)
    if (write.overlaps(run_)) compare(line, write);
  const bool meetsAtomics =
      access.isAtomic() ? (run_.scope != Scope::Device && access.writes()) || line.hasNarrowAtomics
                        : changes || line.hasAtomicWrites;
  const bool meetsPlain = changes || access.kind == Access::AtomicWrite;
  const size_t end = meetsAtomics ? line.others.size() : line.plainCount;
  for (size_t i = meetsPlain ? 0 : line.plainCount; i < end; ++i) {
    const Visit& other = line.others[i];
    if (!other.overlaps(run_)) continue;
    if (other.access.isAtomic() && access.isAtomic()) {
      if (access.writes() || other.access.writes()) checkScope(other);
    } else if (changes || other.access.kind == Access::AtomicWrite ||
               (access.kind == Access::AtomicWrite && (changed_ || !other.isSilent))) {
      compare(line, other);
    }
  }
  if (changes) return line.addWrite(run_);
  const bool isPooled = access.isAtomic() && launch_.races->released.isPooled();
  line.addOther(run_, warp_.kernel.survey.observesGlobal && !isPooled);
}

const Clock& GlobalAccess::knownTo(unsigned lane) const {
  return issued_ ? *issued_ : warp_.clocks().of(lane);
}

unsigned GlobalAccess::firstByteOf(unsigned lane) const {
  return run_.first + (lane - firstLane(run_.access.lanes)) * run_.laneBytes;
}

std::optional<Conflict> GlobalAccess::conflictWith(const Visit& earlier, unsigned lane,
                                                   Mask lanes) const {
  const bool isNear = earlier.cluster == run_.cluster;
  if (isNear && earlier.access.agent == run_.access.warp && !issued_) lanes &= ~laneBit(lane);
  const Clock& known = knownTo(lane);
  return findConflict(earlier.access.narrowed(lanes), run_.access,
                      [&](Order order) -> const Times& {
                        return isNear ? known.own(order) : known.of(earlier.cluster, order);
                      });
}

// Several threads stored this value, so a reader may rely on any one of them.
bool GlobalAccess::reliesOnSilentWrite(const Line& line, const Visit& write, unsigned lane) const {
  if (write.access.isAtomic() || !write.access.writes() || write.isSilent) return false;
  const unsigned from = firstByteOf(lane), to = from + bytesOfLane();
  return line.forgotSilentWrite || std::ranges::any_of(line.plainOthers(), [&](const Visit& other) {
           return other.isSilent && other.first < to && from < other.end &&
                  !conflictWith(other, lane, other.lanesAt(from, to));
         });
}

void GlobalAccess::compare(const Line& line, const Visit& earlier) {
  const Access& access = run_.access;
  const bool isOwnWarp = earlier.cluster == run_.cluster && earlier.access.agent == access.warp;
  if (isOwnWarp && path_ == Generic && earlier.access.lanes == access.lanes &&
      earlier.first == run_.first && earlier.laneBytes == run_.laneBytes && run_.laneBytes)
    return;
  // Lanes that all read a value and all write it back lose their updates, equal or not.
  const bool losesUpdate = earlier.overtakes && isOwnWarp && earlier.access.pc == access.pc &&
                           earlier.access.time == access.time;
  for (unsigned lane : LanesOf(access.lanes)) {
    const unsigned from = firstByteOf(lane), to = from + bytesOfLane();
    const bool isSilent = access.writes() && !access.isAtomic() && !(changed_ & laneBit(lane));
    if (to <= earlier.first || earlier.end <= from || (isSilent && !losesUpdate)) continue;
    const std::optional<Conflict> conflict = conflictWith(earlier, lane, earlier.lanesAt(from, to));
    const bool reads = !access.writes() || access.isAtomic();
    if (!conflict) {
      checkPath(earlier, lane);
    } else if (!reads || !reliesOnSilentWrite(line, earlier, lane)) {
      judge(earlier, *conflict, lane);
    }
  }
}

void GlobalAccess::judge(const Visit& earlier, const Conflict& conflict, unsigned lane) {
  Visit culprit = earlier;
  culprit.access = conflict.earlier;
  Verdict verdict = verdictOn(conflict, run_.access);
  // A warp's lanes that are together finish a load before they start a store.
  if (verdict == Verdict::Error && earlier.access.kind == Access::Read && !issued_ &&
      earlier.cluster == run_.cluster && earlier.access.agent == run_.access.warp) {
    verdict = Verdict::Warning;
    run_.overtakes = true;
  }
  const bool isFar = earlier.cluster != run_.cluster && conflict.order == Order::None;
  report(verdict, lane, culprit, "races with",
         isFar ? "with no release and acquire between the two" : whyUnordered(conflict));
}

// The two are ordered, but the write may not have gone where this access looks.
void GlobalAccess::checkPath(const Visit& earlier, unsigned lane) const {
  const Access& write = earlier.access;
  if (path_ == NonCoherent && write.writes())
    report(Verdict::Warning, lane, earlier, "may not see",
           "which a load through the read-only cache does not expect");
  if (path_ != AsyncProxy || write.kind != Access::Write) return;
  const Times& fenced = earlier.cluster == run_.cluster
                            ? warp_.cluster.states.get<GlobalFences>().clock.own(Order::Timing)
                            : launch_.races->fenced.of(earlier.cluster, Order::Timing);
  if (write.unseenIn(fenced))
    report(Verdict::Warning, lane, earlier, "may not see", "with no `fence.proxy.async` after it");
}

void GlobalAccess::checkScope(const Visit& earlier) const {
  const size_t warpsInBlock = warp_.cluster.warps.size() / warp_.cluster.blocks.size();
  const Scope distance = earlier.cluster != run_.cluster                          ? Scope::Device
                         : earlier.access.warp / warpsInBlock != warp_.block.rank ? Scope::Cluster
                                                                                  : Scope::Block;
  const unsigned lane = firstLane(run_.access.lanes);
  if (distance > std::min(run_.scope, earlier.scope) &&
      conflictWith(earlier, lane, earlier.access.lanes))
    report(Verdict::Warning, lane, earlier, "races with",
           distance > run_.scope ? "which is outside this access's scope"
                                 : "whose scope leaves out this thread");
}

void GlobalAccess::checkEarlierKernels() const {
  if (hasWaited(warp_.cluster, knownTo(firstLane(run_.access.lanes)))) return;
  for (const auto& races : launch_.overlapped) {
    const Line* line = races->visits.lineAt(line_);
    if (!line) continue;
    // A flag that the earlier kernel sets may stand in for the wait.
    const auto isFlag = [&](const Visit& earlier) {
      return earlier.access.kind == Access::AtomicWrite && earlier.overlaps(run_);
    };
    if (run_.access.isAtomic() && warp_.kernel.survey.observesGlobal && !issued_ &&
        std::ranges::any_of(line->others, isFlag))
      return waitForEarlierKernels(warp_, run_.access.lanes);
    for (const std::vector<Visit>* visits : {&line->writes, &line->others})
      for (const Visit& earlier : *visits)
        if (earlier.overlaps(run_)) compareWithEarlierKernel(*races, earlier);
  }
}

void GlobalAccess::compareWithEarlierKernel(const GlobalRaces& launch, const Visit& earlier) const {
  const Access &access = run_.access, &other = earlier.access;
  const bool conflicts = other.writes() && !earlier.isSilent
                             ? !run_.isSilent || other.isAtomic()
                             : changed_ && (earlier.isLate || other.writes());
  const Verdict verdict = earlier.isLate && !launch.mayBeOver ? Verdict::Error : Verdict::Warning;
  if (!conflicts || (other.isAtomic() && access.isAtomic()) ||
      !warp_.cluster.isNews(verdict, access.pc, other.pc))
    return;
  warp_.report(
      verdict, access.pc, firstLane(access.lanes), "data-race",
      text("this ", access.name(), " of ",
           nameGlobal(launch_, line_ + std::max(run_.first, earlier.first)),
           " comes before any `griddepcontrol.wait`, so it races with an earlier kernel",
           launch.mayBeOver ? ", unless the host waited between the two calls" : ""),
      launch.kernel.notesOn(other.pc, text("the ", other.name(), " by that kernel, ",
                                           earlier.isLate ? "after it let this one start"
                                                          : "which only the wait makes visible")));
}

void GlobalAccess::report(Verdict verdict, unsigned lane, const Visit& earlier,
                          std::string_view problem, std::string_view reason) const {
  const Access& other = earlier.access;
  if (!warp_.cluster.isNews(verdict, run_.access.pc, other.pc)) return;
  const uint64_t address = line_ + std::max<unsigned>(firstByteOf(lane), earlier.first);
  const unsigned warps = warp_.cluster.warps.size() / warp_.cluster.blocks.size();
  const ThreadId thread{
      blockIndexOf(launch_.grid, launch_.races->clusterSizes[earlier.cluster % 2],
                   earlier.cluster / 2, other.warp / warps),
      coordinates(other.warp % warps * warpSize + firstLane(other.lanes), launch_.block)};
  warp_.report(
      verdict, run_.access.pc, lane, "data-race",
      text("this ", run_.access.name(), " of ", nameGlobal(launch_, address), " ", problem,
           " an earlier ", other.name()),
      warp_.kernel.notesOn(other.pc, text("the ", other.name(), " by ", thread, ", ", reason)));
}

}  // namespace cutec::sim
