// The builder's lane-wise ops: arithmetic, selection and conversion.
#include <cutec/scalar_bits.h>

#include "sema/ir/builder_state.h"
#include "sema/ir/simplify.h"

namespace cutec::ir {
namespace {

using Scalars = llvm::ArrayRef<Value*>;

bool hasOverflowRule(Opcode opcode, DType type) { return mayOverflow(opcode) && isInteger(type); }

bool failsAtRunTime(Opcode opcode, const Value* a, const Value* b, Overflow overflow) {
  const DType type = a->type.element;
  if (isDivision(opcode)) return !isFloat(type) && b->bits == 0;
  return overflow == Overflow::Checked &&
         scalarOverflows(scalarOpOf(opcode), type, a->bits, b->bits);
}

// Whether `x op b` is x, for floats and vectors.
bool isIdentity(Opcode opcode, const Value* b) {
  if (b->op && b->op->opcode == Opcode::Splat) b = b->op->operands[0];
  if (!b->isConstant()) return false;
  switch (opcode) {
    case Opcode::Add:  // -0.0 + 0.0 is 0.0, so only -0.0 leaves every float as it is.
      return b->bits == (isFloat(b->type.element) ? 1ULL << (bitWidth(b->type.element) - 1) : 0);
    case Opcode::Sub: return b->bits == 0;
    case Opcode::Mul:
    case Opcode::Div: return Builder::realOf(b) == 1;
    default: return false;
  }
}

// Whether converting `value` to `type` keeps it.
bool convertsExactly(const Value* value, Type type) {
  const DType from = value->type.element;
  if (isFloat(from) != isFloat(type.element) || isStorage(from) || isStorage(type.element))
    return false;
  if (isFloat(from)) return bitWidth(from) < bitWidth(type.element);
  return (value->type.isVector() ? Facts::of(from) : value->facts).fits(type.element);
}

// Whether a pointer comes back unchanged from a round trip through `other`.
bool holdsAddress(Type other, Space space) {
  if (other.isPointer()) return other.space == Space::Generic;
  const bool isShort = space == Space::Shared || space == Space::ClusterShared;
  return bitWidth(other.element) >= (isShort ? 32 : 64);
}

}  // namespace

Value* Builder::binary(Opcode opcode, Value* a, Value* b, Overflow overflow) {
  assert(a->type == b->type && isBinary(opcode));
  const DType element = a->type.element;
  const Type type = isComparison(opcode) ? a->type.withElement(DType::Bool) : a->type;
  if (!hasOverflowRule(opcode, element)) overflow = Overflow::Wrap;
  if (a->isConstant() && b->isConstant()) {
    if (!failsAtRunTime(opcode, a, b, overflow)) {
      return constant(type, applyScalar(scalarOpOf(opcode), element, a->bits, b->bits));
    }
    return state_->pure(opcode, {a, b}, type, Facts::of(type), overflow);
  }
  if (a->isConstant() && isCommutative(opcode)) std::swap(a, b);

  if (!hasRange(a->type)) {
    if (isIdentity(opcode, b)) return a;
    if (isCommutative(opcode) && isIdentity(opcode, a)) return b;
    const auto lane = [&](Scalars x) { return binary(opcode, x[0], x[1], overflow); };
    if (Value* folded = type.isVector() ? state_->foldLanes({a, b}, lane) : nullptr) return folded;
    return state_->pure(opcode, {a, b}, type, Facts::of(type), overflow);
  }

  const Facts facts =
      boundedFacts(unboundedFacts(opcode, element, a->facts, b->facts), type.element, overflow);
  if (!hasOverflowRule(opcode, element)) overflow = Overflow::Wrap;
  if (facts.min != facts.max) {
    if (Value* simpler = simplifyBinary(*this, opcode, a, b, facts, overflow)) return simpler;
  }
  return state_->pure(opcode, {a, b}, type, facts, overflow);
}

Value* Builder::unary(Opcode opcode, Value* a) {
  assert(isUnary(opcode));
  const Type type = a->type;
  if (a->isConstant())
    return constant(type, applyScalar(scalarOpOf(opcode), type.element, a->bits));
  if (const Op* inner = definedBy(a, opcode, function())) {
    return opcode == Opcode::Abs ? a : inner->operands[0];
  }
  if (!hasRange(type)) {
    const auto lane = [&](Scalars x) { return unary(opcode, x[0]); };
    Value* folded = type.isVector() ? state_->foldLanes(a, lane) : nullptr;
    return folded ? folded : state_->pure(opcode, a, type);
  }

  if (opcode == Opcode::Abs && a->facts.min >= 0) return a;
  const Op* test = a->block->function == function() ? a->op : nullptr;
  if (opcode == Opcode::Not && test && isComparison(test->opcode)) {
    Value* left = test->operands[0];
    Value* right = test->operands[1];
    if (test->opcode == Opcode::Eq) return binary(Opcode::Ne, left, right);
    if (test->opcode == Opcode::Ne) return binary(Opcode::Eq, left, right);
    if (hasRange(left->type)) {
      return binary(test->opcode == Opcode::Lt ? Opcode::Le : Opcode::Lt, right, left);
    }
  }
  Overflow overflow = Overflow::Wrap;
  const Facts unbounded = unboundedFacts(opcode, type.element, a->facts, {});
  return state_->pure(opcode, a, type, boundedFacts(unbounded, type.element, overflow));
}

Value* Builder::fma(Value* a, Value* b, Value* c) {
  assert(a->type == b->type && a->type == c->type && isFloat(a->type.element));
  if (a->isConstant() && b->isConstant() && c->isConstant()) {
    return constant(a->type,
                    applyScalar(ScalarOp::Fma, a->type.element, a->bits, b->bits, c->bits));
  }
  const auto lane = [&](Scalars x) { return fma(x[0], x[1], x[2]); };
  Value* folded = a->type.isVector() ? state_->foldLanes({a, b, c}, lane) : nullptr;
  return folded ? folded : state_->pure(Opcode::Fma, {a, b, c}, a->type);
}

Value* Builder::select(Value* condition, Value* a, Value* b) {
  assert(a->type == b->type && condition->type.element == DType::Bool);
  if (const Op* uniform = definedBy(condition, Opcode::Splat, function())) {
    condition = uniform->operands[0];
  }
  if (condition->isConstant()) return condition->bits ? a : b;
  if (a == b) return a;
  if (const Op* negation = definedBy(condition, Opcode::Not, function())) {
    return select(negation->operands[0], b, a);
  }
  if (condition->type.isVector()) {
    const auto lane = [&](Scalars x) { return select(x[0], x[1], x[2]); };
    if (Value* folded = state_->foldLanes({condition, a, b}, lane)) return folded;
  }
  if (a->type == Type(DType::Bool)) {
    if (b->isConstant() && !b->bits) return binary(Opcode::And, condition, a);
    if (a->isConstant() && a->bits) return binary(Opcode::Or, condition, b);
    if (a->isConstant() && b->isConstant()) return unary(Opcode::Not, condition);
  }
  return state_->pure(Opcode::Select, {condition, a, b}, a->type, Facts::join(a->facts, b->facts));
}

Value* Builder::cast(Value* a, Type to, Overflow overflow) {
  const Type from = a->type;
  assert(from.lanes == to.lanes);
  if (from == to) return a;
  const Op* inner = definedBy(a, Opcode::Cast, function());
  Value* origin = inner && inner->overflow != Overflow::Checked ? inner->operands[0] : nullptr;

  if (from.isPointer() || to.isPointer()) {
    if (a->isConstant() && from.isPointer() != to.isPointer()) return constant(to, a->bits);
    if (origin && origin->type == to && to.isPointer() && holdsAddress(from, to.space)) {
      return origin;
    }
    // A space's window among the generic addresses is only so well aligned.
    const uint64_t window = from.isPointer() && to.isPointer() ? 1024 : 0;
    Facts facts = Facts::of(to);
    facts.divisor = lowestBit(a->facts.divisor | window);
    return state_->pure(Opcode::Cast, a, to, refine(to, Facts::of(to), facts));
  }

  const bool betweenIntegers = isInteger(from.element) && isInteger(to.element);
  if (!betweenIntegers) overflow = Overflow::Wrap;
  if (a->isConstant()) {
    if (overflow != Overflow::Checked || !convertOverflows(from.element, to.element, a->bits)) {
      return constant(to, convertScalar(from.element, to.element, a->bits));
    }
  }
  if (origin && !origin->type.isPointer()) {
    if (convertsExactly(origin, from)) return cast(origin, to, overflow);
    // Only the low bits matter, and the first conversion kept those.
    if (betweenIntegers && isInteger(origin->type.element) && overflow == Overflow::Wrap &&
        inner->overflow == Overflow::Wrap && bitWidth(to.element) <= bitWidth(from.element)) {
      return cast(origin, to);
    }
  }
  if (to.isVector()) {
    const auto lane = [&](Scalars x) { return cast(x[0], to.element, overflow); };
    if (Value* folded = state_->foldLanes(a, lane)) return folded;
  }
  if (!hasRange(from) || !hasRange(to)) {
    return state_->pure(Opcode::Cast, a, to, Facts::of(to), overflow);
  }
  if (to.element == DType::Bool) return binary(Opcode::Ne, a, constant(from, 0));
  const Facts facts = boundedFacts(a->facts, to.element, overflow);
  return state_->pure(Opcode::Cast, a, to, facts, overflow);
}

}  // namespace cutec::ir
