#include "runtime/sim/instructions/matrix_descriptor.h"

namespace cutec::sim {
namespace {

constexpr uint32_t longestLine = 128;

uint32_t offsetField(U64 bits, unsigned first) { return (bits >> first & 0x3fff) * chunkBytes; }

}  // namespace

SharedMatrix::SharedMatrix(U64 descriptor, bool transposed)
    : start_(offsetField(descriptor, 0)),
      leading_(offsetField(descriptor, 16)),
      stride_(offsetField(descriptor, 32)),
      firstLine_(descriptor >> 49 & 7),
      chunksPerLine_(1U << (-(descriptor >> 62) & 3)),
      transposed_(transposed) {}

SharedMatrix SharedMatrix::ofWarpgroup(U64 descriptor, bool transposed) {
  return {descriptor, transposed};
}

SharedMatrix SharedMatrix::ofTcgen05(const Warp& warp, unsigned lane, U64 descriptor,
                                     bool transposed) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds)
      warp.fail(lane, "invalid-argument",
                text("the matrix descriptor ", Hex{descriptor}, " ", problem));
  };
  SharedMatrix matrix(descriptor, transposed);
  const unsigned swizzle = descriptor >> 61;
  require((descriptor >> 46 & 7) == 1, "must have 1 in bits 46 to 48");
  require(swizzle % 2 == 0 || (swizzle == 1 && transposed), "has a swizzle that it cannot take");
  matrix.swizzlesPairs_ = swizzle == 1;
  if (matrix.swizzlesPairs_) matrix.chunksPerLine_ = longestLine / chunkBytes;
  matrix.wraps_ = descriptor >> 52 & 1;
  require(!matrix.wraps_ || (swizzle == 2 && !transposed),
          "has an absolute leading address, which needs a K-major 128-byte swizzle");
  return matrix;
}

uint32_t SharedMatrix::address(unsigned line, unsigned chunk) const {
  const bool swapped = transposed_ && chunksPerLine_ == 1;
  const unsigned linesInSet = swizzlesPairs_ ? 4 : 8;
  uint32_t plain = start_ + line / linesInSet * (swapped ? leading_ : stride_) +
                   chunk / chunksPerLine_ * (swapped ? stride_ : leading_) +
                   (line % linesInSet * chunksPerLine_ + chunk % chunksPerLine_) * chunkBytes;
  if (wraps_ && start_ % longestLine + chunk * chunkBytes >= longestLine)
    plain += leading_ - alignUp(start_, longestLine);
  const uint32_t step = plain / longestLine - firstLine_;
  return plain ^ (swizzlesPairs_ ? step % 4 * 2 : step % chunksPerLine_) * chunkBytes;
}

Place SharedMatrix::readChunk(Warp& warp, unsigned rank, unsigned line, unsigned chunk,
                              const Access& access) const {
  const Place place =
      locate(warp, firstLane(access.lanes), Space::SharedCluster,
             rank << rankShift | address(line, chunk), {chunkBytes, chunkBytes, false});
  checkRace(warp, place, chunkBytes, access);
  return place;
}

void SharedMatrix::read(Warp& warp, Factor& factor, Rows rows, const Access& access,
                        bool padded) const {
  const unsigned bits = factor.type.bits, run = padded ? 16 : 8 * chunkBytes / bits;
  for (unsigned row = 0; row < rows.count; row += transposed_ ? run : 1) {
    const unsigned source = rows.first + row;
    for (unsigned k = 0; k < factor.depth; k += transposed_ ? 1 : run) {
      const Place place = transposed_ ? readChunk(warp, rows.rank, k, source / run, access)
                                      : readChunk(warp, rows.rank, source, k / run, access);
      auto data = loadChunk(place.data), undefined = ~loadChunk(place.defined);
      for (unsigned i = 0; i < (transposed_ ? std::min(run, rows.count - row) : run); ++i) {
        const unsigned at = rows.target + (transposed_ ? row + i : row);
        factor.set(at, transposed_ ? k : k + i, data);
        if (undefined & lowBits(bits)) factor.spoil(at, access.pc);
        data >>= bits;
        undefined >>= bits;
      }
    }
  }
}

}  // namespace cutec::sim
