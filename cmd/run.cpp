// `cutec run`: executes a file's entries as it calls them, on a GPU or in the simulator.
#include <cutec/program.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "cmd/outputs.h"
#include "cmd/profile.h"
#include "codegen/host.h"
#include "runtime/plan/module.h"
#include "runtime/sim/simulator.h"
#include "runtime/timing/timer.h"
#include "sema/timing_runner.h"

namespace cutec::cmd {
namespace {

// The rest of the line from a place that the runtime names.
Span spanAt(const Sources& sources, llvm::StringRef path, uint32_t line, uint32_t column) {
  for (const SourceFile& file : sources.files()) {
    if (line == 0 || file.path() != path) continue;
    const llvm::StringRef text = file.line(line).rtrim();
    const auto end = static_cast<uint32_t>(text.end() - file.text().begin());
    auto begin = static_cast<uint32_t>(text.begin() - file.text().begin());
    // The last byte with the column before this one ends a code point.
    while (begin < end && file.position(begin + 1).column <= column) ++begin;
    return {file.id(), begin, end};
  }
  return {};
}

class DeviceRunner : public sema::TimingRunner {
 public:
  DeviceRunner(Context& context, Target target, bool simulated)
      : context_(context),
        target_(target),
        simulated_(simulated),
        openDriver_(simulated ? sim::driver : defaultDriver) {}

  Diagnostics run(const ir::Function& entry, llvm::ArrayRef<uint64_t> arguments,
                  std::vector<uint64_t>& results) override {
    Diagnostics diagnostics;
    const bool launches = !ir::kernelsOf(&entry).empty();
    std::optional<plan::Module>& module = modules_[&entry];
    if (!module) diagnostics = load(entry, module.emplace());
    if (hasErrors(diagnostics)) return diagnostics;
    if (launches) announce();
    if (launches && noted_) {
      if (!module->results(0).empty()) return cannotTime("both launch kernels and return a value");
      noted_->push_back({&*module, {arguments.begin(), arguments.end()}});
      return diagnostics;
    }

    // Compile-time and run-time output share the terminal, through different buffers.
    llvm::outs().flush();
    const auto flush = llvm::make_scope_exit([] { std::fflush(stdout); });
    results.resize(plan::leafCount(module->results(0)));
    Status status = module->call(0, {arguments.data(), arguments.size()}, openDriver_, results);
    // The simulator has reported every fault, and a wait would hide races with the next call.
    if (status && launches && !simulated_) status = Device(openDriver_).synchronize();
    llvm::append_range(diagnostics, describe(status));
    if (context_.call.profile) addToProfile(entry);
    return diagnostics;
  }

  Diagnostics upload(llvm::StringRef bytes, uint64_t& address) override {
    const Device device(openDriver_);
    Status status = device.allocate(bytes.size(), address);
    if (status) status = device.upload(address, bytes.data(), bytes.size());
    return describe(status);
  }

  Diagnostics download(uint64_t address, llvm::MutableArrayRef<char> bytes) override {
    if (noted_) return cannotTime("read an array");
    return describe(Device(openDriver_).download(bytes.data(), address, bytes.size()));
  }

  Diagnostics time(const Timing& timing, llvm::function_ref<void(size_t)> evaluate,
                   double& microseconds) override {
    if (noted_) return cannotTime("time another");
    std::vector<std::vector<NotedRun>> calls(timing.callCount);
    for (size_t i = 0; i < calls.size(); ++i) {
      const llvm::SaveAndRestore noting(noted_, &calls[i]);
      evaluate(i);
    }
    size_t next = 0;
    const auto replay = [&]() -> Status {
      for (const NotedRun& run : calls[next++ % calls.size()])
        CUTEC_TRY(run.module->call(0, run.arguments, openDriver_));
      return {};
    };
    const timing::Options options = timing::Options::inARow(timing.warmUps, timing.repetitions);
    timing::Times times;
    llvm::outs().flush();
    const Status status = timing::Timer(openDriver_).measure(options, replay, times);
    std::fflush(stdout);
    if (!status) return describe(status);
    microseconds = times.mean();
    if (!simulated_ || std::exchange(warnedOfTimes_, true)) return {};
    return {{.severity = Severity::Warning,
             .code = "simulated-time",
             .message = "this is the simulator's time, which says nothing of a GPU's"}};
  }

  const Profile& profile() const { return profile_; }

 private:
  struct NotedRun {
    const plan::Module* module;
    std::vector<uint64_t> arguments;
  };

  static Diagnostics cannotTime(llvm::StringRef action) {
    return {{.code = "run-time", .message = fmt::format("a timed call cannot {}", action)}};
  }

  // Only ptxas knows them, and a profile can do without it.
  void countRegisters(llvm::ArrayRef<const ir::Function*> kernels) {
    const codegen::DeviceCode code = codegen::compileKernels(kernels, context_.workspace.sources,
                                                             context_.deviceOptions(target_));
    for (const codegen::KernelResources& used : code.resources)
      registers_[used.kernel] = used.registers;
    if (!hasErrors(code.diagnostics)) context_.report(code.diagnostics);
  }

  void addToProfile(const ir::Function& entry) {
    for (const sim::KernelProfile& counted : sim::takeProfiles())
      for (const ir::Function* kernel : ir::kernelsOf(&entry))
        if (kernel->name == counted.name) profile_.add(counted, *kernel, registers_[kernel]);
  }

  Diagnostics load(const ir::Function& entry, plan::Module& module) {
    const Sources& sources = context_.workspace.sources;
    codegen::TargetBuild build{target_, {&entry}};
    Diagnostics diagnostics;
    if (const auto kernels = ir::kernelsOf(&entry); !kernels.empty()) {
      codegen::DeviceOptions options = context_.optionsToRun(target_, simulated_);
      options.forSimulator &= !context_.call.profile;
      if (context_.call.profile) countRegisters(kernels);
      codegen::DeviceCode code = codegen::compileKernels(kernels, sources, options);
      diagnostics = std::move(code.diagnostics);
      (simulated_ ? build.ptx : build.cubin) = std::move(simulated_ ? code.ptx : code.cubin);
    }
    if (!hasErrors(diagnostics))
      llvm::append_range(diagnostics, describe(module.load(codegen::writeModule(build, sources))));
    return diagnostics;
  }

  void announce() {
    const bool isSurprise =
        simulated_ && context_.call.device == DeviceChoice::Auto && !context_.call.profile;
    if (!isSurprise || std::exchange(announced_, true) || context_.call.jsonDiagnostics) return;
    llvm::outs().flush();
    llvm::errs() << "cutec: no GPU for this target was found, so kernels run in the simulator\n";
    llvm::errs().flush();
  }

  Diagnostics describe(const Status& status) const {
    const Sources& sources = context_.workspace.sources;
    const auto spanOf = [&](const auto& place) {
      return spanAt(sources, place.path, place.line, place.column);
    };
    Diagnostics diagnostics;
    for (const sim::Report& report : sim::takeReports()) {
      Diagnostic& diagnostic = diagnostics.emplace_back(
          report.isWarning ? Severity::Warning : Severity::Error,
          DiagnosticCode::find(report.code).value(), spanOf(report.place), report.message);
      for (const sim::Note& note : report.notes)
        diagnostic.notes.push_back({spanOf(note.place), note.message});
    }
    if (status || hasErrors(diagnostics)) return diagnostics;
    DiagnosticCode code = "run-time";
    if (status.code() == Status::InvalidArgument) code = "invalid-argument";
    if (status.code() == Status::InvalidLaunch) code = "launch-limit";
    diagnostics.push_back(
        {.code = code, .span = spanOf(status.location()), .message = status.reason()});
    return diagnostics;
  }

  Context& context_;
  Target target_;
  bool simulated_;
  OpenDriver openDriver_;
  bool announced_ = false;
  bool warnedOfTimes_ = false;
  std::vector<NotedRun>* noted_ = nullptr;  // While a call that is to be timed is evaluated.
  std::map<const ir::Function*, std::optional<plan::Module>> modules_;
  std::map<const ir::Function*, unsigned> registers_;
  Profile profile_{context_.workspace.sources};
};

}  // namespace

std::optional<Target> targetFor(Context& context, unsigned sm) {
  std::optional<Target> best;
  for (const Target target : Target::all()) {
    if (target.sm == sm && target.suffix == 'a') return target;
    if (!target.suffix && target.sm <= sm && target.sm / 10 == sm / 10) best = target;
  }
  if (!best)
    context.reportError("arch-unsupported",
                        fmt::format("there is no target for this GPU, which is sm_{}", sm),
                        "`--device sim` needs no GPU");
  return best;
}

ExitStatus run(Context& context) {
  const Invocation& call = context.call;
  const ParsedFile* file = context.open(call.operands[0]);
  if (!file) return ExitStatus::WrongCall;

  unsigned sm = 0;
  if (call.device != DeviceChoice::Simulator && !call.profile) {
    const Status found = Device().computeCapability(sm);
    if (!found && (call.device == DeviceChoice::Gpu || found.code() != Status::NoDriver)) {
      context.reportError("run-time", found.message(), "`--device sim` needs no GPU");
      return context.status();
    }
  }
  const auto runsOnGpu = [&](const Target& target) {
    return rt::Image{target.sm, target.suffix, nullptr, nullptr}.runsOn(sm);
  };
  const bool simulated = sm == 0 || (call.device == DeviceChoice::Auto && !call.targets.empty() &&
                                     !runsOnGpu(call.targets[0]));
  const std::optional<Target> target = !call.targets.empty() ? call.targets[0]
                                       : simulated           ? Target()
                                                             : targetFor(context, sm);
  if (!target) return context.status();
  if (simulated)
    sim::configure({.sm = target->sm,
                    .seed = call.seed,
                    .stepLimit = call.stepLimit.value_or(sim::Options().stepLimit),
                    .printReports = false,
                    .schedules = call.schedules,
                    .keepGoing = call.keepsGoing,
                    .strict = call.strict,
                    .profiles = call.profile.has_value()});

  DeviceRunner runner(context, *target, simulated);
  sema::Options options = context.semaOptions(*target);
  options.output = &llvm::outs();
  options.runner = &runner;
  // A profile is of the code that a GPU would run, which has no checks.
  options.forSimulator = simulated && !call.profile;
  context.report(sema::analyse(context.workspace, *file, options)->diagnostics);
  if (!call.profile || context.failed()) return context.status();
  runner.profile().print(llvm::outs());
  const Output json{*call.profile, llvm::formatv("{0:2}\n", runner.profile().toJson())};
  if (llvm::Error error = writeOutputs({json}, context.workspace.sources))
    return wrongCall("cannot write " + llvm::toString(std::move(error)));
  return context.status();
}

}  // namespace cutec::cmd
