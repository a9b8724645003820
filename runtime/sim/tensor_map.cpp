#include "runtime/sim/tensor_map.h"

#include <algorithm>
#include <cstring>

#include "runtime/sim/device.h"

namespace cutec::sim {
namespace {

// `map` has what only one form of map has.
CUresult encode(TensorMap map, CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                const cuuint32_t* box, const cuuint32_t* steps, CUtensorMapInterleave interleave,
                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                CUtensorMapFloatOOBfill fill) {
  if (!encoded || reinterpret_cast<uintptr_t>(encoded) % TensorMap::alignment != 0 ||
      rank > TensorMap::maxRank || promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B)
    return CUDA_ERROR_INVALID_VALUE;
  if ((format >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B || map.isWide) &&
      Device::with([](Device& device) { return device.options.sm; }) < 100)
    return CUDA_ERROR_INVALID_VALUE;
  map.address = reinterpret_cast<uintptr_t>(address);
  map.tag = TensorMap::validTag;
  map.rank = rank;
  map.format = format;
  map.swizzle = swizzle;
  map.interleave = interleave;
  map.fillsWithNaN = fill;
  for (unsigned i = 0; i < rank; ++i) {
    if (extents[i] == 0 || extents[i] > uint64_t{1} << 32 || steps[i] == 0 || steps[i] > 8)
      return CUDA_ERROR_INVALID_VALUE;
    map.extents[i] = extents[i];
    map.box[i] = box[i];
    map.skips[i] = steps[i] - 1;
    if (i == 0) continue;
    // The driver checks even the stride of a dimension of extent 1.
    if (strides[i - 1] % map.granule() != 0 || strides[i - 1] >> 40)
      return CUDA_ERROR_INVALID_VALUE;
    map.strides[i - 1] = strides[i - 1];
  }
  if (!map.isValid()) return CUDA_ERROR_INVALID_VALUE;
  *encoded = {};
  std::memcpy(encoded, &map, sizeof map);
  return CUDA_SUCCESS;
}

}  // namespace

unsigned TensorMap::elementBits() const {
  switch (format) {
    case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B:
    case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B: return 4;
    case CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B: return 6;
    case CU_TENSOR_MAP_DATA_TYPE_UINT8: return 8;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: return 16;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64: return 64;
    default: return 32;
  }
}

bool TensorMap::isValid() const {
  if (tag != validTag || rank < 1 || rank > maxRank || address % granule() != 0 ||
      format > CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B ||
      swizzle > CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B)
    return false;
  for (unsigned i = 0; i < rank; ++i) {
    if (box[i] < 1 || box[i] > (isIm2col && i == 1 ? 1024 : 256) || step(i) > 8) return false;
    if (i > 0 && extent(i) > 1 && (strides[i - 1] % granule() != 0 || strides[i - 1] >> 40))
      return false;
  }
  if (isPadded() && (box[0] != 128 || extent(0) % 128 != 0 || (swizzle && swizzleBytes() != 128)))
    return false;
  if (extent(0) * elementBits() % 8 != 0) return false;
  if (interleave) return rank >= 3 && rowBits() % 128 == 0;
  return rowBits() % 128 == 0 && (!swizzle || rowBits() <= 8 * swizzleBytes());
}

CUresult encodeTiledMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                        void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                        const cuuint32_t* box, const cuuint32_t* steps,
                        CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                        CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  return encode({}, encoded, format, rank, address, extents, strides, box, steps, interleave,
                swizzle, promotion, fill);
}

CUresult encodeIm2colMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                         void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                         const int* lowerCorner, const int* upperCorner, cuuint32_t channels,
                         cuuint32_t pixels, const cuuint32_t* steps,
                         CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                         CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  if (rank < 3 || rank > TensorMap::maxRank) return CUDA_ERROR_INVALID_VALUE;
  TensorMap map{.isIm2col = 1};
  std::copy_n(lowerCorner, rank - 2, map.lowerCorner);
  std::copy_n(upperCorner, rank - 2, map.upperCorner);
  const cuuint32_t box[] = {channels, pixels, 1, 1, 1};
  return encode(map, encoded, format, rank, address, extents, strides, box, steps, interleave,
                swizzle, promotion, fill);
}

CUresult encodeWideMap(CUtensorMap* encoded, CUtensorMapDataType format, cuuint32_t rank,
                       void* address, const cuuint64_t* extents, const cuuint64_t* strides,
                       int lowerCorner, int upperCorner, cuuint32_t channels, cuuint32_t pixels,
                       const cuuint32_t* steps, CUtensorMapInterleave interleave, int has128Pixels,
                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                       CUtensorMapFloatOOBfill fill) {
  if (rank < 3 || interleave || swizzle < CU_TENSOR_MAP_SWIZZLE_64B)
    return CUDA_ERROR_INVALID_VALUE;
  const TensorMap map{.isIm2col = 1,
                      .isWide = 1,
                      .has128Pixels = has128Pixels != 0,
                      .lowerCorner = {static_cast<int16_t>(lowerCorner)},
                      .upperCorner = {static_cast<int16_t>(upperCorner)}};
  const cuuint32_t box[] = {channels, has128Pixels ? 128 : pixels, 1, 1, 1};
  return encode(map, encoded, format, rank, address, extents, strides, box, steps, interleave,
                swizzle, promotion, fill);
}

}  // namespace cutec::sim
