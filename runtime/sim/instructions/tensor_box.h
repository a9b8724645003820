// The part of a tensor that one TMA copy moves, and where it lies in shared memory.
#pragma once

#include <array>

#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/instructions/tensor_map.h"

namespace cutec::sim {

// `[map, {coordinates}]`, and the instruction's mode.
struct BoxOperand {
  enum Mode : uint8_t { Tile, FourRows, Im2col, Wide, Wide128 };

  // An im2col load's offsets are the operand `offsetsIndex`. A wide one has a halo and an offset.
  BoxOperand(Decoder& d, size_t index, size_t offsetsIndex = 0);

  Address map;
  Operands coordinates;
  Operands offsets;
  Mode mode = Tile;
  unsigned rank;
};

// A box is a list of rows. It is *packed* when they follow each other with no padding.
class Box {
 public:
  static constexpr uint32_t chunkBytes = 16;  // What a swizzle keeps together.

  // The part of a row that is inside the tensor.
  struct Run {
    Place global;
    uint32_t packedOffset;
    uint32_t bytes;
  };

  Box(Warp& warp, unsigned lane, const BoxOperand& operand);

  uint32_t sharedBytes() const { return rows_ * pitch_; }
  uint32_t packedBytes() const { return rows_ * rowBytes_; }
  // How many packed bytes go to each chunk of shared memory.
  uint32_t chunkContent() const { return map.isPadded() ? bytesOf(16) : chunkBytes; }
  // Where the chunk at that packed offset lies, from the box's start at `base`.
  uint32_t sharedOffset(uint32_t base, uint32_t packedOffset) const;
  void findRuns(Warp& warp, unsigned lane, bool writes);
  // Two loads of the same box to the same place do not race.
  uint32_t content() const;

  const TensorMap map;
  std::vector<Run> runs;

 private:
  using Coordinates = std::array<int64_t, TensorMap::maxRank>;

  // With interleave, dimension 0 counts groups of 16 or 32 bytes.
  uint64_t bytesOf(uint64_t elements) const {
    return map.interleave ? elements * chunkBytes * map.interleave
                          : elements * map.elementBits() / 8;
  }
  unsigned step(unsigned dimension) const {
    return dimension || map.interleave ? map.step(dimension) : 1;
  }
  // With interleave, a box has only one group of channels.
  unsigned side(unsigned dimension) const {
    return map.interleave && dimension + 2 == map.rank ? 1 : map.box[dimension];
  }
  unsigned count(unsigned dimension) const { return (side(dimension) - 1) / step(dimension) + 1; }
  void addRun(Warp& warp, unsigned lane, bool writes, uint64_t address, uint32_t packedOffset,
              uint32_t bytes);
  void checkMode(const Warp& warp, unsigned lane, const BoxOperand& operand) const;
  // Where a copy stops along a dimension, and where it starts again.
  int64_t endOf(unsigned dimension) const;
  int64_t restartOf(unsigned dimension) const;
  void advance(Coordinates& position, uint32_t row) const;

  BoxOperand::Mode mode_;
  Coordinates start_{};
  Coordinates offsets_{};
  uint64_t rows_ = 1;
  uint32_t rowBytes_;  // In global memory.
  uint32_t pitch_;     // In shared memory, where a row takes the whole width of its swizzle.
};

}  // namespace cutec::sim
