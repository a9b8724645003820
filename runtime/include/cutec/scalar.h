// The language's rules for numbers, shared by the constant folder, the plan interpreter and
// generated headers. Every function is defined for all of its operands.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace cutec {

template <class To, class From>
To bitcast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  std::memcpy(static_cast<void*>(&result), &value, sizeof result);
  return result;
}

// A 16-bit IEEE float. Conversions to it round once, to nearest even.
template <int FractionBits>
struct HalfFloat {
  uint16_t bits = 0;

  HalfFloat() = default;
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  HalfFloat(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      bits = roundReal(static_cast<double>(value));
    } else if constexpr (std::is_signed_v<T>) {
      const auto pattern = static_cast<uint64_t>(static_cast<int64_t>(value));
      bits = value < 0 ? sign | roundScaled(0 - pattern, 0) : roundScaled(pattern, 0);
    } else {
      bits = roundScaled(value, 0);
    }
  }

  static HalfFloat fromBits(uint16_t bits) { return bitcast<HalfFloat>(bits); }

  explicit operator double() const {
    const int exponent = (bits & infinity) >> FractionBits;
    const int fraction = bits & (one - 1);
    double size = fraction ? std::numeric_limits<double>::quiet_NaN() : HUGE_VAL;
    if (exponent == 0) {
      size = std::ldexp(fraction, leastExponent);
    } else if ((bits & infinity) != infinity) {
      size = std::ldexp(one + fraction, leastExponent + exponent - 1);
    }
    return bits & sign ? -size : size;
  }
  explicit operator float() const { return static_cast<float>(static_cast<double>(*this)); }

  // A double is wide enough that rounding these twice equals rounding once.
  friend HalfFloat operator+(HalfFloat a, HalfFloat b) { return double(a) + double(b); }
  friend HalfFloat operator-(HalfFloat a, HalfFloat b) { return double(a) - double(b); }
  friend HalfFloat operator*(HalfFloat a, HalfFloat b) { return double(a) * double(b); }
  friend HalfFloat operator/(HalfFloat a, HalfFloat b) { return double(a) / double(b); }
  friend HalfFloat operator-(HalfFloat a) { return fromBits(uint16_t(a.bits ^ sign)); }
  friend bool operator==(HalfFloat a, HalfFloat b) { return double(a) == double(b); }
  friend bool operator!=(HalfFloat a, HalfFloat b) { return double(a) != double(b); }
  friend bool operator<(HalfFloat a, HalfFloat b) { return double(a) < double(b); }
  friend bool operator<=(HalfFloat a, HalfFloat b) { return double(a) <= double(b); }
  friend bool operator>(HalfFloat a, HalfFloat b) { return b < a; }
  friend bool operator>=(HalfFloat a, HalfFloat b) { return b <= a; }

 private:
  static constexpr int sign = 0x8000;
  static constexpr int one = 1 << FractionBits;
  static constexpr int infinity = sign - one;
  // The smallest subnormal is 2 to this power.
  static constexpr int leastExponent = 2 - (1 << (14 - FractionBits)) - FractionBits;

  // The bits of magnitude * 2^exponent.
  static uint16_t roundScaled(uint64_t magnitude, int exponent) {
    if (magnitude == 0) return 0;
    for (; magnitude >> 63 == 0; magnitude <<= 1) --exponent;
    int dropped = 63 - FractionBits;
    if (exponent + dropped < leastExponent) dropped = leastExponent - exponent;
    if (dropped > 64) return 0;
    const uint64_t half = uint64_t{1} << (dropped - 1);
    const uint64_t rest = magnitude & (half + (half - 1));
    uint64_t kept = magnitude >> (dropped - 1) >> 1;
    kept += rest > half || (rest == half && (kept & 1));
    // The leading one, and any carry, add to the exponent field.
    kept += static_cast<uint64_t>(exponent + dropped - leastExponent) << FractionBits;
    return kept < infinity ? static_cast<uint16_t>(kept) : infinity;
  }

  static uint16_t roundReal(double value) {
    const int signBit = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return static_cast<uint16_t>(signBit | infinity | one / 2);
    if (std::isinf(value)) return static_cast<uint16_t>(signBit | infinity);
    int exponent = 0;
    const double whole = std::ldexp(std::frexp(std::fabs(value), &exponent), 53);
    return static_cast<uint16_t>(signBit |
                                 roundScaled(static_cast<uint64_t>(whole), exponent - 53));
  }
};

using Float16 = HalfFloat<10>;
using BFloat16 = HalfFloat<7>;

template <class T>
inline constexpr bool isHalfFloat = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Whether it is one of the types of narrow.h.
template <class T>
inline constexpr bool isNarrow = false;

namespace detail {

template <class T>
constexpr bool isNegative([[maybe_unused]] T value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

// Unsigned 64-bit arithmetic wraps, and is never promoted to a signed type.
template <class T>
constexpr uint64_t extend(T value) {
  return static_cast<uint64_t>(value);
}

// The C++ type in which a float's library functions are computed.
template <class T>
using Computed = std::conditional_t<isHalfFloat<T>, float, T>;

}  // namespace detail

// Integers wrap.
template <class T>
constexpr T add(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(detail::extend(a) + detail::extend(b));
  } else {
    return a + b;
  }
}

template <class T>
constexpr T sub(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(detail::extend(a) - detail::extend(b));
  } else {
    return a - b;
  }
}

template <class T>
constexpr T mul(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(detail::extend(a) * detail::extend(b));
  } else {
    return a * b;
  }
}

template <class T>
constexpr T neg(T a) {
  if constexpr (std::is_integral_v<T>) {
    return sub(T{0}, a);
  } else {
    return -a;
  }
}

template <class T>
T abs(T a) {
  if constexpr (std::is_integral_v<T>) {
    return detail::isNegative(a) ? neg(a) : a;
  } else if constexpr (isHalfFloat<T>) {
    return T::fromBits(a.bits & 0x7fff);
  } else {
    return std::fabs(a);
  }
}

// Each stores the wrapped result, and returns whether that is the true one.
template <class T>
bool checkedAdd(T a, T b, T& result) {
  return !__builtin_add_overflow(a, b, &result);
}

template <class T>
bool checkedSub(T a, T b, T& result) {
  return !__builtin_sub_overflow(a, b, &result);
}

template <class T>
bool checkedMul(T a, T b, T& result) {
  return !__builtin_mul_overflow(a, b, &result);
}

template <class To, class From>
bool checkedConvert(From value, To& result) {
  result = static_cast<To>(value);
  return detail::extend(result) == detail::extend(value) &&
         detail::isNegative(result) == detail::isNegative(value);
}

// Python's `%`. An integer divisor of zero, which callers report first, gives 0 here, in floorDiv
// and in ceilDiv.
template <class T>
T mod(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0 || (detail::isNegative(b) && b == static_cast<T>(-1))) return 0;
    const auto rest = static_cast<T>(a % b);
    return rest != 0 && detail::isNegative(rest) != detail::isNegative(b) ? add(rest, b) : rest;
  } else if constexpr (isHalfFloat<T>) {
    return mod(float(a), float(b));
  } else {
    const T rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
}

// Python's `//`. A float divisor of zero gives what `/` does.
template <class T>
T floorDiv(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (detail::isNegative(b) && b == static_cast<T>(-1)) return neg(a);
    return static_cast<T>(a / b - (a % b != 0 && detail::isNegative(a) != detail::isNegative(b)));
  } else if constexpr (isHalfFloat<T>) {
    return floorDiv(float(a), float(b));
  } else {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T nearlyWhole = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0));
    if (nearlyWhole == 0) return std::copysign(T{0}, a / b);
    const T below = std::floor(nearlyWhole);
    return nearlyWhole - below > T(0.5) ? below + 1 : below;
  }
}

template <class T>
T ceilDiv(T a, T b) {
  return add(floorDiv(a, b), static_cast<T>(mod(a, b) != 0));
}

// A count that is negative, or the width or more, shifts every bit out.
template <class T>
constexpr T shl(T a, T count) {
  if (detail::extend(count) >= sizeof(T) * 8) return 0;
  return static_cast<T>(detail::extend(a) << count);
}

template <class T>
constexpr T shr(T a, T count) {
  if (detail::extend(count) >= sizeof(T) * 8) return static_cast<T>(-int{detail::isNegative(a)});
  return static_cast<T>(a >> count);
}

// For floats, one NaN is ignored and -0 is less than +0.
template <class T>
T min(T a, T b) {
  if constexpr (!std::is_integral_v<T>) {
    if (std::isnan(double(a)) || (a == b && std::signbit(double(b)))) return b;
  }
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  if constexpr (!std::is_integral_v<T>) {
    if (std::isnan(double(a)) || (a == b && std::signbit(double(a)))) return b;
  }
  return a < b ? b : a;
}

// Floats only.
template <class T>
T pow(T a, T b) {
  return std::pow(detail::Computed<T>(a), detail::Computed<T>(b));
}

// a * b + c for floats, rounded once.
template <class T>
T fma(T a, T b, T c) {
  if constexpr (isHalfFloat<T>) {
    // The product is exact. An inexact sum is made odd, so that it cannot look like a tie.
    const double product = double(a) * double(b);
    const double sum = product + double(c);
    const double added = sum - product;
    const double error = (product - (sum - added)) + (double(c) - added);
    if (!std::isfinite(sum) || error == 0 || (bitcast<uint64_t>(sum) & 1)) return sum;
    return std::nextafter(sum, error < 0 ? -HUGE_VAL : HUGE_VAL);
  } else {
    return std::fma(a, b, c);
  }
}

// By value. Integers wrap; a float becomes an integer by truncating and saturating, and NaN gives
// 0.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (isNarrow<From>) {
    return convert<To>(value.widened());
  } else if constexpr (isHalfFloat<From>) {
    return convert<To>(double(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// The length of Python's range(start, stop, step). A zero step gives 0.
template <class T>
constexpr uint64_t tripCount(T start, T stop, T step) {
  using detail::extend;
  if (detail::isNegative(step)) {
    return start > stop ? (extend(start) - extend(stop) - 1) / (0 - extend(step)) + 1 : 0;
  }
  return step != 0 && start < stop ? (extend(stop) - extend(start) - 1) / extend(step) + 1 : 0;
}

}  // namespace cutec
