// The rules of scalar.h for a type that is known only at run time. A number is held in 64 bits:
// an integer extended by its sign, a Bool as 0 or 1, and a float in its own format.
#pragma once

#include <cutec/dtype.h>
#include <cutec/narrow.h>
#include <cutec/scalar.h>

namespace cutec {

// In the order of the IR's first opcodes. Modules store these numbers.
// clang-format off
enum class ScalarOp : uint8_t {
  Add, Sub, Mul, Div, FloorDiv, Mod, CeilDiv, Pow, Min, Max, And, Or, Xor, Shl, Shr,
  Eq, Ne, Lt, Le, Neg, Not, Abs, Fma,
};
// clang-format on

// Calls `function` with a zero of the C++ type, which is not a storage type.
template <class Function>
auto withScalarType(DType type, Function function) {
  switch (type) {
    case DType::Bool: return function(false);
    case DType::I8: return function(int8_t{});
    case DType::I16: return function(int16_t{});
    case DType::I32: return function(int32_t{});
    case DType::I64: return function(int64_t{});
    case DType::U8: return function(uint8_t{});
    case DType::U16: return function(uint16_t{});
    case DType::U32: return function(uint32_t{});
    case DType::U64: return function(uint64_t{});
    case DType::F16: return function(Float16{});
    case DType::BF16: return function(BFloat16{});
    case DType::F32: return function(float{});
    default: break;
  }
  return function(double{});
}

template <class T>
uint64_t toBits(T value) {
  if constexpr (std::is_integral_v<T>) {
    return detail::extend(value);
  } else if constexpr (isHalfFloat<T>) {
    return value.bits;
  } else {
    return bitcast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(value);
  }
}

// Reads only the type's own bits.
template <class T>
T fromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, bool>) {
    return bits & 1;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else if constexpr (isHalfFloat<T>) {
    return T::fromBits(static_cast<uint16_t>(bits));
  } else {
    return bitcast<T>(static_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(bits));
  }
}

// The number of this type whose own bits are the low ones of `bits`: a wrap, or a bitcast.
constexpr uint64_t wrapBits(DType type, uint64_t bits) {
  const uint64_t top = uint64_t{1} << (bitWidth(type) - 1);
  bits &= top + (top - 1);
  return isSigned(type) ? (bits ^ top) - top : bits;
}

namespace detail {

template <class T>
uint64_t applyScalar(ScalarOp op, T a, T b, [[maybe_unused]] T c) {
  switch (op) {
    case ScalarOp::Add: return toBits(cutec::add(a, b));
    case ScalarOp::Sub: return toBits(cutec::sub(a, b));
    case ScalarOp::Mul: return toBits(cutec::mul(a, b));
    case ScalarOp::FloorDiv: return toBits(cutec::floorDiv(a, b));
    case ScalarOp::Mod: return toBits(cutec::mod(a, b));
    case ScalarOp::Min: return toBits(cutec::min(a, b));
    case ScalarOp::Max: return toBits(cutec::max(a, b));
    case ScalarOp::Eq: return a == b;
    case ScalarOp::Ne: return a != b;
    case ScalarOp::Lt: return a < b;
    case ScalarOp::Le: return a <= b;
    case ScalarOp::Neg: return toBits(cutec::neg(a));
    case ScalarOp::Abs: return toBits(cutec::abs(a));
    default: break;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case ScalarOp::CeilDiv: return toBits(cutec::ceilDiv(a, b));
      case ScalarOp::And: return toBits(a) & toBits(b);
      case ScalarOp::Or: return toBits(a) | toBits(b);
      case ScalarOp::Xor: return toBits(a) ^ toBits(b);
      case ScalarOp::Shl: return toBits(cutec::shl(a, b));
      case ScalarOp::Shr: return toBits(cutec::shr(a, b));
      case ScalarOp::Not: return ~toBits(a);
      default: return 0;
    }
  } else {
    switch (op) {
      case ScalarOp::Div: return toBits(a / b);
      case ScalarOp::Pow: return toBits(cutec::pow(a, b));
      case ScalarOp::Fma: return toBits(cutec::fma(a, b, c));
      default: return 0;
    }
  }
}

}  // namespace detail

// `type` is that of the operands. An operation that the type lacks gives 0.
inline uint64_t applyScalar(ScalarOp op, DType type, uint64_t a, uint64_t b = 0, uint64_t c = 0) {
  const auto apply = [&](auto zero) {
    using T = decltype(zero);
    return detail::applyScalar(op, fromBits<T>(a), fromBits<T>(b), fromBits<T>(c));
  };
  if (type == DType::F16) return apply(Float16{});
  if (type == DType::BF16) return apply(BFloat16{});
  if (type == DType::F32) return apply(float{});
  if (type == DType::F64) return apply(double{});
  // A narrower integer's result is the wrapped 64-bit one.
  return wrapBits(type, isSigned(type) ? apply(int64_t{}) : apply(uint64_t{}));
}

inline uint64_t convertScalar(DType from, DType to, uint64_t bits) {
  const auto from64 = [to](auto value) {
    return withScalarType(to,
                          [value](auto zero) { return toBits(convert<decltype(zero)>(value)); });
  };
  if (from == to) return bits;
  if (isStorage(from)) {
    const float value = detail::decodeNarrow(from, static_cast<uint32_t>(bits));
    return convertScalar(widened(from), to,
                         from == DType::I4 ? toBits(static_cast<int32_t>(value)) : toBits(value));
  }
  if (to == DType::I4 && !isFloat(from)) return bits & 15;
  if (isStorage(to))
    return detail::encodeNarrow(to, fromBits<float>(convertScalar(from, DType::F32, bits)));
  if (isSigned(from)) return from64(fromBits<int64_t>(bits));
  if (!isFloat(from)) return from64(bits);
  return from64(withScalarType(
      from, [bits](auto zero) { return convert<double>(fromBits<decltype(zero)>(bits)); }));
}

// Whether converting between two integer types changes the number.
constexpr bool convertOverflows(DType from, DType to, uint64_t bits) {
  return wrapBits(to, bits) != bits || (isSigned(from) != isSigned(to) && bits >> 63 != 0);
}

// Whether an integer Add, Sub or Mul wraps.
inline bool scalarOverflows(ScalarOp op, DType type, uint64_t a, uint64_t b) {
  const auto overflows = [&](auto result) {
    using T = decltype(result);
    const auto checked = op == ScalarOp::Add   ? checkedAdd<T>
                         : op == ScalarOp::Sub ? checkedSub<T>
                                               : checkedMul<T>;
    return !checked(fromBits<T>(a), fromBits<T>(b), result) ||
           wrapBits(type, toBits(result)) != toBits(result);
  };
  return isSigned(type) ? overflows(int64_t{}) : overflows(uint64_t{});
}

constexpr uint64_t tripCount(DType type, uint64_t start, uint64_t stop, uint64_t step) {
  if (!isSigned(type)) return tripCount(start, stop, step);
  return tripCount(static_cast<int64_t>(start), static_cast<int64_t>(stop),
                   static_cast<int64_t>(step));
}

}  // namespace cutec
