// `cutec FILE`: from a source file to its outputs.
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Support/xxhash.h>

#include "cmd/context.h"
#include "cmd/kernel_cache.h"
#include "cmd/outputs.h"
#include "cmd/same_exports.h"
#include "cmd/variants.h"
#include "codegen/host.h"
#include "frontend/threads.h"
#include "sema/ir/finish.h"
#include "sema/ir/print.h"

namespace cutec::cmd {
namespace {

// One target's way through the compiler.
struct Job {
  Target target;
  std::unique_ptr<sema::Analysis> analysis;
  codegen::DeviceCode code;
  sema::Families families;
  std::vector<Variant> variants;
};

std::vector<Job> analyseTargets(Context& context, const ParsedFile& file) {
  std::vector<Job> jobs;
  const std::vector<Target> fallback(1);
  for (const Target target : context.call.targets.empty() ? fallback : context.call.targets) {
    sema::Options options = context.semaOptions(target);
    if (jobs.empty()) options.output = &llvm::outs();
    Job& job = jobs.emplace_back(target);
    options.families = &job.families;
    job.analysis = sema::analyse(context.workspace, file, options);
    context.report(job.analysis->diagnostics);
  }
  if (context.failed()) return jobs;
  if (llvm::all_of(jobs, [](const Job& job) { return job.analysis->exports.empty(); })) {
    context.report(
        {{.code = "no-exports",
          .span = {file.module.file},
          .message = "the file exports nothing",
          .help =
              "mark a function `@cutec.export`, or call `cutec.export(cute.compile(…), name=…)`"}});
    return jobs;
  }
  for (const auto [index, job] : llvm::enumerate(jobs))
    for (const Job& earlier : llvm::ArrayRef(jobs).take_front(index))
      context.report(checkSameExports(earlier.target, earlier.analysis->exports, job.target,
                                      job.analysis->exports));
  return jobs;
}

codegen::DeviceCode compileDeviceCode(const Context& context, Target target,
                                      llvm::ArrayRef<const ir::Function*> entries,
                                      const Sources& sources, bool isVariant) {
  using codegen::DeviceStage;
  const Stage stage = context.call.stage;
  if (stage == Stage::Ir) return {};
  codegen::DeviceOptions options = context.deviceOptions(target);
  if (stage == Stage::Mlir) options.lastStage = DeviceStage::Mlir;
  if (stage == Stage::Llvm) options.lastStage = DeviceStage::Llvm;
  if (stage == Stage::Ptx) options.lastStage = DeviceStage::Ptx;
  return compileKernelsOf(entries, sources, options,
                          context.call.forSimulator || stage == Stage::Module,
                          isVariant ? &context : nullptr);
}

void compileInParallel(Context& context, std::vector<Job>& jobs) {
  inParallel(jobs.size(), [&](size_t i) {
    jobs[i].code = compileDeviceCode(context, jobs[i].target, jobs[i].analysis->exports,
                                     context.workspace.sources, /*isVariant=*/false);
  });
  for (Job& job : jobs) {
    context.report(job.code.diagnostics);
    job.variants =
        buildVariants(context, job.target, job.families, [&](auto entries, auto& sources) {
          return compileDeviceCode(context, job.target, entries, sources, /*isVariant=*/true);
        });
    for (const Variant& variant : job.variants) {
      if (&job == jobs.data()) llvm::outs() << variant.printed;
      context.report(variant.diagnostics);
    }
  }
}

// The most that a launch of the kernel asks for, with a `+` if it may ask for more at run time.
std::string sharedBytesOf(const ir::Function& kernel, llvm::ArrayRef<const ir::Function*> entries) {
  uint64_t bytes = kernel.sharedBytes;
  bool varies = false;
  for (const ir::Function* entry : entries) {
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
  for (const Job& job : jobs) {
    const auto print = [&](const codegen::DeviceCode& code,
                           llvm::ArrayRef<const ir::Function*> entries) {
      for (const codegen::KernelResources& used : code.resources)
        llvm::outs() << fmt::format(row, job.target.name(), used.registers,
                                    sharedBytesOf(*used.kernel, entries), used.stackBytes,
                                    used.spillStoreBytes, used.spillLoadBytes, used.kernel->name);
    };
    print(job.code, job.analysis->exports);
    for (const Variant& variant : job.variants) print(variant.code, variant.entry);
  }
}

// The stage's file for these entries, if it has one for each target.
std::optional<Output> deviceOutput(Stage stage, const std::string& name,
                                   const codegen::DeviceCode& code,
                                   llvm::ArrayRef<const ir::Function*> entries) {
  switch (stage) {
    case Stage::Header: return Output{name + ".cubin", code.cubin};
    case Stage::Ir: return Output{name + ".ir", printIr(entries)};
    case Stage::Mlir: return Output{name + ".mlir", code.mlir};
    case Stage::Llvm: return Output{name + ".ll", code.llvm};
    case Stage::Ptx: return Output{name + ".ptx", code.ptx};
    default: return {};
  }
}

std::string fileNameOf(const ir::Function& variant) {
  constexpr size_t longest = 200;
  const std::string name = ir::identifierCharacters(variant.name + ' ' + variant.constants);
  return name.size() <= longest
             ? name
             : fmt::format("{:.{}}_{:x}", name, longest, llvm::xxh3_64bits(name));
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
    if (auto output = deviceOutput(stage, name, job.code, job.analysis->exports))
      outputs.push_back(std::move(*output));
    for (const Variant& variant : job.variants) {
      builds.back().variants.push_back(variant.build());
      const std::string path = name + '/' + fileNameOf(*variant.entry);
      if (auto output = deviceOutput(stage, path, variant.code, variant.entry))
        outputs.push_back({output->path, std::move(output->contents), /*isForeseen=*/false});
    }
  }
  if (stage == Stage::Module)
    outputs.push_back({base + ".module", codegen::writeModule(builds, sources)});
  if (stage == Stage::Header) {
    const llvm::StringRef stem = llvm::sys::path::filename(base);
    std::string* source =
        context.call.split ? &outputs.emplace_back(base + ".cpp").contents : nullptr;
    Output header{base + ".h", codegen::printHeader(stem, builds, sources, source)};
    outputs.insert(outputs.begin(), std::move(header));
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
  if (!context.failed()) compileInParallel(context, jobs);
  if (context.failed()) return {};
  if (context.call.resources) printResources(jobs);
  return collectOutputs(context, base, jobs);
}

}  // namespace

codegen::DeviceCode compileKernelsOf(llvm::ArrayRef<const ir::Function*> entries,
                                     const Sources& sources, const codegen::DeviceOptions& options,
                                     bool forSimulator, const Context* cached) {
  const auto kernels = ir::kernelsOf(entries);
  // Line information and checks would change the cubin, so the simulator's PTX is made apart.
  codegen::DeviceOptions simulated = options;
  simulated.lineInfo = simulated.forSimulator = true;
  simulated.lastStage = codegen::DeviceStage::Ptx;
  std::array<codegen::DeviceCode, 2> codes;
  inParallel(forSimulator ? 2 : 1, [&](size_t i) {
    const codegen::DeviceOptions& own = i == 0 ? options : simulated;
    codes[i] = cached ? compileCached(*cached, kernels, sources, own)
                      : codegen::compileKernels(kernels, sources, own);
  });
  if (forSimulator) codes[0].ptx = std::move(codes[1].ptx);
  return std::move(codes[0]);
}

std::string printIr(llvm::ArrayRef<const ir::Function*> entries) {
  std::string text;
  llvm::raw_string_ostream out(text);
  const auto kernels = ir::kernelsOf(entries);
  for (const ir::Function* function : llvm::concat<const ir::Function* const>(kernels, entries)) {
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
