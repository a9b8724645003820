// PTX's types and state spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runtime/sim/ptx/floats.h"

namespace cutec::sim {

enum class Space : uint8_t { Generic, Global, Shared, SharedCluster, Local, Const, Param, Reg };

constexpr uint64_t lowBits(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

constexpr int64_t signExtend(uint64_t value, unsigned bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr uint64_t alignUp(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

struct Type {
  enum Kind : uint8_t { Predicate, Bits, Unsigned, Signed, Float };

  Kind kind = Bits;
  uint8_t bits = 0;   // Of one element.
  uint8_t count = 1;  // 2 for a packed type such as f16x2.
  const FloatFormat* format = nullptr;

  unsigned width() const { return bits * count; }
  unsigned bytes() const { return (width() + 7) / 8; }
  bool isSigned() const { return kind == Signed; }
  bool isFloat() const { return kind == Float; }
  Type element() const { return {kind, bits, 1, format}; }

  // Of an integer type, as `extend` gives them.
  uint64_t least() const { return isSigned() ? ~greatest() : 0; }
  uint64_t greatest() const { return lowBits(bits - isSigned()); }
  // The type's own bits of `value`, widened as its signedness asks.
  uint64_t extend(uint64_t value) const {
    const uint64_t sign = uint64_t{isSigned()} << (bits - 1);
    return ((value & lowBits(bits)) ^ sign) - sign;
  }
  bool less(uint64_t a, uint64_t b) const {
    const uint64_t sign = uint64_t{isSigned()} << (bits - 1);
    return ((a & lowBits(bits)) ^ sign) < ((b & lowBits(bits)) ^ sign);
  }
};

inline constexpr Type predType{Type::Predicate, 1};
inline constexpr Type b32Type{Type::Bits, 32};
inline constexpr Type b64Type{Type::Bits, 64};

// The names have no leading dot.
std::optional<Type> parseType(std::string_view name);
std::optional<Space> parseSpace(std::string_view name);

}  // namespace cutec::sim
