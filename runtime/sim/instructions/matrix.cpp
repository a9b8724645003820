// Matrix products, and `mma.sync`.
#include "runtime/sim/instructions/matrix.h"

#include <algorithm>

#include "runtime/sim/instructions/float.h"
#include "runtime/sim/instructions/multiply_add.h"
#include "runtime/sim/instructions/plain_product.h"
#include "runtime/sim/instructions/short_sums.h"

namespace cutec::sim {
namespace {

// Four neighbouring lanes share a row.
constexpr unsigned lanesPerRow = 4;

bool isInput(Type type) {
  return type.count == 1 &&
         (type.isFloat() ? type.bits <= 32 && type.format != &f32Format
                         : type.bits <= 8 && type.bits >= 4 && type.kind != Type::Bits);
}

template <const FloatFormat& format>
const float* tableOf() {
  // It is never destroyed, as a kernel may be running at exit.
  static const float* const table = [] {
    const unsigned count = format.signBit() > UINT8_MAX ? 1 << 16 : 1 << 8;
    auto* made = new float[count];
    for (unsigned bits = 0; bits < count; ++bits)
      made[bits] = static_cast<float>(decodeFloat(format, bits));
    return made;
  }();
  return table;
}

template <const FloatFormat&... formats>
const float* tableAmong(const FloatFormat* format) {
  const float* table = nullptr;
  ((table = format == &formats ? tableOf<formats>() : table), ...);
  return table;
}

// Each product is exact in a double, so fusing it with the sum changes nothing.
CUTEC_VECTORISED void multiplyBand(const Factor& left, unsigned firstRow, double scale,
                                   const Factor& right, unsigned first, unsigned count,
                                   Factor::Products& products) {
#pragma clang fp contract(on)
  using Eight = double __attribute__((vector_size(64), aligned(8)));
  constexpr unsigned height = 4;
  double scaled[Factor::mostDepth][warpRows];
  for (unsigned k = 0; k < left.depth; ++k)
    for (unsigned row = 0; row < warpRows; ++row)
      scaled[k][row] = scale * left.values[k][firstRow + row];
  for (unsigned column = 0; column < count; column += 8) {
    for (unsigned row = 0; row < warpRows; row += height) {
      Eight sums[height] = {};
      for (unsigned k = 0; k < left.depth; ++k) {
        const Eight others = *reinterpret_cast<const Eight*>(&right.values[k][first + column]);
        for (unsigned i = 0; i < height; ++i) sums[i] += scaled[k][row + i] * others;
      }
      for (unsigned i = 0; i < height; ++i)
        *reinterpret_cast<Eight*>(&products[row + i][column]) = sums[i];
    }
  }
}

// A lane has pairs of neighbours: one, one 8 rows down, then the same 8 columns on.
unsigned rowOf(unsigned element, unsigned lane) { return lane / lanesPerRow + (element & 2) * 4; }
unsigned columnOf(unsigned element, unsigned lane) {
  return element / 4 * 8 + lane % lanesPerRow * 2 + element % 2;
}

// Calls `visit(lane, sum)` for the same element of each lane.
template <class Visit>
void forEachLane(Factor::Products& sums, unsigned element, Visit visit) {
  Factor::Line* const lines = sums + rowOf(element, 0);
  const size_t column = columnOf(element, 0);
#pragma clang loop unroll(full)
  for (unsigned lane = 0; lane < warpSize; ++lane)
    visit(lane, lines[rowOf(0, lane)][column + columnOf(0, lane)]);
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

// None, or those of A and B, which are the operands from `first` on.
std::vector<RegisterScales> decodeScales(Decoder& d, size_t first, unsigned usualCount) {
  if (!d.take("block_scale")) return {};
  const int given = d.takeOneOf({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X"});
  const unsigned count = given < 0 ? usualCount : 1U << given;
  const bool arePowersOfTwo = d.requireOneOf({"ue4m3", "ue8m0"}) == 1;
  if (count == 0) d.unsupported("it lacks that shape");
  return {{d, first, count, arePowersOfTwo}, {d, first + 2, count, arePowersOfTwo}};
}

void decodeMma(Decoder& d) {
  d.requireOneOf({"row"});
  d.requireOneOf({"col"});
  if (decodePlainProduct(d)) return;
  const bool sparse = d.takeOneOf({"sp", "sp::ordered_metadata"}) >= 0;
  const bool padded = d.takeOneOf({"kind::f8f6f4", "kind::mxf8f6f4"}) >= 0;
  d.takeOneOf({"kind::mxf4", "kind::mxf4nvf4"});
  const Product product = Product::decode(d, warpRows, padded, sparse);
  const unsigned stored = product.k >> sparse;
  const Type addendType = d.type();
  const std::vector<RegisterScales> scales = decodeScales(d, sparse ? 6 : 4, stored / 32);
  if (product.n != 8) d.unsupported("it lacks that shape");
  std::optional<RegisterMetadata> metadata;
  if (sparse) metadata.emplace(d, 4, product);
  const Operands results = product.results(d);
  const Operands a = Product::registers(d, 1, warpRows * stored / warpSize, product.a);
  const Operands b = Product::registers(d, 2, product.n * product.k / warpSize, product.b);
  const Operands c = Product::registers(d, 3, warpRows * product.n / warpSize, addendType);
  emitForWholeWarp(d, [=](Warp& warp) {
    Factor left(product.a, warpRows, stored);
    Factor right(product.b, product.n, product.k);
    left.read(warp, a);
    right.read(warp, b);
    if (metadata) metadata->expand(warp, left);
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

bool Factor::expand(std::span<const U64> positions, bool inPairs) {
  const unsigned run = inPairs ? 2 : 1, kept = type.bits == 32 ? 1 : 2 * run;
  for (unsigned row = 0; row < rows; ++row) {
    double dense[mostDepth] = {};
    for (unsigned first = 0; first < depth; first += kept) {
      const unsigned choice = positions[row] >> first / kept * 4 & 15;
      const unsigned places[] = {choice & 3, choice >> 2};
      if (places[0] == places[1]) return false;
      for (unsigned i = 0; i < kept; ++i)
        dense[2 * first + (kept == 1 ? places[0] / 2 : places[i / run] * run + i % run)] =
            values[first + i][row];
    }
    for (unsigned k = 0; k < 2 * depth; ++k) values[k][row] = dense[k];
  }
  depth *= 2;
  return true;
}

Factor::Factor(Type type, unsigned rows, unsigned depth)
    : type(type),
      rows(rows),
      depth(depth),
      meanings(tableAmong<f16Format, bf16Format, e4m3Format, e5m2Format, e3m2Format, e2m3Format,
                          e2m1Format>(type.format)) {}

Factor::Factor(const Factor& other) : Factor(other.type, other.rows, other.depth) {
  for (unsigned k = 0; k < depth; ++k) std::copy_n(other.values[k], rows, values[k]);
  undefinedRows = other.undefinedRows;
  origin = other.origin;
}

void Factor::multiply(unsigned row, double scale, const Factor& right, unsigned first,
                      unsigned count, Products& products) const {
  multiplyBand(*this, row, scale, right, first, count, products);
}

void Factor::read(const Warp& warp, const Operands& registers) {
  const unsigned bits = type.bits, run = 32 / bits;
  const unsigned bands = rows / 8;
  for (unsigned index = 0; index < registers.size(); ++index) {
    const Operand source = registers[index];
    const Lanes& words = warp.values(source);
    const unsigned firstRow = index % bands * 8, firstK = index / bands * lanesPerRow * run;
    for (unsigned member = 0, k = firstK; member < lanesPerRow; ++member)
      for (unsigned shift = 0; shift < 32; shift += bits, ++k)
#pragma clang loop unroll(full)
        for (unsigned row = 0; row < 8; ++row)
          set(firstRow + row, k, words[row * lanesPerRow + member] >> shift);
    for (unsigned lane : LanesOf(warp.doubtful(source)))
      if (warp.undefinedBits(source, lane))
        spoil(firstRow + lane / lanesPerRow, warp.origin(source));
  }
}

Product Product::decode(Decoder& d, unsigned m, bool padded, bool sparse) {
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
  const unsigned rowBits = product.k * product.a.bits >> sparse;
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
  alignas(64) Factor::Products sums;
  if (hasShortSums) {
    for (Factor::Line& line : sums) std::fill_n(line, n, 0);
  } else {
    left.multiply(0, scale, right, 0, n, sums);
  }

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
    const Lanes& words = warp.values(addend);
    if (addendType.format == &f32Format) {
      forEachLane(sums, element, [&](unsigned lane, double& sum) { sum += asFloat(words[lane]); });
    } else {
      forEachLane(sums, element, [&](unsigned lane, double& sum) {
        sum += decodeSum(addendType, words[lane] >> shift);
      });
    }
    // Products that are in flight may be chained.
    for (unsigned lane : LanesOf(warp.isInFlight(addend) ? 0 : warp.doubtful(addend))) {
      if (!(warp.undefinedBits(addend, lane) >> shift & lowBits(addendType.bits))) continue;
      undefined[element] |= laneBit(lane);
      origin = warp.origin(addend);
    }
  }

  if (hasShortSums) addShortSums(left, right, scale, *d.format, sums);

  const unsigned packed = 32 / d.bits;
  for (unsigned index = 0; index < results.size(); ++index) {
    Lanes& result = warp.define(results[index], allLanes);
    for (unsigned part = 0, element = index * packed; part < packed; ++part, ++element) {
      if (d.format == &f32Format) {
        forEachLane(sums, element, [&](unsigned lane, double sum) {
          result[lane] = bitsOf(static_cast<float>(sum));
        });
      } else {
        forEachLane(sums, element, [&](unsigned lane, double sum) {
          result[lane] = (part ? result[lane] : 0) | encodeSum(d, sum, saturates) << part * d.bits;
        });
      }
      for (unsigned lane : LanesOf(undefined[element]))
        warp.undefine(results[index], lane,
                      warp.undefinedBits(results[index], lane) | lowBits(d.bits) << part * d.bits,
                      origin);
    }
  }
}

RegisterMetadata::RegisterMetadata(Decoder& d, size_t index, const Product& product)
    : words(d.source(index, b32Type)),
      isWide(product.a.bits >= 16),
      holders(product.k * product.a.bits / (isWide ? 256 : 128)),
      firstHolder(d.immediate(index + 1) * holders) {
  if (firstHolder >= lanesPerRow) d.unsupported("its shape has no such sparsity selector");
}

void RegisterMetadata::expand(const Warp& warp, Factor& factor) const {
  U64 positions[warpRows] = {};
  for (unsigned row = 0; row < warpRows; ++row) {
    // A word is 16 bits for each of two rows if the elements are wide, or else all for one row.
    const unsigned bits = isWide ? 16 : 32, half = row / 8;
    for (unsigned part = 0; part < (isWide ? holders : holders / 2); ++part) {
      const unsigned lane = row % 8 * lanesPerRow + firstHolder + (isWide ? part : 2 * part + half);
      warp.requireDefined(words, laneBit(lane), "a sparse MMA's metadata");
      positions[row] |= (warp.value(words, lane) >> (isWide ? 16 * half : 0) & lowBits(bits))
                        << part * bits;
    }
  }
  if (!factor.expand(positions, factor.type.bits == 4))
    warp.fail(0, "invalid-argument", "this sparse MMA's metadata puts two elements in one place");
}

void addMatrixInstructions(InstructionSet& set) { set.add({"mma"}, decodeMma); }

}  // namespace cutec::sim
