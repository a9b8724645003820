#pragma once

#include <llvm/Support/Error.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sema/ptxas_options.h"
#include "sema/target.h"

namespace cutec::cmd {

enum class ExitStatus : uint8_t { Success, ProgramError, WrongCall };

enum class Command : uint8_t {
  Compile,
  Check,
  Run,
  Bench,
  Tune,
  Epilogue,
  Layout,
  Explain,
  Lsp,
  Stamp,
  Serve,
  IncludeDirectory,
  CudaIncludeDirectory,
  Fingerprint,
  Help,
  Version
};
constexpr bool isTiming(Command command) {
  return command == Command::Bench || command == Command::Tune;
}
constexpr bool usesDevice(Command command) { return command == Command::Run || isTiming(command); }

enum class Stage : uint8_t { Header, Ast, Ir, Mlir, Llvm, Ptx, Module };
enum class DeviceChoice : uint8_t { Auto, Gpu, Simulator };

struct Invocation {
  Command command = Command::Compile;
  // Files, the layout to draw, or the code to explain.
  std::vector<std::string> operands;
  std::vector<Target> targets;
  std::vector<std::string> includeDirectories;
  std::map<std::string, std::string> defines;
  bool jsonDiagnostics = false;
  std::string cudaDirectory;
  std::string timeTrace;
  bool lineInfo = false;
  PtxasOptions ptxasOptions;

  // Compile
  std::string outputDirectory = ".";
  std::string depfile;
  std::string lookups;
  Stage stage = Stage::Header;
  bool forSimulator = false;
  bool resources = false;
  bool split = false;

  // Run
  DeviceChoice device = DeviceChoice::Auto;
  uint64_t seed = 0;
  std::optional<uint64_t> stepLimit;
  uint64_t schedules = 1;
  bool keepsGoing = false;
  bool strict = false;
  // Where the profile's JSON goes, if one is wanted.
  std::optional<std::string> profile;

  // Bench and tune
  std::string exportName;
  std::vector<std::string> shapes;
  bool warmL2 = false;
  double timeout = 10;
  std::optional<double> tolerance;

  // Layout
  std::optional<std::string> tile;
  bool svg = false;
};

llvm::Expected<Invocation> parseCommandLine(int argc, char** argv);

extern const char* const helpText;

// Where a profile goes by default, and where the language server looks for one.
inline constexpr const char* profileName = "cutec-profile.json";

}  // namespace cutec::cmd
