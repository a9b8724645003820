#include "sema/ir/ir.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "sema/ir/facts.h"

namespace cutec::ir {

bool mayDivideByZero(const Op& op) {
  return isDivision(op.opcode) && !isFloat(op.operands[1]->type.element) &&
         mayBeZero(op.operands[1]);
}

Effects accessOf(Space space, bool writes) {
  const bool isShared = space == Space::Shared || space == Space::ClusterShared;
  unsigned bits = 0;
  if (!isShared) bits |= writes ? Effects::WritesGlobal : Effects::ReadsGlobal;
  if (isShared || space == Space::Generic)
    bits |= writes ? Effects::WritesShared : Effects::ReadsShared;
  return bits;
}

namespace {

Effects ownEffects(const Op& op) {
  switch (op.opcode) {
    case Opcode::Load: return accessOf(op.operands[0]->type.space, /*writes=*/false);
    case Opcode::Store: return accessOf(op.operands[0]->type.space, /*writes=*/true);
    case Opcode::Print:
    case Opcode::Check:
    case Opcode::While: return Effects::Changes;  // It may be waiting for another thread.
    case Opcode::Launch: return Effects::Starts | Effects::ReadsGlobal | Effects::WritesGlobal;
    case Opcode::Intrinsic: return op.get<Intrinsic>().effects;
    case Opcode::Asm: return op.get<Asm>().effects;
    default: return {};
  }
}

}  // namespace

Effects effectsOf(const Op& op) {
  Effects effects = ownEffects(op);
  for (const Block* block : op.blocks)
    walk(*block, [&](const Op& inner) { effects.bits |= ownEffects(inner).bits; });
  return effects;
}

bool hasEffects(const Op& op) {
  return ownEffects(op).any(Effects::Lasting) || llvm::any_of(op.blocks, [](const Block* block) {
           return llvm::any_of(block->ops, [](const Op* inner) { return hasEffects(*inner); });
         });
}

std::vector<const Function*> kernelsOf(llvm::ArrayRef<const Function*> entries) {
  llvm::SetVector<const Function*, std::vector<const Function*>> kernels;
  for (const Function* entry : entries) {
    walk(*entry->body, [&](const Op& op) {
      if (op.opcode == Opcode::Launch) kernels.insert(op.get<Launch>().kernel);
    });
  }
  return kernels.takeVector();
}

}  // namespace cutec::ir
