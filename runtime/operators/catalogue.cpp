#include "runtime/operators/catalogue.h"

#include <algorithm>

namespace cutec::ops {
namespace {

constexpr Design hopperGrouped[] = {
    {.tile = {128, 256}, .cluster = {1, 2}},
    {.tile = {128, 128}, .cluster = {1, 2}, .pingpong = true},
    {.tile = {128, 128}, .cluster = {1, 2}},
    {.tile = {64, 128}, .pingpong = true},
    {.tile = {64, 64}},
};
// These stay behind the simpler designs until they have been timed.
constexpr Design::Pace unproven{1.5, 1.5};
// A cluster of two is a pair of blocks that share each product. Two pairs share A, where they fit.
constexpr Design blackwellDense[] = {
    {.tile = {128, 256}, .cluster = {2, 1}},
    {.tile = {128, 256}},
    {.tile = {128, 128}, .cluster = {2, 1}},
    {.tile = {128, 128}},
    {.tile = {128, 64}},
    {.tile = {128, 32}, .swap = true},
    {.tile = {128, 256}, .cluster = {2, 1}, .dynamic = true, .pace = unproven},
    {.tile = {128, 256}, .cluster = {2, 2}, .pace = unproven},
    {.tile = {128, 256}, .cluster = {2, 2}, .dynamic = true, .pace = unproven},
};
constexpr Design blackwellGrouped[] = {
    {.tile = {128, 256}, .cluster = {2, 1}}, {.tile = {128, 256}}, {.tile = {128, 128}}};
constexpr Design ampereDense[] = {
    {.tile = {128, 128}},
    {.tile = {64, 128}},
    {.tile = {64, 64}},
    {.tile = {128, 64}, .swap = true, .onlyMixed = true},
    {.tile = {64, 32}, .swap = true, .onlyMixed = true},
};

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
  const std::string resident = std::to_string(design.resident);
  add(design.resident > 1, "resident" + resident, "resident=" + resident);
  add(design.dynamic, "dynamic", "dynamic=True");
  const bool fallsBack = family == 100 && design.cluster[1] > 1;
  const TargetSm target{static_cast<unsigned>(family), family == 80
                                                           ? ArchPortability::Portable
                                                           : ArchPortability::ArchConditional};
  return {.metadata = {.name = name,
                       .supportedTargets = {target},
                       .tileShape = {design.tile[0], design.tile[1], 0},
                       .clusterShape = {design.cluster[0], design.cluster[1], design.split},
                       .fallbackClusterShape =
                           fallsBack ? std::array{design.cluster[0], 1, 1} : std::array<int, 3>{},
                       .takesTilesDynamically = design.dynamic},
          .grouped = grouped,
          .configuration = configuration + ")",
          .family = family,
          .design = design};
}

// For other factors, tensor cores or TMA take a wide tile's columns only 16 at a time.
bool suitsColumns(const Design& design, const Problem& problem) {
  const MatrixForm& factor = design.swap ? problem.a : problem.b;
  return design.tile[1] % 16 == 0 || design.tile[1] <= 24 ||
         (elementBits(factor.dtype) >= 16 && factor.rowMajor == design.swap);
}

bool suitsEpilogue(DType type) {
  return isFp8(type) ||
         ((isFloat(type) || isInteger(type)) && bitWidth(type) >= 8 && bitWidth(type) <= 32);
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
    add(90, hopperDenseDesigns(), false);
    add(90, hopperGrouped, true);
    add(80, ampereDense, false);
    return all;
  }();
  return kernels;
}

bool promotes(const Kernel& kernel, const Problem& problem) {
  return kernel.family == 90 && isFp8(problem.a.dtype) && isFp8(problem.b.dtype) &&
         !problem.fastAccum;
}

bool takesOperands(const Kernel& kernel, const Problem& problem, Refuser refuse) {
  if (!takesTypes(kernel, problem, refuse)) return false;
  constexpr int mostPromoted = 2 * 128 * CUTEC_MOST_PROMOTED_SUMS;  // What two warpgroups hold.
  if (promotes(kernel, problem) && kernel.design.tile[0] * kernel.design.tile[1] > mostPromoted)
    return refuse("this tile multiplies ", problem.a.dtype, " only with fast accumulation");
  if (!suitsColumns(kernel.design, problem))
    return refuse("this tile's width needs a factor of 16 bits or more, with stride 1 along K");
  if (!suitsEpilogue(problem.out.dtype)) return refuse("out cannot be ", problem.out.dtype);
  if (problem.a.alignment < 16 || problem.b.alignment < 16)
    return refuse(problem.a.alignment < 16 ? "A" : "B",
                  "'s address and strides must be multiples of 16 bytes; pad its rows");
  if (problem.grouped && !(problem.a.rowMajor && problem.out.rowMajor))
    return refuse("in a grouped GEMM, A and out must be row-major");

  const auto [M, N, K, L] = problem.size;
  if (K == 0) return refuse("K must not be 0");
  if (std::max({M, N, K}) > CUTEC_MOST_ROWS)
    return refuse("M, N and K must be at most ", CUTEC_MOST_ROWS);
  if (countTiles(kernel.design, problem, 1) > CUTEC_MOST_TILES)
    return refuse("the result has more than ", CUTEC_MOST_TILES, " of this operator's tiles");
  return true;
}

Status checkEpilogue(const Problem& problem) {
  for (size_t i = 0; i < problem.operandCount; ++i) {
    const EpilogueOperand& operand = problem.operandSlots[i];
    const std::string& name = problem.epilogue->parameters[i].name;
    if (!suitsEpilogue(operand.form.dtype)) return refuse(name, " cannot be ", operand.form.dtype);
    if (operand.kind != EpilogueOperand::Matrix) continue;
    if (problem.grouped && !operand.form.rowMajor)
      return refuse("in a grouped GEMM, ", name, " must be row-major");
    const int bits = operand.numBitsPerCopy ? operand.numBitsPerCopy : 8 * operand.form.alignment;
    if (operand.load == Transport::AsyncGmemLoad && bits < 32)
      return refuse("ASYNC_GMEM_LOAD copies 32 bits or more, but ", name, " moves by ", bits);
  }
  return {};
}

}  // namespace cutec::ops
