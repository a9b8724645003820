// `cutec bench` and `cutec tune`: time a file's exports, or each of their configurations.
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>

#include "cmd/kernel_cache.h"
#include "cmd/outputs.h"
#include "cmd/timing/progress.h"
#include "cmd/timing/table.h"
#include "cmd/timing/trials.h"
#include "cmd/variants.h"
#include "runtime/operators/cache.h"
#include "runtime/sim/simulator.h"

namespace cutec::cmd {
namespace {

std::string firstError(const Diagnostics& diagnostics) {
  return std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity)->message;
}

class Measurement {
 public:
  Measurement(Context& context, timing::Gpu gpu, Target target)
      : context_(context),
        call_(context.call),
        gpu_(std::move(gpu)),
        target_(target),
        tunes_(call_.command == Command::Tune),
        simulated_(call_.device == DeviceChoice::Simulator) {}

  ExitStatus run(const ParsedFile& file) {
    families_.request = {tunes_, call_.exportName, call_.shapes};
    sema::Options options = context_.semaOptions(target_);
    options.output = &llvm::outs();
    options.families = &families_;
    analysis_ = sema::analyse(context_.workspace, file, options);
    context_.report(analysis_->diagnostics);
    if (!context_.failed() && families_.trials.empty()) reportNothingToTime();
    if (!context_.failed()) compile();
    if (!context_.failed()) runAll();
    if (context_.failed()) return context_.status();
    llvm::outs() << (simulated_
                         ? fmt::format("Instructions in the simulator, for {}\n", target_.name())
                         : fmt::format("Microseconds on {}, with a {} L2 cache\n", gpu_.name,
                                       call_.warmL2 ? "warm" : "cold"));
    return tunes_ ? concludeTuning() : concludeBench();
  }

 private:
  void reportNothingToTime() {
    const std::string which = call_.exportName.empty() ? "" : " named `" + call_.exportName + '`';
    context_.reportError("no-exports",
                         fmt::format("there is no export{} that has {}shapes to time", which,
                                     tunes_ ? "`Tuned` parameters and " : ""),
                         "give `--shape NAME=VALUE,…`, or list them in `@export(shapes=…)`");
  }

  void compile() {
    const codegen::DeviceOptions options = context_.optionsToRun(target_, simulated_);
    const auto compileKernels = [&](llvm::ArrayRef<const ir::Function*> entries,
                                    const Sources& sources) {
      return compileCached(context_, ir::kernelsOf(entries), sources, options);
    };
    {
      Progress progress("compiling", families_.labels.size());
      variants_ =
          buildVariants(context_, target_, families_, compileKernels, [&] { progress.advance(); });
    }
    if (tunes_) return enterConfigurations();
    const Sources& sources = context_.workspace.sources;
    const codegen::DeviceCode code = compileKernels(analysis_->exports, sources);
    context_.report(code.diagnostics);
    codegen::TargetBuild build{target_, analysis_->exports, code.cubin, code.ptx};
    for (const Variant& variant : variants_) {
      context_.report(variant.diagnostics);
      build.variants.push_back(variant.build());
    }
    if (context_.failed()) return;
    modules_ = {codegen::writeModule(build, sources)};
    for (const sema::Trial& trial : families_.trials)
      contests_.push_back({&trial, {{.module = modules_.data()}}});
  }

  void enterConfigurations() {
    for (const Variant& variant : variants_) {
      const codegen::TargetBuild build{
          target_, {variant.entry}, variant.code.cubin, variant.code.ptx};
      modules_.push_back(variant.entry ? codegen::writeModule(build, *variant.sources) : "");
    }
    for (const sema::Trial& trial : families_.trials) {
      Contest& contest = contests_.emplace_back(&trial);
      for (const auto& [label, variant] : trial.configurations) {
        Candidate& candidate = contest.candidates.emplace_back(label, &modules_[variant]);
        if (variants_[variant].entry) continue;
        candidate.outcome = Candidate::Unfit;
        candidate.reason = firstError(variants_[variant].diagnostics);
      }
      // Then the fault is the program's.
      if (!countOf(contest, Candidate::Waiting))
        context_.report(variants_[trial.configurations[0].variant].diagnostics);
    }
  }

  static size_t countOf(const Contest& contest, Candidate::Outcome outcome) {
    return std::ranges::count(contest.candidates, outcome, &Candidate::outcome);
  }

  static std::string titleOf(const Contest& contest) {
    return llvm::StringRef(contest.trial->name + ' ' + contest.trial->shape).rtrim().str();
  }

  void runAll() {
    size_t total = 0;
    for (const Contest& contest : contests_) total += countOf(contest, Candidate::Waiting);
    std::optional<Progress> progress(std::in_place, "timing", total);
    llvm::Error error = runContests(call_, contests_, [&] { progress->advance(); });
    progress.reset();
    if (error) context_.reportError("run-time", llvm::toString(std::move(error)));
  }

  void printHeading(const char* last) const {
    llvm::outs() << fmt::format("{:>11} {:>11} {:>11} {:>5}  {}\n", "median", "10%", "90%", "runs",
                                last);
  }

  void print(const Candidate& candidate, const std::string& what) const {
    constexpr const char* outcomes[] = {"", "", "dropped", "disagrees", "faults", "hangs"};
    if (candidate.outcome != Candidate::Timed) {
      llvm::outs() << fmt::format("{:>11} {:29}  {}: {}\n", outcomes[candidate.outcome], "", what,
                                  candidate.reason);
      return;
    }
    llvm::outs() << fmt::format("{1:11.{0}f} {2:11.{0}f} {3:11.{0}f} {4:5}  {5}\n",
                                simulated_ ? 0 : 2, candidate.median, candidate.low, candidate.high,
                                candidate.samples, what);
  }

  ExitStatus concludeBench() {
    printHeading("call");
    for (const Contest& contest : contests_) {
      const Candidate& only = contest.candidates[0];
      if (only.outcome == Candidate::Timed) {
        print(only, titleOf(contest));
      } else {
        context_.reportError("run-time", titleOf(contest) + ": " + only.reason);
      }
    }
    return context_.status();
  }

  // Null, after an error, if none can be trusted.
  const Candidate* judge(Contest& contest) {
    const size_t timed = countOf(contest, Candidate::Timed);
    const size_t disagreeing = countOf(contest, Candidate::Disagrees);
    const auto first = std::ranges::find(contest.candidates, Candidate::Timed, &Candidate::outcome);
    const std::string reference = timed ? first->label : "";
    std::ranges::stable_sort(contest.candidates, {}, [](const Candidate& each) {
      return std::pair(each.outcome, each.outcome == Candidate::Timed ? each.median : 0);
    });
    llvm::outs() << '\n';
    printHeading(titleOf(contest).c_str());
    for (const Candidate& candidate : contest.candidates) print(candidate, candidate.label);

    if (timed == 0) {
      context_.reportError("run-time", titleOf(contest) + ": no configuration ran");
      return nullptr;
    }
    if (const size_t wrong = contest.candidates.size() - timed - countOf(contest, Candidate::Unfit))
      context_.report(
          {{.severity = disagreeing >= timed ? Severity::Error : Severity::Warning,
            .code = "run-time",
            .span = contest.trial->entry->span,
            .message = fmt::format("{}: {} of {} configurations fault, hang or disagree with {}",
                                   titleOf(contest), wrong, contest.candidates.size(), reference),
            .help = "look for the fault with `cutec run --device sim`; if only rounding differs, "
                    "raise `--tolerance`; declare scratch tensors `Workspace`"}});
    return disagreeing >= timed ? nullptr : contest.candidates.data();
  }

  ExitStatus concludeTuning() {
    std::vector<TableRow> rows;
    for (Contest& contest : contests_) {
      const Candidate* best = judge(contest);
      if (!best) continue;
      const sema::Trial& trial = *contest.trial;
      const std::string key =
          fmt::format("{} sm_{} {} {}", trial.name, gpu_.sm, gpu_.multiprocessors, trial.shape);
      rows.push_back({llvm::StringRef(key).rtrim().str(), best->label,
                      simulated_ ? fmt::format("{:.0f} {}", best->median, simulatedUnit)
                                 : fmt::format("{:.1f} us on {}", best->median, gpu_.name)});
    }
    if (rows.empty()) return context_.status();
    llvm::SmallString<256> path(call_.operands[0]);
    llvm::sys::path::replace_extension(path, "tuned");
    Output table{std::string(path)};
    table.contents = updateTable(ops::readFile(table.path).value_or(""), rows);
    // Tuning does not read the table, so it is not among the sources.
    if (llvm::Error error = writeOutputs(table, context_.workspace.sources))
      return wrongCall("cannot write " + llvm::toString(std::move(error)));
    llvm::outs() << "\nWrote " << table.path << '\n';
    return context_.status();
  }

  Context& context_;
  const Invocation& call_;
  timing::Gpu gpu_;
  Target target_;
  bool tunes_;
  bool simulated_;
  sema::Families families_;
  std::unique_ptr<sema::Analysis> analysis_;
  std::vector<Variant> variants_;
  std::vector<std::string> modules_;
  std::vector<Contest> contests_;
};

}  // namespace

ExitStatus measure(Context& context) {
  const Invocation& call = context.call;
  const ParsedFile* file = context.open(call.operands[0]);
  if (!file) return ExitStatus::WrongCall;
  std::optional<Target> target;
  if (!call.targets.empty()) target = call.targets[0];
  if (call.device == DeviceChoice::Simulator)
    sim::configure({.sm = target.value_or(Target()).sm,
                    .stepLimit = call.stepLimit.value_or(sim::Options().stepLimit),
                    .printReports = false});

  llvm::Expected<timing::Gpu> gpu = findGpu(call);
  if (!gpu) {
    context.reportError("run-time", llvm::toString(gpu.takeError()),
                        "timing needs a GPU; `--device sim` counts instructions instead");
    return context.status();
  }
  if (!target) target = targetFor(context, gpu->sm);
  return target ? Measurement(context, *gpu, *target).run(*file) : context.status();
}

}  // namespace cutec::cmd
