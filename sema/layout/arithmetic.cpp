#include "sema/layout/arithmetic.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <numeric>

#include "sema/ir/facts.h"

namespace cutec::layout {
namespace {

using ir::Opcode;
using ir::Overflow;
using ir::Wide;

Int staticResult(Wide result) {
  if (result != static_cast<int64_t>(result)) throw Error{"a result does not fit 64 bits"};
  return static_cast<int64_t>(result);
}

bool isFixed(Int a) { return a.isStatic() || a.isLiteral; }

DType typeOf(Int dynamic) {
  const DType type = dynamic.value->type.element;
  return bitWidth(type) < 32 ? DType::I32 : type;
}

// The dynamic operands' type, or I64 if that cannot hold both.
DType commonType(Int a, Int b) {
  if (a.isStatic()) std::swap(a, b);
  const DType type = typeOf(a);
  return (b.isStatic() ? b.facts().fits(type) : typeOf(b) == type) ? type : DType::I64;
}

// The range of an Add, Sub or Mul of operands that fit 64 signed bits.
ir::Facts rangeOf(Opcode opcode, const ir::Facts& a, const ir::Facts& b) {
  if (opcode == Opcode::Add) return {a.min + b.min, a.max + b.max};
  if (opcode == Opcode::Sub) return {a.min - b.max, a.max - b.min};
  const auto [least, most] =
      std::minmax({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  return {least, most};
}

void checkDivisor(Int b) {
  const ir::Facts facts = b.facts();
  if (facts.min == 0 && facts.max == 0) throw Error{"division by zero"};
}

}  // namespace

ir::Facts Int::facts() const {
  if (value) return value->facts;
  return {number, number, static_cast<uint64_t>(number < 0 ? -Wide(number) : number)};
}

int64_t Int::possibleBits() const {
  if (!value) return number;
  return static_cast<int64_t>(ir::possibleBits(value) & (0 - ir::lowestBit(value->facts.divisor)));
}

ir::Value* Arithmetic::operand(Int a, DType type) {
  if (a.isStatic()) return builder_.integer(type, a.number);
  checkUse(a);
  return a.value->type.element == type ? a.value : builder_.cast(a.value, type);
}

Int Arithmetic::emit(Opcode opcode, Int a, Int b, DType type, Overflow overflow) {
  ir::Value* left = operand(a, type);
  ir::Value* result = builder_.binary(opcode, left, operand(b, type), overflow);
  return {result, isFixed(a) && isFixed(b)};
}

Int Arithmetic::emit(Opcode opcode, Int a, Int b) {
  return emit(opcode, a, b, commonType(a, b), Overflow::Wrap);
}

Int Arithmetic::emitGrowing(Opcode opcode, Int a, Int b, Width width) {
  const ir::Facts left = a.facts(), right = b.facts();
  const auto fits = [&](DType type) {
    return left.fits(type) && right.fits(type) && rangeOf(opcode, left, right).fits(type);
  };
  if (width == Width::Wide) {
    const bool isNarrow = !a.hasWideType() && !b.hasWideType() && fits(DType::I32);
    return emit(opcode, a, b, isNarrow ? DType::I32 : DType::I64, Overflow::Never);
  }
  const DType type = commonType(a, b);
  const bool areKnown = left.min == left.max && right.min == right.max;
  if (areKnown && type != DType::U64 && !fits(type))
    throw Error{substitute("a result does not fit {}", {info(type).name})};
  return emit(opcode, a, b, type, width == Width::Exact ? Overflow::Checked : Overflow::Never);
}

Int Arithmetic::add(Int a, Int b, Width width) {
  if (a.isStatic() && b.isStatic()) return staticResult(Wide(a.number) + b.number);
  if (a.isStatic()) std::swap(a, b);
  return b.is(0) ? a : emitGrowing(Opcode::Add, a, b, width);
}

Int Arithmetic::subtract(Int a, Int b, Width width) {
  if (a.isStatic() && b.isStatic()) return staticResult(Wide(a.number) - b.number);
  return b.is(0) ? a : emitGrowing(Opcode::Sub, a, b, width);
}

Int Arithmetic::multiply(Int a, Int b, Width width) {
  if (a.isStatic() && b.isStatic()) return staticResult(Wide(a.number) * b.number);
  if (a.isStatic()) std::swap(a, b);
  if (b.is(0)) return 0;
  return b.is(1) ? a : emitGrowing(Opcode::Mul, a, b, width);
}

Int Arithmetic::floorDiv(Int a, Int b) {
  checkDivisor(b);
  if (b.is(1) || a.is(0)) return a;
  if (b.is(-1)) return subtract(0, a);
  if (a.isStatic() && b.isStatic()) return llvm::divideFloorSigned(a.number, b.number);
  return emit(Opcode::FloorDiv, a, b);
}

Int Arithmetic::ceilDiv(Int a, Int b) {
  checkDivisor(b);
  if (b.is(1) || b.is(-1) || a.is(0)) return floorDiv(a, b);
  if (a.isStatic() && b.isStatic()) return llvm::divideCeilSigned(a.number, b.number);
  return emit(Opcode::CeilDiv, a, b);
}

Int Arithmetic::mod(Int a, Int b) {
  checkDivisor(b);
  if (b.is(1) || b.is(-1) || a.is(0)) return 0;
  if (!a.isStatic() || !b.isStatic()) return emit(Opcode::Mod, a, b);
  const int64_t rest = a.number % b.number;
  return rest != 0 && (rest < 0) != (b.number < 0) ? rest + b.number : rest;
}

Int Arithmetic::min(Int a, Int b) {
  return a.isStatic() && b.isStatic() ? std::min(a.number, b.number) : emit(Opcode::Min, a, b);
}

Int Arithmetic::max(Int a, Int b) {
  return a.isStatic() && b.isStatic() ? std::max(a.number, b.number) : emit(Opcode::Max, a, b);
}

Int Arithmetic::abs(Int a) { return a.facts().min >= 0 ? a : max(a, subtract(0, a, Width::Wide)); }

Int Arithmetic::xorShifted(Int a, int64_t mask, int64_t shift) {
  const auto shifted = [&](int64_t bits) { return shift < 0 ? bits << -shift : bits >> shift; };
  if (a.isStatic()) return a.number ^ shifted(a.number & mask);
  const int64_t changed = shifted(mask);
  const DType type = commonType(a, mask | changed);
  const auto apply = [&](Opcode opcode, Int left, Int right) {
    return emit(opcode, left, right, type, Overflow::Wrap);
  };
  // A swizzle is linear over XOR. So a thread swizzles its offset once, and each of its other
  // elements is one cheap step away, which ptxas can repeat when registers run short.
  const ir::Term term = ir::Term::of(a.value, builder_.function());
  if (term.base && term.exact && term.offset > 0 && term.offset <= INT32_MAX &&
      (ir::possibleBits(term.base) & term.offset) == 0) {
    const Int step = xorShifted(static_cast<int64_t>(term.offset), mask, shift);
    return apply(Opcode::Xor, xorShifted({term.base, a.isLiteral}, mask, shift), step);
  }
  const Int moved =
      apply(shift < 0 ? Opcode::Shl : Opcode::Shr, apply(Opcode::And, a, mask), std::abs(shift));
  const Int result = apply(Opcode::Xor, a, moved);
  // No other bits change, which keeps the alignment that vector accesses need.
  const Wide reach = llvm::NextPowerOf2(changed) - 1;
  const ir::Facts before = a.facts();
  const ir::Facts after{before.min & ~reach, before.max | reach,
                        std::gcd(before.divisor, static_cast<uint64_t>(changed & -changed))};
  return {builder_.assume(result.value, after), result.isLiteral};
}

Int Arithmetic::keepBits(Int a, int64_t mask) {
  if (a.isStatic() || mask == 0) return a.number & mask;
  const int64_t possible = a.possibleBits(), kept = possible & mask;
  if (kept == 0) return {builder_.integer(typeOf(a), 0), a.isLiteral};
  if (kept == possible) return a;
  const Int result = emit(Opcode::And, a, mask);
  ir::Facts facts = result.facts();
  facts.divisor = ir::lowestBit(kept);
  return {builder_.assume(result.value, facts), result.isLiteral};
}

Int Arithmetic::narrow(Int a) {
  const bool fits = a.hasWideType() && a.facts().fits(DType::I32) && ir::Builder::inScope(a.value);
  return fits ? Int(operand(a, DType::I32), a.isLiteral) : a;
}

Int Arithmetic::widen(Int a) {
  return a.isStatic() || a.hasWideType() ? a : Int(operand(a, DType::I64), a.isLiteral);
}

Int Arithmetic::assumeNonNegative(Int a) {
  ir::Facts facts = a.facts();
  if (facts.min >= 0 || facts.max < 0) return a;
  checkUse(a);
  facts.min = 0;
  return {builder_.assume(a.value, facts), a.isLiteral};
}

Int Arithmetic::less(Int a, Int b) {
  return a.isStatic() && b.isStatic() ? a.number < b.number : emit(Opcode::Lt, a, b);
}

Int Arithmetic::atMost(Int a, Int b) {
  return a.isStatic() && b.isStatic() ? a.number <= b.number : emit(Opcode::Le, a, b);
}

Int Arithmetic::equal(Int a, Int b) {
  return a.isStatic() && b.isStatic() ? a.number == b.number : emit(Opcode::Eq, a, b);
}

Int Arithmetic::both(Int a, Int b) {
  if (a.isStatic()) std::swap(a, b);
  if (b.isStatic()) return b.number ? a : b;
  return emit(Opcode::And, a, b, DType::Bool, Overflow::Wrap);
}

Int Arithmetic::either(Int a, Int b) {
  if (a.isStatic()) std::swap(a, b);
  if (b.isStatic()) return b.number ? b : a;
  return emit(Opcode::Or, a, b, DType::Bool, Overflow::Wrap);
}

Int Arithmetic::negate(Int condition) {
  if (condition.isStatic()) return condition.number == 0;
  return {builder_.unary(Opcode::Not, operand(condition, DType::Bool)), condition.isLiteral};
}

Int Arithmetic::select(Int condition, Int a, Int b) {
  if (condition.isStatic()) return condition.number ? a : b;
  const DType type = a.isStatic() && b.isStatic() ? DType::I32 : commonType(a, b);
  ir::Value* test = operand(condition, DType::Bool);
  ir::Value* left = operand(a, type);
  return {builder_.select(test, left, operand(b, type)),
          isFixed(condition) && isFixed(a) && isFixed(b)};
}

void Arithmetic::require(Int condition, llvm::StringRef reason, llvm::ArrayRef<Int> values) {
  const ir::Facts facts = condition.facts();
  if (facts.min != 0) return;
  const bool fails = facts.max == 0;
  if (!fails && !builder_.function()) return;

  llvm::SmallVector<std::string, 4> parts;
  llvm::SmallVector<ir::Value*, 4> operands{condition.value};
  for (const Int value : values) {
    const bool isShown = fails || value.isStatic();
    parts.push_back(isShown ? text(value) : "{}");
    if (!isShown) operands.push_back(operand(value, typeOf(value)));
  }
  std::string message = substitute(reason, parts);
  if (fails) throw Error{std::move(message)};
  (void)builder_.add(Opcode::Check, operands, {}, "invalid layout: " + message);
}

void Arithmetic::requireNarrowSpan(Int extent, Int stride) {
  constexpr int64_t limit = int64_t{1} << 31;
  const ir::Function* function = builder_.function();
  if (!function || !function->isKernel || extent.facts().max * stride.facts().max <= limit) return;
  const Int span = multiply(extent, stride, Width::Wide);
  (void)builder_.add(Opcode::Check,
                     {operand(atMost(span, limit), DType::Bool), operand(span, DType::I64)}, {},
                     "the last tile ends at coordinate {}, which Int32 cannot hold; declare the "
                     "dimension Int64");
}

std::string substitute(llvm::StringRef format, llvm::ArrayRef<std::string> parts) {
  std::string result;
  for (const std::string& part : parts) {
    const auto [before, after] = format.split("{}");
    result.append(before).append(part);
    format = after;
  }
  return result.append(format);
}

}  // namespace cutec::layout
