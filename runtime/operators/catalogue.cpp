#include "runtime/operators/catalogue.h"

#include <algorithm>
#include <numeric>

namespace cutec::ops {
namespace {

// Chosen by timing them on an H100. Of two that the model ranks alike, the earlier is faster.
constexpr Design hopperDense[] = {
    {.tile = {128, 256}, .cluster = {1, 2}},
    {.tile = {128, 256}, .cluster = {2, 1}},
    {.tile = {128, 256}, .cluster = {2, 2}},
    {.tile = {256, 192}, .cluster = {1, 2}},
    {.tile = {256, 160}, .cluster = {1, 2}},
    {.tile = {256, 144}, .cluster = {1, 2}},
    {.tile = {128, 192}, .cluster = {1, 2}},
    {.tile = {128, 192}, .cluster = {2, 2}},
    {.tile = {128, 160}, .cluster = {1, 2}},
    {.tile = {128, 128}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {1, 2}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {2, 1}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {2, 2}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {1, 2}},
    {.tile = {128, 128}, .cluster = {2, 1}},
    {.tile = {128, 96}, .cluster = {1, 2}},
    {.tile = {128, 96}, .cluster = {2, 1}},
    {.tile = {128, 96}, .cluster = {1, 4}},
    {.tile = {128, 48}, .cluster = {1, 4}},
    {.tile = {64, 128}, .pingpong = true},
    {.tile = {64, 128}, .cluster = {1, 2}},
    {.tile = {64, 128}, .cluster = {2, 1}},
    {.tile = {64, 128}, .cluster = {2, 2}},
    {.tile = {64, 64}},
    {.tile = {64, 64}, .cluster = {1, 2}},
    {.tile = {64, 64}, .cluster = {2, 1}},
    {.tile = {64, 64}, .split = 2},
    {.tile = {64, 64}, .split = 8},
    {.tile = {64, 32}},
    {.tile = {64, 32}, .cluster = {1, 2}},
    {.tile = {64, 48}, .swap = true},
    {.tile = {64, 48}, .cluster = {2, 1}, .swap = true},
    {.tile = {64, 48}, .swap = true, .split = 2},
    {.tile = {64, 32}, .swap = true},
    {.tile = {64, 32}, .cluster = {2, 1}, .swap = true},
    {.tile = {64, 32}, .swap = true, .split = 2},
    {.tile = {64, 16}, .swap = true},
    {.tile = {64, 16}, .swap = true, .split = 4},
    {.tile = {128, 16}, .swap = true, .split = 3},
};
constexpr Design hopperGrouped[] = {
    {.tile = {128, 256}, .cluster = {1, 2}},
    {.tile = {128, 128}, .cluster = {1, 2}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {1, 2}},
    {.tile = {64, 128}, .pingpong = true},
    {.tile = {64, 64}},
};
// A cluster of two is a pair of blocks that share each product.
constexpr Design blackwellDense[] = {
    {.tile = {128, 256}, .cluster = {2, 1}},
    {.tile = {128, 256}},
    {.tile = {128, 128}, .cluster = {2, 1}},
    {.tile = {128, 128}},
    {.tile = {128, 64}},
    {.tile = {128, 32}, .swap = true},
};
constexpr Design blackwellGrouped[] = {
    {.tile = {128, 256}, .cluster = {2, 1}}, {.tile = {128, 256}}, {.tile = {128, 128}}};
constexpr Design ampereDense[] = {{.tile = {128, 128}}, {.tile = {64, 128}}, {.tile = {64, 64}}};

std::string join(std::array<int, 2> pair, const char* between) {
  return std::to_string(pair[0]) + between + std::to_string(pair[1]);
}

Kernel describe(int family, const Design& design, bool grouped) {
  const std::string sm = "sm" + std::to_string(family), split = std::to_string(design.split);
  std::string name = sm + (grouped ? "_grouped_gemm_" : "_gemm_") + join(design.tile, "x");
  std::string configuration = "Design('" + sm + "', (" + join(design.tile, ", ") + ")";
  const auto add = [&](bool applies, const std::string& suffix, const std::string& keyword) {
    if (!applies) return;
    name += "_" + suffix;
    configuration += ", " + keyword;
  };
  add(design.cluster != std::array{1, 1}, "cluster" + join(design.cluster, "x"),
      "cluster=(" + join(design.cluster, ", ") + ")");
  add(design.pingpong, "pingpong", "pingpong=True");
  add(design.swap, "swap", "swap=True");
  add(design.split > 1, "split" + split, "split=" + split);
  const TargetSm target{static_cast<unsigned>(family), family == 80
                                                           ? ArchPortability::Portable
                                                           : ArchPortability::ArchConditional};
  return {.metadata = {.name = name,
                       .supportedTargets = {target},
                       .tileShape = {design.tile[0], design.tile[1], 0},
                       .clusterShape = {design.cluster[0], design.cluster[1], design.split}},
          .grouped = grouped,
          .configuration = configuration + ")",
          .family = family,
          .design = design};
}

bool isAmong(DType type, std::initializer_list<DType> types) {
  return std::ranges::find(types, type) != types.end();
}

bool isFp8(DType type) { return isAmong(type, {DType::F8E4M3FN, DType::F8E5M2}); }

bool suitsEpilogue(DType type) {
  return isFp8(type) ||
         ((isFloat(type) || isInteger(type)) && bitWidth(type) >= 8 && bitWidth(type) <= 32);
}

Status checkScaled(const Kernel& kernel, const Problem& problem) {
  if (kernel.family != 100) return refuse("block-scaled operands need an sm100 operator");
  if (problem.grouped) return refuse("a grouped GEMM cannot be block-scaled");
  if (kernel.design.tile[1] % 128 != 0)
    return refuse("block-scaled operands need a tile of 128 or 256 columns");
  const DType a = problem.a.dtype, b = problem.b.dtype;
  const bool isFp4 = a == DType::F4E2M1FN && b == a;
  if (!isFp4 && !(isFp8(a) && isFp8(b)))
    return refuse("scaled A and B must both be 8-bit floats or Float4E2M1FN, not ", a, " and ", b);
  const bool isMx = problem.scaleType == DType::F8E8M0FNU;
  if (problem.scaleBlock == 32 ? !isMx : !isFp4 || !(isMx || problem.scaleType == DType::F8E4M3FN))
    return refuse("sm100 cannot scale each ", problem.scaleBlock, " of ", a, " by ",
                  problem.scaleType);
  if (isFp4 && (!problem.a.rowMajor || problem.b.rowMajor || problem.size.K % 2 != 0))
    return refuse("sm100 multiplies ", a, " only if K is even, and has stride 1 in both A and B");
  return {};
}

Status checkTypes(const Kernel& kernel, const Problem& problem) {
  const DType a = problem.a.dtype, b = problem.b.dtype;
  if (problem.scaleBlock != 0) return checkScaled(kernel, problem);
  if (isFp8(a) && isFp8(b)) {
    if (kernel.family == 80) return refuse("an sm80 operator does not multiply ", a);
  } else if (a != b || !isAmong(a, {DType::F16, DType::BF16, DType::F32, DType::TF32})) {
    return refuse("A and B must both be Float16, BFloat16, Float32 or 8-bit floats, not ", a,
                  " and ", b);
  }
  if (kernel.family == 90 && bitWidth(a) != 16 && (!problem.a.rowMajor || problem.b.rowMajor))
    return refuse("sm90 multiplies ", a, " only if K has stride 1 in both A and B");
  return {};
}

// What `Epilogue.fit` in the kernels finds, with one buffer for each matrix and two stages.
int64_t leastSharedBytes(const Kernel& kernel, const Problem& problem) {
  const Design& design = kernel.design;
  const bool isAmpere = kernel.family == 80;
  const int warps = isAmpere || (design.tile[0] == 64 && !design.pingpong) ? 4 : 8;
  int widest = 2;
  for (const EpilogueOperand& each : problem.operands())
    if (each.kind == EpilogueOperand::Matrix) widest = std::max(widest, byteWidth(each.form.dtype));
  const int columns = std::gcd(design.tile[1] / (isAmpere ? 2 : 1), 128 / widest);
  const int sides = design.tile[0] + design.tile[1];
  int64_t bytes = 1024 + int64_t{2} * sides * (kernel.family == 90 && sides <= 128 ? 256 : 128);
  if (problem.scaleBlock != 0) bytes += int64_t{2} * (16 * sides + 512);
  for (const EpilogueOperand& each : problem.operands())
    if (each.kind == EpilogueOperand::Matrix)
      bytes +=
          int64_t{each.isInput + each.isOutput} * warps * 16 * columns * byteWidth(each.form.dtype);
  return bytes;
}

}  // namespace

std::span<const Kernel> catalogue() {
  static const std::vector<Kernel> kernels = [] {
    std::vector<Kernel> all;
    const auto add = [&](int family, std::span<const Design> designs, bool grouped) {
      for (const Design& design : designs) all.push_back(describe(family, design, grouped));
    };
    add(100, blackwellDense, false);
    add(100, blackwellGrouped, true);
    add(90, hopperDense, false);
    add(90, hopperGrouped, true);
    add(80, ampereDense, false);
    return all;
  }();
  return kernels;
}

bool promotes(const Kernel& kernel, const Problem& problem) {
  return kernel.family == 90 && isFp8(problem.a.dtype) && !problem.fastAccum;
}

Status checkOperands(const Kernel& kernel, const Problem& problem) {
  CUTEC_TRY(checkTypes(kernel, problem));
  if (!isAmong(problem.accumulator, {DType::F32, DType::F16}))
    return refuse("the accumulator must be Float32 or Float16, not ", problem.accumulator);
  if (promotes(kernel, problem) && kernel.design.tile[0] * kernel.design.tile[1] > 128 * 256)
    return refuse("this tile multiplies ", problem.a.dtype, " only with fast accumulation");
  if (!suitsEpilogue(problem.out.dtype)) return refuse("out cannot be ", problem.out.dtype);
  if (problem.a.alignment < 16 || problem.b.alignment < 16)
    return refuse(problem.a.alignment < 16 ? "A" : "B",
                  "'s address and strides must be multiples of 16 bytes; pad its rows");
  if (problem.grouped && !(problem.a.rowMajor && problem.out.rowMajor))
    return refuse("in a grouped GEMM, A and out must be row-major");

  // The entry checks these too.
  constexpr int64_t mostRows = (int64_t{1} << 31) - 4096, mostTiles = 1 << 27;
  const auto [M, N, K, L] = problem.size;
  if (K == 0) return refuse("K must not be 0");
  if (std::max({M, N, K}) > mostRows) return refuse("M, N and K must be at most ", mostRows);
  if (countTiles(kernel.design, problem, 1) > mostTiles)
    return refuse("the result has more than ", mostTiles, " of this operator's tiles");
  return {};
}

Status checkEpilogue(const Kernel& kernel, const Problem& problem) {
  for (size_t i = 0; i < problem.operandCount; ++i) {
    const EpilogueOperand& operand = problem.operandSlots[i];
    const std::string& name = problem.epilogue->parameters[i].name;
    if (!suitsEpilogue(operand.form.dtype)) return refuse(name, " cannot be ", operand.form.dtype);
    if (operand.reduction != Reduction::None && operand.isInput)
      return refuse("the reduction ", name, " cannot also be an input");
    if (operand.kind != EpilogueOperand::Matrix) continue;
    if (problem.grouped && !operand.form.rowMajor)
      return refuse("in a grouped GEMM, ", name, " must be row-major");
    const int bits = operand.numBitsPerCopy ? operand.numBitsPerCopy : 8 * operand.form.alignment;
    if (operand.load == Transport::AsyncGmemLoad && bits < 32)
      return refuse("ASYNC_GMEM_LOAD copies 32 bits or more, but ", name, " moves by ", bits);
  }
  const int64_t room = int64_t{kernel.family == 80 ? 99 : 227} * 1024;
  if (leastSharedBytes(kernel, problem) > room)
    return refuse("the epilogue has too many matrices for this operator's shared memory");
  return {};
}

size_t workspaceBytes(const Kernel&, const Problem&) { return 0; }

}  // namespace cutec::ops
