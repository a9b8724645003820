// Arithmetic on Python's unbounded ints and its floats.
#include <cmath>
#include <limits>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;
using llvm::APInt;

namespace {

constexpr uint64_t maxIntBits = 1 << 20;
constexpr int exactDoubleBits = std::numeric_limits<double>::digits;

void checkBits(Evaluator& ev, double bits) {
  if (bits > maxIntBits)
    raise(ev, ev.types.overflowError, "an integer may have at most {} bits", maxIntBits);
}

[[noreturn]] void raiseZeroDivision(Evaluator& ev, llvm::StringRef message) {
  raiseMessage(ev, ev.types.zeroDivisionError, message);
}

// Unbound if the result does not fit 64 bits, or the operands need a closer look.
Value smallBinary(BinaryOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
    case BinaryOp::Add:
      return __builtin_add_overflow(a, b, &result) ? Value() : Value::integer(result);
    case BinaryOp::Sub:
      return __builtin_sub_overflow(a, b, &result) ? Value() : Value::integer(result);
    case BinaryOp::Mul:
      return __builtin_mul_overflow(a, b, &result) ? Value() : Value::integer(result);
    case BinaryOp::FloorDiv: return b > 0 ? Value::integer(a / b - (a % b < 0)) : Value();
    case BinaryOp::Mod: return b > 0 ? Value::integer(a % b + (a % b < 0 ? b : 0)) : Value();
    case BinaryOp::Shl:
      return b >= 0 && b < 64 && (a << b) >> b == a ? Value::integer(a << b) : Value();
    case BinaryOp::Shr: return b >= 0 ? Value::integer(a >> std::min<int64_t>(b, 63)) : Value();
    case BinaryOp::And: return Value::integer(a & b);
    case BinaryOp::Or: return Value::integer(a | b);
    case BinaryOp::Xor: return Value::integer(a ^ b);
    default: return {};
  }
}

// The double nearest to `(value + a fraction, if inexact) * 2 ** exponent`.
double scaledToDouble(const APInt& value, bool inexact, int exponent) {
  const int bits = static_cast<int>(value.getActiveBits());
  constexpr int leastExponent = -1074;
  const int dropped = std::max({0, bits - exactDoubleBits, leastExponent - exponent});
  if (dropped > bits) return 0;
  uint64_t kept = value.lshr(dropped).getZExtValue();
  if (dropped > 0 && value[dropped - 1])
    kept += inexact || (kept & 1) || static_cast<int>(value.countr_zero()) < dropped - 1;
  return std::ldexp(static_cast<double>(kept), exponent + dropped);
}

void chargeProduct(Evaluator& ev, const APInt& operand) {
  scan(ev, uint64_t{operand.getNumWords()} * operand.getNumWords());
}

Value divideInts(Evaluator& ev, Value left, Value right) {
  APInt a = magnitude(left), b = magnitude(right);
  if (b.isZero()) raiseZeroDivision(ev, "division by zero");
  // Scales so that the quotient has a few bits more than a double keeps.
  const int shift = exactDoubleBits + 3 + static_cast<int>(b.getActiveBits()) -
                    static_cast<int>(a.getActiveBits());
  const unsigned width = std::max(a.getBitWidth(), b.getBitWidth()) + 64;
  a = a.zext(width).shl(std::max(shift, 0));
  b = b.zext(width).shl(std::max(-shift, 0));
  APInt quotient, remainder;
  APInt::udivrem(a, b, quotient, remainder);
  const double result = scaledToDouble(quotient, !remainder.isZero(), -shift);
  if (std::isinf(result))
    raiseMessage(ev, ev.types.overflowError, "integer division result too large for a float");
  return Value::real(isNegative(left) != isNegative(right) ? -result : result);
}

Value floatPower(Evaluator& ev, double a, double b) {
  const bool finite = std::isfinite(a) && std::isfinite(b);
  if (finite && a == 0 && b < 0) raiseZeroDivision(ev, "0.0 cannot be raised to a negative power");
  if (finite && a < 0 && b != std::floor(b)) rejectUnsupported(ev, "a complex number");
  const double result = std::pow(a, b);
  if (finite && std::isinf(result))
    raiseMessage(ev, ev.types.overflowError, "numerical result out of range");
  return Value::real(result);
}

Value floatBinary(Evaluator& ev, BinaryOp op, double a, double b) {
  switch (op) {
    case BinaryOp::Add: return Value::real(a + b);
    case BinaryOp::Sub: return Value::real(a - b);
    case BinaryOp::Mul: return Value::real(a * b);
    case BinaryOp::Pow: return floatPower(ev, a, b);
    case BinaryOp::Div:
      if (b == 0) raiseZeroDivision(ev, "float division by zero");
      return Value::real(a / b);
    case BinaryOp::FloorDiv:
    case BinaryOp::Mod: break;
    default: return {};
  }
  const bool isMod = op == BinaryOp::Mod;
  if (b == 0)
    raiseZeroDivision(ev, isMod ? "float modulo by zero" : "float floor division by zero");
  const double truncated = std::fmod(a, b);
  const bool wrongSign = truncated != 0 && (b < 0) != (truncated < 0);
  if (isMod) return Value::real(wrongSign ? truncated + b : std::copysign(truncated, b));
  const double quotient = (a - truncated) / b - (wrongSign ? 1 : 0);
  if (quotient == 0) return Value::real(std::copysign(0.0, a / b));
  // The division can land just beside the whole number that it stands for.
  const double whole = std::floor(quotient);
  return Value::real(quotient - whole > 0.5 ? whole + 1 : whole);
}

Value intPower(Evaluator& ev, Value base, Value exponent) {
  if (isNegative(exponent))
    return floatPower(ev, numberToDouble(ev, base), numberToDouble(ev, exponent));
  const APInt bits = magnitude(exponent);
  Value result = Value::integer(1);
  for (unsigned bit = bits.getActiveBits(); bit-- > 0;) {
    ev.step();
    result = numberBinary(ev, BinaryOp::Mul, result, result);
    if (bits[bit]) result = numberBinary(ev, BinaryOp::Mul, result, base);
  }
  return result;
}

Value shiftInt(Evaluator& ev, BinaryOp op, Value left, Value right) {
  const int64_t count = toClampedIndex(ev, right);
  if (count < 0) raiseMessage(ev, ev.types.valueError, "negative shift count");
  const APInt value = bigValue(left);
  if (op == BinaryOp::Shr || value.isZero())
    return makeInt(ev, value.ashr(std::min<int64_t>(count, value.getBitWidth())));
  checkBits(ev, static_cast<double>(count));
  return makeInt(ev, value.sext(value.getBitWidth() + count).shl(count));
}

Value bigBinary(Evaluator& ev, BinaryOp op, Value left, Value right) {
  if (op == BinaryOp::Div) return divideInts(ev, left, right);
  if (op == BinaryOp::Pow) return intPower(ev, left, right);
  if (op == BinaryOp::Shl || op == BinaryOp::Shr) return shiftInt(ev, op, left, right);
  APInt a = bigValue(left), b = bigValue(right);
  const unsigned width = op == BinaryOp::Mul ? a.getBitWidth() + b.getBitWidth()
                                             : std::max(a.getBitWidth(), b.getBitWidth()) + 1;
  a = a.sext(width);
  b = b.sext(width);
  switch (op) {
    case BinaryOp::Add: return makeInt(ev, a + b);
    case BinaryOp::Sub: return makeInt(ev, a - b);
    case BinaryOp::And: return makeInt(ev, a & b);
    case BinaryOp::Or: return makeInt(ev, a | b);
    case BinaryOp::Xor: return makeInt(ev, a ^ b);
    case BinaryOp::Mul:
      checkBits(ev, width - 2.0);
      chargeProduct(ev, a);
      return makeInt(ev, a * b);
    case BinaryOp::FloorDiv:
    case BinaryOp::Mod: break;
    default: return {};
  }
  const bool isMod = op == BinaryOp::Mod;
  if (b.isZero())
    raiseZeroDivision(ev, isMod ? "integer modulo by zero" : "integer division or modulo by zero");
  chargeProduct(ev, a);
  APInt quotient, remainder;
  APInt::sdivrem(a, b, quotient, remainder);
  if (!remainder.isZero() && remainder.isNegative() != b.isNegative()) {
    --quotient;
    remainder += b;
  }
  return makeInt(ev, isMod ? remainder : quotient);
}

APInt truncatedValue(double finite) {
  const int exponent = std::max(std::ilogb(finite), 0);
  return llvm::APIntOps::RoundDoubleToAPInt(finite, exponent + 64);
}

std::partial_ordering compareSigned(const APInt& a, const APInt& b) {
  const unsigned width = std::max(a.getBitWidth(), b.getBitWidth());
  const APInt difference = a.sext(width + 1) - b.sext(width + 1);
  return (difference.isNegative() ? -1 : difference.isZero() ? 0 : 1) <=> 0;
}

std::partial_ordering compareIntToFloat(Value integer, double real) {
  if (!std::isfinite(real)) return 0.0 <=> real;
  if (integer.isSmallInt() && llvm::isInt<exactDoubleBits>(integer.asInt()))
    return static_cast<double>(integer.asInt()) <=> real;
  // A float with a fraction is far smaller than this integer.
  return compareSigned(bigValue(integer), truncatedValue(real));
}

Value roundInt(Evaluator& ev, Value integer, int64_t zeros) {
  if (zeros > magnitude(integer).getActiveBits()) return Value::integer(0);
  const Value unit = intPower(ev, Value::integer(10), Value::integer(zeros));
  const Value below = numberBinary(ev, BinaryOp::FloorDiv, integer, unit);
  const Value rest = numberBinary(ev, BinaryOp::Mod, integer, unit);
  const auto half = compareNumbers(numberBinary(ev, BinaryOp::Add, rest, rest), unit);
  const bool up = half > 0 || (half == 0 && bigValue(below)[0]);
  return numberBinary(ev, BinaryOp::Mul, numberBinary(ev, BinaryOp::Add, below, Value::integer(up)),
                      unit);
}

}  // namespace

Value makeInt(Evaluator& ev, const APInt& value) {
  if (value.getSignificantBits() <= 64) return Value::integer(value.getSExtValue());
  checkBits(ev, value.getSignificantBits());
  allocate(ev, value.getSignificantBits() / 8, 1);
  auto* big = ev.make<BigInt>();
  big->value = value.trunc(value.getSignificantBits());
  return big;
}

APInt bigValue(Value integer) {
  if (const auto* big = integer.as<BigInt>()) return big->value;
  return {64, static_cast<uint64_t>(integer.asInt()), true};
}

APInt python::magnitude(Value integer) { return bigValue(integer).abs(); }

double python::numberToDouble(Evaluator& ev, Value number) {
  if (number.is(Kind::Float)) return number.asFloat();
  if (number.isSmallInt()) return static_cast<double>(number.asInt());
  const double result = scaledToDouble(magnitude(number), false, 0);
  if (std::isinf(result))
    raiseMessage(ev, ev.types.overflowError, "int too large to convert to float");
  return isNegative(number) ? -result : result;
}

Value python::intFromDouble(Evaluator& ev, double value) {
  if (std::abs(value) < 0x1p63) return Value::integer(static_cast<int64_t>(value));
  if (std::isnan(value))
    raiseMessage(ev, ev.types.valueError, "cannot convert float NaN to integer");
  if (std::isinf(value))
    raiseMessage(ev, ev.types.overflowError, "cannot convert float infinity to integer");
  return makeInt(ev, truncatedValue(value));
}

Value python::numberBinary(Evaluator& ev, BinaryOp op, Value left, Value right) {
  if (left.isSmallInt() && right.isSmallInt()) {
    const Value result = smallBinary(op, left.asInt(), right.asInt());
    if (op >= BinaryOp::And && left.is(Kind::Bool) && right.is(Kind::Bool))
      return Value::boolean(result.asBool());
    if (result.isBound()) return result;
  }
  scanNumber(ev, left);
  scanNumber(ev, right);
  if (left.is(Kind::Float) || right.is(Kind::Float))
    return floatBinary(ev, op, numberToDouble(ev, left), numberToDouble(ev, right));
  return bigBinary(ev, op, left, right);
}

Value python::plainUnary(Evaluator& ev, UnaryOp op, Value operand) {
  operand = unwrap(operand);
  if (operand.is(Kind::Float)) {
    if (op == UnaryOp::Invert) return {};
    return op == UnaryOp::Minus ? Value::real(-operand.asFloat()) : operand;
  }
  if (!isInt(operand)) return {};
  return numberBinary(ev, op == UnaryOp::Plus ? BinaryOp::Add : BinaryOp::Sub,
                      Value::integer(op == UnaryOp::Invert ? -1 : 0), operand);
}

Value python::numberAbs(Evaluator& ev, Value number) {
  if (number.is(Kind::Float)) return Value::real(std::abs(number.asFloat()));
  return plainUnary(ev, isNegative(number) ? UnaryOp::Minus : UnaryOp::Plus, number);
}

std::partial_ordering python::compareNumbers(Value left, Value right) {
  if (left.isSmallInt() && right.isSmallInt()) return left.asInt() <=> right.asInt();
  if (left.is(Kind::Float) && right.is(Kind::Float)) return left.asFloat() <=> right.asFloat();
  if (right.is(Kind::Float)) return compareIntToFloat(left, right.asFloat());
  if (left.is(Kind::Float)) return 0 <=> compareIntToFloat(right, left.asFloat());
  return compareSigned(bigValue(left), bigValue(right));
}

// Equal numbers hash alike: each is reduced modulo the prime 2 ** 61 - 1, as Python documents.
uint64_t python::hashNumber(Value number) {
  constexpr int primeBits = 61;
  constexpr uint64_t prime = (uint64_t{1} << primeBits) - 1;
  uint64_t hash = 0;
  if (number.is(Kind::Int) && number.asInt() >= 0) return number.asInt() % prime;
  if (isInt(number)) {
    hash = magnitude(number).urem(prime);
  } else if (std::isinf(number.asFloat())) {
    hash = 314159;
  } else if (!std::isnan(number.asFloat())) {
    int exponent = 0;
    const double fraction = std::frexp(std::abs(number.asFloat()), &exponent);
    const auto mantissa = static_cast<unsigned __int128>(std::ldexp(fraction, exactDoubleBits));
    const int shift = ((exponent - exactDoubleBits) % primeBits + primeBits) % primeBits;
    hash = static_cast<uint64_t>((mantissa << shift) % prime);
  }
  if (!isNegative(number)) return hash;
  return hash == 1 ? -uint64_t{2} : -hash;
}

Value python::roundNumber(Evaluator& ev, Value number, Value digits) {
  const int64_t places = digits.isGiven() ? toClampedIndex(ev, digits) : 0;
  if (isInt(number)) return places < 0 ? roundInt(ev, number, -places) : toInteger(ev, number);
  const double value = number.asFloat();
  if (!digits.isGiven()) return intFromDouble(ev, std::nearbyint(value));
  constexpr int64_t mostPlaces = 323;
  if (!std::isfinite(value) || places > mostPlaces) return number;
  if (places >= 0)
    return Value::real(std::strtod(fmt::format("{:.{}f}", value, places).c_str(), nullptr));
  // Only a tie depends on the fraction, and an odd integer breaks it the same way.
  const double size = std::abs(value);
  const Value tenfold =
      numberBinary(ev, BinaryOp::Mul, intFromDouble(ev, size), Value::integer(10));
  const Value marked =
      numberBinary(ev, BinaryOp::Add, tenfold, Value::integer(size != std::trunc(size)));
  const Value rounded = roundInt(ev, marked, 1 + std::min(-places, mostPlaces));
  return Value::real(std::copysign(divideInts(ev, rounded, Value::integer(10)).asFloat(), value));
}

}  // namespace cutec::sema
