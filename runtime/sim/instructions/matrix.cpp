// Matrix products, and `mma.sync`.
#include "runtime/sim/instructions/matrix.h"

#include <algorithm>

#include "runtime/sim/instructions/float.h"

namespace cutec::sim {
namespace {

// Four neighbouring lanes share a row.
constexpr unsigned lanesPerRow = 4;

bool isInput(Type type) {
  return type.count == 1 && (type.isFloat() ? type.bits <= 32 && type.format != &f32Format
                                            : type.bits == 8 && type.kind != Type::Bits);
}

// The scale factors of A or B in a block-scaled `mma`.
struct RegisterScales {
  // The operand after the factors chooses their first byte, and which lanes of four hold them.
  RegisterScales(Decoder& d, size_t index, unsigned count, bool arePowersOfTwo)
      : factors(Product::registers(d, index, 1, b32Type)[0]),
        choice(d.sources(index + 1, {Type::Bits, 16})),
        count(count),
        arePowersOfTwo(arePowersOfTwo) {
    if (choice.size() != 2) d.unsupported("its scale factors need a byte and a thread");
  }

  void apply(const Warp& warp, Factor& factor) const {
    const unsigned firstByte = uniformValue(warp, choice[0], "a choice of scale factors");
    const unsigned holder = uniformValue(warp, choice[1], "a choice of scale factors");
    const unsigned bands = factor.rows / 8;
    if (firstByte % count != 0 || firstByte >= 4 || holder >= lanesPerRow / bands)
      warp.fail(0, "invalid-argument",
                text("this MMA cannot take its scale factors from byte ", firstByte, " of thread ",
                     holder));
    for (unsigned row = 0; row < factor.rows; ++row) {
      const unsigned lane = row % 8 * lanesPerRow + holder * bands + row / 8;
      for (unsigned i = 0; i < count; ++i)
        factor.scale(row, i, count, warp.value(factors, lane) >> 8 * (firstByte + i),
                     arePowersOfTwo);
      if (warp.undefinedBits(factors, lane) >> 8 * firstByte & lowBits(8 * count))
        factor.spoil(row, warp.origin(factors));
    }
  }

  Operand factors;
  Operands choice;
  unsigned count;
  bool arePowersOfTwo;
};

// None, or those of A and B.
std::vector<RegisterScales> decodeScales(Decoder& d, const Product& product) {
  if (!d.take("block_scale")) return {};
  const int given = d.takeOneOf({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X"});
  const unsigned count = given < 0 ? product.k / 32 : 1U << given;
  const bool arePowersOfTwo = d.requireOneOf({"ue4m3", "ue8m0"}) == 1;
  if (count == 0) d.unsupported("it lacks that shape");
  return {{d, 4, count, arePowersOfTwo}, {d, 6, count, arePowersOfTwo}};
}

void decodeMma(Decoder& d) {
  d.requireOneOf({"row"});
  d.requireOneOf({"col"});
  const bool padded = d.takeOneOf({"kind::f8f6f4", "kind::mxf8f6f4"}) >= 0;
  d.takeOneOf({"kind::mxf4", "kind::mxf4nvf4"});
  const Product product = Product::decode(d, warpRows, padded);
  const Type addendType = d.type();
  const std::vector<RegisterScales> scales = decodeScales(d, product);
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
    if (!scales.empty()) {
      scales[0].apply(warp, left);
      scales[1].apply(warp, right);
    }
    product.run(warp, left, right, 1, c, addendType, results);
  });
}

}  // namespace

Chunk spreadToBytes(Chunk packed, unsigned bits) {
  Chunk bytes = 0;
  for (unsigned i = 0; i < chunkBytes; ++i) bytes |= (packed >> i * bits & lowBits(bits)) << 8 * i;
  return bytes;
}

Type inByte(Type type) {
  static constexpr FloatFormat centredE2m1{2, 1, FloatFormat::None, 2};
  return {type.kind, 8, 1, type.format == &e2m1Format ? &centredE2m1 : type.format};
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

U64 uniformValue(const Warp& warp, Operand operand, std::string_view use) {
  warp.requireDefined(operand, allLanes, use);
  for (unsigned lane = 1; lane < warpSize; ++lane)
    if (warp.value(operand, lane) != warp.value(operand, 0))
      warp.fail(lane, "invalid-argument", text(use, " must be the same in the whole warp"));
  return warp.value(operand, 0);
}

void Factor::scale(unsigned row, unsigned block, unsigned count, U64 bits, bool isPowerOfTwo) {
  const double factor = isPowerOfTwo ? decodeScale(bits) : decodeFloat(e4m3Format, bits & 0x7f);
  for (unsigned k = block * depth / count; k < (block + 1) * depth / count; ++k)
    values[k][row] *= factor;
}

void Factor::multiplyRow(unsigned row, double scale, const Factor& right, unsigned first,
                         std::span<double> products) const {
  std::ranges::fill(products, 0.0);
  for (unsigned k = 0; k < depth; ++k) {
    const double factor = scale * values[k][row];
    const double* others = &right.values[k][first];
    for (size_t i = 0; i < products.size(); ++i) products[i] += factor * others[i];
  }
}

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

Product Product::decode(Decoder& d, unsigned m, bool padded) {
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
  product.a = padded ? inByte(d.type()) : d.type();
  product.b = padded ? inByte(d.type()) : d.type();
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
  for (unsigned row = 0; row < warpRows; ++row)
    left.multiplyRow(row, scale, right, 0, std::span(sums[row], n));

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
