#include "runtime/operators/operator.h"

#include <cutec/device.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "runtime/operators/builtin.h"
#include "runtime/operators/ranking.h"

namespace cutec::ops {
namespace {

struct Listing {
  Operators builtin = builtinOperators();  // One that was unregistered is null.
  Operators added;

  Operators all() const {
    Operators all = builtin;
    std::erase(all, nullptr);
    all.insert(all.end(), added.begin(), added.end());
    return all;
  }
};

// A change makes a new listing, so a search needs no copy and holds no lock.
struct Registry {
  std::mutex mutex;
  std::shared_ptr<const Listing> listing = std::make_shared<Listing>();
};

// Never destroyed: at exit the driver may be gone, and kernels may still be running.
Registry& registry() {
  static auto* const only = new Registry;
  return *only;
}

std::shared_ptr<const Listing> currentListing() {
  const std::scoped_lock lock(registry().mutex);
  return registry().listing;
}

Status checkTarget(const OperatorMetadata& metadata, TargetSm target) {
  if (suits(metadata, target)) return {};
  std::string list;
  for (const TargetSm each : metadata.supportedTargets)
    list += (list.empty() ? "" : ", ") + toString(each);
  return refuse("Operator cannot be compiled for target ", target, ". Supported targets: ", list);
}

Status unsupported(const Status& why) {
  return {why.code(), "Operator does not support the provided arguments: " + why.message()};
}

}  // namespace

Status Operator::supports(const RuntimeArguments& args, std::optional<TargetSm> target) const {
  if (target) CUTEC_TRY(checkTarget(metadata_, *target));
  CUTEC_TRY(args.validate());
  CUTEC_TRY(supportsOperands(args));
  CUTEC_TRY(supportsDesign(args));
  return supportsEpilogue(args);
}

Status Operator::supportsDesign(const RuntimeArguments& args) const {
  return args.performance ? refuse("design metadata is absent but argument is provided") : Status();
}

Status Operator::supportsEpilogue(const RuntimeArguments& args) const {
  return args.epilogue ? refuse("epilogue metadata is absent but argument is provided") : Status();
}

Status Operator::compile(const RuntimeArguments& args, std::optional<TargetSm> target,
                         Artifact& artifact) const {
  if (!target) CUTEC_TRY(TargetSm::ofDevice(nullptr, target.emplace()));
  if (const Status status = supports(args, target); !status) return unsupported(status);
  return compileSupported(args, *target, artifact);
}

Status Operator::resolve(const RuntimeArguments& args, RunOptions& options,
                         Artifact& compiled) const {
  if (!options.assumeSupportedArgs)
    if (const Status status = supports(args); !status) return unsupported(status);
  if (const size_t needed = workspaceSize(args); needed > options.workspace.bytes)
    return refuse("the operator needs a workspace of ", needed, " bytes, but was given ",
                  options.workspace.bytes);
  if (options.artifact) return {};

  TargetSm target;
  CUTEC_TRY(TargetSm::ofDevice(options.stream, target));
  CUTEC_TRY(checkTarget(metadata_, target));
  CUTEC_TRY(compileSupported(args, target, compiled));
  options.artifact = compiled.get();
  return {};
}

Status Operator::run(const RuntimeArguments& args, const RunOptions& options) const {
  RunOptions resolved = options;
  Artifact compiled;
  CUTEC_TRY(resolve(args, resolved, compiled));
  return launch(args, resolved);
}

Status Operator::prepare(const RuntimeArguments& args, const RunOptions& options,
                         PreparedRun& prepared) const {
  RunOptions resolved = options;
  Artifact compiled;
  CUTEC_TRY(resolve(args, resolved, compiled));
  PreparedRun bound;
  CUTEC_TRY(bind(args, resolved, bound));
  prepared = [owned = std::move(compiled), bound = std::move(bound)] { return bound(); };
  return {};
}

Status Operator::measure(const RuntimeArguments& args, const RunOptions& options,
                         double& seconds) const {
  using Clock = std::chrono::steady_clock;
  PreparedRun prepared;
  CUTEC_TRY(prepare(args, options, prepared));
  const auto time = [&](int count, double& each) -> Status {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < count; ++i) CUTEC_TRY(prepared());
    CUTEC_TRY(Device(driver).synchronize());
    each = std::chrono::duration<double>(Clock::now() - start).count() / count;
    return {};
  };
  // The first run loads the kernel, and waits for what came before.
  for (int round = 0; round < 2; ++round) CUTEC_TRY(time(1, seconds));
  constexpr double roundSeconds = 2e-3;
  const int count = static_cast<int>(std::clamp(roundSeconds / seconds, 1.0, 200.0));
  for (int round = 0; round < 3; ++round) {
    double each = 0;
    CUTEC_TRY(time(count, each));
    seconds = std::min(seconds, each);
  }
  return {};
}

Status Operator::bind(const RuntimeArguments& args, const RunOptions& options,
                      PreparedRun& prepared) const {
  prepared = [this, &args, options] { return launch(args, options); };
  return {};
}

Status registerOperator(std::shared_ptr<const Operator> added) {
  if (!added) return refuse("the operator is null");
  const std::scoped_lock lock(registry().mutex);
  for (const auto& known : registry().listing->all())
    if (known->metadata().name == added->metadata().name)
      return refuse("an operator named '", added->metadata().name, "' is already registered");
  auto changed = std::make_shared<Listing>(*registry().listing);
  changed->added.push_back(std::move(added));
  registry().listing = std::move(changed);
  return {};
}

void unregisterOperator(std::string_view name) {
  const auto isNamed = [&](const auto& each) { return each && each->metadata().name == name; };
  // It outlives the lock, which keeps a user's destructor from running under that.
  std::shared_ptr<const Listing> before;
  const std::scoped_lock lock(registry().mutex);
  auto changed = std::make_shared<Listing>(*registry().listing);
  std::ranges::replace_if(changed->builtin, isNamed, nullptr);
  std::erase_if(changed->added, isNamed);
  before = std::exchange(registry().listing, std::move(changed));
}

Operators allOperators() { return currentListing()->all(); }

Operators getOperators(const RuntimeArguments& args, std::optional<TargetSm> target) {
  if (TargetSm device; !target && TargetSm::ofDevice(nullptr, device)) target = device;
  const auto listing = currentListing();
  const auto& [builtin, added] = *listing;
  Ranking byCost = rankBuiltins(args, target);
  for (size_t i = 0; i < added.size(); ++i) {
    if (!added[i]->supports(args, target)) continue;
    const std::pair entry{added[i]->cost(args, target), builtin.size() + i};
    byCost.insert(std::ranges::upper_bound(byCost, entry), entry);
  }
  Operators found;
  found.reserve(byCost.size());
  for (const auto& [seconds, i] : byCost)
    if (const auto& each = i < builtin.size() ? builtin[i] : added[i - builtin.size()])
      found.push_back(each);
  return found;
}

}  // namespace cutec::ops
