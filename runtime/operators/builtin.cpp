#include "runtime/operators/builtin.h"

#include <mutex>
#include <shared_mutex>

#include "runtime/operators/aliasing.h"
#include "runtime/operators/compiler.h"
#include "runtime/operators/problem.h"
#include "runtime/plan/module.h"

namespace cutec::ops {
namespace {

struct CompiledKernel final : CompiledArtifact {
  const Kernel* kernel = nullptr;
  TargetSm target;
  Signature signature;
  plan::Module module;
};

struct BoundKernel {
  const plan::Module* module = nullptr;
  Leaves leaves;

  Status operator()() const { return module->call(0, leaves.values(), driver); }
};

class BuiltinOperator final : public Operator {
 public:
  explicit BuiltinOperator(const Kernel& kernel) : Operator(kernel.metadata), kernel_(kernel) {}

  double cost(const RuntimeArguments& args, std::optional<TargetSm> target) const override {
    Problem problem;
    if (!describe(args, problem)) return 0;
    return estimateSeconds(kernel_, Workload(problem), target);
  }

 protected:
  Status supportsOperands(const RuntimeArguments& args) const override {
    Problem problem;
    CUTEC_TRY(checkKind(args));
    CUTEC_TRY(describeOperands(gemm(args), problem));
    if (Status reason; !takesOperands(kernel_, problem, {&reason})) return reason;
    return args.epilogue ? Status() : checkAliasing(gemm(args));
  }

  Status supportsEpilogue(const RuntimeArguments& args) const override {
    if (!args.epilogue) return {};
    Problem problem;
    CUTEC_TRY(describe(args, problem));
    CUTEC_TRY(checkEpilogue(problem));
    return checkAliasing(gemm(args));
  }

  Status compileSupported(const RuntimeArguments& args, TargetSm target,
                          Artifact& artifact) const override {
    Problem problem;
    CUTEC_TRY(describe(args, problem));
    target = codeTarget(target);
    {
      const std::shared_lock lock(mutex_);
      if (findCompiled(problem, target, artifact)) return {};
    }
    auto made = std::make_shared<CompiledKernel>();
    made->kernel = &kernel_;
    made->target = target;
    made->signature = static_cast<const Signature&>(problem);
    std::string bytes;
    CUTEC_TRY(compileText(driverText(kernel_, problem), target, bytes));
    CUTEC_TRY(made->module.load(bytes));
    const std::scoped_lock lock(mutex_);
    if (!findCompiled(problem, target, artifact))
      artifact = compiled_.emplace_back(std::move(made));
    return {};
  }

  Status launch(const RuntimeArguments& args, const RunOptions& options) const override {
    BoundKernel bound;
    CUTEC_TRY(bindKernel(args, options, bound));
    return bound();
  }

  Status bind(const RuntimeArguments& args, const RunOptions& options,
              PreparedRun& prepared) const override {
    BoundKernel bound;
    CUTEC_TRY(bindKernel(args, options, bound));
    prepared = bound;
    return {};
  }

 private:
  Status bindKernel(const RuntimeArguments& args, const RunOptions& options,
                    BoundKernel& bound) const {
    CUTEC_TRY(checkKind(args));
    const auto* compiled = dynamic_cast<const CompiledKernel*>(options.artifact);
    if (!compiled || compiled->kernel != &kernel_)
      return refuse("the artifact was compiled by another operator");
    bound.module = &compiled->module;
    CUTEC_TRY(bound.leaves.bind(compiled->signature, gemm(args), options.stream));
    // Otherwise `supports` has checked it.
    return options.assumeSupportedArgs ? checkAliasing(gemm(args)) : Status();
  }

  static const GemmArguments& gemm(const RuntimeArguments& args) {
    return static_cast<const GemmArguments&>(args);
  }

  Status checkKind(const RuntimeArguments& args) const {
    using enum RuntimeArguments::Kind;
    if (args.kind() == (kernel_.grouped ? GroupedGemm : Gemm)) return {};
    return refuse("the operator takes ",
                  kernel_.grouped ? "GroupedGemmArguments" : "GemmArguments");
  }

  Status describe(const RuntimeArguments& args, Problem& problem) const {
    CUTEC_TRY(checkKind(args));
    CUTEC_TRY(describeOperands(gemm(args), problem));
    return describeEpilogueOperands(gemm(args), problem);
  }

  // A cubin runs on one generation only, so a portable kernel is compiled for the device's.
  TargetSm codeTarget(TargetSm device) const {
    for (const TargetSm each : metadata().supportedTargets)
      if (each.portability != ArchPortability::Portable && each.isPortableTo(device)) return each;
    return {device.cc};
  }

  bool findCompiled(const Signature& signature, TargetSm target, Artifact& artifact) const {
    for (const auto& each : compiled_) {
      if (each->target != target || each->signature != signature) continue;
      artifact = each;
      return true;
    }
    return false;
  }

  const Kernel& kernel_;
  mutable std::shared_mutex mutex_;
  // They are never unloaded, since a CUDA graph may refer to them.
  mutable std::vector<std::shared_ptr<const CompiledKernel>> compiled_;
};

}  // namespace

Operators builtinOperators() {
  Operators operators;
  for (const Kernel& kernel : catalogue())
    operators.push_back(std::make_shared<BuiltinOperator>(kernel));
  return operators;
}

}  // namespace cutec::ops
