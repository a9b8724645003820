#include "codegen/device/numbers.h"

#include <fmt/format.h>

namespace cutec::codegen {
namespace {

using ir::Opcode;
using mlir::Value;

// What holds for a scalar, or for each lane of a vector.
ir::Facts laneFacts(const ir::Value& value) {
  if (!value.type.isVector()) return value.facts;
  if (value.op && value.op->opcode == Opcode::Splat) return value.op->operands[0]->facts;
  return ir::Facts::of(value.type.element);
}

bool includes(const ir::Facts& facts, ir::Wide number) {
  return facts.min <= number && number <= facts.max;
}

// The operations of two integers or Bools.
class IntegerPair {
 public:
  IntegerPair(Emitter& emit, const ir::Op& op, Emitter::Values operands)
      : emit_(emit),
        op_(op),
        element_(op.operands[0]->type.element),
        a_(operands[0]),
        b_(operands[1]),
        aFacts_(laneFacts(*op.operands[0])),
        bFacts_(laneFacts(*op.operands[1])) {}

  Value lower() {
    const bool hasSign = isSigned(element_);
    switch (op_.opcode) {
      case Opcode::Add: return wrapping("arith.addi");
      case Opcode::Sub: return wrapping("arith.subi");
      case Opcode::Mul: return wrapping("arith.muli");
      case Opcode::Min: return emit_.binary(hasSign ? "arith.minsi" : "arith.minui", a_, b_);
      case Opcode::Max: return emit_.binary(hasSign ? "arith.maxsi" : "arith.maxui", a_, b_);
      case Opcode::And: return emit_.binary("arith.andi", a_, b_);
      case Opcode::Or: return emit_.binary("arith.ori", a_, b_);
      case Opcode::Xor: return emit_.binary("arith.xori", a_, b_);
      case Opcode::Shl: return shift("arith.shli");
      case Opcode::Shr: return aFacts_.min < 0 ? shiftSigned() : shift("arith.shrui");
      case Opcode::Eq: return emit_.compare(IntegerTest::Eq, a_, b_);
      case Opcode::Ne: return emit_.compare(IntegerTest::Ne, a_, b_);
      case Opcode::Lt: return emit_.compare(hasSign ? IntegerTest::Slt : IntegerTest::Ult, a_, b_);
      case Opcode::Le: return emit_.compare(hasSign ? IntegerTest::Sle : IntegerTest::Ule, a_, b_);
      default: return divide();
    }
  }

 private:
  Value number(ir::Wide value) { return emit_.integer(a_.getType(), value); }
  Value oneIf(Value condition) { return emit_.resizeInteger(condition, a_.getType(), false); }
  Value isNonZero(Value value) { return emit_.compare(IntegerTest::Ne, value, number(0)); }

  Value wrapping(llvm::StringRef name) {
    if (op_.overflow != ir::Overflow::Never) return emit_.binary(name, a_, b_);
    return emit_.binary(name, a_, b_, emit_.noWrap(element_));
  }

  bool countIsBelowWidth() const { return bFacts_.min >= 0 && bFacts_.max < bitWidth(element_); }

  Value shift(llvm::StringRef name) {
    const Value shifted = emit_.binary(name, a_, b_);
    if (countIsBelowWidth()) return shifted;
    const Value inRange = emit_.compare(IntegerTest::Ult, b_, number(bitWidth(element_)));
    return emit_.select(inRange, shifted, number(0));
  }

  Value shiftSigned() {
    const Value count =
        countIsBelowWidth() ? b_ : emit_.binary("arith.minui", b_, number(bitWidth(element_) - 1));
    return emit_.binary("arith.shrsi", a_, count);
  }

  // FloorDiv, Mod or CeilDiv.
  Value divide() {
    const bool isKnown = bFacts_.min == bFacts_.max && bFacts_.min > 0;
    const auto known = static_cast<uint64_t>(bFacts_.min);
    if (isKnown && llvm::has_single_bit(known)) return divideByShift(llvm::countr_zero(known));

    const bool mayOverflow =
        isSigned(element_) && includes(bFacts_, -1) && aFacts_.min == ir::Facts::of(element_).min;
    const Value divisor = includes(bFacts_, 0) || mayOverflow ? hide(b_) : b_;
    // A CeilDiv of a multiple is left only where that rests on a promise.
    const bool isExact = op_.opcode != Opcode::CeilDiv && isKnown && aFacts_.divisor % known == 0;
    if (aFacts_.min >= 0 && bFacts_.min >= 0) return divideNonNegative(divisor);

    const Value quotient = emit_.binary("arith.divsi", a_, divisor);
    const Value rest = emit_.binary("arith.subi", a_, emit_.binary("arith.muli", quotient, b_));
    if (isExact) return op_.opcode == Opcode::Mod ? number(0) : quotient;

    // Whether the true quotient is below the truncated one, or for CeilDiv above it.
    const bool up = op_.opcode == Opcode::CeilDiv;
    Value isOff;
    if (bFacts_.min >= 0) {
      isOff = emit_.compare(up ? IntegerTest::Sgt : IntegerTest::Slt, rest, number(0));
    } else {
      const Value signs = emit_.binary("arith.xori", rest, b_);
      const Value side = emit_.compare(up ? IntegerTest::Sge : IntegerTest::Slt, signs, number(0));
      isOff = emit_.binary("arith.andi", isNonZero(rest), side);
    }
    if (op_.opcode == Opcode::Mod)
      return emit_.select(isOff, emit_.binary("arith.addi", rest, b_), rest);
    return emit_.binary(up ? "arith.addi" : "arith.subi", quotient, oneIf(isOff));
  }

  // An arithmetic shift and a mask already round as Python does.
  Value divideByShift(int count) {
    const ir::Wide mask = (ir::Wide{1} << count) - 1;
    if (op_.opcode == Opcode::Mod) return emit_.binary("arith.andi", a_, number(mask));
    const llvm::StringRef name = aFacts_.min < 0 ? "arith.shrsi" : "arith.shrui";
    if (op_.opcode == Opcode::FloorDiv) return emit_.binary(name, a_, number(count));
    if (aFacts_.min >= 0 && canRoundUpByAdding())
      return emit_.binary(name, emit_.binary("arith.addi", a_, number(mask)), number(count));
    const Value floor = emit_.binary(name, a_, number(count));
    const Value rest = emit_.binary("arith.andi", a_, number(mask));
    return emit_.binary("arith.addi", floor, oneIf(isNonZero(rest)));
  }

  // Whether a + b - 1 fits the width, without a sign.
  bool canRoundUpByAdding() const {
    return aFacts_.max + bFacts_.max <= ir::Wide{1} << bitWidth(element_);
  }

  Value divideNonNegative(Value divisor) {
    if (op_.opcode == Opcode::Mod) return emit_.binary("arith.remui", a_, divisor);
    if (op_.opcode == Opcode::FloorDiv) return emit_.binary("arith.divui", a_, divisor);
    if (canRoundUpByAdding()) {
      const Value slack = emit_.binary("arith.subi", b_, number(1));
      return emit_.binary("arith.divui", emit_.binary("arith.addi", a_, slack), divisor);
    }
    const Value floor = emit_.binary("arith.divui", a_, divisor);
    const Value rest = emit_.binary("arith.remui", a_, divisor);
    return emit_.binary("arith.addi", floor, oneIf(isNonZero(rest)));
  }

  // LLVM deletes code on the belief that no division is by zero or overflows. A divisor that it
  // cannot see through teaches it nothing, and ptxas removes the move.
  Value hide(Value divisor) {
    const int bits = std::max(bitWidth(element_), 16);
    const std::string text = "mov.b" + std::to_string(bits) + " $0, $1;";
    const llvm::StringRef constraints = bits == 16 ? "=h,h" : bits == 32 ? "=r,r" : "=l,l";
    return emit_.mapLanes(divisor, [&](Emitter::Values lane) {
      const Value wide = emit_.resizeInteger(lane[0], emit_.integerType(bits), false);
      const Value hidden = emit_.inlinePtx(text, constraints, wide, wide.getType(), /*pure=*/true);
      return emit_.resizeInteger(hidden, lane[0].getType(), false);
    });
  }

  Emitter& emit_;
  const ir::Op& op_;
  DType element_;
  Value a_;
  Value b_;
  ir::Facts aFacts_;
  ir::Facts bFacts_;
};

Value lowerIntegerUnary(Emitter& emit, const ir::Op& op, Value a) {
  if (op.opcode == Opcode::Not) return emit.binary("arith.xori", a, emit.integer(a.getType(), -1));
  if (op.opcode == Opcode::Abs && laneFacts(*op.operands[0]).min >= 0) return a;
  const Value negated = emit.binary("arith.subi", emit.integer(a.getType(), 0), a);
  return op.opcode == Opcode::Neg ? negated : emit.binary("arith.maxsi", a, negated);
}

Value resizeFloat(Emitter& emit, Value a, mlir::Type to) {
  if (a.getType() == to) return a;
  const unsigned fromBits = elementOf(a.getType()).getIntOrFloatBitWidth();
  const unsigned toBits = elementOf(to).getIntOrFloatBitWidth();
  if (fromBits == toBits)
    return resizeFloat(emit, resizeFloat(emit, a, shapedLike(to, emit.type(DType::F32))), to);
  return emit.value(fromBits < toBits ? "arith.extf" : "arith.truncf", a, to);
}

Value widenHalf(Emitter& emit, Value a) {
  if (elementOf(a.getType()).getIntOrFloatBitWidth() != 16) return a;
  return resizeFloat(emit, a, shapedLike(a.getType(), emit.type(DType::F32)));
}

// Mod or Pow of two Float32 or Float64 scalars.
Value lowerThroughLibdevice(Emitter& emit, Opcode opcode, Value a, Value b) {
  const mlir::Type type = a.getType();
  if (opcode == Opcode::Pow)
    return emit.callExternal(type.isF32() ? "__nv_powf" : "__nv_pow", {a, b}, type);

  assert(opcode == Opcode::Mod);
  const Value zero = emit.real(type, 0);
  // LLVM's own remainder is not exact on this target.
  const Value rest = emit.callExternal(type.isF32() ? "__nv_fmodf" : "__nv_fmod", {a, b}, type);
  const Value signsDiffer = emit.binary("arith.xori", emit.compare(FloatTest::Lt, rest, zero),
                                        emit.compare(FloatTest::Lt, b, zero));
  const Value adjusted = emit.select(signsDiffer, emit.binary("arith.addf", rest, b), rest);
  return emit.select(emit.compare(FloatTest::Eq, rest, zero),
                     emit.callIntrinsic("llvm.copysign", {zero, b}, type), adjusted);
}

Value lowerFloat(Emitter& emit, Opcode opcode, Emitter::Values operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  const auto contracting = [&](llvm::StringRef name) {
    return emit.binary(name, a, b, {{"fastmath", emit.attribute("#arith.fastmath<contract>")}});
  };
  switch (opcode) {
    case Opcode::Add: return contracting("arith.addf");
    case Opcode::Sub: return contracting("arith.subf");
    case Opcode::Mul: return contracting("arith.mulf");
    case Opcode::Div: return emit.binary("arith.divf", a, b);
    case Opcode::Min: return emit.binary("arith.minnumf", a, b);
    case Opcode::Max: return emit.binary("arith.maxnumf", a, b);
    case Opcode::Eq: return emit.compare(FloatTest::Eq, a, b);
    case Opcode::Ne: return emit.compare(FloatTest::Ne, a, b);
    case Opcode::Lt: return emit.compare(FloatTest::Lt, a, b);
    case Opcode::Le: return emit.compare(FloatTest::Le, a, b);
    case Opcode::Neg: return emit.value("arith.negf", a, a.getType());
    case Opcode::Abs: return emit.callIntrinsic("llvm.fabs", a, a.getType());
    case Opcode::Fma: return emit.callIntrinsic("llvm.fma", operands, a.getType());
    default:
      return emit.mapLanes(operands, [&](Emitter::Values lanes) {
        const Value left = widenHalf(emit, lanes[0]);
        const Value right = widenHalf(emit, lanes[1]);
        return resizeFloat(emit, lowerThroughLibdevice(emit, opcode, left, right),
                           lanes[0].getType());
      });
  }
}

// Before sm_90 an integer reaches BFloat16 through Float32. Choosing the odd neighbour there keeps
// the second rounding from seeing a false tie.
Value roundToOddFloat32(Emitter& emit, Value integer, DType from) {
  const char* name =
      bitsOf(from) == 32 ? (isSigned(from) ? "i2f" : "ui2f") : (isSigned(from) ? "ll2f" : "ull2f");
  const auto round = [&](const char* mode) {
    return emit.callIntrinsic(std::string("llvm.nvvm.") + name + mode, integer,
                              emit.type(DType::F32));
  };
  const Value below = round(".rm");
  const Value above = round(".rp");
  const Value isOdd =
      emit.resizeInteger(emit.bitcast(below, emit.integerType(32)), emit.integerType(1), false);
  return emit.select(isOdd, below, above);
}

// PTX's conversion saturates, where LLVM's would add four instructions to see to that.
Value floatToInteger(Emitter& emit, Value x, DType to) {
  const bool fromDouble = x.getType().isF64(), isWide = bitWidth(to) == 64;
  const Value converted =
      emit.inlinePtx(fmt::format("cvt.rzi.{}{}.f{} $0, $1;", isSigned(to) ? 's' : 'u', bitWidth(to),
                                 fromDouble ? 64 : 32),
                     fmt::format("={},{}", isWide ? 'l' : 'r', fromDouble ? 'd' : 'f'), x,
                     emit.integerType(isWide ? 64 : 32), /*pure=*/true);
  const Value result = emit.resizeInteger(converted, emit.type(to), isSigned(to));
  // Only the forms with no 64-bit type turn NaN into 0.
  if (!fromDouble && !isWide) return result;
  return emit.select(emit.compare(FloatTest::Eq, x, x), result, emit.integer(result.getType(), 0));
}

// The 32-bit conversion has several times the throughput of the 8-bit one. A dot product picks out
// each byte, on other units than the conversion's.
Value bytesToFloat32(Emitter& emit, Value bytes, ir::Type from) {
  const mlir::Type word = emit.type(DType::I32);
  const Value words = emit.bitcast(bytes, emit.type({DType::I32, from.lanes / 4}));
  llvm::SmallVector<Value> lanes;
  for (uint32_t i = 0; i < from.lanes; ++i) {
    const Value wide = emit.callIntrinsic(
        isSigned(from.element) ? "llvm.nvvm.idp4a.s.s" : "llvm.nvvm.idp4a.u.u",
        {emit.lane(words, i / 4), emit.integer(word, 1 << 8 * (i % 4)), emit.integer(word, 0)},
        word);
    lanes.push_back(emit.value("arith.sitofp", wide, emit.type(DType::F32)));
  }
  return emit.concat(lanes);
}

Value castPointer(Emitter& emit, Value value, ir::Type from, ir::Type to) {
  const mlir::Type result = emit.type(to);
  if (!to.isPointer()) return emit.value("llvm.ptrtoint", value, result);
  if (!from.isPointer()) {
    const Value address = emit.resizeInteger(value, emit.integerType(64), isSigned(from.element));
    return emit.value("llvm.inttoptr", address, result);
  }
  if (value.getType() == result) return value;
  // A block's own shared address means the same in its cluster's window.
  if (bitsOf(from) == 32 && bitsOf(to) == 32)
    return castPointer(emit, castPointer(emit, value, from, DType::U32), DType::U32, to);
  const mlir::Type generic = emit.type(ir::Type::pointer(ir::Space::Generic));
  if (value.getType() != generic) value = emit.value("llvm.addrspacecast", value, generic);
  return result == generic ? value : emit.value("llvm.addrspacecast", value, result);
}

}  // namespace

Value lowerArithmetic(Emitter& emit, const ir::Op& op, Emitter::Values operands) {
  const ir::Type type = op.operands[0]->type;
  if (isFloat(type.element)) return lowerFloat(emit, op.opcode, operands);
  if (operands.size() == 1) return lowerIntegerUnary(emit, op, operands[0]);
  if (!type.isPointer()) return IntegerPair(emit, op, operands).lower();
  const Value addresses[] = {castPointer(emit, operands[0], type, DType::U64),
                             castPointer(emit, operands[1], type, DType::U64)};
  return IntegerPair(emit, op, addresses).lower();
}

Value lowerCast(Emitter& emit, Value value, ir::Type from, ir::Type to, ir::Overflow overflow,
                Target target) {
  if (from.isPointer() && to == DType::Bool)
    return lowerCast(emit, castPointer(emit, value, from, DType::U64), DType::U64, to, overflow,
                     target);
  if (from.isPointer() || to.isPointer()) return castPointer(emit, value, from, to);

  const mlir::Type result = emit.type(to);
  if (isFloat(from.element)) {
    if (isFloat(to.element)) return resizeFloat(emit, value, result);
    if (to.element == DType::Bool)
      return emit.compare(FloatTest::Ne, value, emit.real(value.getType(), 0));
    return emit.mapLanes(widenHalf(emit, value), [&](Emitter::Values lane) {
      return floatToInteger(emit, lane[0], to.element);
    });
  }

  if (to.element == DType::Bool)
    return emit.compare(IntegerTest::Ne, value, emit.integer(value.getType(), 0));
  if (to.element == DType::BF16 && target.sm < 90 && bitWidth(from.element) >= 32) {
    const Value odd = emit.mapLanes(value, [&](Emitter::Values lane) {
      return roundToOddFloat32(emit, lane[0], from.element);
    });
    return resizeFloat(emit, odd, result);
  }
  const bool isBytes = from.element == DType::I8 || from.element == DType::U8;
  if (isFloat(to.element) && to.element != DType::F64 && isBytes && from.isVector() &&
      from.lanes % 4 == 0)
    return resizeFloat(emit, bytesToFloat32(emit, value, from), result);
  if (isFloat(to.element))
    return emit.value(isSigned(from.element) ? "arith.sitofp" : "arith.uitofp", value, result);
  if (overflow == ir::Overflow::Never && bitWidth(to.element) < bitWidth(from.element))
    return emit.value("arith.trunci", value, result, emit.noWrap(to.element));
  return emit.resizeInteger(value, result, isSigned(from.element));
}

}  // namespace cutec::codegen
