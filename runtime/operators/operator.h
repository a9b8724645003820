// The Operator API: find an operator for some arguments, compile it and run it.
#pragma once

#include <functional>

#include "arguments.h"
#include "target.h"

namespace cutec::ops {

// What `compile` gives. An operator derives its own.
struct CompiledArtifact {
  virtual ~CompiledArtifact() = default;
};
using Artifact = std::shared_ptr<const CompiledArtifact>;

struct OperatorMetadata {
  std::string name;
  // It suits every target that one of these is portable to.
  std::vector<TargetSm> supportedTargets;
  std::array<int, 3> tileShape{};  // Zeros where they do not apply.
  std::array<int, 3> clusterShape{};
  std::array<int, 3> fallbackClusterShape{};  // For where the device has no room for the other.
  bool takesTilesDynamically = false;
};

// Device memory that a run may use as it likes.
struct Workspace {
  uint64_t address = 0;
  size_t bytes = 0;

  bool operator==(const Workspace&) const = default;
};

struct RunOptions {
  const CompiledArtifact* artifact = nullptr;  // If null, it compiles at need.
  CUstream stream = nullptr;
  Workspace workspace;
  bool assumeSupportedArgs = false;

  bool operator==(const RunOptions&) const = default;
};

// A run whose checks are done. Each call launches it again.
using PreparedRun = std::function<Status()>;

// Threads may use one operator at once.
class Operator {
 public:
  explicit Operator(OperatorMetadata metadata) : metadata_(std::move(metadata)) {}
  virtual ~Operator() = default;

  const OperatorMetadata& metadata() const { return metadata_; }

  // Checks the target if there is one, then the operands, the design and the epilogue.
  Status supports(const RuntimeArguments& args, std::optional<TargetSm> target = {}) const;
  // With no target, for the current device. The artifact serves all arguments of the same types,
  // layouts and epilogue, whatever their sizes.
  Status compile(const RuntimeArguments& args, std::optional<TargetSm> target,
                 Artifact& artifact) const;
  // Does not wait for the kernel.
  Status run(const RuntimeArguments& args, const RunOptions& options = {}) const;
  // Does all of `run` but the launch. The operator, the arguments and any artifact must outlive
  // the result, unchanged.
  Status prepare(const RuntimeArguments& args, const RunOptions& options,
                 PreparedRun& prepared) const;

  // Runs it many times, waits, and gives the seconds that each took. The results are those of one
  // run only if no output is also an input.
  Status measure(const RuntimeArguments& args, const RunOptions& options, double& seconds) const;

  virtual size_t workspaceSize(const RuntimeArguments&) const { return 0; }
  // Estimated seconds, by which `getOperators` sorts. The default puts an operator first.
  virtual double cost(const RuntimeArguments&, std::optional<TargetSm>) const { return 0; }

 protected:
  // It is given valid arguments.
  virtual Status supportsOperands(const RuntimeArguments& args) const = 0;
  // By default these refuse any performance controls, and any epilogue.
  virtual Status supportsDesign(const RuntimeArguments& args) const;
  virtual Status supportsEpilogue(const RuntimeArguments& args) const;
  virtual Status compileSupported(const RuntimeArguments& args, TargetSm target,
                                  Artifact& artifact) const = 0;
  // `options.artifact` is set.
  virtual Status launch(const RuntimeArguments& args, const RunOptions& options) const = 0;
  // Likewise. By default the result calls `launch`.
  virtual Status bind(const RuntimeArguments& args, const RunOptions& options,
                      PreparedRun& prepared) const;

 private:
  // Checks a run. If `options` has no artifact, it is given one, which `compiled` owns.
  Status resolve(const RuntimeArguments& args, RunOptions& options, Artifact& compiled) const;

  OperatorMetadata metadata_;
};

using Operators = std::vector<std::shared_ptr<const Operator>>;

// Adds it to those that `getOperators` considers. Its name must be new.
Status registerOperator(std::shared_ptr<const Operator> added);
void unregisterOperator(std::string_view name);
Operators allOperators();

// Those that support the arguments, best first. With no target, those for the current device, or
// for any target if there is no device.
Operators getOperators(const RuntimeArguments& args, std::optional<TargetSm> target = {});

}  // namespace cutec::ops
