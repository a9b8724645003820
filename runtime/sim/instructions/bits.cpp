// Moves, logic, shifts and bit fields.
#include <algorithm>

#include "runtime/sim/instructions/instructions.h"

namespace cutec::sim {
namespace {

void moveVector(Decoder& d, Type type, const Operands& results) {
  Operands sources = d.sources(1, type);
  if (sources.size() != results.size()) d.unsupported("its operands differ in size");
  for (Operand& source : sources) source = d.move(d.temporary(source.bits), source);
  for (size_t i = 0; i < sources.size(); ++i) d.move(results[i], sources[i]);
}

void decodeMove(Decoder& d) {
  const Type type = d.type();
  const Operands results = d.results();
  if (d.vectorLength() > 1) return moveVector(d, type, results);
  Operands sources = d.sources(1, d.isVector(1) ? b64Type : type);
  const size_t parts = std::max(results.size(), sources.size());
  const unsigned bits = type.width() / parts;
  if (parts % results.size() || parts % sources.size() || bits == 0)
    d.unsupported("its operands differ in size");

  if (results.size() > sources.size()) {
    const size_t each = parts / sources.size();
    Operands pieces;
    for (size_t i = 0; i < parts; ++i)
      pieces.push_back(d.slice(sources[i / each], i % each * bits, bits));
    for (size_t i = 0; i < parts; ++i) d.move(results[i], pieces[i]);
    return;
  }
  for (Operand& source : sources) source.bits = bits;
  const auto each = static_cast<ptrdiff_t>(parts / results.size());
  auto next = sources.begin();
  for (Operand result : results) {
    d.pack(result, Operands(next, next + each));
    next += each;
  }
}

template <auto function>
void decodeLogic(Decoder& d) {
  const size_t count = std::is_invocable_v<decltype(function), U64> ? 1 : 2;
  d.compute(d.result(), d.sourceList(1, count, d.type()), Spread::Bitwise, function);
}

void decodeLookup(Decoder& d) {
  d.compute(d.result(), d.sourceList(1, 3, d.type()), Spread::Bitwise,
            [table = d.immediate(4)](U64 a, U64 b, U64 c) {
              U64 result = 0;
              for (unsigned row = 0; row < 8; ++row)
                if (table >> row & 1)
                  result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
              return result;
            });
}

void decodeShift(Decoder& d) {
  const Type type = d.type();
  const Operands sources{d.source(1, type), d.source(2, b32Type)};
  const U64 mask = lowBits(type.bits);
  if (d.opcode() == "shl") {
    d.compute(d.result(), sources, Spread::Bitwise,
              [](U64 a, uint32_t count) { return count < 64 ? a << count : 0; });
  } else if (type.isSigned()) {
    d.compute(d.result(), sources, Spread::Bitwise, [type](U64 a, uint32_t count) -> U64 {
      return signExtend(a, type.bits) >> std::min(count, 63U);
    });
  } else {
    d.compute(d.result(), sources, Spread::Bitwise,
              [mask](U64 a, uint32_t count) { return count < 64 ? (a & mask) >> count : 0; });
  }
}

// A count of bits, as `.clamp` or `.wrap` limits it.
auto takeCountLimit(Decoder& d) {
  return [wraps = d.requireOneOf({"clamp", "wrap"}) == 1](uint32_t count) {
    return wraps ? count % 32 : std::min(count, 32U);
  };
}

void decodeFunnelShift(Decoder& d) {
  const bool left = d.requireOneOf({"l", "r"}) == 0;
  const auto limit = takeCountLimit(d);
  d.compute(d.result(), d.sourceList(1, 3, d.type()), Spread::Bitwise,
            [=](uint32_t low, U64 high, U64 count) {
              const U64 both = high << 32 | low;
              return left ? both << limit(count) >> 32 : both >> limit(count);
            });
}

void decodeMask(Decoder& d) {
  const auto limit = takeCountLimit(d);
  d.compute(d.result(), d.sourceList(1, 2, d.type()), Spread::Whole,
            [=](U64 first, U64 count) { return lowBits(limit(count)) << limit(first); });
}

void decodeExtend(Decoder& d) {
  const auto limit = takeCountLimit(d);
  const Type type = d.type();
  d.compute(d.result(), d.sourceList(1, 2, type), Spread::Bitwise, [=](U64 a, U64 count) {
    const Type field{type.kind, static_cast<uint8_t>(limit(count))};
    return field.bits ? field.extend(a) : 0;
  });
}

void decodePermute(Decoder& d) {
  // The selectors that each named mode stands for, by the low two bits of its operand.
  static constexpr uint16_t modes[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232},
  };
  const int mode = d.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  d.compute(d.result(), d.sourceList(1, 3, d.type()), Spread::Bitwise,
            [=](uint32_t low, U64 high, U64 selectors) {
              if (mode >= 0) selectors = modes[mode][selectors & 3];
              const U64 bytes = high << 32 | low;
              U64 result = 0;
              for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
                const auto byte = static_cast<int8_t>(bytes >> (selectors & 7) * 8);
                result |= U64{static_cast<uint8_t>(selectors & 8 ? byte >> 7 : byte)} << i * 8;
              }
              return result;
            });
}

void decodeExtractField(Decoder& d) {
  const Type type = d.type();
  d.compute(
      d.result(), {d.source(1, type), d.source(2, b32Type), d.source(3, b32Type)}, Spread::Bitwise,
      [type](U64 a, uint8_t first, uint8_t count) -> U64 {
        if (count == 0) return 0;
        a = type.extend(a);
        a = type.isSigned() ? int64_t(a) >> std::min<int>(first, 63) : first < 64 ? a >> first : 0;
        return Type{type.kind, std::min<uint8_t>(count, 64)}.extend(a);
      });
}

void decodeInsertField(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(),
            {d.source(1, type), d.source(2, type), d.source(3, b32Type), d.source(4, b32Type)},
            Spread::Bitwise, [](U64 field, U64 base, uint8_t first, uint8_t count) {
              if (first >= 64) return base;
              const U64 mask = lowBits(count) << first;
              return (base & ~mask) | (field << first & mask);
            });
}

template <U64 (*function)(U64, unsigned bits), Spread spread = Spread::Whole>
void decodeScan(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(), {d.source(1, type)}, spread,
            [bits = type.bits](U64 a) { return function(a & lowBits(bits), bits); });
}

U64 countOnes(U64 a, unsigned) { return std::popcount(a); }
U64 countLeadingZeros(U64 a, unsigned bits) { return bits - std::bit_width(a); }
U64 reverse(U64 a, unsigned bits) { return __builtin_bitreverse64(a) >> (64 - bits); }
U64 isZero(U64 a, unsigned) { return a == 0; }

void decodeFindBit(Decoder& d) {
  const Type type = d.type();
  d.compute(d.result(), {d.source(1, type)}, Spread::Whole,
            [type, asShift = d.take("shiftamt")](U64 a) -> U64 {
              const int width = std::bit_width((type.less(a, 0) ? ~a : a) & lowBits(type.bits));
              return asShift && width ? type.bits - width : width - 1;
            });
}

void decodeFindNth(Decoder& d) {
  d.compute(d.result(), d.sourceList(1, 3, d.type()), Spread::Whole,
            [](U64 mask, uint32_t at, U64 offset) -> U64 {
              const int64_t nth = signExtend(offset, 32);
              if (nth == 0) return at < 32 && mask >> at & 1 ? at : ~0U;
              for (int64_t left = std::abs(nth); at < 32; at += nth > 0 ? 1 : -1)
                if (mask >> at & 1 && --left == 0) return at;
              return ~0U;
            });
}

}  // namespace

void addBitInstructions(InstructionSet& set) {
  set.add({"mov"}, decodeMove);
  set.add({"and"}, decodeLogic<[](U64 a, U64 b) { return a & b; }>);
  set.add({"or"}, decodeLogic<[](U64 a, U64 b) { return a | b; }>);
  set.add({"xor"}, decodeLogic<[](U64 a, U64 b) { return a ^ b; }>);
  set.add({"not"}, decodeLogic<[](U64 a) { return ~a; }>);
  set.add({"cnot"}, decodeScan<isZero>);
  set.add({"lop3"}, decodeLookup);
  set.add({"shl", "shr"}, decodeShift);
  set.add({"shf"}, decodeFunnelShift);
  set.add({"bmsk"}, decodeMask);
  set.add({"szext"}, decodeExtend);
  set.add({"prmt"}, decodePermute);
  set.add({"bfe"}, decodeExtractField);
  set.add({"bfi"}, decodeInsertField);
  set.add({"popc"}, decodeScan<countOnes>);
  set.add({"clz"}, decodeScan<countLeadingZeros>);
  set.add({"brev"}, decodeScan<reverse, Spread::Bitwise>);
  set.add({"bfind"}, decodeFindBit);
  set.add({"fns"}, decodeFindNth);
}

}  // namespace cutec::sim
