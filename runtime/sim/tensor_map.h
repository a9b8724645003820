// The simulator's tensor maps. A GPU's 128 bytes are opaque, and these are not the same.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace cutec::sim {

struct TensorMap {
  static constexpr unsigned maxRank = 5;
  static constexpr uint32_t bytes = 128;
  static constexpr uint32_t alignment = 64;
  static constexpr uint32_t validTag = 0x70616d54;

  uint64_t address;
  uint32_t reserved;
  uint32_t tag;
  uint64_t strides[maxRank - 1];  // In bytes, from dimension 1 on.
  uint32_t extents[maxRank];      // 0 stands for 2^32.
  uint32_t box[maxRank];
  uint32_t rank;
  uint32_t format;   // A CUtensorMapDataType.
  uint32_t swizzle;  // A CUtensorMapSwizzle.
  uint8_t interleave;
  uint8_t fillsWithNaN;
  uint8_t isIm2col : 1;  // Then the first two boxes are the channels and the pixels.
  uint8_t isWide : 1;
  uint8_t has128Pixels : 1;
  uint8_t skips[maxRank];  // One less than each traversal stride.
  // Of an im2col map, from dimension 1 on.
  int16_t lowerCorner[maxRank - 2], upperCorner[maxRank - 2];

  int64_t extent(unsigned dimension) const { return int64_t{extents[dimension] - 1} + 1; }
  unsigned step(unsigned dimension) const { return skips[dimension] + 1U; }
  // In global memory.
  unsigned elementBits() const;
  // Whether each 16 elements are padded to 16 bytes in shared memory.
  bool isPadded() const { return format >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B; }
  // What the address and the strides are multiples of.
  unsigned granule() const {
    return isPadded() || interleave == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
  }
  // The length of a box's row in shared memory.
  uint32_t rowBits() const { return box[0] * (isPadded() ? 8 : elementBits()); }
  uint32_t swizzleBytes() const { return swizzle < 3 ? 16 << swizzle : 128; }
  // Whether it keeps the limits that the driver checks.
  bool isValid() const;
};
static_assert(sizeof(TensorMap) <= TensorMap::bytes);

// cuTensorMapEncodeTiled, cuTensorMapEncodeIm2col and cuTensorMapEncodeIm2colWide.
CUresult encodeTiledMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                        void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                        const cuuint32_t* box, const cuuint32_t* steps,
                        CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                        CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);
CUresult encodeIm2colMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                         void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                         const int* lowerCorner, const int* upperCorner, cuuint32_t channels,
                         cuuint32_t pixels, const cuuint32_t* steps,
                         CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                         CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill);
CUresult encodeWideMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                       void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                       int lowerCorner, int upperCorner, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, int has128Pixels,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill);

}  // namespace cutec::sim
