#include "sema/ir/dead_code.h"

#include <llvm/ADT/STLExtras.h>

#include "sema/ir/dependencies.h"

namespace cutec::ir {
namespace {

// Finds the results and arguments of regions that always equal a value from outside.
class Invariants {
 public:
  explicit Invariants(const Block& body) { visit(body); }

  bool any() const { return any_; }
  Value* resolve(Value* value) const {
    while (Value* same = same_.lookup(value)) value = same;
    return value;
  }

 private:
  // Inner regions come first: what they pass on unchanged, the outer ones may too.
  void visit(const Block& block) {
    for (const Op* op : block.ops) {
      for (const Block* inner : op->blocks) visit(*inner);
      if (op->opcode == Opcode::If) visitIf(*op);
      if (op->opcode == Opcode::For) visitFor(*op);
      if (op->opcode == Opcode::While) visitWhile(*op);
    }
  }

  void equate(const Value* value, Value* outer) {
    same_[value] = outer;
    any_ = true;
  }

  void visitIf(const Op& op) {
    for (auto [result, a, b] : llvm::zip(op.results, op.blocks[0]->yields, op.blocks[1]->yields)) {
      if (resolve(a) == resolve(b)) equate(result, resolve(a));
    }
  }

  void visitFor(const Op& op) {
    const Block& body = *op.blocks[0];
    for (size_t i = 0; i < op.results.size(); ++i) {
      Value* initial = resolve(op.operands[3 + i]);
      const Value* next = resolve(body.yields[i]);
      if (next != body.arguments[1 + i] && next != initial) continue;
      equate(body.arguments[1 + i], initial);
      equate(op.results[i], initial);
    }
  }

  void visitWhile(const Op& op) {
    const Block& test = *op.blocks[0];
    const Block& body = *op.blocks[1];
    llvm::DenseMap<const Value*, const Value*> states;
    for (size_t i = 0; i < op.results.size(); ++i) {
      states[body.arguments[i]] = resolve(test.yields[1 + i]);
    }
    for (auto [initial, argument, yield] : llvm::zip(op.operands, test.arguments, body.yields)) {
      const Value* next = resolve(yield);
      if (next == resolve(initial) || states.lookup(next) == argument) equate(argument, initial);
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      Value* state = resolve(test.yields[1 + i]);
      if (state->block == &test) continue;
      equate(body.arguments[i], state);
      equate(op.results[i], state);
    }
  }

  ValueTable<Value*> same_;
  bool any_ = false;
};

// Returns whether the block has effects.
bool markEffects(const Block& block, Dependencies& live) {
  bool any = false;
  for (const Op* op : block.ops) {
    bool needed = op->blocks.empty() ? hasEffects(*op) : op->opcode == Opcode::While;
    for (const Block* inner : op->blocks) needed |= markEffects(*inner, live);
    if (needed) live.add(Dependencies::inputsOf(*op));
    any |= needed;
  }
  return any;
}

// After its first `skip` entries, `list` runs beside `deciders`.
void dropDead(llvm::SmallVectorImpl<Value*>& list, size_t skip, llvm::ArrayRef<Value*> deciders,
              const Dependencies& live) {
  size_t kept = skip;
  for (size_t i = 0; i < deciders.size(); ++i) {
    if (live.contains(deciders[i])) list[kept++] = list[skip + i];
  }
  list.truncate(kept);
}

void dropDeadCarried(Op& op, const Dependencies& live) {
  Block& first = *op.blocks.front();
  Block& last = *op.blocks.back();
  if (op.opcode == Opcode::If) {
    for (Block* arm : op.blocks) dropDead(arm->yields, 0, op.results, live);
  } else if (op.opcode == Opcode::For) {
    dropDead(op.operands, 3, op.results, live);
    dropDead(first.arguments, 1, op.results, live);
    dropDead(first.yields, 0, op.results, live);
  } else {
    dropDead(op.operands, 0, first.arguments, live);
    dropDead(last.yields, 0, first.arguments, live);
    dropDead(first.arguments, 0, first.arguments, live);
    dropDead(first.yields, 1, op.results, live);
    dropDead(last.arguments, 0, op.results, live);
  }
  dropDead(op.results, 0, op.results, live);
}

void sweep(Block& block, const Dependencies& live) {
  std::erase_if(block.ops, [&](Op* op) {
    if (!op->blocks.empty()) {
      for (Block* inner : op->blocks) sweep(*inner, live);
      dropDeadCarried(*op, live);
    }
    return (op->results.empty() || !live.contains(op->results[0])) && !hasEffects(*op);
  });
}

}  // namespace

void replaceUses(Block& block, llvm::function_ref<Value*(Value*)> replacement) {
  for (Op* op : block.ops) {
    for (Value*& operand : op->operands) operand = replacement(operand);
    for (Block* inner : op->blocks) replaceUses(*inner, replacement);
  }
  for (Value*& yield : block.yields) yield = replacement(yield);
}

void removeDeadCode(Function& function) {
  if (const Invariants invariants(*function.body); invariants.any()) {
    replaceUses(*function.body, [&](Value* value) { return invariants.resolve(value); });
  }
  Dependencies live(function, [](const Op&) { return true; });
  markEffects(*function.body, live);
  sweep(*function.body, live);
}

}  // namespace cutec::ir
