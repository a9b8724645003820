#include "sema/ir/threads.h"

#include <cutec/scalar_bits.h>

#include "sema/ir/traits.h"

namespace cutec::ir {
namespace {

// A condition on the thread's index is a short chain; anything longer is data.
constexpr unsigned maxDepth = 24;

using Operands = llvm::ArrayRef<const Spread*>;

Spread computeEach(const Op& op, Operands operands) {
  Spread result{Spread::Known, std::vector<uint64_t>(operands[0]->bits.size())};
  const DType from = op.operands[0]->type.element;
  for (const auto [thread, bits] : llvm::enumerate(result.bits)) {
    const auto operand = [&](size_t i) {
      return i < operands.size() ? operands[i]->bits[thread] : 0;
    };
    if (op.opcode == Opcode::Select) {
      bits = operand(operand(0) ? 1 : 2);
    } else if (!isScalarOp(op.opcode)) {
      bits = convertScalar(from, op.results[0]->type.element, operand(0));
    } else {
      bits = applyScalar(scalarOpOf(op.opcode), from, operand(0), operand(1), operand(2));
    }
  }
  return result;
}

// Dividing by a whole number of warps, or comparing with one, may well hide the lane.
bool mayHideLane(const Op& op, Operands operands) {
  switch (op.opcode) {
    case Opcode::FloorDiv:
    case Opcode::CeilDiv:
    case Opcode::Shr:
    case Opcode::And:
    case Opcode::Or:
    case Opcode::Min:
    case Opcode::Max:
    case Opcode::Select: return true;
    case Opcode::Lt:
    case Opcode::Le:
      return op.operands[operands[0]->variesByLane() ? 1 : 0]->facts.divisor % warpSize == 0;
    default:
      return operands.size() > 1 && operands[0]->variesByLane() && operands[1]->variesByLane();
  }
}

}  // namespace

bool Spread::variesByLane() const {
  for (size_t thread = 0; thread < bits.size(); ++thread)
    if (bits[thread] != bits[thread - (thread % warpSize)]) return true;
  return form == ByLane;
}

bool Spread::variesByWarp() const { return form == ByWarp || !llvm::all_equal(bits); }

Spread ThreadAnalysis::index(ThreadRole::Form axis) const {
  Spread spread{Spread::Known};
  for (size_t thread = 0; thread < threads(); ++thread) {
    const std::array indices{thread % block_[0], thread / block_[0] % block_[1],
                             thread / block_[0] / block_[1], thread % warpSize};
    spread.bits.push_back(indices[axis]);
  }
  return spread;
}

Spread ThreadAnalysis::compute(const Value* value, unsigned depth) {
  if (value->isConstant()) return {Spread::Known, std::vector(threads(), value->bits)};
  if (value->block->function != &kernel_) return {Spread::Uniform};
  if (const auto role = roles_.find(value); role != roles_.end())
    return role->second.source ? of(role->second.source, depth + 1) : index(role->second.form);
  const Op* op = value->op;
  if (!op || depth > maxDepth || value->type.isVector()) return {};
  if (op->opcode == Opcode::Shared) return {Spread::Uniform};
  const bool isArithmetic = isLaneWise(op->opcode) && op->opcode != Opcode::Bitcast;
  const bool isPure = op->opcode == Opcode::Intrinsic && effectsOf(*op).isPure();
  if (!isArithmetic && !isPure && op->opcode != Opcode::Offset) return {};

  llvm::SmallVector<const Spread*, 3> operands;
  for (const Value* operand : op->operands) operands.push_back(&of(operand, depth + 1));
  const auto has = [&](auto test) { return llvm::any_of(operands, test); };
  if (has([](auto* spread) { return spread->form == Spread::Opaque; })) return {};
  if (isArithmetic && !has([](auto* spread) { return spread->form != Spread::Known; }))
    return computeEach(*op, operands);
  const auto isZero = [](auto* spread) {
    return spread->form == Spread::Known && !spread->variesByWarp() && !spread->bits[0];
  };
  if (op->opcode == Opcode::Mul && has(isZero))
    return {Spread::Known, std::vector<uint64_t>(threads())};
  if (has([](auto* spread) { return spread->variesByLane(); }))
    return {isPure || mayHideLane(*op, operands) ? Spread::Opaque : Spread::ByLane};
  return {has([](auto* spread) { return spread->variesByWarp(); }) ? Spread::ByWarp
                                                                   : Spread::Uniform};
}

const Spread& ThreadAnalysis::of(const Value* value, unsigned depth) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  Spread spread = compute(value, depth);
  return known_[value] = std::move(spread);
}

}  // namespace cutec::ir
