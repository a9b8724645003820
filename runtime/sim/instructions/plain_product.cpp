// Each sum is worked out by itself, in the order of K.
#include "runtime/sim/instructions/plain_product.h"

#include <cmath>

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {
namespace {

struct Fragments {
  // Four lanes share a row, and each register has 8 rows. Undefined bits are noted in `origin`.
  U64 at(const Warp& warp, unsigned row, unsigned k, std::optional<uint32_t>& origin) const {
    const unsigned run = std::max(32 / type.bits, 1), word = k / run, shift = k % run * type.bits;
    const Operand source = registers[word / 4 * bands + row / 8];
    const unsigned lane = row % 8 * 4 + word % 4;
    if (warp.undefinedBits(source, lane) >> shift & lowBits(type.bits))
      origin = warp.origin(source);
    return type.extend(warp.value(source, lane) >> shift & lowBits(type.bits));
  }

  Type type;
  unsigned bands;
  Operands registers;
};

struct PlainProduct {
  U64 sum(const Warp& warp, unsigned lane, unsigned element,
          std::optional<uint32_t>& origin) const {
    const unsigned row = lane / 4 + element / 2 * 8, column = lane % 4 * 2 + element % 2;
    if (warp.undefinedBits(addends[element], lane)) origin = warp.origin(addends[element]);
    U64 total = warp.value(addends[element], lane);
    if (!a.type.isFloat()) total = int64_t{static_cast<int32_t>(total)};
    for (unsigned k = 0; k < depth; ++k) {
      const U64 left = a.at(warp, row, k, origin), right = b.at(warp, column, k, origin);
      total = a.type.isFloat() ? bitsOf(std::fma(asDouble(left), asDouble(right), asDouble(total)))
                               : total + (countsDifferences ? left ^ right : left * right);
    }
    return a.type.isFloat()
               ? total
               : encodeSum(b32Type, static_cast<double>(static_cast<int64_t>(total)), saturates);
  }

  void operator()(Warp& warp) const {
    // A result may be an operand's register.
    Lanes sums[4];
    std::optional<uint32_t> origins[4][warpSize];
    for (unsigned i = 0; i < results.size(); ++i)
      for (unsigned lane = 0; lane < warpSize; ++lane)
        sums[i][lane] = sum(warp, lane, i, origins[i][lane]);
    for (unsigned i = 0; i < results.size(); ++i) {
      warp.write(results[i], allLanes, sums[i]);
      for (unsigned lane = 0; lane < warpSize; ++lane)
        if (const auto origin = origins[i][lane]) warp.undefine(results[i], lane, ~U64{0}, *origin);
    }
  }

  unsigned depth = 0;
  bool countsDifferences = false;
  bool saturates = false;
  Fragments a, b;
  Operands addends, results;
};

// The K of a shape with that M, or 0.
unsigned takeDepth(Decoder& d, unsigned m) {
  for (unsigned k = 4; k <= 256; k *= 2)
    if (d.take(text("m", m, "n8k", k))) return k;
  return 0;
}

}  // namespace

bool decodePlainProduct(Decoder& d) {
  const bool isWide = d.take("f64"), isBits = d.take("b1");
  PlainProduct product{.depth = takeDepth(d, 8)};
  if (!isWide && !isBits && !product.depth) return false;
  const unsigned bands = product.depth ? 1 : 2;
  if (!product.depth) product.depth = takeDepth(d, warpRows);
  if (!isWide) d.requireOneOf({"s32"});
  product.saturates = d.take("satfinite");
  product.countsDifferences = isBits && d.requireOneOf({"and", "xor"}) == 1;
  const auto fragments = [&](size_t index, unsigned ownBands) {
    const Type type = isBits ? Type{Type::Unsigned, 1} : d.type();
    Fragments made{type, ownBands, d.sources(index, isWide ? type : b32Type)};
    if (made.registers.size() * 4 * std::max<unsigned>(type.bits, 32) !=
        ownBands * product.depth * type.bits)
      d.unsupported("its registers do not match its shape");
    return made;
  };
  product.a = fragments(1, bands);
  product.b = fragments(2, 1);
  product.addends = d.sources(3, d.type());
  product.results = d.results();
  d.ignore({"b1", "popc", "rn"});
  if (product.addends.size() != 2 * bands || product.results.size() != 2 * bands)
    d.unsupported("its registers do not match its shape");
  emitForWholeWarp(d, std::move(product));
  return true;
}

}  // namespace cutec::sim
