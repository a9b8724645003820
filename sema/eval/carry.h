// How values cross a region: which of their leaves can differ at run time.
//
// Where a region leaves one object or another in a place, the place gets a *copy* that stands for
// whichever it was. Merging keeps this invariant:
//
//   1. In every run, a slot that can be read holds what Python's object would hold.
//   2. Two objects that may be one in some run are on each other's list of aliases.
//
// A write keeps the first, because by the second it can make that slot of every alias stale. Places
// that hold one object before the region, and one object after each outcome, share one copy.
#pragma once

#include "sema/eval/transaction.h"

namespace cutec::sema {

// One way through a region: what the heap held at its end, and where its values are valid.
struct Outcome {
  const Writes& writes;
  const ir::Block* block;
};

struct Copy;

// What a place, or a part of a copy, holds after any of the outcomes seen so far. It only ever
// moves away from Same, so a loop settles.
struct Carry {
  enum State : uint8_t {
    Same,    // `base` itself.
    Leaf,    // A run-time number.
    Copied,  // An object, whose parts are carried.
    Lost,    // `marker`: an unknown, or something that cannot be read.
  };

  // What it held before the region.
  Value base;
  State state = Same;
  bool mayBePythonNumber = false;
  ir::Type type;
  uint64_t divisor = 0;
  Copy* copy = nullptr;
  Value marker;

  void lose(Value replacement) {
    state = Lost;
    marker = replacement;
  }
};

struct Copy {
  std::vector<Carry> parts;
  // What it may be: objects from before the region, and other copies.
  llvm::SmallSetVector<Cells*, 2> originals;
  llvm::SmallSetVector<Copy*, 2> siblings;
  // The latest walk that reached it, and the object that it stood for there.
  unsigned walk = 0;
  Value object;
};

// A Carry without its values, for a loop to start from when it is evaluated again.
struct Shape {
  explicit Shape(const Carry& carry);

  Carry::State state;
  ir::Type type;
  uint64_t divisor;
  Value marker;
  std::vector<Shape> parts;
};

// Owns the copies of one region. Each walk takes all of the region's carries, in one order.
class Merge {
 public:
  enum class Fit : uint8_t {
    Covered,
    OtherType,   // No Carry covers both: their types differ,
    OtherValue,  // or a compile-time part does,
    Failed,      // or the new one comes from an error.
  };
  using LeafMaker = llvm::function_ref<ir::Value*(ir::Type, const ir::Facts&)>;

  Merge(Evaluator& ev, Span region) : ev_(ev), region_(region) {}

  // How often a carry or a link has changed, and how often that made a copy.
  unsigned changes() const { return changes_; }
  size_t copies() const { return attached_; }

  void beginWalk();

  // Makes a number a leaf of its own type.
  void makeLeaf(Carry& carry, uint64_t otherDivisor = 0);
  // Gives the carry as much of the shape as suits its base.
  void seed(Carry& carry, const Shape& shape);
  // Grows the carry to cover `next`. If `baseAdapts`, a Python number takes the other's type. The
  // parts of the base are read under `baseWrites`.
  Fit widen(Carry& carry, Value next, const Outcome& outcome, bool baseAdapts,
            const Writes& baseWrites = {});

  // Of a value that the carry covers, or with Unbound, of its base: the leaves, and the objects
  // that the copies stand for.
  void collect(const Carry& carry, Value value, const Writes& writes,
               llvm::SmallVectorImpl<ir::Value*>* leaves);
  // Ends a walk of `collect`, and notes which objects the copies may be.
  void noteAliases(uint32_t floor);

  // The value with new leaves, asked for in the same order as `collect` gives them.
  Value rebuild(const Carry& carry, LeafMaker makeLeaf);
  // Ends a walk of `rebuild`, and links the new objects to their aliases.
  void linkAliases();

 private:
  Fit widenLeaf(Carry& carry, Value next, const Outcome& outcome, bool baseAdapts);
  Fit widenCopy(Carry& carry, Value next, const Outcome& outcome, const Writes& baseWrites);
  Fit widenParts(Copy& copy, Value base, Value next, const Outcome& outcome,
                 const Writes& baseWrites);
  Copy* makeCopy(Value base, const Writes& baseWrites);
  void attach(Carry& carry, Copy* copy);
  // Returns whether this walk had not reached it yet.
  bool reach(Copy& copy, Value object);

  Evaluator& ev_;
  Span region_;
  std::vector<std::unique_ptr<Copy>> copies_;
  unsigned changes_ = 0;
  size_t attached_ = 0;

  unsigned walk_ = 0;
  llvm::SmallVector<Copy*, 4> reached_;
  // By what a carry was (its copy, or else its base) and the object that it meets.
  llvm::SmallDenseMap<std::pair<const void*, const Object*>, std::pair<Copy*, Fit>> widened_;
  // The bases whose parts are being widened.
  llvm::SmallVector<const Object*, 4> open_;
};

}  // namespace cutec::sema
