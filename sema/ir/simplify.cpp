#include "sema/ir/simplify.h"

#include <bit>

#include "sema/ir/facts.h"

namespace cutec::ir {
namespace {

using enum Opcode;
using enum Overflow;

// Constants move outwards in sums and products, so that unrolled iterations share the rest of an
// index and differ by an immediate. No rule loses the knowledge that a result does not wrap.
// If in doubt, it does.
bool restsOnAssumedDivisor(const Value* value, int depth) {
  constexpr int deepest = 6;
  if (value->isConstant() || value->facts.divisor == 1) return false;
  const Op* op = value->op;
  if (!op || !op->blocks.empty() || depth == deepest) return true;
  if (op->opcode == Assume && op->operands[0]->facts.divisor != value->facts.divisor) return true;
  return llvm::any_of(op->operands, [&](const Value* operand) {
    return restsOnAssumedDivisor(operand, depth + 1);
  });
}

class Simplifier {
 public:
  Simplifier(Builder& builder, Value* a, Value* b, const Facts& facts, Overflow overflow)
      : builder_(builder),
        function_(builder.function()),
        a_(a),
        b_(b),
        type_(a->type.element),
        facts_(facts),
        overflow_(overflow) {}

  Value* sum(Opcode opcode) {
    if (is(b_, 0)) return a_;
    if (opcode == Sub && a_ == b_) return integer(0);
    if (opcode == Sub && b_->isConstant() && fits(-of(b_))) {
      return builder_.binary(Add, a_, integer(-of(b_)), overflow_);
    }
    if (overflow_ == Checked) return nullptr;
    if (const Op* inner = definition(a_, Add); inner && opcode == Sub) {
      if (inner->operands[1] == b_) return inner->operands[0];
      if (inner->operands[0] == b_) return inner->operands[1];
    }

    const Term x = Term::of(a_, function_);
    const Term y = Term::of(b_, function_);
    if ((!x.base || x.base == a_) && (!y.base || y.base == b_)) return nullptr;
    const Wide offset = opcode == Add ? x.offset + y.offset : x.offset - y.offset;
    if (overflow_ == Never && !(x.exact && y.exact && fits(offset))) return nullptr;
    if (!x.base) return builder_.binary(opcode, integer(offset), y.base, overflow_);
    if (!y.base) return builder_.binary(Add, x.base, integer(offset), overflow_);
    return plus(opcode, x.base, y.base, offset);
  }

  Value* product() {
    if (!b_->isConstant()) return nullptr;
    if (is(b_, 1)) return a_;
    if (overflow_ == Checked) return nullptr;
    if (const Op* inner = withConstant(a_, Mul); inner && inner->overflow != Checked) {
      if (Value* factor = scaled(of(inner->operands[1]), inner->overflow == Never)) {
        return builder_.binary(Mul, inner->operands[0], factor, overflow_);
      }
    }
    const Term x = Term::of(a_, function_);
    const Value* offset = x.base == a_ ? nullptr : scaled(x.offset, x.exact);
    return offset ? plus(Mul, x.base, b_, of(offset)) : nullptr;
  }

  Value* division(Opcode opcode) {
    if (mayBeZero(b_)) return nullptr;
    if (opcode == Mod && a_->facts.min >= 0 && a_->facts.max < b_->facts.min) return a_;
    if (const Op* inner = definition(a_, Mul); inner && inner->overflow != Wrap) {
      for (const unsigned side : {0, 1}) {
        if (inner->operands[side] == b_) return opcode == Mod ? integer(0) : inner->operands[!side];
      }
    }
    if (!b_->isConstant() || of(b_) < 0) return nullptr;
    if (opcode == Mod) return remainder(of(b_));
    if (opcode == FloorDiv) return quotient(of(b_));
    // CuTe DSL rounds up whatever was assumed, so kernels with a false promise work there.
    if (!isMultiple(a_->facts, of(b_)) || restsOnAssumedDivisor(a_, /*depth=*/0)) return nullptr;
    return builder_.binary(FloorDiv, a_, b_);
  }

  Value* extreme(Opcode opcode) {
    if (a_ == b_ || a_->facts.max <= b_->facts.min) return opcode == Min ? a_ : b_;
    if (b_->facts.max <= a_->facts.min) return opcode == Min ? b_ : a_;
    return mergeConstants(opcode);
  }

  Value* bitwise(Opcode opcode) {
    if (a_ == b_) return opcode == Xor ? integer(0) : a_;
    if (!b_->isConstant()) return nullptr;
    if (is(b_, 0)) return opcode == And ? b_ : a_;
    if (is(b_, isSigned(type_) ? -1 : Facts::of(type_).max)) {
      return opcode == Xor ? builder_.unary(Not, a_) : opcode == And ? a_ : b_;
    }
    if (opcode == And && a_->facts.min >= 0 && (possibleBits(a_, /*depth=*/0) & ~b_->bits) == 0)
      return a_;
    return mergeConstants(opcode);
  }

  Value* shift(Opcode opcode) {
    if (is(b_, 0)) return a_;
    if (opcode == Shr || !b_->isConstant()) return nullptr;
    if (b_->bits >= static_cast<uint64_t>(bitWidth(type_))) return integer(0);
    return builder_.binary(Mul, a_, integer(Wide{1} << b_->bits));
  }

  Value* comparison(Opcode opcode) {
    const Term x = Term::of(a_, function_);
    const Term y = Term::of(b_, function_);
    if (a_ == b_ || (x.base == y.base && x.exact && y.exact)) {
      return builder_.binary(opcode, integer(x.offset), integer(y.offset));
    }
    if ((opcode != Eq && opcode != Ne) || !b_->isConstant()) return nullptr;
    const Op* widened = definition(a_, Cast);
    Value* flag = widened ? widened->operands[0] : a_;
    if (type_ == DType::Bool) flag = a_;
    if (flag->type != Type(DType::Bool) || b_->bits > 1) return nullptr;
    return (opcode == Eq) == is(b_, 1) ? flag : builder_.unary(Not, flag);
  }

 private:
  static Wide of(const Value* constant) { return Builder::integerOf(constant); }
  static bool is(const Value* value, Wide number) {
    return value->isConstant() && of(value) == number;
  }
  Value* integer(Wide value) { return builder_.integer(type_, value); }
  bool fits(Wide value) const { return Facts{value, value}.fits(type_); }

  const Op* definition(const Value* value, Opcode opcode) const {
    return definedBy(value, opcode, function_);
  }
  const Op* withConstant(const Value* value, Opcode opcode) const {
    const Op* op = definition(value, opcode);
    return op && op->operands[1]->isConstant() ? op : nullptr;
  }

  // `number * b`, where `number` comes from the op that gives `a`; null if that would hide that the
  // whole does not wrap.
  Value* scaled(Wide number, bool innerIsExact) {
    if (overflow_ == Never && !(innerIsExact && fits(multiply(number, of(b_))))) return nullptr;
    return builder_.constant(type_, static_cast<uint64_t>(number) * b_->bits);
  }

  // The result as `(x op y) + offset`; null if only this form might wrap.
  Value* plus(Opcode opcode, Value* x, Value* y, Wide offset) {
    if (overflow_ == Never) {
      const Facts inner = unboundedFacts(opcode, type_, x->facts, y->facts);
      const Facts reached{std::max(inner.min, facts_.min - offset),
                          std::min(inner.max, facts_.max - offset)};
      if (!reached.fits(type_)) return nullptr;
    }
    return builder_.binary(Add, builder_.binary(opcode, x, y, overflow_), integer(offset),
                           overflow_);
  }

  // (x op c) op d is x op (c op d).
  Value* mergeConstants(Opcode opcode) {
    const Op* inner = b_->isConstant() ? withConstant(a_, opcode) : nullptr;
    if (!inner) return nullptr;
    return builder_.binary(opcode, inner->operands[0],
                           builder_.binary(opcode, inner->operands[1], b_));
  }

  // The positive constant by which `a` is an op of this kind that does not wrap, or 0.
  Wide constantOperand(Opcode opcode) const {
    const Op* inner = withConstant(a_, opcode);
    if (!inner || (opcode == Mul && inner->overflow == Wrap)) return 0;
    return std::max<Wide>(of(inner->operands[1]), 0);
  }
  Value* innerOperand() const { return a_->op->operands[0]; }

  static bool withinOnePeriod(const Value* value, Wide period) {
    return floorDivide(value->facts.min, period) == floorDivide(value->facts.max, period);
  }

  Value* quotient(Wide divisor) {
    if (divisor == 1) return a_;
    if (const Wide factor = constantOperand(Mul)) {
      if (factor % divisor == 0) {
        return builder_.binary(Mul, innerOperand(), integer(factor / divisor), a_->op->overflow);
      }
      if (divisor % factor == 0) {
        return builder_.binary(FloorDiv, innerOperand(), integer(divisor / factor));
      }
    }
    if (const Wide first = constantOperand(FloorDiv); first && fits(multiply(first, divisor))) {
      return builder_.binary(FloorDiv, innerOperand(), integer(first * divisor));
    }

    // Splitting a sum pays only if one of the two divisions then goes away.
    const Op* inner = definition(a_, Add);
    if (!inner || inner->overflow != Never) return nullptr;
    for (const unsigned side : {0, 1}) {
      Value* whole = inner->operands[side];
      Value* rest = inner->operands[!side];
      if (!isMultiple(whole->facts, divisor)) continue;
      const Op* scaling = withConstant(whole, Mul);
      if (whole->isConstant() || withinOnePeriod(rest, divisor) ||
          (scaling && scaling->overflow != Wrap && of(scaling->operands[1]) % divisor == 0)) {
        Value* first = builder_.binary(FloorDiv, whole, b_);
        return builder_.binary(Add, first, builder_.binary(FloorDiv, rest, b_), Never);
      }
    }
    return nullptr;
  }

  Value* remainder(Wide divisor) {
    if (withinOnePeriod(a_, divisor)) {
      const Wide start = floorDivide(a_->facts.min, divisor) * divisor;
      if (fits(start)) return builder_.binary(Sub, a_, integer(start));
    }
    if (const Wide first = constantOperand(Mod); first && first % divisor == 0) {
      return builder_.binary(Mod, innerOperand(), b_);
    }

    // Wrapping adds a multiple of every power of two.
    const Op* inner = definition(a_, Add);
    if (!inner || (inner->overflow != Never && !std::has_single_bit(b_->bits))) return nullptr;
    for (const unsigned side : {0, 1}) {
      if (isMultiple(inner->operands[side]->facts, divisor)) {
        return builder_.binary(Mod, inner->operands[!side], b_);
      }
    }
    return nullptr;
  }

  Builder& builder_;
  const Function* function_;
  Value* a_;
  Value* b_;
  DType type_;
  const Facts& facts_;
  Overflow overflow_;
};

}  // namespace

Value* simplifyBinary(Builder& builder, Opcode opcode, Value* a, Value* b, const Facts& facts,
                      Overflow overflow) {
  Simplifier simplifier(builder, a, b, facts, overflow);
  switch (opcode) {
    case Add:
    case Sub: return simplifier.sum(opcode);
    case Mul: return simplifier.product();
    case FloorDiv:
    case Mod:
    case CeilDiv: return simplifier.division(opcode);
    case Min:
    case Max: return simplifier.extreme(opcode);
    case And:
    case Or:
    case Xor: return simplifier.bitwise(opcode);
    case Shl:
    case Shr: return simplifier.shift(opcode);
    default: return simplifier.comparison(opcode);
  }
}

}  // namespace cutec::ir
