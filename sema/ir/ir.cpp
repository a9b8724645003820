#include "sema/ir/ir.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>

#include "sema/ir/facts.h"

namespace cutec::ir {

bool mayDivideByZero(const Op& op) {
  return isDivision(op.opcode) && !isFloat(op.operands[1]->type.element) &&
         mayBeZero(op.operands[1]);
}

bool hasEffects(const Op& op) {
  switch (op.opcode) {
    case Opcode::Store:
    case Opcode::Print:
    case Opcode::Check:
    case Opcode::Launch:
    case Opcode::While: return true;  // It may be waiting for another thread.
    case Opcode::Intrinsic: return !op.get<Intrinsic>().pure;
    case Opcode::Asm: return !op.get<Asm>().pure;
    default:
      return llvm::any_of(op.blocks, [](const Block* block) {
        return llvm::any_of(block->ops, [](const Op* inner) { return hasEffects(*inner); });
      });
  }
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
