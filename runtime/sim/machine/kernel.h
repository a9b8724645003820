// A kernel, decoded once and ready to run.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/sim/machine/lanes.h"
#include "runtime/sim/ptx/syntax.h"

namespace cutec::sim {

class Warp;

// A register, or with a negative index one of the kernel's constants.
struct Operand {
  int32_t index = 0;
  uint32_t bits = 0;  // How many are read or written.
};

// `[base + offset]` in a state space.
struct Address {
  Operand base;
  uint64_t offset = 0;
  Space space = Space::Generic;
};

// What an instruction does.
class Action {
 public:
  virtual ~Action() = default;
  // `lanes` are those that are here and pass the guard: at least one.
  virtual void run(Warp& warp, Mask lanes) const = 0;
  // If it changes only the thread's own registers and local memory, it adds those registers.
  virtual bool isPrivate(std::vector<Operand>& /*written*/) const { return false; }
};

// An instruction at which lanes wait for one another. It also orders their memory accesses.
class Collective : public Action {
 public:
  void run(Warp& warp, Mask lanes) const final;
  // Runs once every member that has not exited has arrived.
  virtual void complete(Warp& warp, Mask group) const = 0;

  Operand members;
  // Lanes meet at different instructions if this is the same for both.
  size_t kind = 0;
  std::vector<Operand> sources;
  std::vector<Operand> results;
};

// The code between a branch and the place where its paths join, if all of it is private. A lane
// whose condition is undefined leaves it out, and has no defined value in what it would write.
struct Detour {
  uint32_t join;
  std::vector<Operand> written;
};

// What an instruction's lanes reach in memory, for the profile.
struct Footprint {
  enum Kind : uint8_t { Load, LoadRows, Store, Atomic };

  Kind kind;
  Address address;
  uint32_t size;
  Mask lanes = allLanes;

  // For either end of a `cp.async`.
  struct Copy {
    Address from;
    Address to;
    // A lane in which this is 0 reads nothing.
    Operand sourceSize;
    bool bypassesCache;
  };
  std::optional<Copy> copy;

  bool writes() const { return kind >= Store; }
};

struct Instruction {
  enum Guard : uint8_t { Always, IfTrue, IfFalse };

  std::unique_ptr<Action> action;
  Operand predicate;
  Guard guard = Always;
  bool startsBlock = false;
  // A PTX instruction may be decoded into several of these.
  bool startsPtxInstruction = false;
  bool isBranch = false;
  // Diverged lanes run in this order, in which paths join after all that leads to the join.
  uint32_t rank = 0;
  ptx::Loc loc;
  ptx::Arrays arrays = {};
  std::vector<Footprint> footprints;
};

// A register that has its value when a warp starts.
struct Preset {
  Operand target;
  uint64_t (*value)(const Warp& warp, unsigned lane);
  uint64_t addend = 0;
};

// The low addresses of shared memory are the system's.
inline constexpr uint32_t reservedSharedBytes = 1024;

// What a kernel may do. Where its text does not tell, it may.
struct Survey {
  // It writes global memory only in the allocations that these parameters point to, or anywhere.
  std::vector<size_t> writtenParameters;
  bool writesAnywhere = false;
  // Whether it uses the result of a strong read, without which no release orders anything.
  bool observesGlobal = false;
  bool observesShared = false;
  bool signalsDependents = false;
  // Each `tcgen05.ld` that a barrier follows before any wait for it or use of its registers.
  std::vector<ptx::Loc> unfinishedLoads;
};

struct Kernel {
  struct Parameter {
    uint32_t offset;
    uint32_t size;
  };

  const ptx::Module* module = nullptr;
  const ptx::Function* function = nullptr;

  std::vector<Instruction> code;
  // Each label's index in `code`.
  std::vector<uint32_t> labels;
  // By the index of the branch.
  std::map<uint32_t, Detour> detours;
  // The last has the index -1.
  std::vector<Lanes> constants;
  std::vector<Preset> presets;
  uint32_t registerCount = 0;

  std::vector<Parameter> parameters;
  uint32_t parameterBytes = 0;
  uint32_t localBytes = 0;
  uint32_t staticSharedBytes = 0;
  std::vector<uint8_t>* constMemory = nullptr;

  // Whether its blocks could see one another's progress, through atomics or flags.
  bool communicates = false;
  Survey survey;

  SourcePlace place(uint32_t pc) const { return module->place(code[pc].loc); }
  // The chain of calls that leads to the instruction.
  std::vector<Note> callNotes(uint32_t pc, std::string_view prefix = "") const;
  // A note at the instruction, and then its chain.
  std::vector<Note> notesOn(uint32_t pc, std::string message) const;
};

}  // namespace cutec::sim
