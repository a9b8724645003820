// What the tensor cores' instructions share: a warp's part of a product, which has 16 rows.
#pragma once

#include <algorithm>
#include <bitset>
#include <span>

#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/machine/memory.h"

namespace cutec::sim {

inline constexpr unsigned warpRows = 16;

// What a swizzle keeps together.
using Chunk = unsigned __int128;
inline constexpr unsigned chunkBytes = sizeof(Chunk);

inline Chunk loadChunk(const uint8_t* bytes) {
  Chunk chunk = 0;
  std::memcpy(&chunk, bytes, chunkBytes);
  return chunk;
}

// Gives each of the first 16 elements of that width a byte.
Chunk spreadToBytes(Chunk packed, unsigned bits);

// A narrow type as an MMA reads it from a byte of its own.
Type inByte(Type type);

// An element of D.
inline double decodeSum(Type type, U64 bits) {
  if (!type.isFloat()) return static_cast<int32_t>(bits);
  return type.bits == 32 ? asFloat(bits) : decodeFloat(*type.format, bits & lowBits(type.bits));
}

inline U64 encodeSum(Type type, double sum, bool saturates) {
  if (type.isFloat())
    return type.bits == 32 ? bitsOf(static_cast<float>(sum)) : encodeFloat(*type.format, sum);
  if (saturates) sum = std::clamp<double>(sum, INT32_MIN, INT32_MAX);
  return static_cast<uint32_t>(static_cast<int64_t>(sum));
}

// A, or B transposed: each row runs along K.
struct Factor {
  static constexpr unsigned mostRows = 256, mostDepth = 128;
  // The spare line keeps a column out of a single set of the processor's cache.
  using Line = double[mostRows + 8];
  using Products = Line[warpRows];

  // `bits` holds the element in its low bits.
  void set(unsigned row, unsigned k, U64 bits) {
    bits &= mask;
    values[k][row] = meanings ? meanings[bits]
                     : type.isFloat()
                         ? decodeFloat(*type.format, bits)
                         : static_cast<double>(static_cast<int64_t>(type.extend(bits)));
  }
  void spoil(unsigned row, uint32_t cause) {
    undefinedRows.set(row);
    origin = cause;
  }
  // From the registers of all 32 lanes.
  void read(const Warp& warp, const Operands& registers);
  // Multiplies one of a row's `count` blocks by the `ue8m0` or `ue4m3` number in the low byte.
  void scale(unsigned row, unsigned block, unsigned count, U64 bits, bool isPowerOfTwo);
  // Doubles the depth of a sparse A. Each 4 bits of a row's `positions` place its next two
  // elements among four, or two pairs if `inPairs`, or one 32-bit element among two.
  // It returns false for a value that means nothing.
  bool expand(std::span<const U64> positions, bool inPairs);
  // The products of `warpRows` rows from `row` on, times `scale`, with `count` rows of `right` from
  // `first` on. `count` is a multiple of 8.
  void multiply(unsigned row, double scale, const Factor& right, unsigned first, unsigned count,
                Products& products) const;

  Factor(Type type, unsigned rows, unsigned depth);
  // Copies only the part that is in use.
  Factor(const Factor& other);

  const Type type;
  const unsigned rows;
  unsigned depth;
  const U64 mask = lowBits(type.bits);
  const float* const meanings;  // Of each pattern of bits, or null if the type has no table.
  alignas(64) Line values[mostDepth];
  std::bitset<mostRows> undefinedRows;
  uint32_t origin = Warp::noOrigin;
};

// The shape and types that an instruction's name gives.
struct Product {
  unsigned n = 0;
  unsigned k = 0;
  Type d, a, b;
  bool saturates = false;
  bool hasShortSums = false;  // See short_sums.h.

  // Reads the shape, whose M must be `m`, and the types of D, A and B. With `padded`, each element
  // of A and B has a byte.
  static Product decode(Decoder& d, unsigned m, bool padded = false, bool sparse = false);
  // Operand `index`, as the registers of a matrix with that many elements in each lane.
  static Operands registers(Decoder& d, size_t index, unsigned elements, Type type);
  Operands results(Decoder& decoder) const;

  // `results = scale * left * right + addends`, rounded once unless its sums are short. There may
  // be no addends.
  void run(Warp& warp, const Factor& left, const Factor& right, double scale,
           const Operands& addends, Type addendType, const Operands& results) const;
};

// Where the elements of a sparse A lie. One, two or all of a row's four lanes say so.
struct RegisterMetadata {
  // From that operand, and the selector after it.
  RegisterMetadata(Decoder& d, size_t index, const Product& product);
  void expand(const Warp& warp, Factor& factor) const;

  Operand words;
  bool isWide;
  unsigned holders;
  unsigned firstHolder;
};

// The operand, which must be defined and the same in all 32 lanes.
U64 uniformValue(const Warp& warp, Operand operand, std::string_view use);

// An access that is part of a warp's meeting, so every lane knows that it is over.
inline Access accessInMeeting(const Warp& warp, unsigned lane, Access::Kind kind) {
  Access access = accessBy(warp, lane, kind);
  --access.time;
  return access;
}

// Emits an instruction that needs all 32 lanes, from `void(Warp&)`.
template <class Function>
void emitForWholeWarp(Decoder& d, Function function) {
  d.requireOneOf({"sync"});
  d.requireOneOf({"aligned"});
  d.meetAligned(makeCollective([function = std::move(function)](const Meeting& meeting) {
    if (meeting.lanes != allLanes)
      meeting.warp.fail(
          firstLane(meeting.lanes), "invalid-argument",
          text("this needs all 32 threads of a warp, but has only ", std::popcount(meeting.lanes)));
    function(meeting.warp);
  }));
}

}  // namespace cutec::sim
