// Conversions between double and PTX's floating-point formats, in every rounding mode.
#pragma once

#include <bit>
#include <cstdint>

namespace cutec::sim {

enum class Rounding : uint8_t { Nearest, Zero, Down, Up, NearestAway };

struct FloatFormat {
  // What the largest exponent encodes besides ordinary numbers.
  enum Specials : uint8_t { InfinityAndNaN, OneNaN, None };

  uint8_t exponentBits;
  uint8_t mantissaBits;
  Specials specials = InfinityAndNaN;
  uint8_t unusedLowBits = 0;

  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  constexpr uint64_t signBit() const { return uint64_t{1} << (exponentBits + mantissaBits); }
  constexpr uint64_t leastNormal() const { return uint64_t{1} << mantissaBits; }
  constexpr uint64_t one() const { return bias() * leastNormal(); }
  constexpr uint64_t infinity() const { return signBit() - leastNormal(); }
  // The NaN that a GPU's arithmetic makes, in every format but f64.
  constexpr uint64_t nan() const { return signBit() - 1; }
  constexpr uint64_t greatest() const {
    return specials == InfinityAndNaN ? infinity() - 1 : specials == OneNaN ? nan() - 1 : nan();
  }
  constexpr bool isNaN(uint64_t bits) const {
    return (bits & nan()) > greatest() + (specials == InfinityAndNaN);
  }
  // A subnormal number becomes a zero of its sign.
  constexpr uint64_t flush(uint64_t bits) const {
    return bits & infinity() ? bits : bits & signBit();
  }
};

inline constexpr FloatFormat f64Format{11, 52};
inline constexpr FloatFormat f32Format{8, 23};
inline constexpr FloatFormat tf32Format{8, 10, FloatFormat::InfinityAndNaN, 13};
inline constexpr FloatFormat f16Format{5, 10};
inline constexpr FloatFormat bf16Format{8, 7};
inline constexpr FloatFormat e5m2Format{5, 2};
inline constexpr FloatFormat e4m3Format{4, 3, FloatFormat::OneNaN};
// It has no sign, no zero and no subnormals, so only `cvt` knows how to read and write it.
inline constexpr FloatFormat ue8m0Format{8, 0, FloatFormat::OneNaN};
inline constexpr FloatFormat e3m2Format{3, 2, FloatFormat::None};
inline constexpr FloatFormat e2m3Format{2, 3, FloatFormat::None};
inline constexpr FloatFormat e2m1Format{2, 1, FloatFormat::None};

inline float asFloat(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
inline double asDouble(uint64_t bits) { return std::bit_cast<double>(bits); }
inline uint64_t bitsOf(double value) { return std::bit_cast<uint64_t>(value); }
inline uint64_t bitsOf(float value) {
  return value != value ? static_cast<uint32_t>(f32Format.nan()) : std::bit_cast<uint32_t>(value);
}

// It is exact, and reads only the format's own bits.
double decodeFloat(const FloatFormat& format, uint64_t bits);

// With `finite`, whatever is too large becomes the greatest number instead of infinity.
uint64_t encodeFloat(const FloatFormat& format, double value, Rounding rounding = Rounding::Nearest,
                     bool finite = false);

uint64_t encodeInteger(const FloatFormat& format, bool negative, uint64_t magnitude,
                       Rounding rounding);

double roundToIntegral(double value, Rounding rounding);

}  // namespace cutec::sim
