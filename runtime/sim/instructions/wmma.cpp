// `wmma`. PTX does not say which lane holds which element; here they lie as those of `mma` do.
#include <cmath>

#include "runtime/sim/instructions/load_store.h"
#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {
namespace {

constexpr Type f16Type{Type::Float, 16, 1, &f16Format};

struct Shape {
  unsigned m, n, k;
};

Shape takeShape(Decoder& d) {
  constexpr Shape shapes[] = {{16, 16, 16}, {8, 32, 16}, {32, 8, 16}, {16, 16, 8},
                              {8, 8, 4},    {8, 8, 32},  {8, 8, 128}};
  for (const Shape& shape : shapes)
    if (d.take(text("m", shape.m, "n", shape.n, "k", shape.k))) return shape;
  Decoder::unsupported("it lacks that shape");
}

Type takeType(Decoder& d) { return d.take("b1") ? Type{Type::Unsigned, 1} : d.type(); }

struct Element {
  U64 bits = 0;
  std::optional<uint32_t> undefinedSince;
};
// By rows. B is transposed, so that its rows run along K.
using Matrix = std::vector<Element>;

// A matrix in a warp's registers, as tiles of 8 rows in which four lanes share a row.
class Fragment {
 public:
  enum Role : uint8_t { A, B, Sums };

  Fragment(Role role, Shape shape, Type type, Operands registers)
      : type(type),
        rows(role == B ? shape.n : shape.m),
        columns(role == Sums ? shape.n : shape.k),
        registers_(std::move(registers)),
        width_(std::max<unsigned>(type.bits, 32)),
        run_(role == Sums ? 2 : width_ / type.bits),
        isTurned_(shape.m < shape.n && role == Sums),
        bands_((role == Sums ? std::max(shape.m, shape.n) >= 16
                : role == A  ? shape.m >= 16
                             : shape.n > shape.m)
                   ? 2
                   : 1) {
    // A fragment of f16 always has 8 registers, so a smaller matrix is repeated.
    const bool repeats = role != Sums && type.format == &f16Format;
    if (registers_.size() * width_ != (repeats ? 256 : rows * columns * type.bits / warpSize))
      Decoder::unsupported("its registers do not match its shape");
  }

  // Where the lane's element of that number is in a Matrix.
  unsigned position(unsigned lane, unsigned element) const {
    const unsigned across = (isTurned_ ? rows : columns) / (4 * run_);
    const unsigned tile = element % (rows * columns / warpSize) / run_;
    const unsigned row = (tile / bands_ / across * bands_ + tile % bands_) * 8 + lane / 4;
    const unsigned column = (tile / bands_ % across * 4 + lane % 4) * run_ + element % run_;
    return isTurned_ ? column * columns + row : row * columns + column;
  }
  unsigned perLane() const { return registers_.size() * width_ / type.bits; }

  Matrix read(const Warp& warp) const {
    Matrix matrix(size_t{rows} * columns);
    for (unsigned element = 0; element < matrix.size() / warpSize; ++element) {
      const Operand source = registers_[element * type.bits / width_];
      const unsigned shift = element * type.bits % width_;
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        Element& found = matrix[position(lane, element)];
        found.bits = warp.value(source, lane) >> shift & lowBits(type.bits);
        if (warp.undefinedBits(source, lane) >> shift & lowBits(type.bits))
          found.undefinedSince = warp.origin(source);
      }
    }
    return matrix;
  }

  void write(Warp& warp, const Matrix& matrix) const {
    const unsigned packed = width_ / type.bits;
    for (unsigned index = 0; index < registers_.size(); ++index) {
      Lanes& words = warp.define(registers_[index], allLanes);
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        U64 undefined = words[lane] = 0;
        for (unsigned part = 0; part < packed; ++part) {
          const Element& element = matrix[position(lane, index * packed + part)];
          words[lane] |= element.bits << part * type.bits;
          if (!element.undefinedSince) continue;
          undefined |= lowBits(type.bits) << part * type.bits;
          warp.undefine(registers_[index], lane, undefined, *element.undefinedSince);
        }
      }
    }
  }

  const Type type;
  const unsigned rows, columns;

 private:
  Operands registers_;
  unsigned width_;
  unsigned run_;  // How many neighbours a lane has in a tile.
  bool isTurned_;
  unsigned bands_;  // How many tiles follow each other downwards before one to the right.
};

// A load or a store.
struct Transfer {
  static Transfer decode(Decoder& d, bool stores) {
    const auto role =
        static_cast<Fragment::Role>(std::min(d.requireOneOf({"a", "b", "c", "d"}), 2));
    const bool byRows = (d.requireOneOf({"row", "col"}) == 0) != (role == Fragment::B);
    const Shape shape = takeShape(d);
    const Type type = takeType(d);
    const Fragment fragment(role, shape, type,
                            stores ? d.sources(1, type.bits == 64 ? type : b32Type) : d.results());
    return {fragment, byRows, d.address(stores ? 0 : 1, d.space()),
            d.operandCount() > 2 ? d.source(2, b32Type)
                                 : d.constant(byRows ? fragment.columns : fragment.rows)};
  }

  // Calls `visit(lane, position in a Matrix, its bytes, its first bit there)` for each element.
  void forEachElement(Warp& warp, bool writes, auto visit) const {
    constexpr uint32_t startAlignment = 32, strideAlignment = 16;
    const unsigned bits = fragment.type.bits, size = fragment.type.bytes();
    const U64 pitch = uniformValue(warp, stride, "a matrix's stride");
    uniformValue(warp, address.base, "a matrix's address");
    const U64 start = effectiveAddress(warp, address, 0);
    const unsigned side = byRows ? fragment.columns : fragment.rows;
    const unsigned lineBytes = side * bits / 8;
    locate(warp, 0, address.space, start, {size, std::min(startAlignment, lineBytes), writes});
    if (pitch * bits % (8 * std::min(strideAlignment, lineBytes)) != 0)
      warp.fail(0, "misaligned",
                text("a matrix's stride must be a multiple of 16 bytes, not ", pitch, " elements"));
    GlobalAccess global(warp, accessInMeeting(warp, 0, writes ? Access::Write : Access::Read));
    for (unsigned element = 0; element < fragment.rows * fragment.columns / warpSize; ++element) {
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        const unsigned position = fragment.position(lane, element);
        const unsigned row = position / fragment.columns, column = position % fragment.columns;
        const U64 bit = (byRows ? row * pitch + column : column * pitch + row) * bits;
        const Place place = locate(warp, lane, address.space, start + bit / 8, {size, 1, writes});
        if (place.block)
          checkRace(warp, place, size,
                    accessInMeeting(warp, lane, writes ? Access::Write : Access::Read));
        if (place.space == Space::Global) global.add(lane, place.address, size);
        const U64 before = place.load(0, size);
        visit(lane, position, place, bit % 8);
        if (place.load(0, size) != before) global.changed(lane);
      }
    }
    global.finish();
  }

  Fragment fragment;
  bool byRows;
  Address address;
  Operand stride;
};

void decodeLoad(Decoder& d) {
  emitForWholeWarp(d, [transfer = Transfer::decode(d, false)](Warp& warp) {
    const Fragment& fragment = transfer.fragment;
    const unsigned size = fragment.type.bytes();
    Matrix matrix(size_t{fragment.rows} * fragment.columns);
    transfer.forEachElement(
        warp, false, [&](unsigned lane, unsigned position, const Place& place, unsigned shift) {
          matrix[position].bits = place.load(0, size) >> shift & lowBits(fragment.type.bits);
          if (place.undefinedBits(0, size)) matrix[position].undefinedSince = warp.pcOf(lane);
        });
    fragment.write(warp, matrix);
  });
}

void decodeStore(Decoder& d) {
  emitForWholeWarp(d, [transfer = Transfer::decode(d, true)](Warp& warp) {
    const Matrix matrix = transfer.fragment.read(warp);
    transfer.forEachElement(
        warp, true, [&](unsigned lane, unsigned position, const Place& place, unsigned) {
          const auto& [bits, origin] = matrix[position];
          if (origin && place.space == Space::Global)
            warp.failUndefined(lane, *origin, globalStoreUse);
          place.store(0, transfer.fragment.type.bytes(), bits, origin ? ~U64{0} : 0);
        });
    ++warp.cluster.changes;
  });
}

double meaningOf(Type type, U64 bits) {
  if (!type.isFloat()) return static_cast<double>(static_cast<int64_t>(type.extend(bits)));
  return type.bits == 64 ? asDouble(bits) : decodeFloat(*type.format, bits);
}

struct FragmentProduct {
  void operator()(Warp& warp) const {
    const Matrix left = a.read(warp), right = b.read(warp);
    Matrix sums = c.read(warp);
    for (unsigned position = 0; position < sums.size(); ++position) {
      Element& sum = sums[position];
      double total = meaningOf(c.type, sum.bits);
      for (unsigned k = 0; k < a.columns; ++k) {
        const Element& x = left[position / c.columns * a.columns + k];
        const Element& y = right[position % c.columns * a.columns + k];
        total = countsDifferences
                    ? total + (x.bits != y.bits)
                    : std::fma(meaningOf(a.type, x.bits), meaningOf(b.type, y.bits), total);
        if (!sum.undefinedSince)
          sum.undefinedSince = x.undefinedSince ? x.undefinedSince : y.undefinedSince;
      }
      sum.bits = d.type.bits == 64 ? bitsOf(total) : encodeSum(d.type, total, saturates);
    }
    d.write(warp, sums);
  }

  Fragment a, b, c, d;
  bool countsDifferences;
  bool saturates;
};

void decodeProduct(Decoder& d) {
  d.ignore({"row", "col", "popc", "rn"});
  const bool countsDifferences = d.takeOneOf({"and", "xor"}) == 1;
  const Shape shape = takeShape(d);
  const Type result = d.type();
  // Only the sums' types are named if A and B are f16.
  const Type second = takeType(d);
  const bool isHalf = second.format == &f16Format || second.format == &f32Format;
  const Type a = isHalf ? f16Type : second, b = isHalf ? f16Type : takeType(d);
  const Type c = isHalf ? second : d.type();
  const auto fragment = [&](Fragment::Role role, Type type, size_t index) {
    return Fragment(role, shape, type, d.sources(index, type.bits == 64 ? type : b32Type));
  };
  emitForWholeWarp(d, FragmentProduct{fragment(Fragment::A, a, 1), fragment(Fragment::B, b, 2),
                                      fragment(Fragment::Sums, c, 3),
                                      Fragment(Fragment::Sums, shape, result, d.results()),
                                      countsDifferences, !result.isFloat() && d.take("satfinite")});
}

}  // namespace

void addWmmaInstructions(InstructionSet& set) {
  set.add({"wmma.load"}, decodeLoad);
  set.add({"wmma.store"}, decodeStore);
  set.add({"wmma.mma"}, decodeProduct);
}

}  // namespace cutec::sim
