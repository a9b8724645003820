// `cvt`.
#include <algorithm>
#include <cmath>

#include "runtime/sim/instructions/float.h"

namespace cutec::sim {
namespace {

U64 saturate(Type to, Type from, U64 value) {
  value = from.extend(value);
  if (from.less(value, 0)) return std::max<int64_t>(value, to.least());
  return std::min(value, to.greatest());
}

std::optional<Rounding> takeIntegralRounding(Decoder& d) {
  const int index = d.takeOneOf({"rni", "rzi", "rmi", "rpi"});
  return index < 0 ? std::nullopt : std::optional(static_cast<Rounding>(index));
}

// A register that is wider than an integer result holds it extended.
void decodeIntegerToInteger(Decoder& d, Type to, Type from) {
  const Operands sources{d.source(1, from)};
  if (d.take("sat")) {
    d.compute(d.result(), sources, Spread::Whole, [=](U64 a) { return saturate(to, from, a); });
  } else {
    d.compute(d.result(), sources, Spread::Bitwise,
              [=](U64 a) { return to.extend(from.extend(a)); });
  }
}

void decodeFloatToInteger(Decoder& d, Type to, Type from) {
  const std::optional<Rounding> rounding = takeIntegralRounding(d);
  if (!rounding) d.unsupported("it needs a rounding such as `.rzi`");
  d.take("sat");
  const FloatFormat* format = from.format;
  const Operand source = flushed(d, *format, d.take("ftz") && from.bits == 32, d.source(1, from));
  const U64 forNaN = to.bits == 64 || from.bits == 64 ? to.extend(U64{1} << (to.bits - 1)) : 0;
  const double limit = std::ldexp(1, to.bits - to.isSigned());
  d.compute(d.result(), {source}, Spread::Whole, [=, rounding = *rounding](U64 a) -> U64 {
    const double value = roundToIntegral(decodeFloat(*format, a), rounding);
    if (value != value) return forNaN;
    if (value >= limit) return to.greatest();
    if (value >= 0) return static_cast<U64>(value);
    return to.isSigned() && value > -limit ? static_cast<int64_t>(value) : to.least();
  });
}

void decodeIntegerToFloat(Decoder& d, Type to, Type from) {
  const Rounding rounding = d.rounding().value_or(Rounding::Nearest);
  const Finish finish = Finish::take(d);
  const Operand result = d.result();
  const Operand target = finish.target(d, result);
  const Operands sources{d.source(1, from)};
  if (to.format == &f32Format && from.bits <= 32 && rounding == Rounding::Nearest) {
    d.compute(target, sources, Spread::Whole,
              [=](U64 a) { return bitsOf(static_cast<float>(int64_t(from.extend(a)))); });
  } else {
    d.compute(target, sources, Spread::Whole, [=](U64 a) {
      const bool negative = from.less(a, 0);
      return encodeInteger(*to.format, negative, negative ? -from.extend(a) : from.extend(a),
                           rounding);
    });
  }
  finish.emit(d, *to.format, result, target);
}

// Conversions to and from f64 keep a NaN's sign and the top of its payload.
U64 convertNaN(const FloatFormat& to, const FloatFormat& from, U64 nan) {
  if (&to == &f32Format && &from == &bf16Format) return nan << 16;
  if (&to != &f64Format && &from != &f64Format) return to.nan() << to.unusedLowBits;
  const U64 payload =
      (nan % from.leastNormal()) << (52 - from.mantissaBits) >> (52 - to.mantissaBits);
  return (nan & from.signBit() ? to.signBit() : 0) | to.infinity() | to.leastNormal() >> 1 |
         payload;
}

constexpr U64 scaleNaN = 0xff;
constexpr int scaleBias = 127;

// The power of two that is next to the magnitude, towards zero or up.
U64 encodeScale(double value, Rounding rounding, bool finite) {
  if (value != value) return scaleNaN;
  const double size = std::clamp(std::abs(value), decodeScale(0), 2 * decodeScale(scaleNaN - 1));
  const int exponent = std::ilogb(size);
  const bool rises = rounding == Rounding::Up && size != std::ldexp(1, exponent);
  return std::min<U64>(exponent + rises + scaleBias, scaleNaN - finite);
}

void decodeFloatToFloat(Decoder& d, Type to, Type from) {
  const std::optional<Rounding> integral = takeIntegralRounding(d);
  const Rounding rounding = d.rounding().value_or(Rounding::Nearest);
  const bool finite = d.take("satfinite");
  Finish finish = Finish::take(d);
  // `.ftz` concerns only f32.
  const bool flushesSource = finish.flushes && from.format == &f32Format;
  finish.flushes &= to.format == &f32Format;

  // Of two scalar sources, the first becomes the upper element.
  Operands elements;
  for (unsigned i = 0; i < to.count; ++i)
    elements.push_back(from.count == 1 ? d.source(to.count - i, from)
                                       : d.slice(d.source(1, from), i * from.bits, from.bits));

  // A pair that widens may be multiplied by a pair of scales.
  const bool scaled = to.bits > from.bits && d.take("scaled::n2::ue8m0");
  const Operand scales = scaled ? d.source(2, b32Type) : d.constant(0);

  Operands parts;
  for (Operand element : elements) {
    const Operand part = to.count == 1 ? d.result() : d.temporary(to.bits);
    const Operand target = finish.target(d, part);
    d.compute(target, {flushed(d, *from.format, flushesSource, element), scales}, Spread::Whole,
              [=, shift = 8 * parts.size()](U64 a, U64 scale) {
                double value =
                    from.format == &ue8m0Format ? decodeScale(a) : decodeFloat(*from.format, a);
                if (scaled) value *= decodeScale(scale >> shift);
                if (to.format == &ue8m0Format) return encodeScale(value, rounding, finite);
                // `.rna` only cuts a NaN short, and `.satfinite` then takes one from it.
                if (value != value && rounding == Rounding::NearestAway)
                  return ((a >> to.format->unusedLowBits) - finite) << to.format->unusedLowBits;
                if (value != value) return convertNaN(*to.format, *from.format, a);
                return encodeFloat(*to.format, integral ? roundToIntegral(value, *integral) : value,
                                   rounding, finite);
              });
    finish.emit(d, *to.format, part, target);
    parts.push_back(part);
  }
  if (to.count > 1) d.pack(d.result(), parts);
}

// It rounds away from zero if `fraction` of a last place carries when added to what is cut off.
double roundStochastically(const FloatFormat& format, double value, double fraction) {
  if (!std::isfinite(value) || value == 0) return value;
  const int last = std::max(std::ilogb(value), 1 - format.bias()) - format.mantissaBits;
  const double places = std::floor(std::ldexp(std::abs(value), -last) + fraction);
  return std::copysign(std::ldexp(places, last), value);
}

// Each element takes the random bits that lie where it would in a word of equal parts.
void decodeStochastic(Decoder& d, Type to, Type from) {
  if (to.count == 1 || from.format != &f32Format) d.unsupported("it lacks that type");
  const bool finite = d.take("satfinite");
  const Finish finish = Finish::take(d);
  const Operands sources = to.count == 4 ? d.sources(1, from) : d.sourceList(1, 2, from);
  if (sources.size() != to.count) d.unsupported("its registers do not match its type");
  const Operand random = d.source(to.count == 4 ? 2 : 3, b32Type);
  const unsigned share = 32 / to.count;
  const int used = std::min<int>(share, f32Format.mantissaBits - to.format->mantissaBits);
  Operands parts;
  for (unsigned i = 0; i < to.count; ++i) {
    parts.push_back(d.temporary(to.bits));
    const Operand target = finish.target(d, parts.back());
    d.compute(target, {sources[to.count - 1 - i], random}, Spread::Whole, [=](U64 a, U64 bits) {
      const double fraction = std::ldexp(bits >> i * share & lowBits(used), -used);
      return encodeFloat(*to.format, roundStochastically(*to.format, asFloat(a), fraction),
                         Rounding::Nearest, finite);
    });
    finish.emit(d, *to.format, parts.back(), target);
  }
  d.pack(d.result(), parts);
}

void decodeConvert(Decoder& d) {
  const Type to = d.type();
  const Type from = d.type();
  if (to.isFloat() && d.take("rs")) return decodeStochastic(d, to, from);
  if (to.isFloat())
    return from.isFloat() ? decodeFloatToFloat(d, to, from) : decodeIntegerToFloat(d, to, from);
  return from.isFloat() ? decodeFloatToInteger(d, to, from) : decodeIntegerToInteger(d, to, from);
}

void decodePack(Decoder& d) {
  const int index = d.requireOneOf({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const Type to{index % 2 ? Type::Signed : Type::Unsigned, static_cast<uint8_t>(2 << index / 2)};
  const Type from = d.type();
  Operands sources = d.sourceList(1, 2, from);
  sources.push_back(to.bits < 16 ? d.source(3, d.type()) : d.constant(0));
  d.compute(d.result(), sources, Spread::Whole, [=](U64 a, U64 b, U64 rest) {
    auto field = [&](U64 value) { return saturate(to, from, value) & lowBits(to.bits); };
    return (rest << to.bits | field(a)) << to.bits | field(b);
  });
}

}  // namespace

double decodeScale(U64 bits) {
  bits &= 0xff;
  return bits == scaleNaN ? NAN : std::ldexp(1, static_cast<int>(bits) - scaleBias);
}

void addConvertInstructions(InstructionSet& set) {
  set.add({"cvt"}, decodeConvert);
  set.add({"cvt.pack.sat"}, decodePack);
}

}  // namespace cutec::sim
