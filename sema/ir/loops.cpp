#include "sema/ir/loops.h"

#include <cutec/scalar_bits.h>
#include <llvm/ADT/STLExtras.h>

#include "sema/ir/builder.h"
#include "sema/ir/dependencies.h"
#include "sema/ir/facts.h"

namespace cutec::ir {
namespace {

Wide mostTrips(llvm::ArrayRef<Value*> bounds) {
  const Facts& start = bounds[0]->facts;
  const Facts& stop = bounds[1]->facts;
  const Facts& step = bounds[2]->facts;
  const auto steps = [](Wide distance, Wide shortest) {
    return distance > 0 ? (distance - 1) / std::max<Wide>(shortest, 1) + 1 : 0;
  };
  return std::max(step.max > 0 ? steps(stop.max - start.min, step.min) : 0,
                  step.min < 0 ? steps(start.max - stop.min, -step.max) : 0);
}

// The facts of `value - carried`, if `value` comes from it by a few sums and choices.
std::optional<Facts> increment(const Value* value, const Value* carried, int depth) {
  if (value == carried) return exactly(0);
  const Op* op = value->op;
  if (!op || depth == 0) return std::nullopt;
  const auto either = [&](const Value* a, const Value* b) -> std::optional<Facts> {
    const auto first = increment(a, carried, depth - 1);
    const auto second = first ? increment(b, carried, depth - 1) : std::nullopt;
    return second ? std::optional(Facts::join(*first, *second)) : std::nullopt;
  };
  if (op->opcode == Opcode::Select) return either(op->operands[1], op->operands[2]);
  if (op->opcode == Opcode::If) {
    const auto i = llvm::find(op->results, value) - op->results.begin();
    return either(op->blocks[0]->yields[i], op->blocks[1]->yields[i]);
  }
  if (op->opcode != Opcode::Add && op->opcode != Opcode::Sub) return std::nullopt;
  for (unsigned side = 0; side < (op->opcode == Opcode::Add ? 2 : 1); ++side) {
    if (const auto inner = increment(op->operands[side], carried, depth - 1)) {
      return unboundedFacts(op->opcode, value->type.element, *inner, op->operands[!side]->facts);
    }
  }
  return std::nullopt;
}

// Unrolling does not make a constant of what memory or an instruction gives.
bool canFold(const Op& op) {
  return isLaneWise(op.opcode) || movesLanes(op.opcode) || makesAddress(op.opcode);
}

}  // namespace

std::optional<Trips> constantTrips(llvm::ArrayRef<Value*> bounds, const Function& function) {
  if (mostTrips(bounds) == 0) return Trips{};
  const Term start = Term::of(bounds[0], &function);
  const Term stop = Term::of(bounds[1], &function);
  if (!bounds[2]->isConstant() || start.base != stop.base || !start.exact || !stop.exact) {
    return std::nullopt;
  }
  const uint64_t count = tripCount(bounds[2]->type.element, static_cast<uint64_t>(start.offset),
                                   static_cast<uint64_t>(stop.offset), bounds[2]->bits);
  return Trips{count, start.base, start.offset, Builder::integerOf(bounds[2])};
}

Facts carriedFacts(const Op& loop, size_t position, llvm::ArrayRef<Value*> bounds,
                   const Value* initial) {
  const Value* carried = loop.blocks[0]->arguments[1 + position];
  const Value* next = loop.blocks[0]->yields[position];
  const Type type = carried->type;
  const Facts facts = refine(type, carried->facts, Facts::join(initial->facts, next->facts));
  const auto step = type.isScalarInteger() ? increment(next, carried, 5) : std::nullopt;
  if (!step) return facts;
  const Facts earlierTrips{0, std::max<Wide>(mostTrips(bounds) - 1, 0), 1};
  const Facts total = unboundedFacts(Opcode::Mul, type.element, earlierTrips, *step);
  Overflow overflow = Overflow::Wrap;
  return refine(type, facts,
                boundedFacts(unboundedFacts(Opcode::Add, type.element, initial->facts, total),
                             type.element, overflow));
}

llvm::DenseSet<const Op*> loopsToUnroll(const Function& function) {
  std::vector<const Op*> loops;
  std::vector<Value*> indices;
  walk(*function.body, [&](const Op& op) {
    if (op.opcode == Opcode::For || op.opcode == Opcode::While) loops.push_back(&op);
    if (op.opcode == Opcode::Extract) indices.push_back(op.operands[1]);
    for (Value* operand : op.operands) {
      if (operand->type.space == Space::Register) indices.push_back(operand);
    }
  });
  llvm::DenseSet<const Op*> chosen;
  if (loops.empty()) return chosen;

  Dependencies reached(function, canFold);
  reached.add(indices);
  for (const Op* loop : loops) {
    // It is pipelined first.
    if (loop->opcode == Opcode::For && loop->get<LoopHints>().prefetchStages != 0) continue;
    const auto isReached = [&](const Value* value) { return reached.contains(value); };
    if (asksForUnrolling(*loop) || llvm::any_of(loop->blocks[0]->arguments, isReached)) {
      chosen.insert(loop);
    }
  }
  return chosen;
}

}  // namespace cutec::ir
