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
  // sm_107 has more than 256 KiB, and another bit for it.
  if (warp.cluster.launch.sm == 107) matrix.start_ = (descriptor & 0x7fff) * chunkBytes;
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
  // Both counts are powers of two.
  const unsigned setShift = swizzlesPairs_ ? 2 : 3, lineShift = std::countr_zero(chunksPerLine_);
  const unsigned inSet = (line & lowBits(setShift)) << lineShift | (chunk & (chunksPerLine_ - 1));
  uint32_t plain = start_ + (line >> setShift) * (swapped ? leading_ : stride_) +
                   (chunk >> lineShift) * (swapped ? stride_ : leading_) + inSet * chunkBytes;
  if (wraps_ && start_ % longestLine + chunk * chunkBytes >= longestLine)
    plain += leading_ - alignUp(start_, longestLine);
  const uint32_t step = plain / longestLine - firstLine_;
  return plain ^ (swizzlesPairs_ ? step % 4 * 2 : step & (chunksPerLine_ - 1)) * chunkBytes;
}

Place SharedMatrix::readChunk(Warp& warp, unsigned rank, unsigned line, unsigned chunk,
                              const Access& access) const {
  const Place place =
      locate(warp, firstLane(access.lanes), Space::SharedCluster,
             rank << rankShift | address(line, chunk), {chunkBytes, chunkBytes, false});
  if (misses(array_, place, chunkBytes)) [[unlikely]]
    warnOfOverrun(warp, firstLane(access.lanes), access.pc, *array_, place.offset,
                  "matrix's element");
  const Clock& known = warp.clocks().of(firstLane(access.lanes));
  if (place.block->races.hasOrdinaryWrite(place.offset))
    checkProxy(warp, place, chunkBytes, access);
  if (!place.block->races.recordOrderedRead(place.offset, chunkBytes, access, known))
    checkRace(warp, place, chunkBytes, access);
  return place;
}

void SharedMatrix::read(Warp& warp, Factor& factor, Rows rows, const Access& access,
                        bool padded) const {
  const unsigned bits = factor.type.bits, run = padded ? 16 : 8 * chunkBytes / bits;
  const unsigned runShift = std::countr_zero(run);
  const unsigned down = transposed_, along = !transposed_;
  for (unsigned row = 0; row < rows.count; row += transposed_ ? run : 1) {
    const unsigned source = rows.first + row, target = rows.target + row;
    const unsigned count = transposed_ ? std::min(run, rows.count - row) : run;
    for (unsigned k = 0; k < factor.depth; k += transposed_ ? 1 : run) {
      const Place place = transposed_ ? readChunk(warp, rows.rank, k, source >> runShift, access)
                                      : readChunk(warp, rows.rank, source, k >> runShift, access);
      const auto setAll = [&](unsigned width) {
        Chunk data = loadChunk(place.data);
        for (unsigned i = 0; i < count; ++i, data >>= width)
          factor.set(target + i * down, k + i * along, data);
      };
      // Shifting so wide a number is quick only by a constant.
      bits == 16 ? setAll(16) : bits == 8 ? setAll(8) : setAll(bits);
      Chunk undefined = ~loadChunk(place.defined);
      for (unsigned i = 0; undefined && i < count; ++i, undefined >>= bits)
        if (undefined & lowBits(bits)) factor.spoil(target + i * down, access.pc);
    }
  }
}

}  // namespace cutec::sim
