// The storage types: numbers that are kept and converted, but have no arithmetic of their own.
// A conversion goes through float, or through an integer for Int4.
#pragma once

#include "dtype.h"
#include "scalar.h"

namespace cutec {

namespace detail {

// A signed float of at most 8 bits. It rounds to nearest even, and saturates.
struct MiniFloat {
  int exponentBits;
  int fractionBits;
  uint32_t greatest;  // The bits of the greatest finite number.
  bool hasInfinity = false;

  int leastExponent() const { return 2 - (1 << (exponentBits - 1)); }
  uint32_t sign() const { return 1U << (exponentBits + fractionBits); }

  float decode(uint32_t bits) const {
    const uint32_t magnitude = bits & (sign() - 1);
    const uint32_t binade = magnitude >> fractionBits ? (magnitude >> fractionBits) - 1 : 0;
    float size = std::ldexp(static_cast<float>(magnitude - (binade << fractionBits)),
                            leastExponent() + static_cast<int>(binade) - fractionBits);
    if (magnitude > greatest) size = hasInfinity && magnitude == greatest + 1 ? HUGE_VALF : NAN;
    return bits & sign() ? -size : size;
  }

  uint32_t encode(float value) const {
    // This is the greatest number in a format that has no NaN.
    if (std::isnan(value)) return sign() - 1;
    const float size = std::fmin(std::fabs(value), decode(greatest));
    const int exponent = max(std::ilogb(size), leastExponent());
    const float units = std::ldexp(size, fractionBits - exponent);
    auto kept = static_cast<uint32_t>(units);
    const float rest = units - static_cast<float>(kept);
    kept += rest > 0.5F || (rest == 0.5F && (kept & 1));
    kept += static_cast<uint32_t>(exponent - leastExponent()) << fractionBits;
    return std::signbit(value) ? sign() | kept : kept;
  }
};

constexpr MiniFloat miniFloat(DType type) {
  switch (type) {
    case DType::F8E4M3FN: return {4, 3, 0x7e};
    case DType::F8E5M2: return {5, 2, 0x7b, true};
    case DType::F8E4M3: return {4, 3, 0x77, true};
    case DType::F6E2M3FN: return {2, 3, 0x1f};
    case DType::F6E3M2FN: return {3, 2, 0x1f};
    default: return {2, 1, 0x7};
  }
}

inline float decodeNarrow(DType type, uint32_t bits) {
  switch (type) {
    case DType::TF32: return bitcast<float>(bits);
    case DType::I4: return static_cast<float>(static_cast<int>((bits & 15) ^ 8) - 8);
    case DType::F8E8M0FNU:
      return bits == 0xff ? NAN : std::ldexp(1.0F, static_cast<int>(bits) - 127);
    default: return miniFloat(type).decode(bits);
  }
}

inline uint32_t encodeNarrow(DType type, float value) {
  const auto bits = bitcast<uint32_t>(value);
  switch (type) {
    case DType::TF32:
      return (std::isnan(value) ? 0x7fffffff : bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
    case DType::I4: return static_cast<uint32_t>(min(max(convert<int>(value), -8), 7)) & 15;
    case DType::F8E8M0FNU:  // The magnitude rounds up, so that a scaled block never overflows.
      if (std::fabs(value) <= 0x1p-127F) return 0;
      return min(((bits & 0x7fffffff) + 0x7fffff) >> 23, 0xffU);
    default: return miniFloat(type).encode(value);
  }
}

}  // namespace detail

// One number. In a tensor, those of fewer than 8 bits are packed, the first in the lowest bits.
template <DType Type>
struct Narrow {
  using Bits = std::conditional_t<Type == DType::TF32, uint32_t, uint8_t>;
  static constexpr DType dtype = Type;
  Bits bits = 0;

  Narrow() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Narrow(T value) {
    if constexpr (Type == DType::I4 && std::is_integral_v<T>) {
      bits = static_cast<Bits>(detail::extend(value) & 15);
    } else {
      bits = static_cast<Bits>(detail::encodeNarrow(Type, static_cast<float>(value)));
    }
  }

  static Narrow fromBits(Bits bits) {
    return bitcast<Narrow>(static_cast<Bits>(bits & ~0U >> (32 - elementBits(Type))));
  }

  explicit operator float() const { return detail::decodeNarrow(Type, bits); }
  // What its arithmetic works on.
  auto widened() const {
    return static_cast<std::conditional_t<Type == DType::I4, int32_t, float>>(float(*this));
  }
};

template <DType Type>
inline constexpr bool isNarrow<Narrow<Type>> = true;

using TFloat32 = Narrow<DType::TF32>;
using Float8E4M3FN = Narrow<DType::F8E4M3FN>;
using Float8E5M2 = Narrow<DType::F8E5M2>;
using Float8E4M3 = Narrow<DType::F8E4M3>;
using Float8E8M0FNU = Narrow<DType::F8E8M0FNU>;
using Float6E2M3FN = Narrow<DType::F6E2M3FN>;
using Float6E3M2FN = Narrow<DType::F6E3M2FN>;
using Float4E2M1FN = Narrow<DType::F4E2M1FN>;
using Int4 = Narrow<DType::I4>;

}  // namespace cutec
