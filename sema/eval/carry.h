// How a value crosses a region: which of its leaves can differ at run time.
#pragma once

#include "sema/eval/transaction.h"

namespace cutec::sema {

// Where a value that a region produced is valid, and what the heap held there.
struct Outcome {
  const Writes& writes;
  const ir::Block* block;
};

// A tree that mirrors a base value: the one that held before the region.
class Carry {
 public:
  enum class Fit : uint8_t {
    Stable,
    Widened,       // The tree changed, so a loop must be evaluated again.
    OtherType,     // No tree covers both: their types differ,
    OtherValue,    // or a compile-time part does,
    UnknownValue,  // or one is unknown (see `unknown`).
  };

  bool isSame() const { return state_ == Same; }
  bool isLeaf() const { return state_ == Leaf; }
  uint64_t divisor() const { return divisor_; }
  Value unknown() const { return unknown_; }

  // Makes a number a leaf of its own type.
  void makeLeaf(Evaluator& ev, Value base, uint64_t otherDivisor = 0);
  // Grows to cover `next` too. If `baseAdapts`, a Python number in `base` takes the other's type.
  Fit widen(Evaluator& ev, Value base, Value next, const Outcome& outcome, bool baseAdapts);

  // The leaves of a value that it covers.
  void collect(Evaluator& ev, Value base, Value value, const Writes& writes,
               llvm::SmallVectorImpl<ir::Value*>& leaves) const;
  // A copy of `base` with new leaves, asked for in the same order.
  using LeafMaker = llvm::function_ref<ir::Value*(ir::Type, const ir::Facts&)>;
  Value rebuild(Evaluator& ev, Value base, LeafMaker makeLeaf) const;

 private:
  Fit widenLeaf(Evaluator& ev, Value base, Value next, const Outcome& outcome, bool baseAdapts);
  Fit widenParts(Evaluator& ev, Value base, Value next, const Outcome& outcome);
  void addOriginal(Cells* object, uint32_t floor);

  enum State : uint8_t { Same, Leaf, Parts } state_ = Same;
  ir::Type type_;
  uint64_t divisor_ = 0;
  Value unknown_;
  std::vector<Carry> parts_;
  // The mutable objects from before the region that the result may be.
  llvm::SmallVector<Cells*, 0> originals_;
};

}  // namespace cutec::sema
