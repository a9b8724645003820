#include "sema/python/scalars.h"

#include <cutec/scalar_bits.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "sema/ir/traits.h"
#include "sema/ir/unrounded.h"
#include "sema/python/protocols.h"

namespace cutec::sema {
namespace {

using ir::Opcode;

// A Python integer, clamped to a range that is wider than every type's.
ir::Wide wideValue(Value integer) {
  if (integer.isSmallInt()) return integer.asInt();
  const llvm::APInt big = bigValue(integer);
  if (big.getSignificantBits() > 100) return (big.isNegative() ? -1 : 1) * (ir::Wide{1} << 100);
  const llvm::APInt wide = big.sextOrTrunc(128);
  return (ir::Wide{wide.ashr(64).getSExtValue()} * (ir::Wide{1} << 64)) +
         wide.trunc(64).getZExtValue();
}

void checkFitsIn64Bits(Evaluator& ev, Value integer) {
  if (!integer.isSmallInt() && !adapts(integer, DType::I64) && !adapts(integer, DType::U64))
    raise(ev, ev.types.overflowError, "{} does not fit in 64 bits", strOf(ev, integer));
}

DType defaultType(Evaluator& ev, Value number) {
  if (number.is(Kind::Bool)) return DType::Bool;
  if (number.is(Kind::Float)) return DType::F32;
  checkFitsIn64Bits(ev, number);
  return adapts(number, DType::I32) ? DType::I32 : DType::I64;
}

int valueBits(DType type) { return type == DType::Bool ? 1 : elementBits(type); }

DType promote(DType a, DType b) {
  if (a == b) return a;
  const bool isReal = isFloat(widened(a));
  if (isReal != isFloat(widened(b))) {
    const auto [real, integer] = isReal ? std::pair(a, b) : std::pair(b, a);
    if (valueBits(real) > valueBits(integer)) return real;
    if (valueBits(integer) == 16) return DType::F16;
    return valueBits(integer) == 64 ? DType::F64 : DType::F32;
  }
  if (valueBits(a) != valueBits(b)) return valueBits(a) > valueBits(b) ? a : b;
  if (isReal) return valueBits(a) == 16 ? DType::F16 : DType::F32;
  return isUnsigned(a) ? a : b;
}

// The signed type of an unsigned one's width, and the reverse.
DType withOtherSign(DType type) {
  constexpr int distance = static_cast<int>(DType::U8) - static_cast<int>(DType::I8);
  return static_cast<DType>(static_cast<int>(type) + (isSigned(type) ? distance : -distance));
}

ir::Value* constantOf(Evaluator& ev, Value number, DType type) {
  ir::Builder& builder = ev.builder;
  if (isFloat(widened(type))) return ir::roundedConstant(builder, type, toDouble(ev, number));
  if (type == DType::Bool) return builder.boolean(truth(ev, number));
  if (number.is(Kind::Float)) {
    const double real = number.asFloat();
    if (!std::isfinite(real))
      raise(ev, std::isnan(real) ? ev.types.valueError : ev.types.overflowError,
            "cannot convert {} to {}", strOf(ev, number), info(type).name);
    return builder.cast(builder.real(DType::F64, real), type);
  }
  checkFitsIn64Bits(ev, number);
  const int64_t low =
      number.isSmallInt() ? number.asInt() : bigValue(number).trunc(64).getSExtValue();
  return builder.cast(builder.integer(widened(type), low), type);
}

Value convertAtRunTime(Evaluator& ev, ir::Value* value, DType type) {
  ir::Builder& builder = ev.builder;
  const DType from = value->type.element;
  const auto shaped = [&](DType element) { return ir::Type(element, value->type.lanes); };
  // The tensor cores drop the last bits themselves.
  if (type == DType::TF32)
    return Value::dynamic(
        builder.bitcast(use(ev, convert(ev, Value::dynamic(value), DType::F32)), shaped(type)));
  // CuTe DSL extends by the sign only if both types have one.
  if (isUnsigned(type) && from == DType::I4)
    return Value::dynamic(builder.cast(builder.bitcast(value, shaped(DType::U8)), shaped(type)));
  if (isUnsigned(type) && isSigned(from) && bitWidth(from) < bitWidth(type) &&
      (value->type.isVector() || value->facts.min < 0))
    value = builder.cast(value, shaped(withOtherSign(from)));
  // The library knows which of these conversions the target has instructions for.
  if ((isStorage(from) || isStorage(type)) && !value->isConstant() && builder.function()->isKernel)
    return ev.call(ev.libraryValue("cutlass._narrow", "convert"_sym),
                   {Value::dynamic(value), scalarClass(ev, type)});
  return Value::dynamic(builder.cast(value, shaped(type)));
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

}  // namespace

bool isNumeric(Value value) {
  return value.isDynamic() ? !value.asDynamic()->type.isPointer() : unwrap(value).isPythonNumber();
}

ir::Value* use(Evaluator& ev, Value dynamic) {
  checkEmittable(ev, dynamic.asDynamic());
  return dynamic.asDynamic();
}

Class* scalarClass(Evaluator& ev, DType type) {
  Class*& known = ev.scalarClasses[static_cast<size_t>(type)];
  if (!known) ev.libraryValue("cutlass.numeric", Symbol(info(type).name));
  return known;
}

Value staticValue(Evaluator& ev, Value value) {
  if (!value.isLiteral()) return value;
  const ir::Value* constant = value.asDynamic();
  if (isFloat(widened(constant->type.element)))
    return Value::real(ir::unrounded(ev.builder.module(), constant));
  return numberFromBits(ev, constant->bits, constant->type.element);
}

bool adapts(Value number, DType type) {
  if (isFloat(widened(type))) return true;
  if (number.is(Kind::Float)) return false;
  const ir::Wide value = wideValue(number);
  return type == DType::I4 ? value >= -8 && value < 8 : ir::Facts{value, value}.fits(type);
}

Value resultOf(ir::Value* result, Values operands) {
  const bool isScalar = result->type == ir::Type(result->type.element);
  return Value::dynamic(result,
                        result->isConstant() && isScalar && llvm::all_of(operands, isStaticNumber));
}

Value convert(Evaluator& ev, Value number, DType type) {
  if (number.isDynamic()) {
    ir::Value* value = use(ev, number);
    if (value->type.isPointer() && !isInteger(type))
      raise(ev, ev.types.typeError, "an address cannot be converted to {}", info(type).name);
    if (value->type == ir::Type(type, value->type.lanes)) return number.asRaw(false);
    if (!number.isLiteral()) return convertAtRunTime(ev, value, type);
    number = staticValue(ev, number);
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
  if (!isNumeric(known(number)))
    raise(ev, ev.types.typeError, "expected a number, but got a '{}'", typeName(ev, number));
  return convert(ev, number, defaultType(ev, unwrap(number)));
}

bool computesOtherwiseIfStatic(const ir::Value* constant) {
  return isFloat(widened(constant->type.element)) || constant->facts.min < 0;
}

Value asSigned(Evaluator& ev, Value number) {
  if (isStaticNumber(number) || !isUnsigned(number.asDynamic()->type.element)) return number;
  return convert(ev, number, withOtherSign(number.asDynamic()->type.element));
}

DType commonType(Evaluator& ev, Values numbers) {
  std::optional<DType> type;
  for (const Value number : numbers) {
    if (!isNumeric(known(number)))
      raise(ev, ev.types.typeError, "expected a number, but got a '{}'", typeName(ev, number));
    const DType own =
        number.isDynamic() ? number.asDynamic()->type.element : defaultType(ev, unwrap(number));
    type = type ? promote(*type, own) : own;
  }
  return type.value_or(DType::I32);
}

llvm::SmallVector<ir::Value*, 3> unify(Evaluator& ev, Values numbers, std::optional<DType> given) {
  const DType type = given ? *given : commonType(ev, numbers);
  llvm::SmallVector<ir::Value*, 3> values;
  uint32_t lanes = 0;
  for (const Value number : numbers) {
    // An integer from 2**63 wraps to Int64 first.
    const Value typed = number.is(Kind::BigInt) ? toTyped(ev, number) : number;
    values.push_back(convert(ev, typed, type).asDynamic());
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

Value condition(Evaluator& ev, Value value) {
  if (value.is(Kind::Instance))
    if (const Value own = ev.callSpecial(value, "__bool__"_sym); own.isBound()) value = own;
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

void checkPatchable(Evaluator& ev, const Class* type, Symbol name) {
  // Python's own special names are one word. The library reads its protocols' by name.
  llvm::StringRef word = name.str();
  if (!word.consume_front("__") || !word.consume_back("__") || word.contains('_') || word == "doc")
    return;
  const auto inherits = [&](const Class* scalar) {
    return scalar && (scalar->derivesFrom(type) || (scalar->type == type && word == "call"));
  };
  if (llvm::none_of(ev.scalarClasses, inherits)) return;
  reject(ev, {.code = "unsupported",
              .message = fmt::format("`{}.{}` cannot be changed: the compiler implements the "
                                     "special methods of numbers",
                                     type->name, name),
              .help = "write a function, or a class that holds the number"});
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
