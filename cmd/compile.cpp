// `cutec FILE`: from a source file to its outputs.
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>

#include "cmd/context.h"
#include "cmd/outputs.h"
#include "codegen/host.h"
#include "frontend/threads.h"
#include "sema/ir/print.h"

namespace cutec::cmd {
namespace {

// One target's way through the compiler.
struct Job {
  Target target;
  std::unique_ptr<sema::Analysis> analysis;
  codegen::DeviceCode code;
};

bool sameParameters(llvm::ArrayRef<ir::Parameter> a, llvm::ArrayRef<ir::Parameter> b) {
  return llvm::equal(a, b, [](const ir::Parameter& x, const ir::Parameter& y) {
    const auto key = [](const ir::Parameter& p) {
      return std::tie(p.form, p.name, p.element, p.strideOrder, p.readOnly, p.defaults);
    };
    return key(x) == key(y) && sameParameters(x.fields, y.fields);
  });
}

// One header serves all the targets.
void checkSameExports(Context& context, const Job& first, const Job& other) {
  const auto isSame = [](const ir::Function* a, const ir::Function* b) {
    return a->name == b->name && sameParameters(a->parameters, b->parameters);
  };
  if (llvm::equal(first.analysis->exports, other.analysis->exports, isSame)) return;
  context.report(
      {{.code = "invalid-argument",
        .span = first.analysis->exports[0]->span,
        .message = fmt::format("the exports for {} and {} differ in their names or parameters",
                               first.target.name(), other.target.name()),
        .help = "compile for each target on its own"}});
}

std::vector<Job> analyseTargets(Context& context, const ParsedFile& file) {
  std::vector<Job> jobs;
  const std::vector<Target> fallback(1);
  for (const Target target : context.call.targets.empty() ? fallback : context.call.targets) {
    sema::Options options = context.semaOptions(target);
    if (jobs.empty()) options.output = &llvm::outs();
    jobs.push_back({target, sema::analyse(context.workspace, file, options)});
    context.report(jobs.back().analysis->diagnostics);
  }
  if (context.failed()) return jobs;
  if (jobs[0].analysis->exports.empty()) {
    context.report(
        {{.code = "no-exports",
          .span = {file.module.file},
          .message = "the file exports nothing",
          .help =
              "mark a function `@cutec.export`, or call `cutec.export(cute.compile(…), name=…)`"}});
    return jobs;
  }
  for (const Job& job : llvm::drop_begin(jobs)) checkSameExports(context, jobs[0], job);
  return jobs;
}

void compileDeviceCode(const Context& context, Job& job) {
  using codegen::DeviceStage;
  const Stage stage = context.call.stage;
  codegen::DeviceOptions options = context.deviceOptions(job.target);
  if (stage == Stage::Mlir) options.lastStage = DeviceStage::Mlir;
  if (stage == Stage::Llvm) options.lastStage = DeviceStage::Llvm;
  if (stage == Stage::Ptx) options.lastStage = DeviceStage::Ptx;
  job.code = compileKernelsOf(*job.analysis, context.workspace.sources, options,
                              context.call.forSimulator || stage == Stage::Module);
}

void compileInParallel(Context& context, std::vector<Job>& jobs) {
  inParallel(jobs.size(), [&](size_t i) { compileDeviceCode(context, jobs[i]); });
  for (const Job& job : jobs) context.report(job.code.diagnostics);
}

// The most that a launch of the kernel asks for, with a `+` if it may ask for more at run time.
std::string sharedBytesOf(const ir::Function& kernel, const sema::Analysis& analysis) {
  uint64_t bytes = kernel.sharedBytes;
  bool varies = false;
  for (const ir::Function* entry : analysis.exports) {
    ir::walk(*entry->body, [&](const ir::Op& op) {
      if (op.opcode != ir::Opcode::Launch || op.get<ir::Launch>().kernel != &kernel) return;
      const ir::Value* asked = op.operands[ir::Launch::sharedBytes];
      varies |= !asked->isConstant();
      if (asked->isConstant()) bytes = std::max(bytes, asked->bits);
    });
  }
  return fmt::format("{}{}", bytes, varies ? "+" : "");
}

void printResources(const std::vector<Job>& jobs) {
  static constexpr char row[] = "{:<8} {:>9} {:>8} {:>6} {:>12} {:>11}  {}\n";
  llvm::outs() << fmt::format(row, "target", "registers", "shared", "stack", "spill-stores",
                              "spill-loads", "kernel");
  for (const Job& job : jobs)
    for (const codegen::KernelResources& used : job.code.resources)
      llvm::outs() << fmt::format(row, job.target.name(), used.registers,
                                  sharedBytesOf(*used.kernel, *job.analysis), used.stackBytes,
                                  used.spillStoreBytes, used.spillLoadBytes, used.kernel->name);
}

std::vector<Output> collectOutputs(Context& context, const std::string& base,
                                   const std::vector<Job>& jobs) {
  const llvm::TimeTraceScope trace("host");
  const Stage stage = context.call.stage;
  const Sources& sources = context.workspace.sources;
  std::vector<codegen::TargetBuild> builds;
  std::vector<Output> outputs;
  for (const Job& job : jobs) {
    const std::string name = base + "." + job.target.name();
    builds.push_back({job.target, job.analysis->exports, job.code.cubin, job.code.ptx});
    if (stage == Stage::Header) outputs.push_back({name + ".cubin", job.code.cubin});
    if (stage == Stage::Ir) outputs.push_back({name + ".ir", printIr(*job.analysis)});
    if (stage == Stage::Mlir) outputs.push_back({name + ".mlir", job.code.mlir});
    if (stage == Stage::Llvm) outputs.push_back({name + ".ll", job.code.llvm});
    if (stage == Stage::Ptx) outputs.push_back({name + ".ptx", job.code.ptx});
  }
  if (stage == Stage::Module)
    outputs.push_back({base + ".module", codegen::writeModule(builds, sources)});
  if (stage == Stage::Header) {
    const llvm::StringRef stem = llvm::sys::path::filename(base);
    outputs.insert(outputs.begin(), {base + ".h", codegen::printHeader(stem, builds, sources)});
  }
  return outputs;
}

std::vector<Output> build(Context& context, const ParsedFile& file) {
  llvm::SmallString<256> path(context.call.outputDirectory);
  llvm::sys::path::append(path, llvm::sys::path::stem(context.call.operands[0]));
  const std::string base(path);
  if (context.call.stage == Stage::Ast) {
    context.report(file.diagnostics);
    Output tree{base + ".ast"};
    llvm::raw_string_ostream out(tree.contents);
    printAst(file.module, context.workspace.sources, out);
    return {tree};
  }
  std::vector<Job> jobs = analyseTargets(context, file);
  if (!context.failed() && context.call.stage != Stage::Ir) compileInParallel(context, jobs);
  if (context.failed()) return {};
  if (context.call.resources) printResources(jobs);
  return collectOutputs(context, base, jobs);
}

}  // namespace

codegen::DeviceCode compileKernelsOf(const sema::Analysis& analysis, const Sources& sources,
                                     const codegen::DeviceOptions& options, bool forSimulator) {
  const auto kernels = ir::kernelsOf(analysis.exports);
  // Line information and checks would change the cubin, so the simulator's PTX is made apart.
  codegen::DeviceOptions simulated = options;
  simulated.lineInfo = simulated.forSimulator = true;
  simulated.lastStage = codegen::DeviceStage::Ptx;
  std::array<codegen::DeviceCode, 2> codes;
  inParallel(forSimulator ? 2 : 1, [&](size_t i) {
    codes[i] = codegen::compileKernels(kernels, sources, i == 0 ? options : simulated);
  });
  if (forSimulator) codes[0].ptx = std::move(codes[1].ptx);
  return std::move(codes[0]);
}

std::string printIr(const sema::Analysis& analysis) {
  std::string text;
  llvm::raw_string_ostream out(text);
  const auto kernels = ir::kernelsOf(analysis.exports);
  for (const ir::Function* function :
       llvm::concat<const ir::Function* const>(kernels, analysis.exports)) {
    if (!text.empty()) out << "\n";
    ir::print(*function, out);
  }
  return text;
}

ExitStatus compile(Context& context) {
  const ParsedFile* file = context.open(context.call.operands[0]);
  if (!file) return ExitStatus::WrongCall;
  std::vector<Output> outputs = build(context, *file);
  if (context.failed()) return context.status();
  if (!context.call.depfile.empty())
    outputs.push_back({context.call.depfile, depfileText(outputs, context.workspace.sources)});
  if (!context.call.lookups.empty()) outputs.push_back({context.call.lookups, context.lookups});
  if (llvm::Error error = writeOutputs(outputs, context.workspace.sources))
    return wrongCall("cannot write " + llvm::toString(std::move(error)));
  return ExitStatus::Success;
}

}  // namespace cutec::cmd
