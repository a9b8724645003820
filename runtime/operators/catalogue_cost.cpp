// A model of each kernel's time, which only has to put the kernels in the right order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/operators/catalogue.h"

namespace cutec::ops {
namespace {

double divideUp(double a, double b) { return std::ceil(a / b); }

// The time of work that overlaps: a little more than that of the longest part.
template <class... Times>
double overlapped(Times... times) {
  return std::sqrt(std::sqrt((... + (times * times * times * times))));
}

// The result's extents as the kernel sees them.
std::array<double, 2> extents(const Design& design, const Problem& problem) {
  const auto m = static_cast<double>(problem.size.M), n = static_cast<double>(problem.size.N);
  return design.swap ? std::array{n, m} : std::array{m, n};
}

// How far the average tile reaches beyond the edge. The last one moves back by whole units.
double overhang(double extent, double side, double unit) {
  if (extent < side) return side - extent;
  return (divideUp(extent, unit) * unit - extent) / divideUp(extent, side);
}

// What the epilogue reads and writes for each element of the result.
double epilogueBytes(const Problem& problem) {
  if (!problem.epilogue) return byteWidth(problem.out.dtype);
  double bytes = 0;
  for (const EpilogueOperand& each : problem.operands())
    if (each.kind == EpilogueOperand::Matrix)
      bytes += (each.isInput + each.isOutput) * byteWidth(each.form.dtype);
  return bytes;
}

// Microseconds, fitted to an H100. A step covers 128 bytes of K, and a line is that much of a row.
constexpr double productTime = 1.6e-05;  // For each element of the tile, in a step.
// The tensor cores idle while a warpgroup promotes its sums, unless another is multiplying.
constexpr double lonePromotionFactor = 1.5;
constexpr double sharedLineTime = 0.000295;
constexpr double stepTime = 0.0389;
constexpr double tmaLineTime = 0.000301;
constexpr double cacheLineTime = 7.34e-06;  // All blocks share this.
constexpr double farLineTime = 5.52e-06;    // And this, for an operand of `farBytes` or more.
constexpr double straddledTmaFactor = 3.45;
constexpr double straddledCacheFactor = 1.56;
constexpr double zeroLineTime = 0.00234;  // For a line beyond the matrix's edge.
constexpr double epilogueByteTime = 1.31e-05;
constexpr double epilogueTime = 0.159;
constexpr double launchTime = 2.82;
constexpr double splitTime = 1.36;
constexpr double splitElementTime = 0.000159;
constexpr double memoryByteTime = 2.24e-07;
constexpr double clusterTime = 0.712;
constexpr double lastEpilogueFactor = 0.798;

constexpr double cacheBytes = 40e6, farBytes = 30e6;

}  // namespace

double countTiles(const Design& design, const Problem& problem, double tilesPerGroup) {
  const auto [m, n] = extents(design, problem);
  const auto batches = static_cast<double>(problem.size.L);
  const double down = divideUp(m, design.tile[0] * design.cluster[0]);
  const double across = divideUp(n, design.tile[1] * design.cluster[1]);
  return (problem.grouped ? down + tilesPerGroup * batches : down * batches) * across;
}

double estimateSeconds(const Kernel& kernel, const Problem& problem, unsigned cc) {
  const Design& design = kernel.design;
  const auto [m, n] = extents(design, problem);
  const double rows = design.tile[0], columns = design.tile[1], area = rows * columns;
  const int blocks = design.cluster[0] * design.cluster[1] * design.split;
  // Large clusters leave some multiprocessors idle.
  const int slots = (cc < 90 ? 108 : (cc == 90 ? 132 : 148) - (blocks > 2 ? 12 : 0)) / blocks;
  const double tiles = countTiles(design, problem, 0.5), waves = divideUp(tiles, slots);
  if (tiles == 0) return 0;

  // If the pitch is not whole lines, as it is taken to be, each line straddles two of the cache's.
  const int64_t bits = elementBits(problem.a.dtype);
  const auto straddles = [&](const MatrixForm& form, int64_t height, int64_t width) {
    return (form.rowMajor ? width : height) * bits % 1024 != 0;
  };
  const bool straddled = straddles(problem.a, problem.size.M, problem.size.K) ||
                         straddles(problem.b, problem.size.K, problem.size.N);
  const auto batches = static_cast<double>(problem.size.L);
  const double depth = static_cast<double>(problem.size.K * bits) / 8;
  const double aBytes = m * depth * (problem.grouped ? 1 : batches), bBytes = n * depth * batches;
  const double aLines = rows / design.cluster[1], bLines = columns / design.cluster[0];
  const double chunk = std::gcd(design.tile[1], 64);
  const bool isKMajor = design.swap ? problem.a.rowMajor : !problem.b.rowMajor;
  const double lines = aLines + bLines * (isKMajor ? 1 : 64 / chunk);
  const double farLines =
      aLines * std::min(aBytes / farBytes, 1.0) + bLines * std::min(bBytes / farBytes, 1.0);
  const double zeros =
      overhang(m, rows, 16) / design.cluster[1] + overhang(n, columns, chunk) / design.cluster[0];
  const double running = std::min<double>(tiles, slots) * blocks;
  const bool idles = promotes(kernel, problem) && (design.pingpong || design.tile[0] == 64);
  const double step =
      overlapped(area * productTime * (idles ? lonePromotionFactor : 1),
                 (rows + area / 64) * sharedLineTime + stepTime,
                 lines * (straddled ? straddledTmaFactor : 1) * tmaLineTime + zeros * zeroLineTime,
                 running * (lines * (straddled ? straddledCacheFactor : 1) * cacheLineTime +
                            farLines * farLineTime));

  const double loop = divideUp(divideUp(depth, 128), design.split) * step;
  const double resultBytes = epilogueBytes(problem);
  double epilogue = area * resultBytes * epilogueByteTime + epilogueTime;
  if (design.split > 1) epilogue += splitTime + area * splitElementTime;
  const double work = design.pingpong
                          ? waves * overlapped(loop, epilogue) + epilogue * lastEpilogueFactor
                          : waves * (loop + epilogue);

  const double bytes = aBytes + bBytes + m * n * resultBytes * (problem.grouped ? 1 : batches);
  const double time = launchTime + (blocks > 1 ? clusterTime : 0) +
                      overlapped(work, bytes > cacheBytes ? bytes * memoryByteTime : 0);
  // Each generation's instruction is taken to have twice the speed of the one before.
  return std::ldexp(time * 1e-6, (90 - kernel.family) / 10);
}

}  // namespace cutec::ops
