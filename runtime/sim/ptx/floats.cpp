#include "runtime/sim/ptx/floats.h"

#include <algorithm>
#include <cmath>

namespace cutec::sim {
namespace {

// These three are inlined so that the common formats get code of their own.

// Rounds `significand * 2^exponent`.
[[gnu::always_inline]] inline uint64_t pack(const FloatFormat& format, bool negative,
                                            uint64_t significand, int exponent, Rounding rounding,
                                            bool finite) {
  const uint64_t sign = negative ? format.signBit() : 0;
  if (significand == 0) return sign << format.unusedLowBits;

  const int zeros = std::countl_zero(significand);
  significand <<= zeros;
  const int biased = exponent + 63 - zeros + format.bias();
  const int dropped = 63 - format.mantissaBits + std::max(1 - biased, 0);
  const uint64_t kept = dropped < 64 ? significand >> dropped : 0;
  const uint64_t fraction = dropped <= 64 ? significand << (64 - dropped) : 1;

  constexpr uint64_t half = uint64_t{1} << 63;
  const bool outward = rounding == (negative ? Rounding::Down : Rounding::Up);
  const bool nearest = rounding == Rounding::Nearest || rounding == Rounding::NearestAway;
  const bool tieRises = rounding == Rounding::NearestAway || (kept & 1);
  const bool rises = nearest ? fraction > half - tieRises : outward && fraction != 0;

  // A normal number's leading bit adds the last one to its exponent.
  uint64_t magnitude = std::max(biased - 1, 0) * format.leastNormal() + kept + rises;
  if (magnitude > format.greatest()) {
    const bool infinite = !finite && (nearest || outward) && format.specials != FloatFormat::None;
    magnitude = format.greatest() + infinite;
  }
  return (sign | magnitude) << format.unusedLowBits;
}

[[gnu::always_inline]] inline uint64_t encode(const FloatFormat& format, double value,
                                              Rounding rounding, bool finite) {
  if (value != value) return format.nan() << format.unusedLowBits;
  const uint64_t bits = bitsOf(value);
  const int exponent = static_cast<int>((bits & f64Format.infinity()) >> 52);
  const uint64_t significand = bits % f64Format.leastNormal() + (uint64_t{exponent != 0} << 52);
  return pack(format, std::signbit(value), significand, std::max(exponent, 1) - 1075,
              std::isinf(value) ? Rounding::Nearest : rounding, finite);
}

[[gnu::always_inline]] inline double decode(const FloatFormat& format, uint64_t bits) {
  bits >>= format.unusedLowBits;
  const uint64_t magnitude = bits & format.nan();
  const uint64_t sign = uint64_t{(bits & format.signBit()) != 0} << 63;
  const uint64_t widened = magnitude << (52 - format.mantissaBits);
  if (magnitude > format.greatest()) return asDouble(sign | f64Format.infinity() | widened);
  if (magnitude >= format.leastNormal())
    return asDouble(sign | (widened + (uint64_t(1023 - format.bias()) << 52)));
  const double unit = asDouble(uint64_t(1024 - format.bias() - format.mantissaBits) << 52);
  return asDouble(sign | bitsOf(static_cast<int>(magnitude) * unit));
}

}  // namespace

double decodeFloat(const FloatFormat& format, uint64_t bits) {
  if (&format == &f32Format) return asFloat(bits);
  if (&format == &bf16Format) return asFloat(bits << 16);
  if (&format == &f16Format) return decode(f16Format, bits);
  if (&format == &f64Format) return asDouble(bits);
  return decode(format, bits);
}

uint64_t encodeFloat(const FloatFormat& format, double value, Rounding rounding, bool finite) {
  if (&format == &f64Format) return bitsOf(value);
  if (rounding == Rounding::Nearest && !finite) {
    if (&format == &f32Format) return bitsOf(static_cast<float>(value));
    if (&format == &f16Format) return encode(f16Format, value, Rounding::Nearest, false);
    if (&format == &bf16Format) return encode(bf16Format, value, Rounding::Nearest, false);
  }
  return encode(format, value, rounding, finite);
}

uint64_t encodeInteger(const FloatFormat& format, bool negative, uint64_t magnitude,
                       Rounding rounding) {
  return pack(format, negative, magnitude, 0, rounding, false);
}

double roundToIntegral(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::Nearest: return std::rint(value);
    case Rounding::Zero: return std::trunc(value);
    case Rounding::Down: return std::floor(value);
    case Rounding::Up: return std::ceil(value);
    case Rounding::NearestAway: break;
  }
  return std::round(value);
}

}  // namespace cutec::sim
