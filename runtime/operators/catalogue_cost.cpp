// A model of each kernel's time, which only has to put the kernels in the right order.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/operators/catalogue.h"

namespace cutec::ops {
namespace {

double divideUp(double a, double b) { return std::ceil(a / b); }

double squared(double x) { return x * x; }

// The time of work that overlaps: a little more than that of the longest part.
template <class... Times>
double overlapped(Times... times) {
  return std::sqrt(std::sqrt(std::sqrt((... + squared(squared(squared(times)))))));
}

// Likewise, for work that overlaps less well.
double contending(double a, double b, double c) {
  return std::sqrt(std::sqrt(squared(squared(a)) + squared(squared(b)) + squared(squared(c))));
}

// How many different ones of `count` things that many random draws find.
double distinct(double count, double draws) {
  return count <= 1 ? 1 : count * (1 - std::pow(1 - 1 / count, draws));
}

// The result's extents as the kernel sees them.
std::array<double, 2> extents(const Design& design, const Problem& problem) {
  const auto m = static_cast<double>(problem.size.M), n = static_cast<double>(problem.size.N);
  return design.swap ? std::array{n, m} : std::array{m, n};
}

// How far the last tile reaches beyond the edge, once it has moved back by whole units.
double overhang(double extent, double side, double unit) {
  if (extent < side) return side - extent;
  const double excess = divideUp(extent, side) * side - extent;
  return excess - std::floor(excess / unit) * unit;
}

// How many clusters run at once. Large ones leave some of an H100's multiprocessors idle.
double clusterSlots(int blocks, int multiprocessors, bool areSmall) {
  if (blocks <= 2) return static_cast<double>(multiprocessors) / blocks;
  const double slots = (multiprocessors - 12.0) / blocks;
  if (areSmall) return slots;
  return blocks == 3 ? slots - 1 : (blocks == 6 ? slots - 3 : (blocks > 8 ? 7 : slots));
}

double epilogueBytes(const Problem& problem) {
  if (!problem.epilogue) return byteWidth(problem.out.dtype);
  double bytes = 0;
  for (const EpilogueOperand& each : problem.operands())
    if (each.kind == EpilogueOperand::Matrix)
      bytes += (each.isHalf ? 0.5 : each.isInput + each.isOutput) * byteWidth(each.form.dtype);
  return bytes;
}

// If the pitch is not whole lines, as it is taken to be, each line straddles two of the cache's.
bool isRagged(const MatrixForm& form, int64_t height, int64_t width) {
  return (form.rowMajor ? width : height) * elementBits(form.dtype) % 1024 != 0;
}

bool takesRegisters(const EpilogueOperand& operand) {
  return operand.kind == EpilogueOperand::Matrix ? operand.isInput : operand.isOutput;
}

// Microseconds, fitted to an H100 whose cache holds none of B. A step covers 128 bytes of K of the
// wider factor, and a line is that much of a row.
constexpr double productTime = 1.95e-05;  // For each element of the tile, in a step.
constexpr double promotionFactor = 1.1;
// The tensor cores idle while a warpgroup promotes its sums, unless another is multiplying.
constexpr double lonePromotionFactor = 1.56;
constexpr double sharedLineTime = 0.00052;
constexpr double stepTime = 0.0301;
constexpr double scaleStepTime = 0.137;
constexpr double widenRowTime = 0.000726;
constexpr double widenTime = 0.0654;
constexpr double tmaLineTime = 0.000105;       // For a line that a block asks for.
constexpr double receivedLineTime = 0.000394;  // For one that it gets, whoever asked.
constexpr double multicastStepTime = 0.00416;
constexpr double zeroLineTime = 0.00426;  // For a line beyond the matrix's edge.
constexpr double narrowBoxFactor = 2.13;  // For the parts of lines that an N-major B is cut into.
constexpr double latency = 0.793;         // Of a stage's round trip.
// All blocks share these.
constexpr double cacheLineTime = 4.07e-06;
constexpr double multicastLineTime = 9.66e-07;
constexpr double weightLineTime = 7.86e-07;  // For a line of B that several clusters read.
// Requests for one line merge within each eighth of the GPU, which gets clusters as if at random.
constexpr double distinctLineTime = 1.44e-05;
constexpr double unclusteredFactor = 0.703;
constexpr double straddledTmaFactor = 5.5;
constexpr double straddledCacheFactor = 1.56;
constexpr double memoryByteTime = 3.04e-07;
constexpr double shallowFactor = 1.03;     // For stages that read only one line of each row.
constexpr double idleMemoryFactor = 0.22;  // Fewer blocks draw on memory less evenly.
constexpr double rereadFactor = 1.11;
// A GPU at its limit of power slows down with the work that it does.
constexpr double heatProductTime = 3.78e-06;
constexpr double heatLineTime = 0.000293;
constexpr double heatByteTime = 6.55e-06;

constexpr double epilogueByteTime = 2.19e-05;
constexpr double halfEpilogueTime = 5.29e-05;  // For each element of the tile.
constexpr double epilogueTime = 0.1;
constexpr double swappedEpilogueFactor = 1.47;
constexpr double narrowEpilogueFactor = 1.17;  // For a width that is no multiple of 32.
constexpr double lastEpilogueFactor = 0.513;
constexpr double splitBlockTime = 0.0982;
constexpr double splitElementTime = 0.000117;
constexpr double splitRoundTime = 0.938;  // For clusters that must wait for others to end.
constexpr double launchTime = 0.983;
constexpr double fillLineTime = 0.000537;
constexpr double clusterTime = 0.197;
constexpr double largeClusterTime = 0.114;

// Not fitted: a tile that leaves few registers may spill with an epilogue that needs many.
constexpr double crowdedFactor = 1.06;

// Roughly as the kernels have them.
constexpr double stagedLines = 1750, mostStages = 12, bandRows = 2048, mostDeepLines = 160;

// One kernel's time on one problem, part by part.
class Estimate {
 public:
  Estimate(const Kernel& kernel, const Workload& workload, unsigned cc)
      : kernel_(kernel), design_(kernel.design), workload_(workload), problem_(workload.problem) {
    multiprocessors_ = cc < 90 ? 108 : (cc == 90 ? 132 : 148);
    const double slots = clusterSlots(blocks_, multiprocessors_, design_.resident > 1);
    const double tiles = std::max(countTiles(design_, problem_, 0.5), 1.0);
    waves_ = divideUp(tiles, slots);
    rounds_ = divideUp(waves_, design_.resident);
    running_ = tiles / waves_ * blocks_;
    firstWave_ = std::min(tiles, slots);
  }

  double microseconds() const {
    const double steps = divideUp(divideUp(workload_.depth, 128), design_.split);
    const double loop = steps * step() * design_.pace.loop * (isCrowded() ? crowdedFactor : 1),
                 end = epilogue();
    double work = design_.pingpong ? waves_ * overlapped(loop, end) + end * lastEpilogueFactor
                                   : waves_ * loop + rounds_ * end;
    if (design_.split > 1 || blocks_ > 4) work += (rounds_ - 1) * splitRoundTime;
    const double heat = steps * (area_ * heatProductTime + lines() * heatLineTime) +
                        area_ * workload_.resultBytes * heatByteTime;
    const double bytes =
        bytesOf(0) + bytesOf(1) + extents_[0] * extents_[1] * workload_.resultBytes * batchesOf(0);
    const double idle = 1 - running_ / multiprocessors_;
    const double memory = bytes * memoryByteTime * (1 + idle * idleMemoryFactor) *
                          (isDeep() ? 1 : shallowFactor) * (rereads() ? rereadFactor : 1);
    return launchTime + (blocks_ > 1 ? clusterTime : 0) + (blocks_ > 2 ? largeClusterTime : 0) +
           receivedLines() * fillLineTime +
           contending(work, heat * waves_ * running_ / multiprocessors_, memory);
  }

 private:
  // Side 0 is the factor along the tile's rows.
  const MatrixForm& factor(int side) const {
    return side == design_.swap ? problem_.a : problem_.b;
  }
  double narrowness(int side) const { return workload_.narrowness[side != design_.swap]; }
  double batchesOf(int side) const {
    return problem_.grouped && side == 0 ? 1 : static_cast<double>(problem_.size.L);
  }
  double bytesOf(int side) const {
    return extents_[side] * workload_.depth * narrowness(side) * batchesOf(side);
  }
  double receivedLines(int side) const { return design_.tile[side] * narrowness(side); }
  double receivedLines() const { return receivedLines(0) + receivedLines(1); }
  double askedLines(int side) const { return receivedLines(side) / design_.cluster[1 - side]; }
  double clusterSide(int side) const { return design_.tile[side] * design_.cluster[side]; }
  bool rereads() const { return clustersAlong_[design_.swap] > 1; }
  bool isDeep() const { return design_.tile[0] + design_.tile[1] <= mostDeepLines; }

  bool isCrowded() const {
    return design_.tile[0] >= 192 && design_.tile[1] >= 144 && workload_.needsRegisters;
  }

  double lines() const {
    const bool isKMajor = factor(1).rowMajor == design_.swap;
    const double parts = isKMajor ? 0 : (64 / box_ - 1) * narrowBoxFactor;
    return askedLines(0) + askedLines(1) * (1 + parts);
  }

  // What the eighths of the GPU ask for in a step, as the first wave goes down a band of M.
  double distinctLines() const {
    const int m = design_.swap, n = 1 - m;
    const double across = std::max(clustersAlong_[n], 1.0), draws = std::max(firstWave_ / 8, 1.0);
    const double band = std::max(std::floor(bandRows / clusterSide(m)), firstWave_ / across);
    const double down = std::clamp(clustersAlong_[m], 1.0, band);
    const auto linesOf = [&](int side, double count) {
      return distinct(count, draws) * clusterSide(side) * narrowness(side);
    };
    return 8.0 * design_.split *
           (linesOf(m, down) + linesOf(n, std::min(across, firstWave_ / down)));
  }

  double product() const {
    if (!promotes(kernel_, problem_)) return area_ * productTime;
    const bool idles = design_.pingpong || design_.tile[0] == 64;
    return area_ * productTime * (idles ? lonePromotionFactor : promotionFactor);
  }

  double step() const {
    const double together = waves_ / rounds_;  // The blocks on one multiprocessor.
    double shared = (receivedLines(0) + area_ / 64) * sharedLineTime + stepTime / together;
    if (workload_.isMixed) {
      shared += design_.tile[0] * widenRowTime + widenTime / together;
    } else if (problem_.aScaling.block != 0) {
      shared += scaleStepTime;
    }
    double zeros = 0;
    for (const int side : {0, 1})
      zeros += overhang(extents_[side], design_.tile[side], side ? 8 : 16) * narrowness(side) /
               design_.cluster[1 - side];
    const bool isStraddled = workload_.straddles, multicasts = design_.cluster != std::array{1, 1};
    const double asked = lines(), received = receivedLines();
    const double tma = asked * (isStraddled ? straddledTmaFactor : 1) * tmaLineTime +
                       zeros * zeroLineTime + received * receivedLineTime +
                       (multicasts ? multicastStepTime : 0);
    const double own = asked * (isStraddled ? straddledCacheFactor : 1) * cacheLineTime +
                       (rereads() ? askedLines(!design_.swap) * weightLineTime : 0) +
                       received * multicastLineTime;
    const double cache =
        running_ * own + distinctLines() * distinctLineTime * (blocks_ > 1 ? 1 : unclusteredFactor);
    const double ahead = std::min(std::floor(stagedLines / design_.resident / received),
                                  mostStages * (1 + isDeep()));
    return overlapped(product(), shared, tma, cache, latency / (ahead * together));
  }

  double epilogue() const {
    double time = area_ *
                  (workload_.resultBytes * epilogueByteTime +
                   (workload_.halvesColumns ? halfEpilogueTime : 0)) *
                  (design_.swap ? swappedEpilogueFactor : 1) *
                  (box_ < 32 ? narrowEpilogueFactor : 1);
    if (design_.split > 1) time += design_.split * splitBlockTime + area_ * splitElementTime;
    return (time + epilogueTime) * design_.pace.epilogue;
  }

  const Kernel& kernel_;
  const Design& design_;
  const Workload& workload_;
  const Problem& problem_;
  const std::array<double, 2> extents_ = extents(design_, problem_);
  const int blocks_ = design_.cluster[0] * design_.cluster[1] * design_.split;
  const double area_ = design_.tile[0] * design_.tile[1], box_ = std::gcd(design_.tile[1], 64);
  const std::array<double, 2> clustersAlong_{divideUp(extents_[0], clusterSide(0)),
                                             divideUp(extents_[1], clusterSide(1))};
  int multiprocessors_;
  double waves_;      // The most tiles that a multiprocessor takes,
  double rounds_;     // and in how many turns, if it runs several at once.
  double running_;    // How many blocks run, on average.
  double firstWave_;  // How many clusters start together.
};

}  // namespace

double countTiles(const Design& design, const Problem& problem, double tilesPerGroup) {
  const auto [m, n] = extents(design, problem);
  const auto batches = static_cast<double>(problem.size.L);
  const double down = divideUp(m, design.tile[0] * design.cluster[0]);
  const double across = divideUp(n, design.tile[1] * design.cluster[1]);
  return (problem.grouped ? down + tilesPerGroup * batches : down * batches) * across;
}

Workload::Workload(const Problem& problem)
    : problem(problem),
      bits(std::max(elementBits(problem.a.dtype), elementBits(problem.b.dtype))),
      depth(static_cast<double>(problem.size.K) * bits / 8),
      narrowness{elementBits(problem.a.dtype) / bits, elementBits(problem.b.dtype) / bits},
      resultBytes(epilogueBytes(problem)),
      isMixed(ops::isMixed(problem)),
      straddles(isRagged(problem.a, problem.size.M, problem.size.K) ||
                isRagged(problem.b, problem.size.K, problem.size.N)),
      halvesColumns(std::ranges::any_of(problem.operands(), &EpilogueOperand::isHalf)),
      needsRegisters(std::ranges::any_of(problem.operands(), takesRegisters)) {}

double estimateSeconds(const Kernel& kernel, const Workload& workload,
                       std::optional<TargetSm> target) {
  const double time =
      Estimate(kernel, workload, target ? target->cc : kernel.family).microseconds();
  // Each generation's instruction is taken to have twice the speed of the one before.
  return std::ldexp(time * 1e-6, (90 - kernel.family) / 10);
}

}  // namespace cutec::ops
