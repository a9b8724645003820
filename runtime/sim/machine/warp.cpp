#include "runtime/sim/machine/warp.h"

#include <algorithm>
#include <cstring>

#include "runtime/sim/machine/cluster.h"
#include "runtime/sim/text.h"

namespace cutec::sim {

void Collective::run(Warp& warp, Mask lanes) const { warp.meet(*this, lanes); }

Warp::Warp(Block& block, unsigned index, Agent agent)
    : block(block),
      cluster(block.cluster),
      kernel(cluster.launch.kernel),
      index(index),
      agent(agent),
      registers_(makeLazyArray<Lanes>(kernel.registerCount)),
      undefinedBits_(makeLazyArray<Lanes>(kernel.registerCount)),
      constantsEnd_(kernel.constants.data() + kernel.constants.size()),
      shadowStorage_(kernel.constants.size() + kernel.registerCount),
      shadows_(shadowStorage_.data() + kernel.constants.size()),
      local_(size_t{2} * warpSize * kernel.localBytes) {
  if (!registers_ || !undefinedBits_) throw std::bad_alloc();
}

void Warp::start() {
  live_ = lowBits(std::min<uint64_t>(warpSize, cluster.launch.block.volume() - index * warpSize));
  active_ = suspended_ = meeting_ = strays_ = 0;
  steps_ = fullTurns_ = sightCount_ = 0;
  std::ranges::fill(nextPc_, 0);
  std::ranges::fill(local_, 0);
  std::fill_n(shadows_, kernel.registerCount, Shadow{allLanes, allLanes, noOrigin});
  states.clear();
  spilledOrigin = noOrigin;
  clocks_.reset(agent);
  for (const Preset& preset : kernel.presets) {
    Lanes& values = define(preset.target, allLanes);
    for (unsigned lane : LanesOf(live_)) values[lane] = preset.value(*this, lane) + preset.addend;
  }
}

bool Warp::run(uint32_t loops) {
  if (!(live_ & ~suspended_)) return false;
  const Instruction* code = kernel.code.data();
  Profiler* const profiler = cluster.profiler.get();
  resting_ = 0;
  loopsLeft_ = loops;
  while (const Mask ready = live_ & ~suspended_ & ~resting_) {
    selectPath(ready);
    const bool diverged = active_ != ready;
    const unsigned threads = std::popcount(active_);
    const uint64_t firstStep = steps_;
    if (loopsLeft_ == 0) loopsLeft_ = loops;
    pathChanged_ = false;
    do {
      const Instruction& instruction = code[pc_++];
      const Mask lanes =
          instruction.guard == Instruction::Always ? active_ : passingLanes(instruction);
      steps_ += instruction.startsPtxInstruction;
      if (profiler) [[unlikely]]
        profiler->count(*this, &instruction - code, lanes);
      if (lanes) instruction.action->run(*this, lanes);
    } while (!pathChanged_ && !(diverged && code[pc_].startsBlock));
    park(active_, pc_);
    cluster.executed += (steps_ - firstStep) * threads;
  }
  return true;
}

void Warp::selectPath(Mask ready) {
  pc_ = nextPc_[firstLane(ready)];
  while (true) {
    active_ = 0;
    for (unsigned lane = 0; lane < warpSize; ++lane) active_ |= Mask{nextPc_[lane] == pc_} << lane;
    active_ &= ready;
    const uint32_t candidate = pc_;
    for (unsigned lane : LanesOf(ready & ~active_))
      if (kernel.code[nextPc_[lane]].rank < kernel.code[pc_].rank) pc_ = nextPc_[lane];
    if (pc_ == candidate) return;
  }
}

void Warp::skipDetour(Operand condition) {
  const auto found = kernel.detours.find(pc_ - 1);
  if (found == kernel.detours.end()) return checkDefined(condition, active_, "a branch");
  const Detour& detour = found->second;
  const uint32_t cause = origin(condition);
  Mask lanes = 0;
  for (unsigned lane : LanesOf(active_)) lanes |= Mask{undefinedBits(condition, lane) != 0} << lane;
  if (!lanes) return;
  for (Operand target : detour.written)
    for (unsigned lane : LanesOf(lanes)) undefine(target, lane, ~uint64_t{0}, cause);
  park(lanes, detour.join);
}

Mask Warp::passingLanes(const Instruction& instruction) {
  if (doubtful(instruction.predicate) & active_) skipDetour(instruction.predicate);
  const Lanes& predicate = values(instruction.predicate);
  Mask set = 0;
  for (unsigned lane = 0; lane < warpSize; ++lane) set |= Mask(predicate[lane] & 1) << lane;
  return active_ & (instruction.guard == Instruction::IfTrue ? set : ~set);
}

void Warp::park(Mask lanes, uint32_t next) {
  for (unsigned lane : LanesOf(lanes)) nextPc_[lane] = next;
  active_ &= ~lanes;
  pathChanged_ = true;
}

void Warp::stop(Mask lanes, uint32_t next) {
  for (unsigned lane : LanesOf(lanes)) stoppedAt_[lane] = pc_ - 1;
  park(lanes, next);
}

void Warp::jump(Mask lanes, uint32_t target) {
  if (target == pc_ - 1) {
    resting_ |= lanes;
    ++cluster.spins;
    return stop(lanes, target);
  }
  if (target < pc_ && --loopsLeft_ == 0) {
    // Lanes that wait where the loop ends are kept there for long, so that the warp joins again.
    constexpr uint32_t turnsKeptTogether = 64;
    resting_ |= ++fullTurns_ % turnsKeptTogether ? allLanes : lanes;
    ++cluster.changes;
    return stop(lanes, target);
  }
  if (lanes != active_) return park(lanes, target);
  pc_ = target;
}

void Warp::exit(Mask lanes) {
  if (meeting_ && cluster.changes != changesAtMeeting_) strays_ |= lanes;
  stop(lanes, pc_);
  release(lanes, block.exited);
  live_ &= ~lanes;
  ++cluster.changes;
  if (!live_) {
    block.liveWarps &= ~laneBit(index);
    --cluster.liveWarps;
    if (!block.liveWarps && cluster.blocks.size() > 1) checkVisitorsHaveLeft();
  }
  completeMeetings();
  states.threadsExited(*this);
  block.states.threadsExited(*this);
  cluster.states.threadsExited(*this);
}

// A block's shared memory ends with it, so it must wait for the blocks that use it.
void Warp::checkVisitorsHaveLeft() const {
  const unsigned first = agent - index, count = cluster.warps.size() / cluster.blocks.size();
  block.races.eachEarlier(0, block.shared.size(), true, [&](const Access& visit) {
    if (visit.isAtomic() || visit.isAsync() || visit.warp - first < count) return;
    if (const Mask lanes = visit.unseenIn(block.exited.own(Order::Timing)))
      cluster.warps[visit.warp]->failAt(
          visit.pc, firstLane(lanes), "out-of-bounds",
          text("this ", visit.name(), " is in the shared memory of block ", block.index,
               ", which can exit before it, since no barrier follows"));
  });
}

void Warp::suspend(Mask lanes) {
  stop(lanes & active_, pc_);
  suspended_ |= lanes;
}

void Warp::resume(Mask lanes) {
  suspended_ &= ~lanes;
  pathChanged_ = true;
}

void Warp::polled(Mask lanes, uint64_t sight) {
  sight = mixHash(mixHash(sight, pc_), lanes);
  const uint64_t* first = recentSights_;
  const uint64_t* last = first + std::min(sightCount_, warpSize);
  if (std::find(first, last, sight) == last) {
    recentSights_[sightCount_++ % warpSize] = sight;
    return;
  }
  ++cluster.spins;
  resting_ |= active_;
  stop(active_, pc_);
}

void Warp::meet(const Collective& collective, Mask lanes) {
  requireDefined(collective.members, lanes, "a mask of lanes");
  for (unsigned lane : LanesOf(lanes)) {
    collectives_[lane] = &collective;
    members_[lane] = value(collective.members, lane);
    if (!(members_[lane] & laneBit(lane)))
      fail(lane, "invalid-argument",
           text("the mask ", Hex{members_[lane]}, " leaves out lane ", lane, ", which uses it"));
  }
  suspend(lanes);
  meeting_ |= lanes;
  changesAtMeeting_ = cluster.changes;
  completeMeetings();
}

void Warp::completeMeetings() {
  for (Mask rest = meeting_; rest; rest &= meeting_) {
    const unsigned first = firstLane(rest);
    rest &= ~laneBit(first);
    const Collective& collective = *collectives_[first];
    const Mask group = members_[first] & live_;
    if (group & ~meeting_) continue;
    bool agree = true;
    for (unsigned lane : LanesOf(group))
      agree &= collectives_[lane]->kind == collective.kind && members_[lane] == members_[first];
    if (!agree) continue;

    meeting_ &= ~group;
    resume(group);
    clocks_.synchronize(group | (members_[first] & ~live_));
    collective.complete(*this, group);
    strays_ = 0;
  }
}

std::string Warp::describeWait(unsigned lane) const {
  if (meeting_ & laneBit(lane)) {
    Mask missing = members_[lane] & live_;
    for (unsigned other : LanesOf(missing & meeting_))
      if (collectives_[other]->kind == collectives_[lane]->kind &&
          members_[other] == members_[lane])
        missing &= ~laneBit(other);
    return text("the warp's lanes ", Hex{missing}, " have not arrived");
  }
  return states.describeWait(*this, lane) + block.states.describeWait(*this, lane) +
         cluster.states.describeWait(*this, lane);
}

void Warp::release(Mask lanes, Clock& clock, Order most) {
  clocks_.release(withExited(lanes), clock, most);
}

void Warp::acquire(Mask lanes, const Clock& clock, Order most) {
  clocks_.acquire(withExited(lanes), clock, most);
}

void Warp::undefine(Operand target, unsigned lane, uint64_t bits, uint32_t origin) {
  if (!(bits & lowBits(target.bits))) return;
  Shadow& shadow = shadows_[target.index];
  shadow.doubtful |= laneBit(lane);
  shadow.unwritten &= ~laneBit(lane);
  shadow.origin = origin;
  undefinedBits_[target.index][lane] = bits;
}

void Warp::checkDefined(Operand operand, Mask lanes, std::string_view use) const {
  for (unsigned lane : LanesOf(lanes))
    if (undefinedBits(operand, lane)) failUndefined(lane, origin(operand), use);
}

Dim3 Warp::threadIndex(unsigned lane) const {
  return coordinates(index * warpSize + lane, cluster.launch.block);
}

ThreadId Warp::threadId(unsigned lane) const { return {block.index, threadIndex(lane)}; }

void Warp::fail(unsigned lane, const char* code, const std::string& message,
                std::vector<Note> notes) const {
  failAt(pcOf(lane), lane, code, message, std::move(notes));
}

void Warp::failAt(uint32_t pc, unsigned lane, const char* code, const std::string& message,
                  std::vector<Note> notes) const {
  throw makeReport(pc, lane, code, message, std::move(notes));
}

Report Warp::makeReport(uint32_t pc, unsigned lane, const char* code, const std::string& message,
                        std::vector<Note> notes) const {
  for (Note& call : kernel.callNotes(pc)) notes.push_back(std::move(call));
  return {code, text(message, ", in ", threadId(lane)), kernel.place(pc), threadId(lane),
          std::move(notes)};
}

void Warp::report(Verdict verdict, uint32_t pc, unsigned lane, const char* code,
                  const std::string& message, std::vector<Note> notes) const {
  Report made = makeReport(pc, lane, code, message, std::move(notes));
  made.isWarning = verdict != Verdict::Error;
  if (!made.isWarning && !cluster.launch.options.keepGoing) throw made;
  cluster.findings.push_back({cluster.position, std::move(made)});
}

void Warp::failUndefined(unsigned lane, uint32_t origin, std::string_view use) const {
  if (isInFlightOrigin(origin))
    fail(lane, "data-race", text("the result of an unfinished MMA reaches ", use),
         {{kernel.place(origin & ~inFlightFlag), "no wait has covered this MMA"}});
  constexpr const char* code = "uninitialized-read";
  if (origin == noOrigin) fail(lane, code, text("a value that nothing has written reaches ", use));
  const std::vector<Note> used = kernel.notesOn(pcOf(lane), text("it reaches ", use, " here"));
  if (origin & overrunFlag) {
    const ptx::Array& array = *kernel.code[origin & ~overrunFlag].arrays[0];
    std::vector<Note> notes = used;
    notes.push_back(array.note());
    failAt(origin & ~overrunFlag, lane, "out-of-bounds",
           text("this reads outside ", array.describe(), ", and the value reaches ", use), notes);
  }
  if (origin & gapFlag)
    failAt(origin & ~gapFlag, lane, "out-of-bounds",
           text("this reads a gap that the tensor's strides skip, and the value reaches ", use),
           used);
  if (origin & registerFlag)
    failAt(origin & ~registerFlag, lane, code,
           text("an element of this register tensor is read before anything has written it, and "
                "it reaches ",
                use),
           used);
  if (origin & divisionFlag)
    failAt(origin & ~divisionFlag, lane, "division-by-zero",
           text("an integer is divided by zero, and the result reaches ", use), used);
  const std::string message =
      text("this reads a value that nothing has written, and it reaches ", use);
  if (origin == pcOf(lane)) fail(lane, code, message);
  failAt(origin, lane, code, message, used);
}

}  // namespace cutec::sim
