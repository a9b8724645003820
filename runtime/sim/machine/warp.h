// A warp: its registers, and the progress of each of its lanes.
#pragma once

#include <span>

#include "runtime/sim/machine/clock.h"
#include "runtime/sim/machine/global_memory.h"
#include "runtime/sim/machine/kernel.h"
#include "runtime/sim/machine/state.h"

namespace cutec::sim {

struct Block;
class Cluster;

// How bad a fault is. An error stops the launch, unless that was told to go on.
enum class Verdict : uint8_t {
  Pedantic,  // The manual forbids it, but CUTLASS's own kernels do it.
  Warning,   // The manual forbids it, but it works on GPUs.
  Error,
};

class Warp {
 public:
  Warp(Block& block, unsigned index, Agent agent);

  void start();
  // Runs until each lane has exited, is waiting, or has had its turn of `loops` backward branches.
  // It is false if no lane could run.
  bool run(uint32_t loops);

  // Registers. Each bit is defined or not: an undefined one came from memory that nothing wrote.

  const Lanes& values(Operand operand) const {
    return (operand.index < 0 ? constantsEnd_ : registers_.get())[operand.index];
  }
  uint64_t value(Operand operand, unsigned lane) const {
    return values(operand)[lane] & lowBits(operand.bits);
  }
  // The lanes in which any bit may be undefined.
  Mask doubtful(Operand operand) const { return shadows_[operand.index].doubtful; }
  uint64_t undefinedBits(Operand operand, unsigned lane) const {
    const Shadow& shadow = shadows_[operand.index];
    if (!(shadow.doubtful & laneBit(lane))) return 0;
    const bool whole = shadow.unwritten & laneBit(lane);
    return (whole ? ~uint64_t{0} : undefinedBits_[operand.index][lane]) & lowBits(operand.bits);
  }
  // The instruction that read the undefined bits from memory.
  uint32_t origin(Operand operand) const { return shadows_[operand.index].origin; }
  static constexpr uint32_t noOrigin = ~uint32_t{0};
  // In an origin: the instruction divided by zero, read outside its array, stands for a register
  // tensor that nothing has written, or read a gap of a strided tensor.
  static constexpr uint32_t divisionFlag = 1U << 30;
  static constexpr uint32_t overrunFlag = 1U << 29;
  static constexpr uint32_t registerFlag = 1U << 28;
  static constexpr uint32_t gapFlag = 1U << 27;

  // Marks the lanes as defined, for the caller to fill.
  Lanes& define(Operand target, Mask lanes) {
    shadows_[target.index].doubtful &= ~lanes;
    return registers_[target.index];
  }
  void write(Operand target, Mask lanes, const Lanes& values) {
    Lanes& destination = define(target, lanes);
    if (lanes == allLanes) {
      destination = values;
    } else {
      for (unsigned lane : LanesOf(lanes)) destination[lane] = values[lane];
    }
  }
  // Follows a `define` or `write` of the lane.
  void undefine(Operand target, unsigned lane, uint64_t bits, uint32_t origin);

  // The result of an asynchronous instruction has its value, but counts as undefined until it
  // lands. So does whatever is made from it, since a compiler may move it between registers.
  void setInFlight(Operand target, uint32_t pc) {
    shadows_[target.index] = {allLanes, allLanes, pc | inFlightFlag};
  }
  bool isInFlight(Operand operand) const { return isInFlightOrigin(origin(operand)); }
  // Defines the results of each instruction for which `finished(pc)` holds.
  template <class Finished>
  void land(Finished finished) {
    for (Shadow& shadow : std::span(shadows_, kernel.registerCount))
      if (isInFlightOrigin(shadow.origin) && finished(shadow.origin & ~inFlightFlag))
        shadow = {0, 0, noOrigin};
  }

  // Reports an `uninitialized-read` unless it is defined. `use` is a phrase such as "a branch".
  void requireDefined(Operand operand, Mask lanes, std::string_view use) const {
    if (doubtful(operand) & lanes) checkDefined(operand, lanes, use);
  }

  // Control. A lane that is stopped goes on from the next instruction.

  // Lanes that have not exited.
  Mask live() const { return live_; }
  // Lanes that are at the current instruction, whatever their guard.
  Mask active() const { return active_; }
  // The instruction that a live lane is running or has stopped at.
  uint32_t pcOf(unsigned lane) const {
    return active_ & laneBit(lane) ? pc_ - 1 : stoppedAt_[lane];
  }

  void jump(Mask lanes, uint32_t target);
  void exit(Mask lanes);
  void suspend(Mask lanes);
  void resume(Mask lanes);
  // The lanes looked at something that another thread may change. If they saw the same lately,
  // they are spinning, and give up their turn. `sight` is a hash of the places and their values.
  void polled(Mask lanes, uint64_t sight);

  void meet(const Collective& collective, Mask lanes);
  // Where the lane met the others.
  const Collective& collectiveOf(unsigned lane) const { return *collectives_[lane]; }
  // Lanes that went on to write memory, and then exited, while the others waited to meet them.
  Mask strays() const { return strays_; }
  // For a deadlock report. Empty if the lane is in a loop.
  std::string describeWait(unsigned lane) const;

  // Ordering, for the race detector. A lane that has exited goes with any other.

  void release(Mask lanes, Clock& clock, Order most = Order::Promised);
  void acquire(Mask lanes, const Clock& clock, Order most = Order::Promised);
  const LaneClocks& clocks() const { return clocks_; }

  // Reports

  Dim3 threadIndex(unsigned lane) const;
  ThreadId threadId(unsigned lane) const;
  // Stops the launch, at the lane's instruction. It adds the thread to the message.
  [[noreturn]] void fail(unsigned lane, const char* code, const std::string& message,
                         std::vector<Note> notes = {}) const;
  [[noreturn]] void failAt(uint32_t pc, unsigned lane, const char* code, const std::string& message,
                           std::vector<Note> notes = {}) const;
  // The same for a fault that the launch can survive. Ask `Cluster::isNews` first.
  void report(Verdict verdict, uint32_t pc, unsigned lane, const char* code,
              const std::string& message, std::vector<Note> notes = {}) const;
  [[noreturn]] void failUndefined(unsigned lane, uint32_t origin, std::string_view use) const;

  // A lane's local memory, followed by a set bit for each bit of it that has been written.
  uint8_t* local(unsigned lane) { return &local_[size_t{2} * lane * kernel.localBytes]; }
  // How many instructions it has run, which is the simulator's only measure of time.
  uint64_t steps() const { return steps_; }

  Block& block;
  Cluster& cluster;
  const Kernel& kernel;
  const unsigned index;  // In the block.
  const Agent agent;     // Its index in the cluster.
  States states;
  // The origin of the undefined value that last went to local memory, as printf's arguments do.
  uint32_t spilledOrigin = noOrigin;

 private:
  struct Shadow {
    Mask doubtful;
    Mask unwritten;  // Doubtful lanes that have no entry in `undefinedBits_`.
    uint32_t origin;
  };

  static constexpr uint32_t inFlightFlag = 1U << 31;
  static bool isInFlightOrigin(uint32_t origin) {
    return origin >= inFlightFlag && origin != noOrigin;
  }

  Report makeReport(uint32_t pc, unsigned lane, const char* code, const std::string& message,
                    std::vector<Note> notes) const;
  void checkDefined(Operand operand, Mask lanes, std::string_view use) const;
  Mask passingLanes(const Instruction& instruction);
  void skipDetour(Operand condition);
  void selectPath(Mask ready);
  void park(Mask lanes, uint32_t next);
  void stop(Mask lanes, uint32_t next);
  void completeMeetings();
  void checkVisitorsHaveLeft() const;
  Mask withExited(Mask lanes) const { return lanes | ~live_; }

  LazyArray<Lanes> registers_;
  LazyArray<Lanes> undefinedBits_;
  const Lanes* constantsEnd_;
  std::vector<Shadow> shadowStorage_;
  Shadow* shadows_;  // Constants have theirs before it.
  std::vector<uint8_t> local_;
  LaneClocks clocks_;

  Mask live_ = 0;
  Mask active_ = 0;
  Mask suspended_ = 0;
  Mask resting_ = 0;  // Until the next turn.
  Mask meeting_ = 0;
  Mask strays_ = 0;
  uint64_t changesAtMeeting_ = 0;
  uint32_t pc_ = 0;  // The active lanes' next instruction.
  bool pathChanged_ = false;
  uint32_t loopsLeft_ = 0;
  uint32_t fullTurns_ = 0;
  uint64_t steps_ = 0;
  uint32_t nextPc_[warpSize] = {};
  uint32_t stoppedAt_[warpSize] = {};
  const Collective* collectives_[warpSize] = {};
  Mask members_[warpSize] = {};
  uint64_t recentSights_[warpSize] = {};
  unsigned sightCount_ = 0;
};

constexpr uint64_t mixHash(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

}  // namespace cutec::sim
