#include "sema/ir/pairs.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/SetVector.h>

#include "sema/ir/rebuild.h"

namespace cutec::ir {
namespace {

bool hasPackedForm(const Op& op) {
  using enum Opcode;
  return llvm::is_contained({Add, Sub, Mul, Fma, Neg}, op.opcode) &&
         op.results[0]->type == DType::F32;
}

// Writes a block's ops out again, with the second of each pair moved up to the first.
class Pairing {
 public:
  Pairing(Module& module, Block& block) : builder_(module), block_(block) {}

  bool run() {
    const std::vector<Op*> ops = std::exchange(block_.ops, {});
    findPartners(ops);
    builder_.resumeBlock(&block_);
    bool hasJoined = false;
    for (Op* op : ops) {
      if (!stretches_.contains(op)) continue;
      Op* partner = partners_.lookup(op);
      llvm::SetVector<Op*> inputs;
      if (partner && stretches_.contains(partner) && collectInputs(*partner, *op, inputs)) {
        for (Op* input : inputs) place(*input);
        join(*op, *partner);
        hasJoined = true;
      }
      place(*op);
    }
    builder_.endBlock();
    return hasJoined;
  }

 private:
  void findPartners(llvm::ArrayRef<Op*> ops) {
    llvm::DenseMap<std::pair<unsigned, Opcode>, Op*> waiting;
    unsigned stretch = 0;
    for (Op* op : ops) {
      stretch += hasEffects(*op);
      stretches_[op] = stretch;
      if (!op->family || !hasPackedForm(*op)) continue;
      Op*& first = waiting[{op->family, op->opcode}];
      if (first) partners_[first] = op;
      first = first ? nullptr : op;
    }
  }

  // Lists in order the ops that `user` still waits for, if all of them can go before `first`.
  bool collectInputs(const Op& user, const Op& first, llvm::SetVector<Op*>& inputs,
                     int depth = 64) const {
    return llvm::all_of(user.operands, [&](const Value* operand) {
      Op* input = operand->op;
      if (!stretches_.contains(input) || inputs.contains(input)) return true;
      if (input == &first || depth == 0 || !input->blocks.empty()) return false;
      const bool mayMove =
          effectsOf(*input).isPure() ||
          (input->opcode == Opcode::Load && stretches_.at(input) == stretches_.at(&first));
      return mayMove && collectInputs(*input, first, inputs, depth - 1) && inputs.insert(input);
    });
  }

  void place(Op& op) {
    block_.ops.push_back(&op);
    stretches_.erase(&op);
  }

  // Each becomes one lane of the packed op.
  void join(Op& first, Op& second) {
    builder_.span = first.span;
    Values operands;
    for (const auto [a, b] : llvm::zip_equal(first.operands, second.operands))
      operands.push_back(builder_.concat({a, b}));
    Value* packed = rebuildArithmetic(builder_, first, operands, {DType::F32, 2}, first.overflow);
    for (Op* op : {&first, &second}) {
      op->opcode = Opcode::Extract;
      op->operands = {packed, builder_.integer(DType::I32, op == &second)};
    }
    place(second);
  }

  Builder builder_;
  Block& block_;
  llvm::DenseMap<const Op*, Op*> partners_;
  // For each op that is not placed yet, how many with effects come before it.
  llvm::DenseMap<const Op*, unsigned> stretches_;
};

}  // namespace

void markForPairing(const Block& body) {
  walk(body, [](Op& op) {
    // Two families that share a number only pair less well.
    if (hasPackedForm(op)) op.family = op.results[0]->id % UINT16_MAX + 1;
  });
}

bool joinPairs(Module& module, Block& block) {
  bool hasMarks = false, hasJoined = false;
  for (const Op* op : block.ops) {
    hasMarks |= op->family != 0;
    for (Block* inner : op->blocks) hasJoined |= joinPairs(module, *inner);
  }
  return (hasMarks && Pairing(module, block).run()) || hasJoined;
}

}  // namespace cutec::ir
