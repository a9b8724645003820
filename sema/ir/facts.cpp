#include "sema/ir/facts.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "sema/ir/builder.h"

namespace cutec::ir {
namespace {

constexpr uint64_t topBit = uint64_t{1} << 63;

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

uint64_t commonDivisor(uint64_t a, uint64_t b) { return a == 1 || b == 1 ? 1 : std::gcd(a, b); }

uint64_t productDivisor(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return uint64_t{1} << std::min(63, std::countr_zero(a) + std::countr_zero(b));
}

Wide roundDown(Wide value, uint64_t multiple) {
  if (std::has_single_bit(multiple)) return value & -Wide{multiple};
  return floorDivide(value, multiple) * multiple;
}

// Moves the bounds inwards to multiples of the divisor. They cross if there is no such value.
Facts tightened(Facts facts) {
  if (facts.divisor == 0) return {std::max<Wide>(facts.min, 0), std::min<Wide>(facts.max, 0), 0};
  if (facts.divisor > 1) {
    facts.min = -roundDown(-facts.min, facts.divisor);
    facts.max = roundDown(facts.max, facts.divisor);
  }
  return facts.min == facts.max ? exactly(facts.min) : facts;
}

Facts hull(Wide a, Wide b, Wide c, Wide d, uint64_t divisor) {
  return {std::min({a, b, c, d}), std::max({a, b, c, d}), divisor};
}

Facts negated(const Facts& a) { return {-a.max, -a.min, a.divisor}; }

Facts product(const Facts& a, const Facts& b) {
  const uint64_t divisor = productDivisor(a.divisor, b.divisor);
  if (a.min >= 0 && b.min >= 0) return {multiply(a.min, b.min), multiply(a.max, b.max), divisor};
  return hull(multiply(a.min, b.min), multiply(a.min, b.max), multiply(a.max, b.min),
              multiply(a.max, b.max), divisor);
}

// A divisor of zero gives no value, so it adds nothing.
Facts quotient(const Facts& a, const Facts& b) {
  if (b.min < 0 && b.max > 0) {
    return Facts::join(quotient(a, {b.min, -1, 1}), quotient(a, {1, b.max, 1}));
  }
  if (b.min < 0) return quotient(negated(a), negated(b));
  const Wide least = std::max<Wide>(b.min, 1);
  const Wide most = std::max<Wide>(b.max, 1);
  const bool isExact = least == most && isMultiple(a, most);
  return {floorDivide(a.min, a.min < 0 ? least : most),
          floorDivide(a.max, a.max < 0 ? most : least),
          isExact ? a.divisor / static_cast<uint64_t>(most) : 1};
}

Facts remainder(const Facts& a, const Facts& b) {
  Facts result{std::min<Wide>(b.min + 1, 0), std::max<Wide>(b.max - 1, 0),
               commonDivisor(a.divisor, b.divisor)};
  if (a.min >= 0) result.max = std::min(result.max, a.max);
  return result;
}

// The least 2^n - 1 such that both lie in [-2^n, 2^n - 1].
Wide valueBits(const Facts& a, const Facts& b) {
  const auto largest = static_cast<uint64_t>(std::max({a.max, b.max, ~a.min, ~b.min}));
  return (Wide{1} << std::bit_width(largest)) - 1;
}

Facts bitwiseAnd(const Facts& a, const Facts& b) {
  const uint64_t divisor =
      a.divisor && b.divisor ? std::max(lowestBit(a.divisor), lowestBit(b.divisor)) : 0;
  if (a.min >= 0 && b.min >= 0) return {0, std::min(a.max, b.max), divisor};
  if (a.min >= 0 || b.min >= 0) return {0, a.min >= 0 ? a.max : b.max, divisor};
  return {~valueBits(a, b), std::max(a.max, b.max), divisor};
}

Facts bitwiseOr(const Facts& a, const Facts& b, bool exclusive) {
  const uint64_t divisor = lowestBit(a.divisor | b.divisor);
  const Wide mask = valueBits(a, b);
  if (a.min < 0 || b.min < 0) return {~mask, mask, divisor};
  return {exclusive ? 0 : std::max(a.min, b.min), std::min(mask, a.max + b.max), divisor};
}

Facts shifted(Opcode opcode, DType type, const Facts& a, const Facts& count) {
  const int width = bitWidth(type);
  const auto least = static_cast<int>(std::clamp<Wide>(count.min, 0, width));
  const auto most = count.min < 0 ? width : static_cast<int>(std::min<Wide>(count.max, width));
  if (opcode == Opcode::Shr) {
    const uint64_t kept = most < 64 ? lowestBit(a.divisor) >> most : 0;
    return hull(a.min >> least, a.min >> most, a.max >> least, a.max >> most,
                std::max<uint64_t>(kept, 1));
  }
  if (least == width) return exactly(0);
  const Wide lowest = most == width ? 0 : Wide{1} << least;
  return product(a, {lowest, Wide{1} << std::min(most, width - 1), uint64_t{1} << least});
}

Facts truth(bool always, bool never) { return always || never ? exactly(always) : Facts{0, 1, 1}; }

bool excludes(const Facts& a, const Facts& b) {
  return a.max < b.min || (b.min == b.max && a.divisor > 1 && b.divisor % a.divisor != 0);
}

}  // namespace

Facts Facts::of(Type type) {
  if (type.isVector() || isFloat(type.element) || isStorage(type.element)) return {};
  const Wide count = Wide{1} << bitWidth(type.element);
  return isSigned(type.element) ? Facts{-count / 2, count / 2 - 1, 1} : Facts{0, count - 1, 1};
}

Facts Facts::join(const Facts& a, const Facts& b) {
  return {std::min(a.min, b.min), std::max(a.max, b.max), commonDivisor(a.divisor, b.divisor)};
}

bool Facts::fits(DType type) const {
  const Facts all = of(type);
  return min >= all.min && max <= all.max;
}

Wide floorDivide(Wide a, Wide b) {
  const Wide truncated = a / b;
  return truncated - ((a < 0) != (b < 0) && truncated * b != a);
}

Wide multiply(Wide a, Wide b) {
  if (a == static_cast<int64_t>(a) && b == static_cast<int32_t>(b)) return a * b;
  using Unsigned = unsigned __int128;
  Unsigned size = 0;
  constexpr Unsigned limit = Unsigned{1} << 100;
  if (__builtin_mul_overflow(Unsigned(magnitude(a)), Unsigned(magnitude(b)), &size)) size = limit;
  const auto result = static_cast<Wide>(std::min(size, limit));
  return (a < 0) != (b < 0) ? -result : result;
}

Facts exactly(Wide value) {
  const Wide size = magnitude(value);
  return {value, value, size >> 64 ? 1 : static_cast<uint64_t>(size)};
}

Facts alignedTo(uint64_t alignment) {
  return {0, ~uint64_t{0}, alignment ? lowestBit(alignment) : topBit};
}

Facts refine(Type type, const Facts& known, const Facts& more) {
  if (type.isPointer()) {
    return alignedTo(std::max(alignedTo(known.divisor).divisor, alignedTo(more.divisor).divisor));
  }
  if (!hasRange(type)) return known;
  uint64_t divisor = 0;
  if (known.divisor && more.divisor &&
      __builtin_mul_overflow(known.divisor / commonDivisor(known.divisor, more.divisor),
                             more.divisor, &divisor)) {
    divisor = known.divisor;
  }
  const Facts both =
      tightened({std::max(known.min, more.min), std::min(known.max, more.max), divisor});
  return both.min <= both.max ? both : known;
}

Facts unboundedFacts(Opcode opcode, DType type, const Facts& a, const Facts& b) {
  switch (opcode) {
    case Opcode::Add: return {a.min + b.min, a.max + b.max, commonDivisor(a.divisor, b.divisor)};
    case Opcode::Sub: return {a.min - b.max, a.max - b.min, commonDivisor(a.divisor, b.divisor)};
    case Opcode::Mul: return product(a, b);
    case Opcode::FloorDiv: return quotient(a, b);
    case Opcode::CeilDiv: return negated(quotient(negated(a), b));
    case Opcode::Mod: return remainder(a, b);
    case Opcode::Min:
      return {std::min(a.min, b.min), std::min(a.max, b.max), commonDivisor(a.divisor, b.divisor)};
    case Opcode::Max:
      return {std::max(a.min, b.min), std::max(a.max, b.max), commonDivisor(a.divisor, b.divisor)};
    case Opcode::And: return bitwiseAnd(a, b);
    case Opcode::Or:
    case Opcode::Xor: return bitwiseOr(a, b, opcode == Opcode::Xor);
    case Opcode::Shl:
    case Opcode::Shr: return shifted(opcode, type, a, b);
    case Opcode::Eq: return truth(false, excludes(a, b) || excludes(b, a));
    case Opcode::Ne: return truth(excludes(a, b) || excludes(b, a), false);
    case Opcode::Lt: return truth(a.max < b.min, a.min >= b.max);
    case Opcode::Le: return truth(a.max <= b.min, a.min > b.max);
    case Opcode::Neg: return negated(a);
    case Opcode::Not: {
      const Wide allOnes = isSigned(type) ? -1 : Facts::of(type).max;
      return {allOnes - a.max, allOnes - a.min, 1};
    }
    case Opcode::Abs:
      return {std::max<Wide>({a.min, -a.max, 0}), std::max(-a.min, a.max), a.divisor};
    default: return Facts::of(type);
  }
}

Facts boundedFacts(const Facts& unbounded, DType type, Overflow& overflow) {
  if (unbounded.fits(type)) {
    overflow = Overflow::Never;
    return tightened(unbounded);
  }
  const Facts all = Facts::of(type);
  if (overflow != Overflow::Wrap) return refine(type, all, unbounded);
  return tightened({all.min, all.max, lowestBit(unbounded.divisor)});
}

uint64_t possibleBits(const Value* value, int depth) {
  if (value->isConstant()) return value->bits;
  if (value->facts.min < 0) return UINT64_MAX;
  const int width = std::bit_width(static_cast<uint64_t>(value->facts.max));
  const uint64_t allowed =
      llvm::maskTrailingOnes<uint64_t>(width) & (0 - lowestBit(value->facts.divisor));
  const Op* op = depth > 0 ? value->op : nullptr;
  if (!op) return allowed;
  const auto of = [&](size_t operand) { return possibleBits(op->operands[operand], depth - 1); };
  switch (op->opcode) {
    case Opcode::Assume: return allowed & of(0);
    case Opcode::And: return allowed & of(0) & of(1);
    case Opcode::Or:
    case Opcode::Xor: return allowed & (of(0) | of(1));
    case Opcode::Add: {
      const uint64_t a = of(0), b = of(1);
      return (a & b) == 0 ? allowed & (a | b) : allowed;
    }
    case Opcode::Mul: {
      const Value* factor = op->operands[1];
      const bool shifts = factor->isConstant() && std::has_single_bit(factor->bits);
      return shifts ? allowed & (of(0) * factor->bits) : allowed;
    }
    default: return allowed;
  }
}

Term Term::of(Value* value, const Function* function) {
  if (value->isConstant()) return {nullptr, Builder::integerOf(value), true};
  const Op* sum = definedBy(value, Opcode::Add, function);
  if (!sum || !sum->operands[1]->isConstant() || sum->overflow == Overflow::Checked) {
    return {value, 0, true};
  }
  return {sum->operands[0], Builder::integerOf(sum->operands[1]), sum->overflow == Overflow::Never};
}

Facts Builder::indexFacts(const Value* start, const Value* stop, const Value* step) {
  const Facts& first = start->facts;
  Facts visited{first.min, first.max, commonDivisor(first.divisor, step->facts.divisor)};
  if (step->facts.max > 0) visited.max = stop->facts.max - 1;
  if (step->facts.min < 0) visited.min = stop->facts.min + 1;
  if (step->facts.max > 0 && step->facts.min < 0) visited = Facts::join(visited, first);
  return refine(start->type, Facts::of(start->type), visited);
}

}  // namespace cutec::ir
