#include "runtime/operators/catalogue.h"

#include <algorithm>

namespace cutec::ops {
namespace {

// Chosen by timing many more on an H100, with tests/bench/layers.py.
constexpr Design hopperDense[] = {
    {.tile = {256, 192}, .cluster = {1, 2}, .pace = {1.013, 1.09}},
    {.tile = {256, 160}, .cluster = {1, 2}, .pace = {1.011, 1.05}},
    {.tile = {256, 144}, .cluster = {1, 2}, .pace = {1.021, 0.99}},
    {.tile = {128, 256}, .cluster = {1, 2}, .pace = {0.999, 1.03}},
    {.tile = {128, 256}, .cluster = {2, 1}, .pace = {1.000, 0.96}},
    {.tile = {128, 256}, .cluster = {2, 2}, .pace = {1.010, 0.99}},
    {.tile = {128, 224}, .cluster = {1, 2}, .pace = {1.012, 1.08}},
    {.tile = {128, 224}, .cluster = {2, 1}, .pace = {1.015, 1.07}},
    {.tile = {128, 192}, .cluster = {1, 2}, .pace = {0.997, 0.98}},
    {.tile = {128, 192}, .cluster = {2, 1}, .pace = {0.999, 0.91}},
    {.tile = {128, 192}, .cluster = {2, 2}, .pace = {0.999, 0.96}},
    {.tile = {128, 160}, .cluster = {1, 2}, .pace = {0.988, 1.10}},
    {.tile = {128, 160}, .cluster = {2, 1}, .pace = {0.997, 1.05}},
    {.tile = {128, 144}, .pace = {0.925, 1.05}},
    {.tile = {128, 128}, .pingpong = true, .pace = {0.962, 1.07}},
    {.tile = {128, 128}, .cluster = {1, 2}, .pingpong = true, .pace = {0.953, 1.18}},
    {.tile = {128, 128}, .cluster = {2, 1}, .pingpong = true, .pace = {1.036, 0.94}},
    {.tile = {128, 128}, .cluster = {1, 2}, .pace = {0.972, 0.96}},
    {.tile = {128, 128}, .cluster = {2, 1}, .pace = {1.004, 0.86}},
    {.tile = {128, 128}, .cluster = {2, 2}, .pingpong = true, .pace = {1.004, 0.94}},
    {.tile = {128, 96}, .cluster = {1, 2}, .pace = {1.021, 1.03}},
    {.tile = {128, 96}, .cluster = {2, 1}, .pace = {0.975, 0.94}},
    {.tile = {128, 96}, .cluster = {1, 4}, .pace = {0.969, 0.96}},
    {.tile = {128, 80}, .pace = {0.949, 1.02}},
    {.tile = {64, 128}, .pingpong = true, .pace = {0.921, 0.93}},
    {.tile = {64, 128}, .cluster = {1, 2}, .pace = {0.947, 0.87}},
    {.tile = {64, 128}, .cluster = {2, 1}, .pace = {1.102, 1.04}},
    {.tile = {128, 64}, .cluster = {2, 1}, .pace = {0.982, 0.93}},
    {.tile = {64, 128}, .cluster = {2, 2}, .pace = {1.009, 0.91}},
    {.tile = {128, 64}, .split = 4, .pace = {0.990, 1.04}},
    {.tile = {128, 48}, .cluster = {1, 4}, .pace = {0.972, 0.98}},
    {.tile = {64, 64}, .pace = {0.950, 0.91}},
    {.tile = {64, 64}, .cluster = {1, 2}, .pace = {1.018, 0.97}},
    {.tile = {64, 64}, .cluster = {2, 1}, .pace = {1.069, 0.95}},
    {.tile = {64, 64}, .split = 2, .pace = {1.028, 1.09}},
    {.tile = {64, 64}, .split = 3, .pace = {1.005, 1.01}},
    {.tile = {64, 64}, .split = 4, .pace = {0.988, 1.02}},
    {.tile = {64, 64}, .split = 8, .pace = {1.093, 1.26}},
    {.tile = {64, 48}, .cluster = {2, 1}, .pace = {0.983, 1.00}},
    {.tile = {64, 32}, .pace = {0.983, 1.03}},
    {.tile = {64, 32}, .cluster = {1, 2}, .pace = {1.093, 1.05}},
    {.tile = {128, 224}, .cluster = {2, 1}, .swap = true, .pace = {1.024, 1.04}},
    {.tile = {256, 96}, .swap = true, .pace = {0.984, 1.06}},
    {.tile = {128, 192}, .cluster = {2, 1}, .swap = true, .pace = {1.009, 0.94}},
    {.tile = {128, 176}, .swap = true, .pace = {0.940, 0.92}},
    {.tile = {128, 160}, .cluster = {2, 1}, .swap = true, .pace = {1.007, 1.02}},
    {.tile = {128, 160}, .cluster = {1, 2}, .swap = true, .pace = {0.997, 0.98}},
    {.tile = {128, 144}, .swap = true, .pace = {0.950, 1.05}},
    {.tile = {128, 144}, .cluster = {2, 1}, .swap = true, .pace = {0.991, 0.99}},
    {.tile = {128, 128}, .cluster = {1, 2}, .swap = true, .pace = {0.975, 0.95}},
    {.tile = {128, 96}, .swap = true, .pace = {1.021, 1.07}},
    {.tile = {128, 96}, .cluster = {1, 2}, .swap = true, .pace = {0.979, 0.91}},
    {.tile = {128, 64}, .swap = true, .pace = {1.005, 0.99}},
    {.tile = {128, 64}, .swap = true, .split = 2, .pace = {1.033, 0.87}},
    {.tile = {128, 32}, .swap = true, .pace = {0.945, 1.15}},
    {.tile = {64, 48}, .swap = true, .pace = {1.059, 1.04}},
    {.tile = {64, 48}, .cluster = {2, 1}, .swap = true, .pace = {1.093, 0.98}},
    {.tile = {64, 48}, .swap = true, .split = 2, .pace = {1.067, 1.04}},
    {.tile = {64, 32}, .swap = true, .pace = {1.016, 1.21}},
    {.tile = {128, 16}, .swap = true, .pace = {0.970, 1.11}},
    {.tile = {64, 32}, .cluster = {2, 1}, .swap = true, .pace = {1.004, 1.00}},
    {.tile = {64, 32}, .swap = true, .split = 2, .pace = {1.038, 0.98}},
    {.tile = {128, 16}, .swap = true, .split = 3, .pace = {1.065, 1.10}},
    {.tile = {64, 16}, .swap = true, .pace = {1.038, 1.11}},
    {.tile = {64, 16}, .swap = true, .split = 4, .pace = {1.044, 0.91}},
    {.tile = {128, 32}, .swap = true, .resident = 2, .pace = {0.941, 0.99}},
    {.tile = {128, 32}, .swap = true, .split = 2, .resident = 2, .pace = {0.941, 0.89}},
    {.tile = {128, 16}, .swap = true, .resident = 2, .pace = {0.946, 1.00}},
    {.tile = {128, 16}, .swap = true, .split = 2, .resident = 2, .pace = {0.927, 0.96}},
    {.tile = {128, 16}, .swap = true, .split = 8, .resident = 2, .pace = {1.033, 1.05}},
    {.tile = {64, 32}, .swap = true, .split = 2, .resident = 3, .pace = {1.023, 0.90}},
    {.tile = {64, 32}, .swap = true, .split = 4, .resident = 3, .pace = {1.004, 0.99}},
    {.tile = {64, 16}, .swap = true, .split = 2, .resident = 3, .pace = {1.008, 0.91}},
    {.tile = {64, 16}, .swap = true, .split = 4, .resident = 3, .pace = {0.999, 0.98}},
};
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
    add(90, hopperDense, false);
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

Status checkOperands(const Kernel& kernel, const Problem& problem) {
  CUTEC_TRY(checkTypes(kernel, problem));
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
