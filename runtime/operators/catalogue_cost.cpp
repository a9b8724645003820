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
  const auto squared = [](double x) { return x * x; };
  return std::sqrt(std::sqrt(std::sqrt((... + squared(squared(squared(times)))))));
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
      bytes += (each.isHalf ? 0.5 : each.isInput + each.isOutput) * byteWidth(each.form.dtype);
  return bytes;
}

// Microseconds, fitted to an H100 whose cache holds none of B. A step covers 128 bytes of K of the
// wider factor, and a line is that much of a row.
constexpr double productTime = 2.23e-05;  // For each element of the tile, in a step.
constexpr double promotionFactor = 1.08;
constexpr double scalingFactor = 1.08;
// The tensor cores idle while a warpgroup promotes its sums, unless another is multiplying.
constexpr double lonePromotionFactor = 1.66;
constexpr double sharedLineTime = 0.000562;
constexpr double stepTime = 0.0262;
constexpr double widenRowTime = 0.000992;
constexpr double widenTime = 0.0425;
constexpr double tmaLineTime = 0.000108;       // For a line that a block asks for.
constexpr double receivedLineTime = 0.000226;  // For one that it gets, whoever asked.
constexpr double multicastStepTime = 0.00732;
constexpr double zeroLineTime = 0.00174;  // For a line beyond the matrix's edge.
// All blocks share these.
constexpr double cacheLineTime = 6.38e-06;
constexpr double multicastLineTime = 3.55e-06;
constexpr double weightLineTime = 2.12e-06;  // For a line of B.
constexpr double farLineTime = 3.74e-06;     // For an operand of `farBytes` or more.
constexpr double memoryByteTime = 3.55e-07;
constexpr double straddledTmaFactor = 5.5;
constexpr double straddledCacheFactor = 1.56;
// A GPU at its limit of power slows down with the work that it does.
constexpr double heatProductTime = 8.58e-06;
constexpr double heatLineTime = 0.000279;
constexpr double heatByteTime = 1.01e-05;

constexpr double epilogueByteTime = 1.63e-05;
constexpr double epilogueTime = 0.466;
constexpr double swappedEpilogueFactor = 1.35;
constexpr double narrowEpilogueFactor = 1.71;  // For chunks of 16 columns.
constexpr double lastEpilogueFactor = 1.07;
constexpr double splitTime = 0.721;
constexpr double splitBlockTime = 0.0793;
constexpr double splitElementTime = 0.000151;
constexpr double launchTime = 1.64;
constexpr double clusterTime = 0.367;

constexpr double farBytes = 30e6;

// One kernel's time on one problem, part by part.
class Estimate {
 public:
  Estimate(const Kernel& kernel, const Problem& problem, unsigned cc)
      : kernel_(kernel), design_(kernel.design), problem_(problem) {
    // Large clusters leave some multiprocessors idle.
    multiprocessors_ = cc < 90 ? 108 : (cc == 90 ? 132 : 148);
    const int slots = (multiprocessors_ - (blocks_ > 2 ? 12 : 0)) / blocks_;
    const double tiles = countTiles(design_, problem, 0.5);
    waves_ = std::max(divideUp(tiles, slots), 1.0);
    running_ = tiles / waves_ * blocks_;
    together_ = std::min<double>(design_.resident, waves_);
  }

  double microseconds() const {
    const double steps = divideUp(divideUp(depth_, 128), design_.split);
    const double loop = steps * step() * design_.pace.loop, end = epilogue();
    const double work = design_.pingpong ? waves_ * overlapped(loop, end) + end * lastEpilogueFactor
                                         : waves_ * (loop + end / together_);
    const double heat = steps * (area_ * heatProductTime + lines() * heatLineTime) +
                        area_ * resultBytes_ * heatByteTime;
    const double bytes =
        bytesOf(0) + bytesOf(1) + extents_[0] * extents_[1] * resultBytes_ * batchesOf(0);
    return launchTime + (blocks_ > 1 ? clusterTime : 0) +
           overlapped(work, heat * waves_ * running_ / multiprocessors_, bytes * memoryByteTime);
  }

 private:
  // Side 0 is the factor along the tile's rows.
  const MatrixForm& factor(int side) const {
    return side == design_.swap ? problem_.a : problem_.b;
  }
  double narrowness(int side) const { return elementBits(factor(side).dtype) / bits_; }
  double batchesOf(int side) const {
    return problem_.grouped && side == 0 ? 1 : static_cast<double>(problem_.size.L);
  }
  double bytesOf(int side) const {
    return extents_[side] * depth_ * narrowness(side) * batchesOf(side);
  }
  double receivedLines(int side) const { return design_.tile[side] * narrowness(side); }
  double askedLines(int side) const { return receivedLines(side) / design_.cluster[1 - side]; }

  double lines() const {
    const bool isKMajor = factor(1).rowMajor == design_.swap;
    return askedLines(0) + askedLines(1) * (isKMajor ? 1 : 64 / chunk_);
  }

  // If the pitch is not whole lines, as it is taken to be, each line straddles two of the cache's.
  bool straddles() const {
    const auto isRagged = [](const MatrixForm& form, int64_t height, int64_t width) {
      return (form.rowMajor ? width : height) * elementBits(form.dtype) % 1024 != 0;
    };
    const auto [M, N, K, L] = problem_.size;
    return isRagged(problem_.a, M, K) || isRagged(problem_.b, K, N);
  }

  double product() const {
    if (!promotes(kernel_, problem_)) return area_ * productTime;
    const bool idles = design_.pingpong || design_.tile[0] == 64;
    return area_ * productTime * (idles ? lonePromotionFactor : promotionFactor) *
           (problem_.aScaling.block != 0 ? scalingFactor : 1);
  }

  double step() const {
    double shared = (receivedLines(0) + area_ / 64) * sharedLineTime + stepTime / together_;
    if (isMixed(problem_)) shared += design_.tile[0] * widenRowTime + widenTime / together_;
    double far = 0, zeros = 0;
    for (const int side : {0, 1}) {
      far += askedLines(side) * std::min(bytesOf(side) / farBytes, 1.0);
      zeros += overhang(extents_[side], design_.tile[side], side ? chunk_ : 16) * narrowness(side) /
               design_.cluster[1 - side];
    }
    const bool isStraddled = straddles(), multicasts = design_.cluster != std::array{1, 1};
    const double asked = lines(), received = receivedLines(0) + receivedLines(1);
    const double tma = asked * (isStraddled ? straddledTmaFactor : 1) * tmaLineTime +
                       zeros * zeroLineTime + received * receivedLineTime +
                       (multicasts ? multicastStepTime : 0);
    const double cache = asked * (isStraddled ? straddledCacheFactor : 1) * cacheLineTime +
                         far * farLineTime + askedLines(!design_.swap) * weightLineTime +
                         received * multicastLineTime;
    return overlapped(product(), shared, tma, running_ * cache);
  }

  double epilogue() const {
    double time = area_ * resultBytes_ * epilogueByteTime *
                  (design_.swap ? swappedEpilogueFactor : 1) *
                  (chunk_ < 32 ? narrowEpilogueFactor : 1);
    if (design_.split > 1)
      time += splitTime + design_.split * splitBlockTime + area_ * splitElementTime;
    return (time + epilogueTime) * design_.pace.epilogue;
  }

  const Kernel& kernel_;
  const Design& design_;
  const Problem& problem_;
  const std::array<double, 2> extents_ = extents(design_, problem_);
  const int blocks_ = design_.cluster[0] * design_.cluster[1] * design_.split;
  const double area_ = design_.tile[0] * design_.tile[1], chunk_ = std::gcd(design_.tile[1], 64);
  const double bits_ = std::max(elementBits(problem_.a.dtype), elementBits(problem_.b.dtype));
  const double depth_ = static_cast<double>(problem_.size.K) * bits_ / 8;  // In bytes.
  const double resultBytes_ = epilogueBytes(problem_);
  int multiprocessors_;
  double waves_, running_, together_;  // How many blocks run: in all, and on a multiprocessor.
};

}  // namespace

double countTiles(const Design& design, const Problem& problem, double tilesPerGroup) {
  const auto [m, n] = extents(design, problem);
  const auto batches = static_cast<double>(problem.size.L);
  const double down = divideUp(m, design.tile[0] * design.cluster[0]);
  const double across = divideUp(n, design.tile[1] * design.cluster[1]);
  return (problem.grouped ? down + tilesPerGroup * batches : down * batches) * across;
}

double estimateSeconds(const Kernel& kernel, const Problem& problem,
                       std::optional<TargetSm> target) {
  const double time = Estimate(kernel, problem, target ? target->cc : kernel.family).microseconds();
  // Each generation's instruction is taken to have twice the speed of the one before.
  return std::ldexp(time * 1e-6, (90 - kernel.family) / 10);
}

}  // namespace cutec::ops
