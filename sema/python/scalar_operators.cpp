// The operators of typed numbers and vectors. Their types and results are CuTe DSL's.
#include "sema/ir/traits.h"
#include "sema/python/protocols.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

using ir::Opcode;

ir::Value* integerPower(ir::Builder& builder, ir::Value* base, ir::Value* exponent) {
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
  return result;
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

bool isVector(Value number) { return number.isDynamic() && number.asDynamic()->type.isVector(); }

// The operands of one operator, converted to a type that has arithmetic.
struct Operands {
  Operands(Evaluator& ev, Values numbers, DType common)
      : ev(ev), numbers(numbers), type(common), isStatic(llvm::all_of(numbers, isStaticNumber)) {
    DType working = type == DType::Bool ? DType::I32 : widened(type);
    // Static floats keep Python's precision.
    if (isFloat(working) && isStatic) working = DType::F64;
    if (isFloat(working) && !isStatic) type = working;
    values = unify(ev, numbers, working);
  }

  bool areFloats() const { return isFloat(values[0]->type.element); }
  Value result(ir::Value* value) const { return convert(ev, resultOf(value, numbers), type); }

  Evaluator& ev;
  Values numbers;
  // Of the result.
  DType type;
  bool isStatic;
  llvm::SmallVector<ir::Value*, 3> values;
};

// Arithmetic on two Booleans gives a Boolean, except as here.
bool countsBooleans(Opcode opcode, Value left, Value right) {
  if (opcode == Opcode::Add) return true;
  const bool hasPythonBool = !left.isDynamic() || !right.isDynamic();
  return opcode != Opcode::Pow && !ir::isBitwise(opcode) && hasPythonBool && !isVector(left) &&
         !isVector(right);
}

Value divideIntegers(Evaluator& ev, Value left, Value right, DType common) {
  const std::array numbers{convert(ev, left, common), convert(ev, right, common)};
  const Operands operands(ev, numbers, DType::F32);
  return operands.result(ev.builder.binary(Opcode::Div, operands.values[0], operands.values[1]));
}

// The forms of `//` and `**` that are made of math functions.
Value callFloatOperator(Evaluator& ev, Symbol name, ir::Value* left, Value right) {
  return ev.call(ev.libraryValue("cutlass.cute.math", name), {Value::dynamic(left), right});
}

ir::Value* floatExtreme(ir::Builder& builder, bool isMax, const Operands& operands) {
  ir::Value *a = operands.values[0], *b = operands.values[1];
  const auto passes = [&](Opcode test) {
    return isMax ? builder.binary(test, a, b) : builder.binary(test, b, a);
  };
  if (operands.isStatic) return builder.select(passes(Opcode::Lt), b, a);
  // A NaN wins. Of two zeros, a constant does, or else the second.
  if (isStaticNumber(operands.numbers[0])) std::swap(a, b);
  return builder.select(builder.binary(Opcode::Ne, b, b), b,
                        builder.select(passes(Opcode::Le), b, a));
}

}  // namespace

Value typedUnary(Evaluator& ev, ast::UnaryOp op, Value operand) {
  if (!isNumeric(operand)) return ev.types.notImplemented;
  DType type = operand.asDynamic()->type.element;
  const bool isInvert = op == ast::UnaryOp::Invert;
  if (type == DType::Bool && isInvert)
    return resultOf(ev.builder.unary(Opcode::Not, use(ev, operand)), operand);
  if (type == DType::Bool && !isVector(operand)) type = DType::I32;
  const Operands operands(ev, operand, type);
  if (isInvert && operands.areFloats()) return ev.types.notImplemented;
  if (op == ast::UnaryOp::Plus) return operands.result(operands.values[0]);
  return operands.result(
      ev.builder.unary(isInvert ? Opcode::Not : Opcode::Neg, operands.values[0]));
}

Value typedAbs(Evaluator& ev, Value operand) {
  const DType type = commonType(ev, operand);
  const Value number = asSigned(ev, operand);
  const Operands operands(ev, number, commonType(ev, number));
  const Value result = operands.result(ev.builder.unary(Opcode::Abs, operands.values[0]));
  return isUnsigned(type) ? convert(ev, result, type) : result;
}

Value typedBinary(Evaluator& ev, ast::BinaryOp op, Value left, Value right) {
  if (op == ast::BinaryOp::MatMul || !isNumeric(left) || !isNumeric(right))
    return ev.types.notImplemented;
  const std::array numbers{left, right};
  const Opcode opcode = opcodeFor(op);
  DType type = commonType(ev, numbers);
  const bool isReal = isFloat(widened(type));
  if (ir::isBitwise(opcode) && isReal) return ev.types.notImplemented;
  if (opcode == Opcode::Div && !isReal) return divideIntegers(ev, left, right, type);
  if (type == DType::Bool && llvm::is_contained({Opcode::And, Opcode::Or, Opcode::Xor}, opcode)) {
    const auto values = unify(ev, numbers, type);
    return resultOf(ev.builder.binary(opcode, values[0], values[1]), numbers);
  }
  if (type == DType::Bool && countsBooleans(opcode, left, right)) type = DType::I32;

  const Operands operands(ev, numbers, type);
  ir::Value *a = operands.values[0], *b = operands.values[1];
  if (!isReal) {
    if (opcode == Opcode::Pow) return operands.result(integerPower(ev.builder, a, b));
    if (opcode == Opcode::FloorDiv || opcode == Opcode::Mod) checkDivisor(ev, right, b);
  } else if (!operands.isStatic && isStaging(ev)) {
    if (opcode == Opcode::FloorDiv)
      return callFloatOperator(ev, "floor_of_quotient"_sym, a, Value::dynamic(b));
    if (opcode == Opcode::Pow && isStaticNumber(right)) {
      const Value exponent = staticValue(ev, convert(ev, right, DType::F64));
      const Value simple = callFloatOperator(ev, "simple_power"_sym, a, exponent);
      if (!simple.isNone()) return simple;
    }
  }
  return operands.result(ev.builder.binary(opcode, a, b));
}

void checkDivisor(Evaluator& ev, Value divisor, const ir::Value* typed) {
  // A kernel's region may leave the result unused, and the simulator reports it if not.
  const ir::Function* function = ev.builder.function();
  if (function && function->isKernel && ev.builder.block() != function->body) return;
  if (isStaticNumber(divisor) && (typed->isConstant() ? typed->bits == 0 : !truth(ev, divisor)))
    raise(ev, ev.types.zeroDivisionError, "integer division or modulo by zero");
}

Value typedCompare(Evaluator& ev, ast::CompareOp op, Value left, Value right) {
  using enum ast::CompareOp;
  if (!isNumeric(left) || !isNumeric(right)) return ev.types.notImplemented;
  if (op == Gt || op == Ge) std::swap(left, right);
  const std::array numbers{left, right};
  const Opcode opcode = op == Eq               ? Opcode::Eq
                        : op == Ne             ? Opcode::Ne
                        : op == Lt || op == Gt ? Opcode::Lt
                                               : Opcode::Le;
  const Operands operands(ev, numbers, commonType(ev, numbers));
  return resultOf(ev.builder.binary(opcode, operands.values[0], operands.values[1]), numbers);
}

Value typedMinMax(Evaluator& ev, bool isMax, Value left, Value right) {
  if (!isNumeric(left) || !isNumeric(right)) return ev.types.notImplemented;
  const std::array numbers{left, right};
  DType type = commonType(ev, numbers);
  if (type == DType::Bool && !isVector(left) && !isVector(right)) type = DType::I32;
  Operands operands(ev, numbers, type);
  if (operands.areFloats()) return operands.result(floatExtreme(ev.builder, isMax, operands));
  // CuTe DSL takes the sign from the first operand, and a static one always has a sign.
  if (isStaticNumber(left) && !operands.isStatic)
    for (ir::Value*& value : operands.values) value = use(ev, asSigned(ev, Value::dynamic(value)));
  return operands.result(
      ev.builder.binary(isMax ? Opcode::Max : Opcode::Min, operands.values[0], operands.values[1]));
}

}  // namespace cutec::sema
