#pragma once

#include <memory>

#include "sema/ir/ir.h"

namespace cutec::ir {

// One lane of a vector, or (with index 0) a scalar.
struct Lane {
  Value* source = nullptr;
  uint32_t index = 0;

  // Traces the lane back through the ops that only move lanes.
  static Lane of(Value* value, uint32_t index);
  bool operator==(const Lane&) const = default;
};

// Builds IR. It folds constants, simplifies, reuses equal pure ops and works out facts, so a method
// may return an operand or a constant. Operands must be valid for the op: sema checks the user's
// program, and the builder only asserts. Constants fold even when no function is open.
class Builder {
 public:
  explicit Builder(Module& module);
  ~Builder();

  Module& module() const { return module_; }
  // Given to each new op.
  Span span;
  Origin origin;

  // Functions nest while they are built: a kernel is begun inside the entry that launches it, and
  // may use the entry's values until it is finished (see finish.h).
  Function* beginFunction(bool isKernel);
  void endFunction();
  // The innermost open function, or null.
  Function* function() const;

  Block* beginBlock();
  // Opens an ended block again, to add ops (but reuse none) at its end.
  void resumeBlock(Block* block);
  Block* endBlock();
  Block* block() const;
  Value* addArgument(Block* block, Type type, const Facts& facts);
  static bool inScope(const Value* value) { return value->isConstant() || value->block->open; }

  // Drops what was added to the current block since the mark.
  struct Mark {
    size_t ops;
    size_t numbered;
  };
  Mark mark() const;
  void rewind(Mark mark);

  Value* constant(Type type, uint64_t bits);
  // Wraps to the type's range.
  Value* integer(DType type, Wide value);
  // Rounds to the type's precision.
  Value* real(DType type, double value);
  Value* boolean(bool value) { return constant(DType::Bool, value); }
  static Wide integerOf(const Value* constant);
  static double realOf(const Value* constant);

  // Add to Le. An integer division by a constant zero is left to fail at run time.
  Value* binary(Opcode opcode, Value* a, Value* b, Overflow overflow = Overflow::Wrap);
  Value* unary(Opcode opcode, Value* a);
  Value* fma(Value* a, Value* b, Value* c);
  Value* select(Value* condition, Value* a, Value* b);
  Value* cast(Value* a, Type to, Overflow overflow = Overflow::Wrap);
  Value* bitcast(Value* a, Type to);
  // Keeps the stronger of the given facts and those that `a` has.
  Value* assume(Value* a, const Facts& facts);

  Value* concat(llvm::ArrayRef<Value*> parts);
  Value* splat(Value* scalar, uint32_t lanes);
  Value* extract(Value* vector, Value* index);
  Value* shuffle(Value* vector, llvm::ArrayRef<uint32_t> lanes);
  // A vector of lanes that Lane::of gave.
  Value* gather(llvm::ArrayRef<Lane> lanes);
  Value* scalar(Lane lane);

  Value* stackSlot(const Allocation& allocation);
  Value* shared(const Allocation& allocation);
  Value* offset(Value* pointer, Value* index, int64_t scale);
  Value* load(Value* pointer, Type type);
  void store(Value* pointer, Value* value);

  // The blocks are ended and have their yields. The results' facts join what flows into them.
  llvm::ArrayRef<Value*> ifOp(Value* condition, Block* then, Block* otherwise);
  llvm::ArrayRef<Value*> forOp(Value* start, Value* stop, Value* step,
                               llvm::ArrayRef<Value*> initial, LoopHints unroll, Block* body);
  llvm::ArrayRef<Value*> whileOp(llvm::ArrayRef<Value*> initial, Block* test, Block* body);
  // The facts of a For's index.
  static Facts indexFacts(const Value* start, const Value* stop, const Value* step);

  // Print, Intrinsic, Asm, Check, DeviceAttribute or Launch. A Check of true adds nothing.
  llvm::ArrayRef<Value*> add(Opcode opcode, llvm::ArrayRef<Value*> operands,
                             llvm::ArrayRef<Type> results, Payload payload);

 private:
  struct State;
  Module& module_;
  std::unique_ptr<State> state_;
};

}  // namespace cutec::ir
