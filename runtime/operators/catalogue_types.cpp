// Which types, layouts and scales each kernel multiplies.
#include <algorithm>

#include "runtime/operators/catalogue.h"

namespace cutec::ops {
namespace {

using enum DType;

bool isAmong(DType type, std::initializer_list<DType> types) {
  return std::ranges::find(types, type) != types.end();
}

bool isHalf(DType type) { return isAmong(type, {F16, BF16}); }
bool isByte(DType type) { return isAmong(type, {I8, U8}); }
bool isSmallFloat(DType type) {
  return isFp8(type) || isAmong(type, {F6E2M3FN, F6E3M2FN, F4E2M1FN});
}
bool isNarrow(DType type) { return isByte(type) || isFp8(type) || isAmong(type, {I4, F4E2M1FN}); }

bool areBothKMajor(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  if (problem.a.rowMajor && !problem.b.rowMajor) return true;
  return refuse("sm", kernel.family, " multiplies ", problem.a.dtype,
                " only if K has stride 1 in both A and B");
}

bool takesMixed(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  const Design& design = kernel.design;
  const bool isB = isNarrow(problem.b.dtype);
  const MatrixForm &narrow = isB ? problem.b : problem.a, &wide = isB ? problem.a : problem.b;
  const Scaling& scaling = isB ? problem.bScaling : problem.aScaling;
  if (kernel.family == 100 || design.swap != isB ||
      (kernel.family == 90 && (design.pingpong || design.tile[0] > 192 || design.tile[1] > 128)))
    return refuse("this operator does not widen ", isB ? "B" : "A", " to ", wide.dtype);
  if (elementBits(narrow.dtype) < 8 && (narrow.rowMajor == isB || problem.size.K % 2 != 0))
    return refuse(narrow.dtype, " meets ", wide.dtype,
                  " only if K has stride 1 in it, and fills whole bytes");
  if (problem.accumulator == F16 && wide.dtype != F16)
    return refuse("the accumulator of ", wide.dtype, " must be Float32");
  if ((isB ? problem.aScaling : problem.bScaling).block != 0)
    return refuse("only the narrower of A and B may be scaled");
  if (scaling.block == 0) return true;
  // Any other would be rounded on its way to the wider type.
  if (!isAmong(scaling.dtype, {wide.dtype, F8E4M3FN, wide.dtype == BF16 ? F8E8M0FNU : F16}))
    return refuse("beside ", wide.dtype, ", scales cannot be ", scaling.dtype);
  if (scaling.rows != 1 || scaling.block % 16 != 0 ||
      scaling.swizzle != ScaleSwizzleMode::SwizzleNone)
    return refuse("beside ", wide.dtype,
                  ", scales are unswizzled, and each covers a multiple of 16 along K");
  return true;
}

bool takesBlockwise(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  for (const Scaling& each : {problem.aScaling, problem.bScaling})
    if (each.block != 128 || (each.rows != 1 && each.rows != 128) || each.dtype != F32 ||
        each.swizzle != ScaleSwizzleMode::SwizzleNone)
      return refuse("these scales need an sm100 operator: sm90 takes unswizzled Float32 ones, ",
                    "for blocks of 1x128 or 128x128");
  if (!isFp8(problem.a.dtype) || !isFp8(problem.b.dtype))
    return refuse("on sm90, scaled A and B must both be 8-bit floats");
  const auto [rows, columns] = kernel.design.tile;
  if (rows * columns > 128 * 192 && columns % 128 != 0)
    return refuse("this tile leaves no registers for scales");
  // A thread holds the scale of each of its columns.
  const Scaling& across = kernel.design.swap ? problem.aScaling : problem.bScaling;
  if (across.rows == 1 && kernel.design.tile[1] > 64)
    return refuse("this tile is too wide to take a scale for each column");
  return areBothKMajor(kernel, problem, refuse);
}

// Unless they are packed, elements that are narrower than a byte are padded to one by TMA.
bool takesSubBytes(const Problem& problem, bool isPacked, Refuser refuse) {
  for (const auto& [form, isKMajor] :
       {std::pair{problem.a, problem.a.rowMajor}, {problem.b, !problem.b.rowMajor}}) {
    if (elementBits(form.dtype) >= 8) continue;
    if (!isKMajor || problem.size.K % 2 != 0)
      return refuse("sm100 multiplies ", form.dtype, " only if K is even, and has stride 1 in it");
    if (!isPacked && (problem.size.K % 128 != 0 || form.alignment < 32))
      return refuse("here ", form.dtype, " needs a K that is a multiple of 128, and an address ",
                    "and strides that are multiples of 32 bytes");
  }
  return true;
}

bool takesBlockScaled(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  const Scaling& scaling = problem.aScaling;
  if (scaling != problem.bScaling)
    return refuse("A's and B's scales must have the same mode, swizzle and type");
  if (problem.grouped) return refuse("on sm100, a grouped GEMM cannot be block-scaled");
  if (kernel.design.dynamic || kernel.design.cluster[1] > 1)
    return refuse("block-scaled operands need a static schedule, and one pair of blocks at most");
  if (kernel.design.tile[1] % CUTEC_CHUNK_ROWS != 0)
    return refuse("block-scaled operands need a tile of 128 or 256 columns");
  const DType a = problem.a.dtype, b = problem.b.dtype;
  if (!isSmallFloat(a) || !isSmallFloat(b))
    return refuse("scaled A and B must be floats of 4, 6 or 8 bits, not ", a, " and ", b);
  const bool isFp4 = a == F4E2M1FN && b == a, isMx = scaling.dtype == F8E8M0FNU;
  const bool isNv = isFp4 && (isMx || scaling.dtype == F8E4M3FN);
  if (scaling.rows != 1 || !((scaling.block == 32 && isMx) || (scaling.block == 16 && isNv)))
    return refuse("sm100 cannot scale each ", int64_t{scaling.rows} * scaling.block, " of ", a,
                  " by ", scaling.dtype);
  return takesSubBytes(problem, isFp4, refuse);
}

bool takesPlain(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  const DType a = problem.a.dtype, b = problem.b.dtype;
  if (isSmallFloat(a) && isSmallFloat(b)) {
    if (kernel.family == 100) return takesSubBytes(problem, false, refuse);
    if (kernel.family == 80 || !isFp8(a) || !isFp8(b))
      return refuse("an sm", kernel.family, " operator does not multiply ", a, " by ", b);
  } else if (isByte(a) && isByte(b)) {
    if (a != b && kernel.family != 90) return refuse("only sm90 multiplies ", a, " by ", b);
    if (kernel.family == 80) return areBothKMajor(kernel, problem, refuse);
  } else if (a != b || !isAmong(a, {F16, BF16, F32, TF32})) {
    return refuse("no operator multiplies ", a, " by ", b);
  }
  return kernel.family != 90 || isHalf(a) || areBothKMajor(kernel, problem, refuse);
}

}  // namespace

bool isFp8(DType type) { return isAmong(type, {F8E4M3FN, F8E5M2}); }

bool isMixed(const Problem& problem) {
  const DType a = problem.a.dtype, b = problem.b.dtype;
  return (isNarrow(a) && isHalf(b)) || (isHalf(a) && isNarrow(b));
}

bool takesTypes(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  if (isByte(problem.a.dtype) && isByte(problem.b.dtype)) {
    if (problem.accumulator != I32) return refuse("the accumulator of integers must be Int32");
  } else if (!isAmong(problem.accumulator, {F32, F16})) {
    return refuse("the accumulator must be Float32 or Float16, not ", problem.accumulator);
  }
  if (isMixed(problem)) return takesMixed(kernel, problem, refuse);
  if (kernel.design.onlyMixed || kernel.design.resident > 1)
    return refuse("this operator needs a factor to widen");
  const bool isScaled = problem.aScaling.block != 0;
  if (isScaled != (problem.bScaling.block != 0))
    return refuse("A and B must both be scaled, or neither");
  if (!isScaled) return takesPlain(kernel, problem, refuse);
  if (kernel.family == 80) return refuse("scaled A and B need an sm90 or sm100 operator");
  return kernel.family == 90 ? takesBlockwise(kernel, problem, refuse)
                             : takesBlockScaled(kernel, problem, refuse);
}

}  // namespace cutec::ops
