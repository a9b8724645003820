#include "sema/ir/copier.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace cutec::ir {

Value* zeroOf(Builder& builder, Type type) {
  return type.isVector() ? builder.splat(builder.constant(type.element, 0), type.lanes)
                         : builder.constant(type, 0);
}

Value* Copier::get(Value* old) const {
  Value* mapped = values_.lookup(old);
  return mapped ? mapped : old;
}

Values Copier::get(llvm::ArrayRef<Value*> olds) const {
  return llvm::map_to_vector<8>(olds, [&](Value* old) { return get(old); });
}

void Copier::set(llvm::ArrayRef<Value*> olds, llvm::ArrayRef<Value*> news) {
  for (const auto [old, value] : llvm::zip_equal(olds, news)) values_[old] = value;
}

void Copier::copy(const Op& op) {
  builder_.span = op.span;
  builder_.origin = op.origin;
  if (op.opcode != Opcode::If && op.opcode != Opcode::For && !isInWhile_ && !keeps_(op)) {
    for (const Value* result : op.results) values_[result] = zeroOf(builder_, result->type);
    return;
  }
  set(op.results, op.blocks.empty() ? rebuild(builder_, op, get(op.operands)) : copyRegion(op));
}

Values Copier::inlineBlock(const Block& block, llvm::ArrayRef<Value*> arguments) {
  set(block.arguments, arguments);
  for (const Op* op : block.ops) copy(*op);
  return get(block.yields);
}

Block* Copier::copyBlock(const Block& old) {
  Block* block = builder_.beginBlock();
  for (const Value* argument : old.arguments)
    builder_.addArgument(block, argument->type, argument->facts);
  block->yields = inlineBlock(old, block->arguments);
  return builder_.endBlock();
}

Values Copier::copyRegion(const Op& op) {
  const llvm::SaveAndRestore inWhile(isInWhile_, isInWhile_ || op.opcode == Opcode::While);
  const Values operands = get(op.operands);
  const auto blocks = llvm::map_to_vector(op.blocks, [&](Block* old) { return copyBlock(*old); });
  builder_.span = op.span;
  builder_.origin = op.origin;
  if (op.opcode == Opcode::If) return Values(builder_.ifOp(operands[0], blocks[0], blocks[1]));
  if (op.opcode == Opcode::While) return Values(builder_.whileOp(operands, blocks[0], blocks[1]));
  return Values(builder_.forOp(operands[0], operands[1], operands[2],
                               llvm::ArrayRef(operands).drop_front(3), op.get<LoopHints>(),
                               blocks[0]));
}

}  // namespace cutec::ir
