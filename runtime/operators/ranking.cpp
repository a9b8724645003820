#include "runtime/operators/ranking.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "runtime/operators/aliasing.h"
#include "runtime/operators/problem.h"

namespace cutec::ops {
namespace {

Ranking rank(const Problem& problem, std::optional<TargetSm> target) {
  const std::span<const Kernel> kernels = catalogue();
  const Workload workload(problem);
  Ranking ranking;
  ranking.reserve(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = kernels[i];
    if (kernel.grouped == problem.grouped && (!target || suits(kernel.metadata, *target)) &&
        takesOperands(kernel, problem, {}))
      ranking.emplace_back(estimateSeconds(kernel, workload, target), i);
  }
  std::ranges::sort(ranking);
  return ranking;
}

// A model asks about the same few layers again and again.
class RecentRankings {
 public:
  Ranking of(const Problem& problem, std::optional<TargetSm> target) {
    const Size size{problem.size.M, problem.size.N, problem.size.K, problem.size.L};
    const std::scoped_lock lock(mutex_);
    for (auto [each, end] = entries_.equal_range(size); each != end; ++each)
      if (each->second.target == target && each->second.signature == problem)
        return each->second.ranking;
    if (entries_.size() == mostEntries) entries_.clear();
    Ranking ranking = rank(problem, target);
    entries_.emplace(size, Entry{static_cast<const Signature&>(problem), target, ranking});
    return ranking;
  }

 private:
  static constexpr size_t mostEntries = 256;  // Each takes about 5 KB.
  using Size = std::array<int64_t, 4>;
  struct Entry {
    Signature signature;
    std::optional<TargetSm> target;
    Ranking ranking;
  };

  std::mutex mutex_;
  std::multimap<Size, Entry> entries_;
};

}  // namespace

bool suits(const OperatorMetadata& metadata, TargetSm target) {
  return std::ranges::any_of(metadata.supportedTargets,
                             [&](TargetSm each) { return each.isPortableTo(target); });
}

Ranking rankBuiltins(const RuntimeArguments& args, std::optional<TargetSm> target) {
  if (args.kind() != RuntimeArguments::Kind::Other && !args.performance) {
    // Never destroyed, since another thread may be searching at exit.
    static auto* const recent = new RecentRankings;
    const auto& gemm = static_cast<const GemmArguments&>(args);
    Problem problem;
    if (args.validate() && describeOperands(gemm, problem) &&
        describeEpilogueOperands(gemm, problem) && checkEpilogue(problem) && checkAliasing(gemm))
      return recent->of(problem, target);
  }
  return {};
}

}  // namespace cutec::ops
