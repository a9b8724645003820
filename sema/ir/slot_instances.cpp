#include "sema/ir/slot_instances.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include "sema/ir/dead_code.h"
#include "sema/ir/dependencies.h"
#include "sema/ir/finish.h"

namespace cutec::ir {
namespace {

bool isRegisterPointer(const Value* value) { return value->type.space == Space::Register; }

// By slot, the loop arguments that may point to an earlier instance of it.
using Holders = llvm::DenseMap<const Op*, llvm::SmallVector<Value*, 2>>;

void addHolders(const Function& function, const Op& loop, bool hasCasts, Holders& holders) {
  const auto arguments = llvm::ArrayRef(loop.blocks[0]->arguments);
  const auto yields = llvm::ArrayRef(loop.blocks.back()->yields);
  for (const auto [argument, next] : llvm::zip(arguments.take_back(yields.size()), yields)) {
    if (!hasCasts && !isRegisterPointer(argument)) continue;
    Dependencies sources(function,
                         [](const Op& op) { return !hasEffects(op) && op.opcode != Opcode::Load; });
    sources.add(next);
    for (const Block* block : loop.blocks) {
      walk(*block, [&](const Op& op) {
        if (op.opcode != Opcode::StackSlot || !sources.contains(op.results[0])) return;
        if (!isRegisterPointer(argument))
          throw FinishError{op.span,
                            "the address of this register tensor is carried into the next "
                            "iteration, which makes another; carry the tensor itself"};
        holders[&op].push_back(argument);
      });
    }
  }
}

// Of one more instance than there are holders, at least one is free.
Value* takeFreeInstance(Builder& builder, Allocation allocation, llvm::ArrayRef<Value*> holders) {
  // A pointer just past the end of one instance is not in the next.
  const uint64_t stride = llvm::alignTo(allocation.bytes + 1, allocation.alignment);
  allocation.bytes = stride * (holders.size() + 1);
  Value* first = builder.stackSlot(allocation);
  const auto number = [&](uint64_t value) { return builder.constant(DType::U64, value); };
  llvm::SmallVector<Value*, 2> taken;
  for (Value* holder : holders) {
    Value* distance = builder.binary(Opcode::Sub, builder.cast(holder, DType::U64),
                                     builder.cast(first, DType::U64));
    taken.push_back(builder.binary(Opcode::FloorDiv, distance, number(stride)));
  }
  Value* free = number(holders.size());
  for (uint64_t instance = 0; instance < holders.size(); ++instance) {
    Value* isFree = builder.boolean(true);
    for (Value* other : taken)
      isFree =
          builder.binary(Opcode::And, isFree, builder.binary(Opcode::Ne, other, number(instance)));
    free = builder.select(isFree, number(instance), free);
  }
  return builder.offset(first, free, static_cast<int64_t>(stride));
}

void separate(Builder& builder, Block& block, const Holders& holders,
              ValueTable<Value*>& replaced) {
  for (Op* op : std::exchange(block.ops, {})) {
    for (Block* inner : op->blocks) separate(builder, *inner, holders, replaced);
    const auto found = holders.find(op);
    if (found == holders.end()) {
      block.ops.push_back(op);
      continue;
    }
    builder.span = op->span;
    builder.resumeBlock(&block);
    replaced[op->results[0]] = takeFreeInstance(builder, op->get<Allocation>(), found->second);
    builder.endBlock();
  }
}

}  // namespace

void separateSlotInstances(Module& module, Function& function) {
  llvm::SmallVector<const Op*> loops;
  bool hasCasts = false;
  walk(*function.body, [&](const Op& op) {
    if (op.opcode == Opcode::For || op.opcode == Opcode::While) loops.push_back(&op);
    hasCasts |= op.opcode == Opcode::Cast && isRegisterPointer(op.operands[0]);
  });
  Holders holders;
  for (const Op* loop : loops) addHolders(function, *loop, hasCasts, holders);
  if (holders.empty()) return;

  Builder builder(module);
  ValueTable<Value*> replaced;
  separate(builder, *function.body, holders, replaced);
  replaceUses(*function.body, [&](Value* value) {
    Value* instance = replaced.lookup(value);
    return instance ? instance : value;
  });
}

}  // namespace cutec::ir
