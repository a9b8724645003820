// Python's `math` module.
#include <cmath>
#include <limits>
#include <numbers>

#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

Value real(double value) { return Value::real(value); }
Value whole(int64_t value) { return Value::integer(value); }
double number(Evaluator& ev, Value value) {
  return toDouble(ev, constant(ev, value, "an argument of a `math` function"));
}

[[noreturn]] void raiseDomain(Evaluator& ev) {
  raiseMessage(ev, ev.types.valueError, "math domain error");
}

// An infinite result from finite operands is an overflow, unless it is a pole.
Value checked(Evaluator& ev, double result, double x, double y, bool isPole) {
  if (std::isnan(result) && !std::isnan(x) && !std::isnan(y)) raiseDomain(ev);
  if (std::isinf(result) && std::isfinite(x) && std::isfinite(y)) {
    if (isPole) raiseDomain(ev);
    raiseMessage(ev, ev.types.overflowError, "math range error");
  }
  return real(result);
}

template <double (*Function)(double), bool HasPoles = false>
Value ofOne(Evaluator& ev, const Args& args) {
  const double x = number(ev, args[0]);
  return checked(ev, Function(x), x, 0, HasPoles && x <= 1 && x == std::floor(x));
}

template <double (*Function)(double, double)>
Value ofTwo(Evaluator& ev, const Args& args) {
  const double x = number(ev, args[0]), y = number(ev, args[1]);
  return checked(ev, Function(x, y), x, y, x == 0);
}

template <int... Classes>
Value isClass(Evaluator& ev, const Args& args) {
  const int found = std::fpclassify(number(ev, args[0]));
  return Value::boolean(((found == Classes) || ...));
}

// It also takes an int too large for a float.
double logarithm(Evaluator& ev, double (*function)(double), Value value) {
  int64_t shift = 0;
  if (value.is(Kind::BigInt) && magnitude(value).getActiveBits() >= 1024) {
    shift = magnitude(value).getActiveBits();
    value = binary(ev, BinaryOp::Div, value, binary(ev, BinaryOp::Shl, whole(1), whole(shift)));
  }
  const double x = number(ev, value);
  if (x <= 0) raiseDomain(ev);
  return function(x) + function(2) * static_cast<double>(shift);
}

template <double (*Function)(double)>
Value logOf(Evaluator& ev, const Args& args) {
  const Value result = real(logarithm(ev, Function, args[0]));
  if (args.named.size() < 2 || !args[1].isBound()) return result;
  return binary(ev, BinaryOp::Div, result, real(logarithm(ev, Function, args[1])));
}

template <SymbolText Method>
Value toWhole(Evaluator& ev, const Args& args) {
  const Symbol method = operator""_sym < Method>();
  const Value value = constant(ev, args[0], "an argument of a `math` function");
  const Value result = ev.callSpecial(value, method);
  return result.isBound() ? result : ev.callSpecial(real(toDouble(ev, value)), method);
}

Value gcdOfTwo(Evaluator& ev, Value a, Value b) {
  for (; truth(ev, b); ev.step()) a = std::exchange(b, binary(ev, BinaryOp::Mod, a, b));
  return numberAbs(ev, a);
}

Value gcd(Evaluator& ev, const Args& args) {
  Value result = whole(0);
  for (const Value value : args.rest) result = gcdOfTwo(ev, result, toInteger(ev, value));
  return result;
}

Value lcm(Evaluator& ev, const Args& args) {
  Value result = whole(1);
  for (const Value value : args.rest) {
    const Value next = numberAbs(ev, toInteger(ev, value));
    const Value product = binary(ev, BinaryOp::Mul, result, next);
    result = truth(ev, product)
                 ? binary(ev, BinaryOp::FloorDiv, product, gcdOfTwo(ev, result, next))
                 : product;
  }
  return result;
}

Value natural(Evaluator& ev, Value value) {
  const Value integer = toInteger(ev, value);
  if (isNegative(integer)) raiseMessage(ev, ev.types.valueError, "argument must be nonnegative");
  return integer;
}

// By Newton's method, from above.
Value isqrt(Evaluator& ev, const Args& args) {
  const Value n = natural(ev, args[0]);
  Value root = binary(ev, BinaryOp::Shl, whole(1), whole((magnitude(n).getActiveBits() + 1) / 2));
  while (compareNumbers(binary(ev, BinaryOp::Mul, root, root), n) > 0) {
    const Value sum = binary(ev, BinaryOp::Add, root, binary(ev, BinaryOp::FloorDiv, n, root));
    root = binary(ev, BinaryOp::Shr, sum, whole(1));
  }
  return root;
}

// The ways to pick `k` of `n` things.
template <bool Ordered>
Value selections(Evaluator& ev, const Args& args) {
  const Value n = natural(ev, args[0]);
  Value k = args.named.size() > 1 && args[1].isGiven() ? natural(ev, args[1]) : n;
  const Value others = binary(ev, BinaryOp::Sub, n, k);
  if (isNegative(others)) return whole(0);
  if (!Ordered && compareNumbers(others, k) < 0) k = others;
  Value result = whole(1);
  for (int64_t i = 0, count = toIndex(ev, k); i < count; ++i) {
    ev.step();
    result = binary(ev, BinaryOp::Mul, result, binary(ev, BinaryOp::Sub, n, whole(i)));
    if (!Ordered) result = binary(ev, BinaryOp::FloorDiv, result, whole(i + 1));
  }
  return result;
}

Value prod(Evaluator& ev, const Args& args) {
  Value result = orElse(args[1], whole(1));
  for (const Value item : collect(ev, args[0])) result = binary(ev, BinaryOp::Mul, result, item);
  return result;
}

// Floats are added with the errors of each product and sum, so the result is rounded about once.
Value sumOfProducts(Evaluator& ev, const Args& args) {
  const ValueVector left = collect(ev, args[0]), right = collect(ev, args[1]);
  if (left.size() != right.size())
    raiseMessage(ev, ev.types.valueError, "Inputs are not the same length");
  Value total = whole(0);
  double high = 0, low = 0;
  bool hasFloats = false;
  for (const auto [a, b] : llvm::zip(left, right)) {
    if (!a.is(Kind::Float) || !b.is(Kind::Float)) {
      total = binary(ev, BinaryOp::Add, total, binary(ev, BinaryOp::Mul, a, b));
      continue;
    }
    const double product = a.asFloat() * b.asFloat(), sum = high + product, added = sum - high;
    low +=
        std::fma(a.asFloat(), b.asFloat(), -product) + (high - (sum - added)) + (product - added);
    high = sum;
    hasFloats = true;
  }
  if (!hasFloats) return total;
  return binary(ev, BinaryOp::Add, total, real(std::isfinite(low) ? high + low : high));
}

// Adds exactly, as integers in units below the least double.
Value fsum(Evaluator& ev, const Args& args) {
  constexpr int mantissaBits = 53, scale = 1074 + mantissaBits;
  Value total = whole(0);
  double special = 0;
  for (const Value item : collect(ev, args[0])) {
    const double x = number(ev, item);
    if (!std::isfinite(x)) {
      special = checked(ev, special + x, special, x, false).asFloat();
      continue;
    }
    int exponent = 0;
    const Value mantissa = intFromDouble(ev, std::ldexp(std::frexp(x, &exponent), mantissaBits));
    total = binary(ev, BinaryOp::Add, total,
                   binary(ev, BinaryOp::Shl, mantissa, whole(exponent - mantissaBits + scale)));
  }
  if (special != 0) return real(special);
  return binary(ev, BinaryOp::Div, total, binary(ev, BinaryOp::Shl, whole(1), whole(scale)));
}

Value hypot(Evaluator& ev, const Args& args) {
  long double result = 0;
  for (const Value value : args.rest) result = ::hypotl(result, number(ev, value));
  return real(static_cast<double>(result));
}

Value distance(Evaluator& ev, const Args& args) {
  const ValueVector from = collect(ev, args[0]), to = collect(ev, args[1]);
  if (from.size() != to.size())
    raiseMessage(ev, ev.types.valueError, "both points must have the same number of dimensions");
  long double result = 0;
  for (const auto [a, b] : llvm::zip(from, to))
    result = ::hypotl(result, number(ev, a) - number(ev, b));
  return real(static_cast<double>(result));
}

Value isClose(Evaluator& ev, const Args& args) {
  const double a = number(ev, args[0]), b = number(ev, args[1]);
  const double relative = number(ev, orElse(args[2], real(1e-9)));
  const double absolute = number(ev, orElse(args[3], real(0)));
  if (relative < 0 || absolute < 0)
    raiseMessage(ev, ev.types.valueError, "tolerances must be non-negative");
  const double allowed = std::max(relative * std::max(std::abs(a), std::abs(b)), absolute);
  return Value::boolean(a == b ||
                        (std::isfinite(a) && std::isfinite(b) && std::abs(a - b) <= allowed));
}

Value splitExponent(Evaluator& ev, const Args& args) {
  int exponent = 0;
  const double fraction = std::frexp(number(ev, args[0]), &exponent);
  return makeTuple(ev, {real(fraction), whole(exponent)});
}

Value addExponent(Evaluator& ev, const Args& args) {
  const double x = number(ev, args[0]);
  return checked(ev, std::scalbln(x, toClampedIndex(ev, args[1])), x, 0, false);
}

Value splitFraction(Evaluator& ev, const Args& args) {
  double integral = 0;
  const double fraction = std::modf(number(ev, args[0]), &integral);
  return makeTuple(ev, {real(fraction), real(integral)});
}

double degrees(double x) { return x * (180 / std::numbers::pi); }
double radians(double x) { return x * (std::numbers::pi / 180); }

double ulp(double x) {
  x = std::abs(x);
  if (!std::isfinite(x)) return x;
  const double above = std::nextafter(x, std::numeric_limits<double>::infinity());
  return std::isinf(above) ? x - std::nextafter(x, 0.0) : above - x;
}

constexpr NativeSpec functions[] = {
    {"acos", "x", ofOne<::acos>},
    {"acosh", "x", ofOne<::acosh>},
    {"asin", "x", ofOne<::asin>},
    {"asinh", "x", ofOne<::asinh>},
    {"atan", "x", ofOne<::atan>},
    {"atanh", "x", ofOne<::atanh, true>},
    {"cbrt", "x", ofOne<::cbrt>},
    {"cos", "x", ofOne<::cos>},
    {"cosh", "x", ofOne<::cosh>},
    {"degrees", "x", ofOne<degrees>},
    {"erf", "x", ofOne<::erf>},
    {"erfc", "x", ofOne<::erfc>},
    {"exp", "x", ofOne<::exp>},
    {"exp2", "x", ofOne<::exp2>},
    {"expm1", "x", ofOne<::expm1>},
    {"fabs", "x", ofOne<::fabs>},
    {"gamma", "x", ofOne<::tgamma, true>},
    {"lgamma", "x", ofOne<::lgamma, true>},
    {"log1p", "x", ofOne<::log1p, true>},
    {"radians", "x", ofOne<radians>},
    {"sin", "x", ofOne<::sin>},
    {"sinh", "x", ofOne<::sinh>},
    {"sqrt", "x", ofOne<::sqrt>},
    {"tan", "x", ofOne<::tan>},
    {"tanh", "x", ofOne<::tanh>},
    {"ulp", "x", ofOne<ulp>},
    {"atan2", "y, x", ofTwo<::atan2>},
    {"copysign", "x, y", ofTwo<::copysign>},
    {"fmod", "x, y", ofTwo<::fmod>},
    {"nextafter", "x, y", ofTwo<::nextafter>},
    {"pow", "x, y", ofTwo<::pow>},
    {"remainder", "x, y", ofTwo<::remainder>},
    {"log", "x, base=", logOf<::log>},
    {"log2", "x", logOf<::log2>},
    {"log10", "x", logOf<::log10>},
    {"ceil", "x", toWhole<"__ceil__">},
    {"floor", "x", toWhole<"__floor__">},
    {"trunc", "x", toWhole<"__trunc__">},
    {"isnan", "x", isClass<FP_NAN>},
    {"isinf", "x", isClass<FP_INFINITE>},
    {"isfinite", "x", isClass<FP_ZERO, FP_SUBNORMAL, FP_NORMAL>},
    {"isclose", "a, b, *, rel_tol=, abs_tol=", isClose},
    {"gcd", "*integers", gcd},
    {"lcm", "*integers", lcm},
    {"isqrt", "n", isqrt},
    {"factorial", "n", selections<true>},
    {"perm", "n, k=", selections<true>},
    {"comb", "n, k", selections<false>},
    {"prod", "iterable, *, start=", prod},
    {"sumprod", "p, q", sumOfProducts},
    {"fsum", "iterable", fsum},
    {"dist", "p, q, /", distance},
    {"hypot", "*coordinates", hypot},
    {"frexp", "x", splitExponent},
    {"ldexp", "x, i", addExponent},
    {"modf", "x", splitFraction},
};

}  // namespace

void defineMathModule(Evaluator& ev, Table* module) {
  defineFunctions(ev, module, functions);
  module->init("pi"_sym, real(std::numbers::pi));
  module->init("tau"_sym, real(2 * std::numbers::pi));
  module->init("e"_sym, real(std::numbers::e));
  module->init("inf"_sym, real(std::numeric_limits<double>::infinity()));
  module->init("nan"_sym, real(std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace cutec::sema
