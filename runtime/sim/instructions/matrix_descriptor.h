// Matrices in shared memory, as `wgmma` and `tcgen05` describe them.
#pragma once

#include "runtime/sim/instructions/matrix.h"

namespace cutec::sim {

// A matrix is made of lines of chunks, in sets that share a swizzle. A line runs along K, or along
// M or N if the matrix is transposed.
class SharedMatrix {
 public:
  static SharedMatrix ofWarpgroup(U64 descriptor, bool transposed);
  // It reports the lane if the descriptor is not valid.
  static SharedMatrix ofTcgen05(const Warp& warp, unsigned lane, U64 descriptor, bool transposed);

  // It is meant to lie in the array that the instruction has for this one of its `count` matrices
  // in shared memory, if it has one for each.
  SharedMatrix& within(const ptx::Arrays& arrays, unsigned index, unsigned count) {
    array_ = arrays.size() - std::ranges::count(arrays, nullptr) == count ? arrays[index] : nullptr;
    return *this;
  }

  // Records the access, which `warp` has issued, to the shared memory of the block with that rank.
  Place readChunk(Warp& warp, unsigned rank, unsigned line, unsigned chunk,
                  const Access& access) const;

  // Rows of the matrix in one block, and where they go in a factor.
  struct Rows {
    unsigned rank;
    unsigned first;
    unsigned count;
    unsigned target = 0;
  };
  // With `padded`, a chunk holds only 16 elements, however narrow they are.
  void read(Warp& warp, Factor& factor, Rows rows, const Access& access, bool padded = false) const;

 private:
  SharedMatrix(U64 descriptor, bool transposed);
  uint32_t address(unsigned line, unsigned chunk) const;

  const ptx::Array* array_ = nullptr;
  uint32_t start_;
  uint32_t leading_;
  uint32_t stride_;
  uint32_t firstLine_;
  uint32_t chunksPerLine_;
  bool transposed_;
  bool swizzlesPairs_ = false;
  // What runs past the end of a line goes on at the address `leading_`.
  bool wraps_ = false;
};

}  // namespace cutec::sim
