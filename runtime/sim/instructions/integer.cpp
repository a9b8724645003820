// Integer arithmetic.
#include <algorithm>

#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {
namespace {

enum Half : uint8_t { Low, High, Wide };

U64 saturate32(int64_t value) { return std::clamp<int64_t>(value, INT32_MIN, INT32_MAX); }

// With `.cc` it sets the carry flag, and `addc`, `subc` and `madc` take the flag in.
void emitSum(Decoder& d, Type type, bool subtracts, Operand result, const Operands& terms) {
  const bool carriesIn = d.opcode().ends_with('c');
  const bool carriesOut = d.take("cc");
  if (d.take("sat")) {
    d.compute(result, terms, Spread::Whole, [=](U64 a, U64 b) {
      return saturate32(subtracts ? signExtend(a, 32) - signExtend(b, 32)
                                  : signExtend(a, 32) + signExtend(b, 32));
    });
  } else if (carriesIn || carriesOut) {
    const Operands sources{terms[0], terms[1], carriesIn ? d.carryFlag() : d.constant(0)};
    auto exact = [subtracts, mask = lowBits(type.bits)](U64 a, U64 b, U64 carry) {
      const __uint128_t addend = __uint128_t{b & mask} + (carry & 1);
      return subtracts ? (a & mask) - addend : (a & mask) + addend;
    };
    const Operand sum = d.compute(d.temporary(type.bits), sources, Spread::Upward,
                                  [=](U64 a, U64 b, U64 c) -> U64 { return exact(a, b, c); });
    if (carriesOut)
      d.compute(d.carryFlag(), sources, Spread::Whole,
                [=](U64 a, U64 b, U64 c) -> U64 { return exact(a, b, c) >> type.bits; });
    d.move(result, sum);
  } else if (subtracts) {
    d.compute(result, terms, Spread::Upward, [](U64 a, U64 b) { return a - b; });
  } else {
    d.compute(result, terms, Spread::Upward, [](U64 a, U64 b) { return a + b; });
  }
}

void decodeSum(Decoder& d) {
  const Type type = d.type();
  d.eachElement(type, d.result(), d.sourceList(1, 2, type),
                [&](Operand result, const Operands& terms) {
                  emitSum(d, type, d.opcode().starts_with("sub"), result, terms);
                });
}

Operand emitProduct(Decoder& d, Type type, Half half, Operand result) {
  const Operands factors = d.sourceList(1, 2, type);
  if (d.opcode().ends_with("24")) {
    type.bits = 24;
    return d.compute(result, factors, Spread::Whole,
                     [type, shift = half == High ? 16 : 0](U64 a, U64 b) {
                       return type.extend(a) * type.extend(b) >> shift;
                     });
  }
  if (half == Low && type.bits <= 32)
    return d.compute(result, factors, Spread::Upward,
                     [](U64 a, U64 b) { return U64{uint32_t(a)} * uint32_t(b); });
  // LLVM writes the shift of a byte into a word as a product with a constant.
  const bool isShift =
      type.bits == 16 && factors[1].index < 0 && std::has_single_bit(d.immediate(2));
  if (type.bits <= 32)
    return d.compute(result, factors, isShift ? Spread::Bitwise : Spread::Whole,
                     [type, shift = half == High ? type.bits : 0](U64 a, U64 b) {
                       return type.extend(a) * type.extend(b) >> shift;
                     });
  if (half == Low)
    return d.compute(result, factors, Spread::Upward, [](U64 a, U64 b) { return a * b; });
  return d.compute(result, factors, Spread::Whole, [type](U64 a, U64 b) -> U64 {
    return (type.isSigned() ? __int128_t{int64_t(a)} * int64_t(b) : __uint128_t{a} * b) >> 64;
  });
}

void decodeMultiply(Decoder& d) {
  const auto half = static_cast<Half>(d.requireOneOf({"lo", "hi", "wide"}));
  const Type type = d.type();
  if (d.opcode().starts_with("mul")) {
    emitProduct(d, type, half, d.result());
    return;
  }
  Type sumType = type;
  if (half == Wide) sumType.bits *= 2;
  const Operand product = emitProduct(d, type, half, d.temporary(sumType.bits));
  emitSum(d, sumType, false, d.result(), {product, d.source(3, sumType)});
}

void decodeDivide(Decoder& d) {
  const Type type = d.type();
  const Operands sources = d.sourceList(1, 2, type);
  const Operand answer = d.temporary(type.bits);
  d.compute(answer, sources, Spread::Whole,
            [type, remainder = d.opcode() == "rem"](U64 a, U64 b) -> U64 {
              a = type.extend(a);
              b = type.extend(b);
              if (b == 0) return 0;
              if (!type.isSigned()) return remainder ? a % b : a / b;
              if (int64_t(b) == -1) return remainder ? 0 : -a;
              return remainder ? int64_t(a) % int64_t(b) : int64_t(a) / int64_t(b);
            });
  // Real kernels divide by zero and then drop the result, so only its use is reported.
  d.emit(makePrivateAction({answer}, [answer, divisor = sources[1]](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes))
      if (warp.value(divisor, lane) == 0 && !warp.undefinedBits(divisor, lane))
        warp.undefine(answer, lane, ~U64{0}, warp.pcOf(lane) | Warp::divisionFlag);
  }));
  d.compute(d.result(), {answer}, Spread::Whole, [](U64 value) { return value; });
}

void decodeNegate(Decoder& d) {
  d.compute(d.result(), {d.source(1, d.type())}, Spread::Upward, [](U64 a) { return -a; });
}

void decodeAbsolute(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(), {d.source(1, type)}, Spread::Whole,
            [type](U64 a) { return type.less(a, 0) ? -a : a; });
}

void decodeExtreme(Decoder& d) {
  const Type type = d.type();
  const bool greatest = d.opcode() == "max";
  const U64 floor = d.take("relu") ? 0 : type.least();
  d.eachElement(type, d.result(), d.sourceList(1, 2, type),
                [&](Operand result, const Operands& sources) {
                  d.compute(result, sources, Spread::Whole, [=](U64 a, U64 b) {
                    const U64 chosen = type.less(a, b) == greatest ? b : a;
                    return type.less(chosen, floor) ? floor : chosen;
                  });
                });
}

void decodeAbsoluteDifference(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(), d.sourceList(1, 3, type), Spread::Whole,
            [type](U64 a, U64 b, U64 c) { return c + (type.less(a, b) ? b - a : a - b); });
}

void decodeDotProduct(Decoder& d) {
  const unsigned count = d.opcode() == "dp4a" ? 4 : 2;
  const unsigned skipped = count == 2 ? 16 * d.requireOneOf({"lo", "hi"}) : 0;
  const Type left{d.type().kind, static_cast<uint8_t>(32 / count)};
  const Type right{d.type().kind, 8};
  d.compute(d.result(), d.sourceList(1, 3, b32Type), Spread::Whole, [=](U64 a, U64 b, U64 sum) {
    for (unsigned i = 0; i < count; ++i)
      sum += left.extend(a >> i * left.bits) * right.extend(b >> (skipped + i * 8));
    return sum;
  });
}

}  // namespace

void addIntegerInstructions(InstructionSet& set) {
  set.add({"add", "addc", "sub", "subc"}, decodeSum);
  set.add({"mul", "mul24", "mad", "madc", "mad24"}, decodeMultiply);
  set.add({"div", "rem"}, decodeDivide);
  set.add({"neg"}, decodeNegate);
  set.add({"abs"}, decodeAbsolute);
  set.add({"min", "max"}, decodeExtreme);
  set.add({"sad"}, decodeAbsoluteDifference);
  set.add({"dp2a", "dp4a"}, decodeDotProduct);
}

}  // namespace cutec::sim
