#include "sema/eval/scalars.h"

#include <cutec/scalar_bits.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "sema/eval/walk.h"
#include "sema/ir/traits.h"

namespace cutec::sema {
namespace {

using ir::Opcode;

bool isNumber(Value value) {
  return value.isDynamic() ? !value.asDynamic()->type.isPointer() : unwrap(value).isPythonNumber();
}

// A Python integer, clamped to a range that is wider than every type's.
ir::Wide wideValue(Value integer) {
  if (integer.isSmallInt()) return integer.asInt();
  const llvm::APInt big = bigValue(integer);
  if (big.getSignificantBits() > 100) return (big.isNegative() ? -1 : 1) * (ir::Wide{1} << 100);
  const llvm::APInt wide = big.sextOrTrunc(128);
  return (ir::Wide{wide.ashr(64).getSExtValue()} * (ir::Wide{1} << 64)) +
         wide.trunc(64).getZExtValue();
}

DType defaultType(Evaluator& ev, Value number) {
  if (number.is(Kind::Bool)) return DType::Bool;
  if (number.is(Kind::Float)) return DType::F32;
  for (const DType type : {DType::I32, DType::I64, DType::U64})
    if (adapts(number, type)) return type;
  raise(ev, ev.types.overflowError, "{} does not fit in 64 bits", strOf(ev, number));
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (isStorage(a) || isStorage(b)) return promote(widened(a), widened(b));
  if (isFloat(a) != isFloat(b)) {
    const auto [real, integer] = isFloat(a) ? std::pair(a, b) : std::pair(b, a);
    if (bitWidth(integer) <= bitWidth(real)) return real;
    return bitWidth(integer) == 32 ? DType::F32 : DType::F64;
  }
  if (bitWidth(a) != bitWidth(b)) return bitWidth(a) > bitWidth(b) ? a : b;
  if (isFloat(a)) return DType::F32;
  return isUnsigned(a) ? a : b;
}

ir::Value* constantOf(Evaluator& ev, Value number, DType type) {
  ir::Builder& builder = ev.builder;
  if (number.is(Kind::Float)) return builder.cast(builder.real(DType::F64, number.asFloat()), type);
  if (isStorage(type)) return builder.cast(constantOf(ev, number, widened(type)), type);
  if (type == DType::Bool) return builder.boolean(truth(ev, number));
  if (!isFloat(type))
    return builder.integer(
        type, number.isSmallInt() ? number.asInt() : bigValue(number).trunc(64).getSExtValue());
  if (number.isSmallInt()) return builder.cast(builder.integer(DType::I64, number.asInt()), type);
  return builder.real(type, toDouble(ev, number));
}

// Where there is no function to emit into, only constants can be computed with.
void checkEmittable(Evaluator& ev, const ir::Value* value) {
  if (ir::Builder::inScope(value) && (value->isConstant() || isStaging(ev))) return;
  Diagnostic diagnostic{
      .code = "scope-escape",
      .message = "this uses a run-time value from a branch, loop, kernel or entry that has ended",
      .help = "compute it again here; a cache or a field may have kept the old one"};
  if (value->op && value->op->span)
    diagnostic.notes.push_back({value->op->span, "it was computed here"});
  reject(ev, std::move(diagnostic));
}

Value integerPower(Evaluator& ev, ir::Value* base, ir::Value* exponent, Values operands) {
  ir::Builder& builder = ev.builder;
  const auto constant = [&](ir::Wide value) {
    ir::Value* scalar = builder.integer(base->type.element, value);
    return base->type.isVector() ? builder.splat(scalar, base->type.lanes) : scalar;
  };
  const bool isSmall = !exponent->type.isVector() && exponent->facts.min >= 0;
  const int bits = isSmall ? std::bit_width(static_cast<uint64_t>(exponent->facts.max))
                           : bitWidth(base->type.element);
  ir::Value* result = constant(1);
  ir::Value* square = base;
  for (int bit = 0; bit < bits; ++bit) {
    ir::Value* masked = builder.binary(Opcode::And, exponent, constant(ir::Wide{1} << bit));
    result = builder.select(builder.binary(Opcode::Ne, masked, constant(0)),
                            builder.binary(Opcode::Mul, result, square), result);
    square = builder.binary(Opcode::Mul, square, square);
  }
  if (isSigned(base->type.element)) {
    // A negative power is a fraction, which truncates to zero unless the base is 1 or -1.
    ir::Value* isFraction =
        builder.binary(Opcode::And, builder.binary(Opcode::Lt, exponent, constant(0)),
                       builder.binary(Opcode::Ne, builder.unary(Opcode::Abs, base), constant(1)));
    result = builder.select(isFraction, constant(0), result);
  }
  return resultOf(result, operands);
}

Opcode opcodeFor(ast::BinaryOp op) {
  using enum ast::BinaryOp;
  switch (op) {
    case Add: return Opcode::Add;
    case Sub: return Opcode::Sub;
    case Mul: return Opcode::Mul;
    case Div: return Opcode::Div;
    case FloorDiv: return Opcode::FloorDiv;
    case Mod: return Opcode::Mod;
    case Pow: return Opcode::Pow;
    case Shl: return Opcode::Shl;
    case Shr: return Opcode::Shr;
    case And: return Opcode::And;
    case Or: return Opcode::Or;
    default: return Opcode::Xor;
  }
}

DType arithmeticType(DType type) { return type == DType::Bool ? DType::I32 : widened(type); }

// The least and greatest value of a scalar integer; null for anything else.
std::optional<ir::Facts> integerRange(Value value) {
  if (value.isDynamic()) {
    const ir::Value* typed = value.asDynamic();
    return typed->type.isScalarInteger() ? std::optional(typed->facts) : std::nullopt;
  }
  if (value.is(Kind::Float)) return std::nullopt;
  return ir::Facts{wideValue(value), wideValue(value)};
}

// Integers compare by value, even when their common type cannot hold both. Null if it can.
ir::Value* compareMixedSigns(Evaluator& ev, Opcode opcode, Value left, Value right) {
  const auto a = integerRange(left);
  const auto b = integerRange(right);
  if (!a || !b) return nullptr;
  ir::Builder& builder = ev.builder;
  const auto decided = [&](bool leftIsLess) {
    return builder.boolean(opcode == Opcode::Ne || (opcode != Opcode::Eq && leftIsLess));
  };
  if (a->max < b->min || b->max < a->min) return decided(a->max < b->min);
  const ir::Facts both = ir::Facts::join(*a, *b);
  if (both.fits(commonType(ev, {left, right}))) return nullptr;
  const auto compareAs = [&](DType type) {
    const auto operands = unify(ev, {left, right}, type);
    return builder.binary(opcode, operands[0], operands[1]);
  };
  if (both.fits(DType::I64)) return compareAs(DType::I64);
  const bool leftIsSigned = a->min < 0;
  ir::Value* signedOne = convert(ev, leftIsSigned ? left : right, DType::I64).asDynamic();
  return builder.select(builder.binary(Opcode::Lt, signedOne, builder.integer(DType::I64, 0)),
                        decided(leftIsSigned), compareAs(DType::U64));
}

}  // namespace

ir::Value* use(Evaluator& ev, Value dynamic) {
  checkEmittable(ev, dynamic.asDynamic());
  return dynamic.asDynamic();
}

Class* scalarClass(Evaluator& ev, DType type) {
  Class*& known = ev.session.scalarClasses[static_cast<size_t>(type)];
  if (!known) libraryValue(ev, "cutlass.numeric", Symbol(info(type).name));
  return known;
}

Value staticValue(Evaluator& ev, Value value) {
  if (!value.isLiteral()) return value;
  const ir::Value* constant = value.asDynamic();
  return numberFromBits(ev, constant->bits, constant->type.element);
}

bool adapts(Value number, DType type) {
  if (isFloat(widened(type))) return true;
  if (number.is(Kind::Float)) return false;
  const ir::Wide value = wideValue(number);
  return type == DType::I4 ? value >= -8 && value < 8 : ir::Facts{value, value}.fits(type);
}

Value resultOf(ir::Value* result, Values operands) {
  const auto isStatic = [](Value operand) { return !operand.isDynamic() || operand.isLiteral(); };
  const bool isScalar = result->type == ir::Type(result->type.element);
  return Value::dynamic(result,
                        result->isConstant() && isScalar && llvm::all_of(operands, isStatic));
}

Value convert(Evaluator& ev, Value number, DType type) {
  if (number.isDynamic()) {
    ir::Value* value = use(ev, number);
    if (value->type.isPointer() && !isInteger(type))
      raise(ev, ev.types.typeError, "an address cannot be converted to {}", info(type).name);
    // The library knows which of these conversions the target has instructions for.
    const DType from = value->type.element;
    if (from != type && (isStorage(from) || isStorage(type)) && !value->isConstant() &&
        ev.builder.function()->isKernel)
      return call(ev, libraryValue(ev, "cutlass._narrow", "convert"_sym),
                  {number, scalarClass(ev, type)});
    return resultOf(ev.builder.cast(value, ir::Type(type, value->type.lanes)), number);
  }
  if (!unwrap(known(number)).isPythonNumber())
    raise(ev, ev.types.typeError, "a '{}' cannot be converted to {}", typeName(ev, number),
          info(type).name);
  return Value::dynamic(constantOf(ev, unwrap(number), type), true);
}

uint64_t constantBits(Evaluator& ev, Value given, DType type) {
  const Value number = unwrap(staticValue(ev, known(given)));
  if (!number.isPythonNumber() || !adapts(number, type))
    raise(ev, ev.types.valueError, "{} cannot hold {}", info(type).name, reprOf(ev, number));
  if (number.is(Kind::Float))
    return convertScalar(DType::F64, type, std::bit_cast<uint64_t>(number.asFloat()));
  return number.isSmallInt() ? convertScalar(DType::I64, type, number.asInt())
                             : constantOf(ev, number, type)->bits;
}

Value numberFromBits(Evaluator& ev, uint64_t bits, DType type) {
  bits = wrapBits(type, bits);
  if (isStorage(type))
    return numberFromBits(ev, convertScalar(type, widened(type), bits), widened(type));
  if (type == DType::Bool) return Value::boolean(bits != 0);
  if (isFloat(type))
    return Value::real(std::bit_cast<double>(convertScalar(type, DType::F64, bits)));
  if (type == DType::U64) return makeInt(ev, llvm::APInt(65, bits));
  return Value::integer(static_cast<int64_t>(bits));
}

Value toTyped(Evaluator& ev, Value number) {
  if (number.isDynamic()) return number;
  if (!isNumber(known(number)))
    raise(ev, ev.types.typeError, "expected a number, but got a '{}'", typeName(ev, number));
  return convert(ev, number, defaultType(ev, unwrap(number)));
}

DType commonType(Evaluator& ev, Values numbers) {
  std::optional<DType> type;
  const auto include = [&](DType other) { type = type ? promote(*type, other) : other; };
  for (const Value number : numbers) {
    if (!isNumber(known(number)))
      raise(ev, ev.types.typeError, "expected a number, but got a '{}'", typeName(ev, number));
    if (number.isDynamic()) include(number.asDynamic()->type.element);
  }
  const bool isTyped = type.has_value();
  for (const Value number : numbers)
    if (!number.isDynamic() && !(isTyped && adapts(unwrap(number), *type)))
      include(defaultType(ev, unwrap(number)));
  return type.value_or(DType::I32);
}

llvm::SmallVector<ir::Value*, 3> unify(Evaluator& ev, Values numbers, std::optional<DType> given) {
  const DType type = given ? *given : commonType(ev, numbers);
  llvm::SmallVector<ir::Value*, 3> values;
  uint32_t lanes = 0;
  for (const Value number : numbers) {
    values.push_back(convert(ev, number, type).asDynamic());
    const uint32_t own = values.back()->type.lanes;
    if (own && lanes && own != lanes)
      raise(ev, ev.types.valueError, "vectors of {} and {} elements cannot be combined", lanes,
            own);
    lanes = std::max(lanes, own);
  }
  for (ir::Value*& value : values)
    if (value->type.lanes != lanes) value = ev.builder.splat(value, lanes);
  return values;
}

Value typedUnary(Evaluator& ev, ast::UnaryOp op, Value operand) {
  if (!isNumber(operand)) return ev.types.notImplemented;
  const DType type = operand.asDynamic()->type.element;
  if (op == ast::UnaryOp::Invert) {
    if (isFloat(widened(type))) return ev.types.notImplemented;
    return resultOf(ev.builder.unary(Opcode::Not, unify(ev, operand, widened(type))[0]), operand);
  }
  const Value number = convert(ev, operand, arithmeticType(type));
  if (op == ast::UnaryOp::Plus) return number;
  return resultOf(ev.builder.unary(Opcode::Neg, number.asDynamic()), operand);
}

Value typedAbs(Evaluator& ev, Value operand) {
  ir::Value* value = unify(ev, operand, arithmeticType(commonType(ev, operand)))[0];
  return resultOf(ev.builder.unary(Opcode::Abs, value), operand);
}

Value typedBinary(Evaluator& ev, ast::BinaryOp op, Value left, Value right) {
  if (op == ast::BinaryOp::MatMul || !isNumber(left) || !isNumber(right))
    return ev.types.notImplemented;
  const std::array operands{left, right};
  const Opcode opcode = opcodeFor(op);
  DType type = widened(commonType(ev, operands));
  const bool isLogical = opcode == Opcode::And || opcode == Opcode::Or || opcode == Opcode::Xor;
  if (ir::isBitwise(opcode) && isFloat(type)) return ev.types.notImplemented;
  if (!isLogical) type = arithmeticType(type);
  if (opcode == Opcode::Div && !isFloat(type)) type = DType::F32;
  // The count must not turn an arithmetic shift into a logical one, or the reverse.
  if (opcode == Opcode::Shr && left.isDynamic() && left.asDynamic()->type.element != DType::Bool &&
      bitWidth(left.asDynamic()->type.element) == bitWidth(type))
    type = left.asDynamic()->type.element;

  const auto values = unify(ev, operands, type);
  if (!isFloat(type)) {
    if (opcode == Opcode::Pow) return integerPower(ev, values[0], values[1], operands);
    if (opcode == Opcode::FloorDiv || opcode == Opcode::Mod) checkDivisor(ev, right, values[1]);
  }
  return resultOf(ev.builder.binary(opcode, values[0], values[1]), operands);
}

void checkDivisor(Evaluator& ev, Value divisor, const ir::Value* typed) {
  const bool isStatic = !divisor.isDynamic() || divisor.isLiteral();
  if (isStatic && (typed->isConstant() ? typed->bits == 0 : !truth(ev, divisor)))
    raise(ev, ev.types.zeroDivisionError, "integer division or modulo by zero");
}

Value typedCompare(Evaluator& ev, ast::CompareOp op, Value left, Value right) {
  using enum ast::CompareOp;
  if (!isNumber(left) || !isNumber(right)) return ev.types.notImplemented;
  if (op == Gt || op == Ge) std::swap(left, right);
  const std::array operands{unwrap(left), unwrap(right)};
  const Opcode opcode = op == Eq               ? Opcode::Eq
                        : op == Ne             ? Opcode::Ne
                        : op == Lt || op == Gt ? Opcode::Lt
                                               : Opcode::Le;
  for (const Value operand : operands)
    if (operand.isDynamic()) use(ev, operand);
  if (ir::Value* mixed = compareMixedSigns(ev, opcode, operands[0], operands[1]))
    return resultOf(mixed, operands);
  const auto values = unify(ev, operands, arithmeticType(commonType(ev, operands)));
  return resultOf(ev.builder.binary(opcode, values[0], values[1]), operands);
}

Value typedMinMax(Evaluator& ev, bool isMax, Value left, Value right) {
  if (!isNumber(left) || !isNumber(right)) return ev.types.notImplemented;
  const auto values = unify(ev, {left, right}, widened(commonType(ev, {left, right})));
  Opcode opcode = isMax ? Opcode::Max : Opcode::Min;
  if (values[0]->type.element == DType::Bool) opcode = isMax ? Opcode::Or : Opcode::And;
  return resultOf(ev.builder.binary(opcode, values[0], values[1]), {left, right});
}

Value condition(Evaluator& ev, Value value) {
  if (value.is(Kind::Instance))
    if (const Value own = callSpecial(ev, value, "__bool__"_sym); own.isBound()) value = own;
  if (!value.isDynamic()) return Value::boolean(truth(ev, known(value)));
  const ir::Type type = value.asDynamic()->type;
  if (type.isVector() || type.isPointer())
    raise(ev, ev.types.typeError, "{} has no single truth value",
          type.isVector() ? "a vector" : "an address");
  return convert(ev, value, DType::Bool);
}

Value conditionAnd(Evaluator& ev, Value left, Value right) {
  if (!left.isDynamic()) return left.asBool() ? right : left;
  if (!right.isDynamic()) return right.asBool() ? left : right;
  return typedBinary(ev, ast::BinaryOp::And, left, right);
}

Value conditionOr(Evaluator& ev, Value left, Value right) {
  if (!left.isDynamic()) return left.asBool() ? left : right;
  if (!right.isDynamic()) return right.asBool() ? right : left;
  return typedBinary(ev, ast::BinaryOp::Or, left, right);
}

Value conditionNot(Evaluator& ev, Value operand) {
  if (!operand.isDynamic()) return Value::boolean(!operand.asBool());
  return typedUnary(ev, ast::UnaryOp::Invert, operand);
}

bool isDeviceQuery(Value dynamic) {
  llvm::SmallVector<const ir::Value*> pending{dynamic.asDynamic()};
  llvm::SmallPtrSet<const ir::Value*, 8> seen;
  bool isQuery = false;
  while (!pending.empty()) {
    const ir::Value* value = pending.pop_back_val();
    if (value->isConstant() || !seen.insert(value).second) continue;
    const ir::Op* op = value->op;
    if (!op || (!ir::isLaneWise(op->opcode) && op->opcode != Opcode::DeviceAttribute)) return false;
    isQuery |= op->opcode == Opcode::DeviceAttribute;
    pending.append(op->operands.begin(), op->operands.end());
  }
  return isQuery;
}

std::string describeDynamic(Evaluator& ev, Value dynamic) {
  if (dynamic.isLiteral()) return strOf(ev, staticValue(ev, dynamic));
  const ir::Value* value = dynamic.asDynamic();
  if (!value->type.isScalarInteger()) return "?";
  const bool isWide = bitWidth(value->type.element) == 64;
  if (value->facts.divisor <= 1) return isWide ? "?{i64}" : "?";
  return fmt::format("?{{{}div={}}}", isWide ? "i64 " : "", value->facts.divisor);
}

}  // namespace cutec::sema
