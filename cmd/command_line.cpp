#include "cmd/command_line.h"

#include <getopt.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

namespace cutec::cmd {

const char* const helpText = R"(usage:
  cutec FILE [OPTIONS]           compile FILE's exports to cubins and a C++ header
  cutec check FILE… [OPTIONS]    report errors, and write nothing
  cutec run FILE [OPTIONS]       run FILE as `__main__`, on a GPU or in the simulator
  cutec bench FILE [OPTIONS]     time FILE's exports
  cutec tune FILE [OPTIONS]      time their configurations, and write the best to a table beside FILE
  cutec layout LAYOUT [OPTIONS]  draw a layout, such as '(4,8):(8,1)'
  cutec explain [CODE]           explain an error code, or list the codes
  cutec epilogue FILE            check the form of an operator's epilogue, and list its outputs
  cutec --fingerprint            print a value that changes with the compiler, its library or ptxas
  cutec stamp FILE LOOKUPS       write FILE if a compile is stale in a way that its depfile cannot say
  cutec lsp                      serve an editor, on standard input and output
  cutec serve                    compile for `python -m cutec`, which starts it
  cutec --include-dir            print the folder that generated headers need on the include path
  cutec --cuda-include-dir       print the folder of <cuda.h>, which they need too

options:
  --arch sm_80,sm_90a     the targets (default: sm_90a, or for `run` the GPU's own)
  -I DIR                  also look for imports in DIR
  -D NAME=VALUE           set an entry of `cutec.defines` and `os.environ`
  --diagnostics json      print each diagnostic as a line of JSON
  --time-trace FILE       write where the time went, in Chrome's trace format
  -h, --help, --version

to compile or run:
  -g                      put line tables in the cubins
  --cuda DIR              the CUDA toolkit that has ptxas and libdevice
  --opt-level N           how hard ptxas optimises, from 0 to 3 (default: 3)
  --ptxas-options TEXT    more options for ptxas, such as '--maxrregcount=96'

to compile:
  -o DIR                  where to write (default: the current folder)
  --emit STAGE            write ast, ir, mlir, llvm, ptx or module instead
  --depfile FILE          list the files that were read, for Make or Ninja
  --lookups FILE          list every path that was looked for, for a cache
  --resources             print each kernel's registers, shared memory and spills
  --split                 keep the header small: define its functions in a .cpp file
  --sim                   build for the simulator: all of its checks, and their source lines

to run:
  --device auto|gpu|sim   where kernels run (default: a GPU if there is one)
  --seed N                another order for the simulator's blocks and warps
  --step-limit N          stop a simulated block after N warp instructions (0: never)
  --schedules N           try each simulated launch under N seeds
  --keep-going            report every fault of a simulated launch, not only the first
  --strict                also warn of what the PTX manual asks for but CUTLASS leaves out
  --profile[=FILE]        simulate, print each line's costs, and write them as JSON

to bench or tune:
  --shape m=4096,n=512    the dimensions and values of one call; it may be repeated
  --export NAME           only this export
  --warm-l2               leave the L2 cache as the last call left it
  --timeout SECONDS       stop a call or configuration that takes longer (default: 10)
  --tolerance X           how far the results of configurations may differ, relatively
  --device sim            count instructions in the simulator, with no GPU

to draw:
  --tile ROWS,COLUMNS     the layout maps (thread, value) to this tile: show who holds each element
  --svg                   print an SVG picture instead of text

examples:
  cutec saxpy.cute -o out --arch sm_80,sm_90a     # out/saxpy.h, for two kinds of GPU
  cutec gemm.cute -D TILE=128 --emit ptx          # read the PTX of one configuration
  cutec gemm.cute -g --resources                  # build for a profiler, and see what kernels use
  cutec check kernels/*.py                        # find errors in CuTe DSL files
  cutec run test.cute --device sim --seed 7       # look for races, with no GPU
  cutec tune gemm.cute --shape m=64,n=512,k=512   # choose a configuration for this GPU
  cutec explain type-change                       # what an error means, and how to fix it
  cutec layout 'S<3,0,3> o (8,8):(8,1)'           # a swizzle's offsets
  cutec layout '(8,4):(4,1)' --tile 4,8 --svg > threads.svg
)";

namespace {

enum LongOption : uint16_t {
  Arch = 256,
  Diagnostics,
  TimeTrace,
  Cuda,
  OptLevel,
  Ptxas,
  Emit,
  Depfile,
  Lookups,
  Sim,
  Device,
  Seed,
  StepLimit,
  Schedules,
  KeepGoing,
  Strict,
  Profile,
  Resources,
  Split,
  Shape,
  Export,
  WarmL2,
  Timeout,
  Tolerance,
  Tile,
  Svg,
  Stdio,
  IncludeDir,
  Fingerprint,
  CudaIncludeDir,
  Version,
};

constexpr option longOptions[] = {
    {"arch", required_argument, nullptr, Arch},
    {"diagnostics", required_argument, nullptr, Diagnostics},
    {"time-trace", required_argument, nullptr, TimeTrace},
    {"cuda", required_argument, nullptr, Cuda},
    {"opt-level", required_argument, nullptr, OptLevel},
    {"ptxas-options", required_argument, nullptr, Ptxas},
    {"emit", required_argument, nullptr, Emit},
    {"depfile", required_argument, nullptr, Depfile},
    {"lookups", required_argument, nullptr, Lookups},
    {"sim", no_argument, nullptr, Sim},
    {"device", required_argument, nullptr, Device},
    {"seed", required_argument, nullptr, Seed},
    {"step-limit", required_argument, nullptr, StepLimit},
    {"schedules", required_argument, nullptr, Schedules},
    {"keep-going", no_argument, nullptr, KeepGoing},
    {"strict", no_argument, nullptr, Strict},
    {"profile", optional_argument, nullptr, Profile},
    {"resources", no_argument, nullptr, Resources},
    {"split", no_argument, nullptr, Split},
    {"shape", required_argument, nullptr, Shape},
    {"export", required_argument, nullptr, Export},
    {"warm-l2", no_argument, nullptr, WarmL2},
    {"timeout", required_argument, nullptr, Timeout},
    {"tolerance", required_argument, nullptr, Tolerance},
    {"tile", required_argument, nullptr, Tile},
    {"svg", no_argument, nullptr, Svg},
    {"stdio", no_argument, nullptr, Stdio},
    {"include-dir", no_argument, nullptr, IncludeDir},
    {"fingerprint", no_argument, nullptr, Fingerprint},
    {"cuda-include-dir", no_argument, nullptr, CudaIncludeDir},
    {"version", no_argument, nullptr, Version},
    {"help", no_argument, nullptr, 'h'},
    {},
};

llvm::Error wrongCall(const llvm::Twine& message) { return llvm::createStringError(message); }

std::string spelling(int code) {
  const option* found = llvm::find_if(longOptions, [&](const option& o) { return o.val == code; });
  return found == std::end(longOptions) ? std::string{'-', static_cast<char>(code)}
                                        : std::string("--") + found->name;
}

// The comma-separated `choices` are numbered from `first`.
template <class Choice>
llvm::Error choose(int code, llvm::StringRef word, llvm::StringRef choices, int first,
                   Choice& choice) {
  for (const llvm::StringRef candidate : llvm::split(choices, ", ")) {
    choice = static_cast<Choice>(first++);
    if (candidate == word) return llvm::Error::success();
  }
  return wrongCall(spelling(code) + " takes one of " + choices + ", not '" + word + "'");
}

llvm::Error addTargets(llvm::StringRef list, std::vector<Target>& targets) {
  for (const llvm::StringRef name : llvm::split(list, ',')) {
    const std::optional<Target> target = Target::parse(name.trim());
    if (!target)
      return wrongCall(
          "unknown target '" + name + "'; the targets are " +
          llvm::join(llvm::map_range(Target::all(), std::mem_fn(&Target::name)), ", "));
    if (!llvm::is_contained(targets, *target)) targets.push_back(*target);
  }
  return llvm::Error::success();
}

llvm::Error readCount(llvm::StringRef option, llvm::StringRef value, uint64_t& count) {
  if (!value.getAsInteger(10, count)) return llvm::Error::success();
  return wrongCall(option + " takes a number, not '" + value + "'");
}

llvm::Error readAmount(llvm::StringRef option, llvm::StringRef value, double& amount) {
  if (!value.getAsDouble(amount) && amount >= 0) return llvm::Error::success();
  return wrongCall(option + " takes a number of 0 or more, not '" + value + "'");
}

bool appliesTo(int code, Command command) {
  if (command == Command::Lsp) return code == Stdio || code == 'h';
  if (command == Command::Layout) return code == Tile || code == Svg || code == 'h';
  switch (code) {
    case 'o':
    case Emit:
    case Depfile:
    case Lookups:
    case Resources:
    case Split:
    case Sim: return command == Command::Compile;
    case Device:
    case StepLimit: return usesDevice(command);
    case Schedules:
    case KeepGoing:
    case Strict:
    case Profile:
    case Seed: return command == Command::Run;
    case Shape:
    case Export:
    case WarmL2:
    case Timeout: return isTiming(command);
    case Tolerance: return command == Command::Tune;
    case Tile:
    case Stdio:
    case Svg: return false;
    case 'g':
    case OptLevel:
    case Ptxas:
    case Cuda: return command != Command::Check;
    default: return true;
  }
}

llvm::Error apply(int code, llvm::StringRef value, Invocation& call) {
  switch (code) {
    case 'o': call.outputDirectory = value; break;
    case 'I': call.includeDirectories.push_back(value.str()); break;
    case 'D': {
      const auto [name, text] = value.split('=');
      if (name.empty()) return wrongCall("-D takes NAME=VALUE");
      call.defines[name.str()] = value.contains('=') ? text : "1";
      break;
    }
    case 'g': call.lineInfo = true; break;
    case 'h': call.command = Command::Help; break;
    case Arch: return addTargets(value, call.targets);
    case Diagnostics: return choose(code, value, "text, json", 0, call.jsonDiagnostics);
    case TimeTrace: call.timeTrace = value; break;
    case Cuda: call.cudaDirectory = value; break;
    case OptLevel: return addPtxasOptions("--opt-level=" + value.str(), call.ptxasOptions);
    case Ptxas: return addPtxasOptions(value, call.ptxasOptions);
    case Emit: return choose(code, value, "ast, ir, mlir, llvm, ptx, module", 1, call.stage);
    case Depfile: call.depfile = value; break;
    case Lookups: call.lookups = value; break;
    case Sim: call.forSimulator = true; break;
    case Device: return choose(code, value, "auto, gpu, sim", 0, call.device);
    case Seed: return readCount("--seed", value, call.seed);
    case StepLimit: return readCount("--step-limit", value, call.stepLimit.emplace());
    case Schedules: return readCount("--schedules", value, call.schedules);
    case KeepGoing: call.keepsGoing = true; break;
    case Strict: call.strict = true; break;
    case Profile: call.profile = value.empty() ? profileName : value.str(); break;
    case Resources: call.resources = true; break;
    case Split: call.split = true; break;
    case Shape: call.shapes.push_back(value.str()); break;
    case Export: call.exportName = value; break;
    case WarmL2: call.warmL2 = true; break;
    case Timeout: return readAmount("--timeout", value, call.timeout);
    case Tolerance: return readAmount("--tolerance", value, call.tolerance.emplace());
    case Tile: call.tile = value; break;
    case Svg: call.svg = true; break;
    // Many editors pass it, as the protocol recommends.
    case Stdio: break;
    case CudaIncludeDir: call.command = Command::CudaIncludeDirectory; break;
    case IncludeDir: call.command = Command::IncludeDirectory; break;
    case Fingerprint: call.command = Command::Fingerprint; break;
    default: call.command = Command::Version; break;
  }
  return llvm::Error::success();
}

llvm::Error checkOperands(const Invocation& call) {
  if (call.command == Command::Lsp && !call.operands.empty())
    return wrongCall("`cutec lsp` takes no files: the editor names them");
  if (call.command == Command::Stamp && call.operands.size() != 2)
    return wrongCall("`cutec stamp` takes the file to write, and a compile's --lookups file");
  if (call.command > Command::Explain) return llvm::Error::success();
  if (call.command == Command::Layout && call.operands.size() != 1)
    return wrongCall("`cutec layout` takes one layout, in quotes: cutec layout '(4,8):(8,1)'");
  if (call.resources && call.stage != Stage::Header && call.stage != Stage::Module)
    return wrongCall("--resources needs cubins, which this --emit does not make");
  if (call.split && call.stage != Stage::Header)
    return wrongCall("--split is about the header, which this --emit does not make");
  if (call.operands.empty() && call.command != Command::Explain)
    return wrongCall("no file is named");
  if (call.operands.size() > 1 && call.command != Command::Check)
    return wrongCall("'" + call.operands[0] + "' and '" + call.operands[1] +
                     "' are named, but only `cutec check` takes several");
  if (call.profile && call.device == DeviceChoice::Gpu)
    return wrongCall("--profile needs the simulator");
  if (call.targets.size() > 1 && usesDevice(call.command))
    return wrongCall(call.command == Command::Run ? "`cutec run` takes one target"
                                                  : "timing takes one target");
  return llvm::Error::success();
}

}  // namespace

llvm::Expected<Invocation> parseCommandLine(int argc, char** argv) {
  std::vector<std::pair<int, llvm::StringRef>> options;
  for (int code = 0; (code = getopt_long(argc, argv, ":o:I:D:gh", longOptions, nullptr)) != -1;) {
    if (code == ':') return wrongCall(spelling(optopt) + " needs a value");
    if (code == '?')
      return wrongCall("unknown option '" + (optopt ? spelling(optopt) : argv[optind - 1]) + "'");
    options.emplace_back(code, optarg);
  }

  Invocation call;
  call.operands.assign(argv + optind, argv + argc);
  const std::string word = call.operands.empty() ? "" : call.operands[0];
  const Command command = llvm::StringSwitch<Command>(word)
                              .Case("check", Command::Check)
                              .Case("run", Command::Run)
                              .Case("bench", Command::Bench)
                              .Case("tune", Command::Tune)
                              .Case("epilogue", Command::Epilogue)
                              .Case("layout", Command::Layout)
                              .Case("explain", Command::Explain)
                              .Case("lsp", Command::Lsp)
                              .Case("stamp", Command::Stamp)
                              .Case("serve", Command::Serve)
                              .Case("help", Command::Help)
                              .Default(Command::Compile);
  call.command = command;
  if (command != Command::Compile) call.operands.erase(call.operands.begin());
  for (const auto& [code, value] : options) {
    if (!appliesTo(code, command))
      return wrongCall(spelling(code) + " does not apply to " +
                       (command == Command::Compile ? "compiling" : "`cutec " + word + "`"));
    if (llvm::Error error = apply(code, value, call)) return error;
  }
  if (llvm::Error error = checkOperands(call)) return error;
  return call;
}

}  // namespace cutec::cmd
