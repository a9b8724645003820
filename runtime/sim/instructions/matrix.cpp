// Matrix products, and `mma.sync`.
#include "runtime/sim/instructions/matrix.h"

#include <algorithm>

namespace cutec::sim {
namespace {

// Four neighbouring lanes share a row.
constexpr unsigned lanesPerRow = 4;

bool isInput(Type type) {
  return type.count == 1 &&
         (type.isFloat() ? type.bits >= 8 && type.bits <= 32 && type.format != &f32Format
                         : type.bits == 8 && type.kind != Type::Bits);
}

double decodeSum(Type type, U64 bits) {
  if (!type.isFloat()) return static_cast<int32_t>(bits);
  return type.bits == 32 ? asFloat(bits) : decodeFloat(*type.format, bits & lowBits(type.bits));
}

U64 encodeSum(Type type, double sum, bool saturates) {
  if (type.isFloat())
    return type.bits == 32 ? bitsOf(static_cast<float>(sum)) : encodeFloat(*type.format, sum);
  if (saturates) sum = std::clamp<double>(sum, INT32_MIN, INT32_MAX);
  return static_cast<uint32_t>(static_cast<int64_t>(sum));
}

void decodeMma(Decoder& d) {
  d.requireOneOf({"row"});
  d.requireOneOf({"col"});
  const Product product = Product::decode(d, warpRows);
  const Type addendType = d.type();
  if (product.n != 8) d.unsupported("it lacks that shape");
  const Operands results = product.results(d);
  const Operands a = Product::registers(d, 1, warpRows * product.k / warpSize, product.a);
  const Operands b = Product::registers(d, 2, product.n * product.k / warpSize, product.b);
  const Operands c = Product::registers(d, 3, warpRows * product.n / warpSize, addendType);
  emitForWholeWarp(d, [=](Warp& warp) {
    Factor left(product.a, warpRows, product.k);
    Factor right(product.b, product.n, product.k);
    left.read(warp, a);
    right.read(warp, b);
    product.run(warp, left, right, 1, c, addendType, results);
  });
}

}  // namespace

void Factor::read(const Warp& warp, const Operands& registers) {
  const unsigned run = 32 / type.bits;
  const unsigned bands = rows / 8;
  for (unsigned index = 0; index < registers.size(); ++index) {
    const Operand source = registers[index];
    for (unsigned lane = 0; lane < warpSize; ++lane) {
      const unsigned row = lane / lanesPerRow + index % bands * 8;
      const unsigned k = (lane % lanesPerRow + index / bands * lanesPerRow) * run;
      const U64 word = warp.value(source, lane);
      for (unsigned i = 0; i < run; ++i) set(row, k + i, word >> i * type.bits);
      if (warp.undefinedBits(source, lane)) spoil(row, warp.origin(source));
    }
  }
}

Product Product::decode(Decoder& d, unsigned m) {
  Product product;
  for (unsigned n = 8; n <= Factor::mostRows && !product.n; n += 8) {
    for (unsigned k = 4; k <= Factor::mostDepth; k *= 2) {
      if (!d.take(text("m", m, "n", n, "k", k))) continue;
      product.n = n;
      product.k = k;
    }
  }
  if (!product.n) d.unsupported("it lacks that shape");
  product.saturates = d.take("satfinite");
  product.d = d.type();
  product.a = d.type();
  product.b = d.type();
  const unsigned rowBits = product.k * product.a.bits;
  if (!isInput(product.a) || !isInput(product.b) || product.a.bits != product.b.bits ||
      (rowBits != 128 && rowBits != 256) ||
      (product.d.bits != 32 && product.d.format != &f16Format))
    d.unsupported("it lacks that type");
  return product;
}

Operands Product::registers(Decoder& d, size_t index, unsigned elements, Type type) {
  const Operands list = d.sources(index, b32Type);
  if (list.size() * 32 != elements * type.bits)
    d.unsupported("its registers do not match its shape");
  return list;
}

Operands Product::results(Decoder& decoder) const {
  const Operands list = decoder.results();
  if (list.size() * 32 * warpSize != warpRows * n * d.bits)
    decoder.unsupported("its registers do not match its shape");
  return list;
}

void Product::run(Warp& warp, const Factor& left, const Factor& right, double scale,
                  const Operands& addends, Type addendType, const Operands& results) const {
  double sums[warpRows][Factor::mostRows];
  for (unsigned row = 0; row < warpRows; ++row) {
    std::fill_n(sums[row], n, 0.0);
    for (unsigned step = 0; step < k; ++step) {
      const double factor = scale * left.values[step][row];
      for (unsigned column = 0; column < n; ++column)
        sums[row][column] += factor * right.values[step][column];
    }
  }

  // A lane has pairs of neighbours: one, one 8 rows down, then the same 8 columns on.
  const auto rowOf = [](unsigned element, unsigned lane) {
    return lane / lanesPerRow + (element & 2) * 4;
  };
  const auto columnOf = [](unsigned element, unsigned lane) {
    return element / 4 * 8 + lane % lanesPerRow * 2 + element % 2;
  };

  // A result may be an addend's register, so all addends are read first.
  const unsigned elements = warpRows * n / warpSize;
  const bool spoiled = left.undefinedRows.any() || right.undefinedRows.any();
  Mask undefined[warpRows * Factor::mostRows / warpSize] = {};
  uint32_t origin = left.undefinedRows.any() ? left.origin : right.origin;
  for (unsigned element = 0; element < elements; ++element) {
    for (unsigned lane : LanesOf(spoiled ? allLanes : 0))
      undefined[element] |= Mask{left.undefinedRows[rowOf(element, lane)] ||
                                 right.undefinedRows[columnOf(element, lane)]}
                            << lane;
    if (addends.empty()) continue;
    const Operand addend = addends[element * addendType.bits / 32];
    const unsigned shift = element * addendType.bits % 32;
    for (unsigned lane = 0; lane < warpSize; ++lane)
      sums[rowOf(element, lane)][columnOf(element, lane)] +=
          decodeSum(addendType, warp.values(addend)[lane] >> shift);
    // Products that are in flight may be chained.
    for (unsigned lane : LanesOf(warp.isInFlight(addend) ? 0 : warp.doubtful(addend))) {
      if (!(warp.undefinedBits(addend, lane) >> shift & lowBits(addendType.bits))) continue;
      undefined[element] |= laneBit(lane);
      origin = warp.origin(addend);
    }
  }

  const unsigned packed = 32 / d.bits;
  for (unsigned index = 0; index < results.size(); ++index) {
    Lanes& result = warp.define(results[index], allLanes) = {};
    for (unsigned part = 0, element = index * packed; part < packed; ++part, ++element) {
      for (unsigned lane = 0; lane < warpSize; ++lane)
        result[lane] |= encodeSum(d, sums[rowOf(element, lane)][columnOf(element, lane)], saturates)
                        << part * d.bits;
      for (unsigned lane : LanesOf(undefined[element]))
        warp.undefine(results[index], lane,
                      warp.undefinedBits(results[index], lane) | lowBits(d.bits) << part * d.bits,
                      origin);
    }
  }
}

void addMatrixInstructions(InstructionSet& set) { set.add({"mma"}, decodeMma); }

}  // namespace cutec::sim
