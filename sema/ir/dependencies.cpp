#include "sema/ir/dependencies.h"

namespace cutec::ir {

Dependencies::Dependencies(const Function& function, Follows follows)
    : function_(function), follows_(follows) {
  walk(*function.body, [&](const Op& op) {
    if (op.blocks.empty()) return;
    const auto place = [&](llvm::ArrayRef<Value*> values) {
      for (uint32_t i = 0; i < values.size(); ++i) places_[values[i]] = {&op, i};
    };
    place(op.results);
    for (const Block* block : op.blocks) place(block->arguments);
  });
}

llvm::ArrayRef<Value*> Dependencies::inputsOf(const Op& op) {
  if (op.opcode == Opcode::While) return op.blocks[0]->yields[0];
  return op.opcode == Opcode::For ? llvm::ArrayRef(op.operands).take_front(3) : op.operands;
}

void Dependencies::add(llvm::ArrayRef<Value*> values) {
  push(values);
  while (!pending_.empty()) {
    const Value* value = pending_.back();
    pending_.pop_back();
    if (const Op* op = value->op; op && op->blocks.empty()) {
      for (const Value* result : op->results) members_[result] = true;
      if (follows_(*op)) push(op->operands);
    } else if (const Place place = places_.lookup(value); place.region) {
      push(inputsOf(*place.region));
      pushSources(value, place);
    }
  }
}

void Dependencies::push(llvm::ArrayRef<Value*> values) {
  for (const Value* value : values) {
    if (value->isConstant() || value->block->function != &function_) continue;
    if (!std::exchange(members_[value], true)) pending_.push_back(value);
  }
}

// A result and the argument that it continues join the set together.
void Dependencies::pushSources(const Value* value, Place place) {
  const Op& op = *place.region;
  const Block& first = *op.blocks.front();
  const Block& last = *op.blocks.back();
  uint32_t i = place.position;
  if (op.opcode == Opcode::If) {
    push({first.yields[i], last.yields[i]});
  } else if (op.opcode == Opcode::For) {
    if (!value->op && i-- == 0) return;  // The index.
    push({op.operands[3 + i], first.arguments[1 + i], first.yields[i], op.results[i]});
  } else if (!value->op && value->block == &first) {
    push({op.operands[i], last.yields[i]});
  } else {
    push({first.yields[1 + i], last.arguments[i], op.results[i]});
  }
}

}  // namespace cutec::ir
