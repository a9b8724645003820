// Tensor maps, which describe a tensor to the TMA unit.
#pragma once

#include "driver.h"
#include "format.h"

namespace cutec::rt {

// What cuTensorMapEncodeTiled takes. Dimension 0 is the contiguous one.
struct TensorMap {
  static constexpr size_t maxRank = 5;
  // As a kernel's parameter.
  static constexpr size_t bytes = 128, alignment = 64, maxCount = 32;

  struct Dimension {
    int64_t extent;
    int64_t strideBits;  // Not read for dimension 0.
    int64_t box;
  };

  Location where;
  uint64_t address;
  int64_t format;   // A CUtensorMapDataType.
  int64_t swizzle;  // A CUtensorMapSwizzle.
  size_t rank;
  Dimension dimensions[maxRank];

  // The driver's limits, which it would not explain.
  Status check() const {
    if (format < 0 || format > padded6Bit || swizzle < 0 || swizzle > lastSwizzle)
      return refuse("has no data type {} with swizzle {}", {format, swizzle});
    if (rank < 1 || rank > maxRank) return refuse("needs 1 to 5 dimensions, not {}", {rank});
    if (address % granule() != 0)
      return refuse("needs a tensor that is {}-byte aligned, but its address is {}",
                    {granule(), Address{address}});
    for (size_t i = 0; i < rank; ++i) {
      const Dimension& dimension = dimensions[i];
      if (dimension.extent < 1 || dimension.extent > int64_t{1} << 32)
        return refuse("needs extents from 1 to 2^32, but one is {}", {dimension.extent});
      if (dimension.box < 1 || dimension.box > 256)
        return refuse("copies a box of at most 256 elements on a side, not {}", {dimension.box});
      if (i > 0 && dimension.extent > 1 && !isStride(dimension.strideBits))
        return refuse(
            "needs strides that are multiples of {} bytes, from 0 to 2^40, but the mode of extent "
            "{} has a stride of {} bytes",
            {granule(), dimension.extent, inBytes(dimension.strideBits)});
    }
    return checkRow();
  }

  // It has passed `check`, and a context is current.
  Status encode(const Driver& driver, CUtensorMap& encoded) const {
    cuuint64_t extents[maxRank] = {};
    cuuint64_t strides[maxRank] = {};
    cuuint32_t box[maxRank] = {};
    const cuuint32_t steps[maxRank] = {1, 1, 1, 1, 1};
    double spanBytes = static_cast<double>(dimensions[0].extent * elementBits()) / 8;
    for (size_t i = 0; i < rank; ++i) {
      const Dimension& dimension = dimensions[i];
      extents[i] = static_cast<cuuint64_t>(dimension.extent);
      box[i] = static_cast<cuuint32_t>(dimension.box);
      if (i == 0) continue;
      // A mode of extent 1 may have any stride.
      strides[i] = isStride(dimension.strideBits)
                       ? static_cast<cuuint64_t>(dimension.strideBits / 8)
                       : granule();
      spanBytes += static_cast<double>(extents[i] - 1) * static_cast<double>(strides[i]);
    }
    const CUresult result = driver.tensorMapEncodeTiled(
        &encoded, static_cast<CUtensorMapDataType>(format), static_cast<cuuint32_t>(rank),
        bitcast<void*>(address), extents, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        static_cast<CUtensorMapSwizzle>(swizzle), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (result != CUDA_SUCCESS) return driver.failure(result, "encoding a tensor map", where);
    // Up to 13.1, the driver can set a bit that is wrong for a tensor under 128 KiB.
    if (!driver.simulated && driver.version <= 13010 && spanBytes < 128 * 1024)
      encoded.opaque[1] &= ~(cuuint64_t{1} << 21);
    return {};
  }

 private:
  // An older <cuda.h> has no names for these.
  static constexpr int64_t packed4Bit = 13, padded4Bit = 14, padded6Bit = 15, lastSwizzle = 6;

  int64_t elementBits() const {
    constexpr uint8_t bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
    return bits[format];
  }
  // Whether each 16 elements are padded to 16 bytes in shared memory.
  bool isPadded() const { return format >= padded4Bit; }
  uint64_t granule() const { return isPadded() ? 32 : 16; }
  bool isStride(int64_t bits) const {
    return bits >= 0 && bits < int64_t{8} << 40 &&
           static_cast<uint64_t>(bits) % (8 * granule()) == 0;
  }
  static Printable inBytes(int64_t bits) {
    return bits % 8 == 0 ? Printable(bits / 8) : Printable(static_cast<double>(bits) / 8);
  }

  Status checkRow() const {
    const Dimension& row = dimensions[0];
    const int64_t multiple = isPadded() ? 128 : format == packed4Bit ? 2 : 1;
    if (row.extent % multiple != 0)
      return refuse("of this type needs a contiguous extent that is a multiple of {}, not {}",
                    {multiple, row.extent});
    if (isPadded() && row.box != 128)
      return refuse("of this type copies rows of 128 elements, not {}", {row.box});
    const int64_t rowBits = row.box * (isPadded() ? 8 : elementBits());
    if (rowBits % 128 != 0)
      return refuse("copies rows that are a multiple of 16 bytes, but the box's are {} bytes",
                    {inBytes(rowBits)});
    const int64_t swizzleBytes = swizzle < 3 ? 16 << swizzle : 128;
    if (swizzle != 0 && rowBits > 8 * swizzleBytes)
      return refuse(
          "with a {}-byte swizzle copies rows of at most that, but the box's are {} bytes",
          {swizzleBytes, inBytes(rowBits)});
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status refuse(const char* problem,
                                             std::initializer_list<Printable> arguments) const {
    return fail(Status::InvalidLaunch, where, "a TMA copy {}",
                {formatted(problem, arguments).c_str()});
  }
};

}  // namespace cutec::rt
