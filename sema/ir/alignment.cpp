#include "sema/ir/alignment.h"

#include <fmt/format.h>

namespace cutec::ir {
namespace {

// The operand that was already short of the alignment, if the op only passes that on.
const Value* shortOperand(const Op& op, uint64_t needed) {
  const bool passesOn = op.opcode == Opcode::Offset || op.opcode == Opcode::Assume ||
                        op.opcode == Opcode::Cast || op.opcode == Opcode::Select;
  if (!passesOn) return nullptr;
  for (const Value* operand : op.operands)
    if (operand->type.isPointer() && alignmentUpTo(operand, needed) < needed) return operand;
  return nullptr;
}

}  // namespace

uint64_t alignmentUpTo(const Value* value, uint64_t needed, int64_t scale) {
  const uint64_t bits = (value->facts.divisor * static_cast<uint64_t>(scale)) | needed;
  return bits & -bits;
}

const Value* firstShortAddress(const Value* address, uint64_t needed) {
  while (const Value* earlier = address->op ? shortOperand(*address->op, needed) : nullptr)
    address = earlier;
  return address;
}

std::string describeLoss(const Value* address, uint64_t needed) {
  const Op& op = *firstShortAddress(address, needed)->op;
  if (!op.blocks.empty()) return "the alignment is lost in this run-time branch or loop";
  if (op.opcode != Opcode::Offset)
    return fmt::format("the pointer is made here, aligned to {} bytes",
                       alignmentUpTo(address, needed));
  const Value* index = op.operands[1];
  const int64_t scale = op.get<int64_t>();
  const std::string distance =
      index->isConstant() ? fmt::format("{} bytes", static_cast<int64_t>(index->bits) * scale)
                          : fmt::format("a distance known only to be a multiple of {} bytes",
                                        alignmentUpTo(index, needed, scale));
  return "the alignment is lost here, where the pointer moves by " + distance;
}

}  // namespace cutec::ir
