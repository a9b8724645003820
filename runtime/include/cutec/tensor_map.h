// Tensor maps, which describe a tensor to the TMA unit.
#pragma once

#include "driver.h"
#include "format.h"

namespace cutec::rt {

// What cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col take. Dimension 0 is the contiguous one.
struct TensorMap {
  static constexpr size_t maxRank = 5;
  // As a kernel's parameter.
  static constexpr size_t bytes = 128, alignment = 64, maxCount = 32;

  struct Dimension {
    int64_t extent;
    int64_t strideBits;  // Not read for dimension 0.
    int64_t box;
  };

  // A wide map is an im2col map whose copies stay in one row of each image.
  enum Form : uint8_t { Plain, Tiled, Im2col, Wide, Wide128 };
  static constexpr const char* formNames[] = {"Plain", "Tiled", "Im2col", "Wide", "Wide128"};

  // How a copy moves along a dimension. The corners of an im2col map count from its two ends.
  struct Walk {
    int64_t step, lowerCorner, upperCorner;
  };

  // What a Plain map leaves at its usual value. An Im2col map's first two boxes are its channels
  // and its pixels.
  struct Options {
    Form form;
    int64_t promotion;   // A CUtensorMapL2promotion.
    int64_t fill;        // A CUtensorMapFloatOOBfill.
    int64_t interleave;  // A CUtensorMapInterleave.
    Walk walks[maxRank];

    // From the numbers after `form`, in order. `at(position, otherwise)` gives each, and may
    // answer `otherwise`, which passes the checks, for one that it does not know.
    template <class At>
    static Options read(Form form, size_t rank, At at) {
      Options options{form, at(0, 0), at(1, 0), at(2, 0), {}};
      for (size_t i = 0; i < rank && i < maxRank; ++i)
        options.walks[i] = {at(3 + 3 * i, 1), at(4 + 3 * i, 0), at(5 + 3 * i, 0)};
      return options;
    }
  };

  Location where;
  uint64_t address;
  int64_t format;   // A CUtensorMapDataType.
  int64_t swizzle;  // A CUtensorMapSwizzle.
  size_t rank;
  Dimension dimensions[maxRank];
  const Options* options = nullptr;  // Null for a Plain map.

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
      const int64_t longest = i == 1 && isIm2col() ? 1024 : 256;
      if (dimension.box < 1 || dimension.box > longest)
        return refuse("copies a box of at most {} elements on a side, not {}",
                      {longest, dimension.box});
      if (i > 0 && dimension.extent > 1 && !isStride(dimension.strideBits))
        return refuse(
            "needs strides that are multiples of {} bytes, from 0 to 2^40, but the mode of extent "
            "{} has a stride of {} bytes",
            {granule(), dimension.extent, inBytes(dimension.strideBits)});
    }
    if (options) CUTEC_TRY(checkOptions());
    return checkRow();
  }

  // It has passed `check`, and a context is current.
  Status encode(const Driver& driver, CUtensorMap& encoded) const {
    cuuint64_t extents[maxRank] = {};
    cuuint64_t strides[maxRank] = {};
    cuuint32_t box[maxRank] = {};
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
    const CUresult result = callDriver(driver, encoded, extents, strides + 1, box);
    if (result != CUDA_SUCCESS) return driver.failure(result, "encoding a tensor map", where);
    // Up to 13.1, the driver can set a bit that is wrong for a tensor under 128 KiB.
    if (!driver.simulated && driver.version <= 13010 && spanBytes < 128 * 1024)
      encoded.opaque[1] &= ~(cuuint64_t{1} << 21);
    return {};
  }

  // The least extent that a box can have in dimension 0.
  int64_t shortestRow() const { return format < 0 || isPadded() ? 128 : 128 / elementBits(); }

 private:
  // An older <cuda.h> has no names for these.
  static constexpr int64_t packed4Bit = 13, padded4Bit = 14, padded6Bit = 15, lastSwizzle = 6;

  int64_t elementBits() const {
    constexpr uint8_t bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4, 4, 6};
    return bits[format];
  }
  // Whether each 16 elements are padded to 16 bytes in shared memory.
  bool isPadded() const { return format >= padded4Bit; }
  bool isIm2col() const { return options && options->form >= Im2col; }
  bool isWide() const { return options && options->form >= Wide; }
  int64_t interleave() const { return options ? options->interleave : 0; }
  uint64_t granule() const {
    return isPadded() || interleave() == CU_TENSOR_MAP_INTERLEAVE_32B ? 32 : 16;
  }
  bool isStride(int64_t bits) const {
    return bits >= 0 && bits < int64_t{8} << 40 &&
           static_cast<uint64_t>(bits) % (8 * granule()) == 0;
  }
  static Printable inBytes(int64_t bits) {
    return bits % 8 == 0 ? Printable(bits / 8) : Printable(static_cast<double>(bits) / 8);
  }

  CUresult callDriver(const Driver& driver, CUtensorMap& encoded, const cuuint64_t* extents,
                      const cuuint64_t* strides, const cuuint32_t* box) const {
    cuuint32_t steps[maxRank] = {1, 1, 1, 1, 1};
    int lower[maxRank] = {}, upper[maxRank] = {};
    for (size_t i = 0; options && i < rank; ++i) {
      steps[i] = static_cast<cuuint32_t>(options->walks[i].step);
      lower[i] = static_cast<int>(options->walks[i].lowerCorner);
      upper[i] = static_cast<int>(options->walks[i].upperCorner);
    }
    const auto call = [&](auto function, auto... shape) {
      return function(&encoded, static_cast<CUtensorMapDataType>(format),
                      static_cast<cuuint32_t>(rank), bitcast<void*>(address), extents, strides,
                      shape..., steps, static_cast<CUtensorMapInterleave>(interleave()),
                      static_cast<CUtensorMapSwizzle>(swizzle),
                      options ? static_cast<CUtensorMapL2promotion>(options->promotion)
                              : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                      static_cast<CUtensorMapFloatOOBfill>(options ? options->fill : 0));
    };
    const auto encodeWide = [&](CUtensorMap* map, auto type, auto count, void* start, auto sizes,
                                auto pitches, auto walk, auto interleaved, auto... rest) {
      if (!driver.tensorMapEncodeIm2colWide) return CUDA_ERROR_NOT_SUPPORTED;
      return driver.tensorMapEncodeIm2colWide(map, type, count, start, sizes, pitches, lower[1],
                                              upper[1], box[0], box[1], walk, interleaved,
                                              options->form == Wide128, rest...);
    };
    if (isWide()) return call(encodeWide);
    return isIm2col() ? call(driver.tensorMapEncodeIm2col, lower + 1, upper + 1, box[0], box[1])
                      : call(driver.tensorMapEncodeTiled, box);
  }

  Status checkOptions() const {
    const auto isUpTo = [](int64_t value, int64_t last) { return value >= 0 && value <= last; };
    if (!isUpTo(options->promotion, 3) || !isUpTo(options->fill, 1) || !isUpTo(interleave(), 2))
      return refuse("has no L2 promotion {} with fill {} and interleave {}",
                    {options->promotion, options->fill, interleave()});
    if (options->fill && (format < CU_TENSOR_MAP_DATA_TYPE_FLOAT16 || format >= packed4Bit))
      return refuse("can fill with NaN only if its elements are floats of 16 bits or more", {});
    if ((interleave() || isIm2col()) && rank < 3)
      return refuse("with interleave or im2col needs 3 to 5 dimensions, not {}", {rank});
    if (isWide() && (interleave() || swizzle < CU_TENSOR_MAP_SWIZZLE_64B))
      return refuse("with a wide map needs a swizzle of 64 or 128 bytes, and no interleave", {});
    if (interleave() == CU_TENSOR_MAP_INTERLEAVE_32B && swizzle != CU_TENSOR_MAP_SWIZZLE_32B)
      return refuse("with a 32-byte interleave needs the 32-byte swizzle", {});
    for (size_t i = 0; i < rank; ++i) {
      const Walk& walk = options->walks[i];
      if (walk.step < 1 || walk.step > 8)
        return refuse("needs traversal strides from 1 to 8, not {}", {walk.step});
      if (!isIm2col()) continue;
      const int64_t reach = int64_t{1} << (isWide() ? 15 : 16 / (rank - 2) - 1);
      for (const int64_t corner : {walk.lowerCorner, walk.upperCorner})
        if (corner < -reach || corner >= reach)
          return refuse("of {} dimensions needs corners from {} to {}, not {}",
                        {rank, -reach, reach - 1, corner});
      if (walk.lowerCorner >= dimensions[i].extent + walk.upperCorner)
        return refuse("has no pixels between corners {} and {} of a mode of extent {}",
                      {walk.lowerCorner, walk.upperCorner, dimensions[i].extent});
    }
    return {};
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
    if (swizzle != 0 && !interleave() && rowBits > 8 * swizzleBytes)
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
