// Finds where an address lost the alignment that an instruction needs.
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

using ir::Opcode;

// The greatest power of two that is known to divide `scale * value`, up to `needed`.
uint64_t alignmentOf(const ir::Value* value, uint64_t needed, int64_t scale = 1) {
  const uint64_t bits = (value->facts.divisor * static_cast<uint64_t>(scale)) | needed;
  return bits & -bits;
}

// The operand that was already short of the alignment, if the op only passes that on.
const ir::Value* shortOperand(const ir::Op& op, uint64_t needed) {
  const bool passesOn = op.opcode == Opcode::Offset || op.opcode == Opcode::Assume ||
                        op.opcode == Opcode::Cast || op.opcode == Opcode::Select;
  if (!passesOn) return nullptr;
  for (const ir::Value* operand : op.operands)
    if (operand->type.isPointer() && alignmentOf(operand, needed) < needed) return operand;
  return nullptr;
}

Label whereLost(const Session& session, const ir::Value* address, uint64_t needed) {
  const uint64_t known = alignmentOf(address, needed);
  while (const ir::Value* earlier = address->op ? shortOperand(*address->op, needed) : nullptr)
    address = earlier;
  const ir::Op* op = address->op;
  if (!op) {
    const Label origin = session.regions.origins.lookup(address);
    return {origin.span,
            fmt::format("{}, and its stated alignment is less than {} bytes", origin.text, needed)};
  }
  if (op->opcode == Opcode::Offset) {
    const ir::Value* index = op->operands[1];
    const int64_t scale = op->get<int64_t>();
    const std::string distance =
        index->isConstant() ? fmt::format("{} bytes", static_cast<int64_t>(index->bits) * scale)
                            : fmt::format("a distance known only to be a multiple of {} bytes",
                                          alignmentOf(index, needed, scale));
    return {op->span, "the alignment is lost here, where the pointer moves by " + distance};
  }
  const bool merges = !op->blocks.empty();
  return {op->span, merges ? "the alignment is lost in this run-time branch or loop"
                           : fmt::format("the pointer is made here, aligned to {} bytes", known)};
}

Value rejectAlignment(Evaluator& ev, const Args& args) {
  Diagnostic diagnostic{.code = "invalid-argument",
                        .message = toText(ev, args[2]).str(),
                        .help = toText(ev, args[3]).str()};
  Label note = whereLost(ev.session, addressArgument(ev, args[0]), toIndex(ev, args[1]));
  if (note.span) diagnostic.notes.push_back(std::move(note));
  throw Abandoned{report(ev, std::move(diagnostic))};
}

constexpr NativeSpec specs[] = {{"misaligned", "address, needed, message, help", rejectAlignment}};

}  // namespace

llvm::ArrayRef<NativeSpec> alignmentPrimitives() { return specs; }

}  // namespace cutec::sema
