// Floating-point arithmetic. An approximate instruction gives the correctly rounded value.
#include "runtime/sim/instructions/float.h"

#include <cmath>

#include "runtime/sim/instructions/multiply_add.h"

namespace cutec::sim {
namespace {

constexpr U64 f64Quiet = U64{1} << 51;
constexpr U64 f64DefaultNaN = 0xfff8000000000000;

using Function = double (*)(double, double, double);

// The unrounded result of an operation, and how it is rounded.
struct Exact {
  Function function = nullptr;
  Rounding rounding = Rounding::Nearest;
};

// `.ftz` also flushes a result that is normal only because a subnormal number has fewer digits.
void emitFlushRoundedUp(Decoder& d, const FloatFormat* format, Exact exact, Operand value,
                        Operands sources) {
  sources.insert(sources.begin(), value);
  d.compute(value, sources, Spread::Whole, [=](U64 rounded, U64 a, U64 b, U64 c) {
    if ((rounded & format->nan()) != format->leastNormal()) return rounded;
    const double twice = 2 * exact.function(decodeFloat(*format, a), decodeFloat(*format, b),
                                            decodeFloat(*format, c));
    const bool tiny =
        (encodeFloat(*format, twice, exact.rounding) & format->nan()) < 2 * format->leastNormal();
    return tiny ? rounded & format->signBit() : rounded;
  });
}

// With a second type, as in `add.f32.f16`, every source but the last has that type.
Operands takeSources(Decoder& d, Type type, size_t count) {
  if (type.format != &f32Format || type.count > 1 || !d.hasFloatType())
    return d.sourceList(1, count, type);
  const Type half = d.type();
  Operands sources = d.sourceList(1, count - 1, half);
  for (Operand& source : sources)
    source = d.compute(d.temporary(32), {source}, Spread::Whole,
                       [=](U64 a) { return encodeFloat(f32Format, decodeFloat(*half.format, a)); });
  sources.push_back(d.source(count, type));
  return sources;
}

// Emits `scalar(result, sources)` for each element, with what the common modifiers add.
template <class Scalar>
void emitElements(Decoder& d, Type type, size_t sourceCount, Exact exact, Scalar scalar) {
  const Finish finish = Finish::take(d);
  d.eachElement(type, d.result(), takeSources(d, type, sourceCount),
                [&](Operand result, Operands sources) {
                  for (Operand& source : sources)
                    source = flushed(d, *type.format, finish.flushes, source);
                  const Operand target = finish.target(d, result);
                  scalar(target, sources);
                  if (finish.flushes && exact.function)
                    emitFlushRoundedUp(d, type.format, exact, target, sources);
                  finish.emit(d, *type.format, result, target);
                });
}

// Computes in double, then rounds to the type.
void emitThroughDouble(Decoder& d, Type type, size_t sourceCount, Function function) {
  const FloatFormat* format = type.format;
  emitElements(d, type, sourceCount, {function}, [&](Operand result, const Operands& sources) {
    d.compute(result, sources, Spread::Whole, [=](U64 a, U64 b, U64 c) {
      const double value =
          function(decodeFloat(*format, a), sourceCount > 1 ? decodeFloat(*format, b) : 0,
                   sourceCount > 2 ? decodeFloat(*format, c) : 0);
      return format == &f64Format ? withF64NaN(value, a) : encodeFloat(*format, value);
    });
  });
}

// Each of these operations is `a * b + c` for some operands.
void emitHalfArithmetic(Decoder& d, const FloatFormat& format, Operand result, Operands sources) {
  const Operand one = d.constant(format.one());
  if (d.opcode() == "add") sources = {sources[0], one, sources[1]};
  if (d.opcode() == "sub")
    sources = {sources[1], d.constant(format.one() | format.signBit()), sources[0]};
  if (d.opcode() == "mul") sources.push_back(d.constant(format.signBit()));
  if (sources.size() != 3 || (&format != &f16Format && &format != &bf16Format))
    d.unsupported("it lacks that type");
  d.compute(result, sources, Spread::Whole,
            &format == &f16Format ? multiplyAddF16 : multiplyAddBF16);
}

// An operation that IEEE 754 defines. The host does it in f32 and f64, in the right rounding mode.
template <class Operation>
void emitExact(Decoder& d, size_t sourceCount, Operation) {
  const Type type = d.type();
  const Rounding rounding = d.rounding().value_or(Rounding::Nearest);
  if (type.bits < 32 && rounding != Rounding::Nearest) d.unsupported("it lacks that rounding");
  auto inF32 = [](U64 a, U64 b) { return bitsOf(Operation()(asFloat(a), asFloat(b), 0.0F)); };
  auto inF64 = [](U64 a, U64 b, U64 c) {
    return withF64NaN(Operation()(asDouble(a), asDouble(b), asDouble(c)), a, b, c);
  };
  auto scalar = [&](Operand result, const Operands& sources) {
    if (type.bits < 32) {
      emitHalfArithmetic(d, *type.format, result, sources);
    } else if (type.bits == 64) {
      d.compute(result, sources, Spread::Whole, inF64, rounding);
    } else if (sourceCount == 3) {
      d.compute(result, sources, Spread::Whole, multiplyAddF32, rounding);
    } else {
      d.compute(result, sources, Spread::Whole, inF32, rounding);
    }
  };
  emitElements(d, type, sourceCount, {Operation(), rounding}, scalar);
}

void decodeFusedMultiplyAdd(Decoder& d) {
  emitExact(d, 3, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

void decodeDivide(Decoder& d) {
  if (d.take("approx")) {
    // It multiplies by the reciprocal, which is flushed for a divisor above 2^126.
    return emitThroughDouble(d, d.type(), 2, [](double a, double b, double) {
      return std::abs(b) > 0x1p126 ? a * std::copysign(0, b) : a / b;
    });
  }
  d.take("full");
  emitExact(d, 2, [](auto a, auto b, auto) { return a / b; });
}

// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64` read and write only the upper word.
void emitCoarseF64(Decoder& d, Function function) {
  d.compute(d.result(), {d.source(1, b64Type)}, Spread::Whole, [=](U64 a) {
    constexpr U64 upper = ~lowBits(32);
    const double value = function(asDouble(f64Format.flush(a & upper)), 0, 0);
    return (value == value ? f64Format.flush(bitsOf(value)) : f64Format.nan()) & upper;
  });
}

void emitApproximation(Decoder& d, Function function) {
  const Type type = d.type();
  if (type.bits == 64 && d.take("ftz")) return emitCoarseF64(d, function);
  emitThroughDouble(d, type, 1, function);
}

template <double (*function)(double)>
double unary(double a, double, double) {
  return function(a);
}

template <double (*function)(double)>
void decodeApproximation(Decoder& d) {
  d.requireOneOf({"approx"});
  emitApproximation(d, unary<function>);
}

double reciprocal(double a) { return 1 / a; }
double reciprocalRoot(double a) { return 1 / std::sqrt(a); }

void decodeSign(Decoder& d) {
  const Type type = d.type();
  const FloatFormat* format = type.format;
  const bool negates = d.opcode() == "neg";
  emitElements(d, type, 1, {}, [&](Operand result, const Operands& sources) {
    d.compute(result, sources, Spread::Whole, [=](U64 a) {
      if (format->isNaN(a)) return format == &f64Format ? a | f64Quiet : format->nan();
      return negates ? a ^ format->signBit() : a & ~format->signBit();
    });
  });
}

void decodeCopySign(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(), d.sourceList(1, 2, type), Spread::Bitwise,
            [sign = type.format->signBit()](U64 a, U64 b) { return (a & sign) | (b & ~sign); });
}

void decodeExtreme(Decoder& d) {
  const Type type = d.type();
  const FloatFormat* format = type.format;
  const bool greatest = d.opcode() == "max";
  const bool nanWins = d.take("NaN");
  const U64 xoredSign = d.take("xorsign") ? format->signBit() : 0;
  const U64 kept = d.take("abs") ? ~format->signBit() : ~U64{0};
  const size_t count = d.operandCount() == 4 ? 3 : 2;
  emitElements(d, type, count, {}, [&](Operand result, const Operands& sources) {
    d.compute(result, sources, Spread::Whole, [=](U64 a, U64 b, U64 c) {
      U64 chosen = floatExtreme(*format, a & kept, b & kept, greatest, nanWins);
      if (count == 3) chosen = floatExtreme(*format, chosen, c & kept, greatest, nanWins);
      return format->isNaN(chosen) ? chosen : chosen | ((a ^ b) & xoredSign);
    });
  });
}

}  // namespace

Operand flushed(Decoder& d, const FloatFormat& format, bool ftz, Operand source) {
  if (!ftz) return source;
  return d.compute(d.temporary(source.bits), {source}, Spread::Whole,
                   [format](U64 a) { return format.isNaN(a) ? format.nan() : format.flush(a); });
}

void Finish::emit(Decoder& d, const FloatFormat& format, Operand result, Operand target) const {
  if (target.index == result.index) return;
  d.compute(result, {target}, Spread::Whole, [format, finish = *this](U64 a) -> U64 {
    a = a >> format.unusedLowBits & (format.signBit() | format.nan());
    if (finish.flushes) a = format.flush(a);
    if (format.isNaN(a)) return finish.saturates ? 0 : a << format.unusedLowBits;
    if ((finish.saturates || finish.rectifies) && a & format.signBit()) return 0;
    return (finish.saturates ? std::min(a, format.one()) : a) << format.unusedLowBits;
  });
}

U64 floatExtreme(const FloatFormat& format, U64 a, U64 b, bool greatest, bool nanWins) {
  if (format.isNaN(a) || format.isNaN(b)) {
    if (!nanWins && format.isNaN(a) != format.isNaN(b)) return format.isNaN(a) ? b : a;
    return &format == &f64Format ? withF64NaN(NAN, a, b) : format.nan();
  }
  auto order = [&](U64 bits) {
    const auto magnitude = static_cast<int64_t>(bits & format.nan());
    return bits & format.signBit() ? ~magnitude : magnitude;
  };
  return (order(a) < order(b)) == greatest ? b : a;
}

U64 withF64NaN(double result, U64 a, U64 b, U64 c) {
  if (result == result) return bitsOf(result);
  for (U64 operand : {b, c, a})
    if (f64Format.isNaN(operand)) return operand | f64Quiet;
  return f64DefaultNaN;
}

void addFloatInstructions(InstructionSet& set) {
  set.addFloat({"add"},
               [](Decoder& d) { emitExact(d, 2, [](auto a, auto b, auto) { return a + b; }); });
  set.addFloat({"sub"},
               [](Decoder& d) { emitExact(d, 2, [](auto a, auto b, auto) { return a - b; }); });
  set.addFloat({"mul"},
               [](Decoder& d) { emitExact(d, 2, [](auto a, auto b, auto) { return a * b; }); });
  set.addFloat({"fma", "mad"}, decodeFusedMultiplyAdd);
  set.addFloat({"div"}, decodeDivide);
  set.addFloat({"sqrt"}, [](Decoder& d) {
    d.take("approx");
    emitExact(d, 1, [](auto a, auto, auto) { return std::sqrt(a); });
  });
  set.addFloat({"rcp"}, [](Decoder& d) {
    if (d.take("approx")) return emitApproximation(d, unary<reciprocal>);
    emitExact(d, 1, [](auto a, auto, auto) { return 1 / a; });
  });
  set.addFloat({"rsqrt"}, decodeApproximation<reciprocalRoot>);
  set.addFloat({"ex2"}, decodeApproximation<std::exp2>);
  set.addFloat({"lg2"}, decodeApproximation<std::log2>);
  set.addFloat({"sin"}, decodeApproximation<std::sin>);
  set.addFloat({"cos"}, decodeApproximation<std::cos>);
  set.addFloat({"tanh"}, decodeApproximation<std::tanh>);
  set.addFloat({"abs", "neg"}, decodeSign);
  set.addFloat({"copysign"}, decodeCopySign);
  set.addFloat({"min", "max"}, decodeExtreme);
}

}  // namespace cutec::sim
