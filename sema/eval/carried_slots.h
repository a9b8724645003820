// The variables, fields and elements that a region writes, and the rules on each.
#pragma once

#include "sema/eval/loop_memory.h"

namespace cutec::sema {

using Leaves = llvm::SmallVector<ir::Value*, 2>;

// An arm of a branch, and the value that it gave, if the branch is an expression.
struct Arm {
  ir::Block* block = nullptr;
  Writes writes;
  Value result;

  Outcome outcome() const { return {writes, block}; }
};

class CarriedSlots {
 public:
  CarriedSlots(Evaluator& ev, Span region) : ev_(ev), region_(region), merge_(ev, region) {}

  // Branches

  // Covers both arms, and gives their blocks their yields.
  void join(const Arm& then, const Arm& otherwise);

  // Loops

  bool empty() const { return slots_.empty(); }
  // Gives the slots what they hold at the top of the body.
  void enter(Merge::LeafMaker makeLeaf);
  // Takes in one evaluation of the body. Returns whether that changed what it carries.
  bool absorb(const Outcome& outcome);
  // Carries each field that its class's `__cutec_followers__` says must change once another does.
  // That saves a loop the evaluation in which it would find out.
  void addFollowers();
  // Whether it carries a field or element of an object that was made below this floor.
  bool carriesPartOfOlder(uint32_t floor) const;
  // Forgets the faults of an evaluation that is thrown away.
  void clearFaults();
  // The leaves after an evaluation, or with no writes, before the loop.
  Leaves leaves(const Writes& writes);

  std::vector<LoopMemory::Slot> hints(Frame& frame, uint32_t nestFloor) const;
  void seed(llvm::ArrayRef<LoopMemory::Slot> hints, Frame& frame);

  // Reports faults, and gives the slots what they hold after the region. Returns a branch's value.
  Value leave(llvm::ArrayRef<ir::Value*> results);

 private:
  struct Slot {
    Carry carry;
    Span write;
    bool isLoopTarget = false;
    // It comes from a hint, and the body has not written it yet.
    bool isGuess = false;
    // What it held at the top of the body.
    Value entered;
    // Faults of the latest evaluation: the value of another type, or an error's unknown.
    Value otherType;
    bool failed = false;
  };

  void addSlots(const Writes& writes);
  void widen(const Outcome& outcome);
  void widen(const Writes::Place& place, Slot& slot, const Outcome& outcome);
  void widenResult(const Arm& then, const Arm& arm);
  void collect(const Writes& writes, Leaves* leaves);
  void noteAliases(const Writes& writes);
  void lose(Slot& slot, Escaped::Reason reason, bool isVisibleInside = true);
  Value escaped(Escaped::Reason reason, const Slot& slot) const;
  Value reportTypeChange(const Writes::Place& place, const Slot& slot) const;
  void followFields();
  ValueVector rebuildAll(Merge::LeafMaker makeLeaf);

  Evaluator& ev_;
  Span region_;
  Merge merge_;
  llvm::SmallMapVector<Writes::Place, Slot, 2> slots_;
  Carry result_;
  llvm::SmallSetVector<Cells*, 1> resized_;
  // A slot was lost or dropped in a way that the body could see.
  bool hasChanged_ = false;
};

}  // namespace cutec::sema
