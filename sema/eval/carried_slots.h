// The variables, fields and elements that a region writes, and the rules on each.
#pragma once

#include "sema/eval/carry.h"

namespace cutec::sema {

class CarriedSlots {
 public:
  CarriedSlots(Evaluator& ev, Span region) : ev_(ev), region_(region) {}

  bool empty() const { return slots_.empty(); }
  // Takes in one evaluation of the region. Returns whether that changed what it carries.
  bool absorb(const Outcome& outcome);
  // Carries each field that its class's `__cutec_followers__` says must change once another does.
  // That saves a loop the evaluation in which it would find out.
  void addFollowers();
  // Whether it carries a field or element of an object that was made below this floor.
  bool carriesPartOfOlder(uint32_t floor) const;
  // Forgets the faults of an evaluation that is thrown away.
  void clearFaults();

  // The leaves after an evaluation, or with no writes, before the region.
  llvm::SmallVector<ir::Value*, 2> leaves(const Writes& writes) const;
  // Gives the slots what they hold at the top of a loop's body.
  void enter(Carry::LeafMaker makeLeaf);
  // Reports faults, and gives the slots what they hold after the region, taking `results` in order.
  void leave(llvm::ArrayRef<ir::Value*>& results);

  // Makes typed each Python number that was given another type, which may have come only from its
  // adapting as a literal. Returns whether there was one.
  bool typeAdaptedNumbers();

  std::vector<LoopMemory::Slot> hints(const Frame* frame, uint32_t outerFloor) const;
  void seed(llvm::ArrayRef<LoopMemory::Slot> hints, Frame* frame);

 private:
  struct Slot {
    Value base;
    Carry carry;
    Span write;
    bool isLoopTarget = false;
    // It comes from a hint, and the body has not written it yet.
    bool isGuess = false;
    // If bound, it cannot be carried, and holds this from the first time round.
    Value replacement;
    // Faults of the latest evaluation: the value of another type, or an error's unknown.
    Value otherType;
    Value failed;
  };

  bool absorbSlot(const Writes::Place& place, Slot& slot, Value next, const Outcome& outcome);
  Value escaped(Escaped::Reason reason, const Slot& slot) const;
  Value reportTypeChange(const Writes::Place& place, const Slot& slot) const;
  ValueVector rebuildAll(Carry::LeafMaker makeLeaf) const;
  void noteOrigin(const ir::Value* leaf) const;

  Evaluator& ev_;
  Span region_;
  llvm::SmallMapVector<Writes::Place, Slot, 2> slots_;
  llvm::SmallPtrSet<Cells*, 1> resized_;
};

// "`Int32`", or "the `int` 3".
std::string describeType(Evaluator& ev, Value value);

}  // namespace cutec::sema
