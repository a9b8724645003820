#include "runtime/plan/steps.h"

#include <cutec/scalar_bits.h>

#include <bit>
#include <unordered_map>

namespace cutec::plan {
namespace {

bool isWhole(DType type) { return isInteger(type) || type == DType::Bool; }

// A slot holds an integer extended to 64 bits, so one comparison serves every width.
Step::Kind kindOf(ScalarOp op, DType type) {
  const bool fitsInt64 = type != DType::U64;
  switch (op) {
    case ScalarOp::Eq: return Step::Equal;
    case ScalarOp::Ne: return Step::Unequal;
    case ScalarOp::Lt: return fitsInt64 ? Step::Less : Step::Other;
    case ScalarOp::Le: return fitsInt64 ? Step::AtMost : Step::Other;
    case ScalarOp::And: return Step::And;
    case ScalarOp::Or: return Step::Or;
    default: return Step::Other;
  }
}

class Shortener {
 public:
  explicit Shortener(Entry& entry) : entry_(entry) {}

  void add(Block& block) {
    for (Instruction& instruction : block.instructions) {
      block.steps.push_back(shorten(instruction));
      for (Block& inner : instruction.blocks) add(inner);
    }
  }

 private:
  Step shorten(const Instruction& instruction) {
    const std::span<const Operand> operands = instruction.operands;
    if (operands.empty() || !isWhole(operands[0].type)) return {};
    if (instruction.opcode == Opcode::Check) return {Step::Check, 0, slot(operands[0])};
    const auto step = [&](Step::Kind kind, uint32_t right) {
      return Step{kind, slot(instruction.results[0]), slot(operands[0]), right};
    };
    if (instruction.opcode == Opcode::Convert) {
      const DType to = instruction.results[0].type;
      if (to == DType::I32) return step(Step::ToInt32, 0);
      if (to == DType::I64 || to == DType::U64) return step(Step::Or, constant(0));
    }
    if (instruction.opcode != Opcode::Scalar || operands.size() != 2) return {};
    const auto op = static_cast<ScalarOp>(instruction.detail);
    const Operand& right = operands[1];
    if (op == ScalarOp::Mod && right.isConstant && isInteger(right.type) &&
        std::has_single_bit(right.bits) &&
        static_cast<int64_t>(wrapBits(right.type, right.bits)) > 0)
      return step(Step::And, constant(right.bits - 1));
    const Step::Kind kind = kindOf(op, operands[0].type);
    return kind == Step::Other ? Step() : step(kind, slot(right));
  }

  uint32_t slot(const Operand& operand) {
    return operand.isConstant ? constant(operand.bits) : operand.bits;
  }

  uint32_t constant(uint64_t bits) {
    const auto [found, isNew] = slots_.try_emplace(bits, entry_.slotCount + slots_.size());
    if (isNew) entry_.constants.push_back(bits);
    return found->second;
  }

  Entry& entry_;
  std::unordered_map<uint64_t, uint32_t> slots_;
};

}  // namespace

void addSteps(Entry& entry) { Shortener(entry).add(entry.body); }

}  // namespace cutec::plan
