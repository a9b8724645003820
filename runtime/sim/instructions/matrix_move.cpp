// `ldmatrix`, `stmatrix` and `movmatrix`, which move rows of 16 bytes.
#include <array>

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {
namespace {

constexpr unsigned rowBytes = 16;
using Row = std::array<uint8_t, rowBytes>;

// Some matrices, whose rows are numbered as the lanes that name them.
struct Rows {
  Row data[warpSize];
  Row defined[warpSize];
};

// How matrices are spread over a warp's registers.
struct Spreading {
  enum Form : uint8_t { Plain, TransposedB16, Transposed16x16B8, Transposed16x8B8 };

  struct Position {
    unsigned row;
    unsigned byte;
  };

  // Of one byte of a lane's register.
  Position locate(unsigned index, unsigned lane, unsigned byte) const {
    const unsigned group = lane / 4, member = lane % 4;
    switch (form) {
      case Plain: return {index * 8 + group, member * 4 + byte};
      case TransposedB16: return {index * 8 + member * 2 + byte / 2, group * 2 + byte % 2};
      case Transposed16x16B8: return {index / 2 * 16 + member * 4 + byte, group + index % 2 * 8};
      default: return {index * 8 + member * 2 + byte % 2, group + byte / 2 * 8};
    }
  }

  void toRegisters(Warp& warp, const Rows& rows, uint32_t origin) const {
    for (unsigned index = 0; index < registers.size(); ++index) {
      Lanes& result = warp.define(registers[index], allLanes);
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        uint32_t word = 0, defined = 0;
        for (unsigned byte = 0; byte < 4; ++byte) {
          const Position at = locate(index, lane, byte);
          word |= uint32_t{rows.data[at.row][at.byte]} << 8 * byte;
          defined |= uint32_t{rows.defined[at.row][at.byte]} << 8 * byte;
        }
        result[lane] = word;
        if (~defined) warp.undefine(registers[index], lane, ~defined, origin);
      }
    }
  }

  Rows fromRegisters(const Warp& warp) const {
    Rows rows;
    for (unsigned index = 0; index < registers.size(); ++index) {
      for (unsigned lane = 0; lane < warpSize; ++lane) {
        const U64 word = warp.value(registers[index], lane);
        const U64 defined = ~warp.undefinedBits(registers[index], lane);
        for (unsigned byte = 0; byte < 4; ++byte) {
          const Position at = locate(index, lane, byte);
          rows.data[at.row][at.byte] = word >> 8 * byte;
          rows.defined[at.row][at.byte] = defined >> 8 * byte;
        }
      }
    }
    return rows;
  }

  unsigned rowCount() const { return 8 * registers.size(); }
  Mask rowLanes() const { return lowBits(rowCount()); }

  Form form;
  Operands registers;
};

Spreading decodeSpreading(Decoder& d, Operands registers) {
  enum Shape : uint8_t { M8N8, M8N16, M16N16, M16N8 };
  const int shape = d.requireOneOf({"m8n8", "m8n16", "m16n16", "m16n8"});
  const unsigned matrices = 1U << d.requireOneOf({"x1", "x2", "x4"});
  const bool transposed = d.take("trans");
  if (shape != M8N8 && transposed == (shape == M8N16)) d.unsupported("it lacks that shape");
  if (registers.size() != matrices << (shape == M16N16) || registers.size() > 4)
    d.unsupported("its registers do not match its shape");
  return {!transposed       ? Spreading::Plain
          : shape == M8N8   ? Spreading::TransposedB16
          : shape == M16N16 ? Spreading::Transposed16x16B8
                            : Spreading::Transposed16x8B8,
          std::move(registers)};
}

// Gives each of the 16 values at the start of the row a byte.
Row unpacked(const Row& row, unsigned bits, uint8_t padding) {
  const Chunk bytes = spreadToBytes(loadChunk(row.data()), bits);
  Row result;
  for (unsigned i = 0; i < rowBytes; ++i)
    result[i] = static_cast<uint8_t>(bytes >> 8 * i) | (padding & ~lowBits(bits));
  return result;
}

void decodeLoadMatrix(Decoder& d) {
  const Spreading spreading = decodeSpreading(d, d.results());
  const bool unpacks = d.requireOneOf({"b16", "b8", "b8x16"}) == 2;
  const unsigned packedBits = unpacks ? 4 + 2 * d.requireOneOf({"b4x16_p64", "b6x16_p32"}) : 0;
  const Address address = d.address(1, d.space());
  emitForWholeWarp(d, [=](Warp& warp) {
    Rows rows;
    uint32_t origin = warp.pcOf(0);
    const ptx::Array* array = arrayOf(warp, 0);
    for (unsigned lane = 0; lane < spreading.rowCount(); ++lane) {
      const Place place = locateShared(warp, lane, address, {rowBytes, rowBytes, false});
      if (misses(array, place, rowBytes)) {
        if (const auto overrun = checkOverrun(warp, lane, place, rowBytes, false)) {
          rows.data[lane] = rows.defined[lane] = {};
          origin = *overrun;
          continue;
        }
      }
      const Access access = accessInMeeting(warp, lane, Access::Read);
      if (!place.block->races.recordOrderedRead(place.offset, rowBytes, access,
                                                warp.clocks().of(lane)))
        checkRace(warp, place, rowBytes, access);
      std::memcpy(rows.data[lane].data(), place.data, rowBytes);
      std::memcpy(rows.defined[lane].data(), place.defined, rowBytes);
      if (!unpacks) continue;
      rows.data[lane] = unpacked(rows.data[lane], packedBits, 0);
      rows.defined[lane] = unpacked(rows.defined[lane], packedBits, 0xff);
    }
    spreading.toRegisters(warp, rows, origin);
  });
  d.touches({Footprint::LoadRows, address, rowBytes, spreading.rowLanes()});
}

void decodeStoreMatrix(Decoder& d) {
  const Spreading spreading = decodeSpreading(d, d.sources(1, b32Type));
  d.requireOneOf({"b16", "b8"});
  const Address address = d.address(0, d.space());
  emitForWholeWarp(d, [=](Warp& warp) {
    const Rows rows = spreading.fromRegisters(warp);
    for (unsigned lane = 0; lane < spreading.rowCount(); ++lane) {
      const Place place = locateShared(warp, lane, address, {rowBytes, rowBytes, true});
      checkOverrun(warp, lane, place, rowBytes, true);
      const bool same = !std::memcmp(place.data, rows.data[lane].data(), rowBytes) &&
                        !std::memcmp(place.defined, rows.defined[lane].data(), rowBytes);
      checkRace(warp, place, rowBytes, accessInMeeting(warp, lane, Access::Write), same);
      std::memcpy(place.data, rows.data[lane].data(), rowBytes);
      std::memcpy(place.defined, rows.defined[lane].data(), rowBytes);
    }
  });
  d.touches({Footprint::Store, address, rowBytes, spreading.rowLanes()});
}

void decodeMoveMatrix(Decoder& d) {
  for (const char* modifier : {"m8n8", "trans", "b16"}) d.requireOneOf({modifier});
  const Spreading from{Spreading::Plain, {d.source(1, b32Type)}};
  const Spreading to{Spreading::TransposedB16, {d.result()}};
  emitForWholeWarp(d, [=](Warp& warp) {
    to.toRegisters(warp, from.fromRegisters(warp), warp.origin(from.registers[0]));
  });
}

}  // namespace

void addMatrixMoveInstructions(InstructionSet& set) {
  set.add({"ldmatrix"}, decodeLoadMatrix);
  set.add({"stmatrix"}, decodeStoreMatrix);
  set.add({"movmatrix"}, decodeMoveMatrix);
}

}  // namespace cutec::sim
