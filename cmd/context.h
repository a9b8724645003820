// What every command needs: the installation, the user's files and a place for diagnostics.
#pragma once

#include <llvm/Support/MemoryBuffer.h>

#include "cmd/command_line.h"
#include "cmd/extensions.h"
#include "codegen/device.h"
#include "sema/analysis.h"

namespace cutec::cmd {

class Context : private sema::SourceProvider {
 public:
  explicit Context(const Invocation& call);

  // A path in the installation, such as "include".
  std::string installed(llvm::StringRef relative) const;
  std::string cudaDirectory() const;
  sema::Options semaOptions(Target target) const;
  codegen::DeviceOptions deviceOptions(Target target) const;
  // For only the code that this process will run: a cubin, or else PTX for the simulator.
  codegen::DeviceOptions optionsToRun(Target target, bool simulated) const;

  // A file that the command line names. If it cannot be read, says why and returns null.
  const ParsedFile* open(const std::string& path);
  // Prints those that it has not printed before.
  void report(const Diagnostics& diagnostics);
  void reportError(DiagnosticCode code, std::string message, std::string help = "");
  bool failed() const { return hasErrors(reported_); }
  ExitStatus status() const { return failed() ? ExitStatus::ProgramError : ExitStatus::Success; }

  const Invocation& call;
  sema::Workspace workspace{*this};
  // If set, diagnostics are only counted here.
  std::optional<size_t> withheld;
  mutable std::string lookups;  // What --lookups writes.

 private:
  std::optional<std::string> read(const std::string& path) override;
  bool isDirectory(const std::string& path) override;
  bool hasExtension(const std::string& folder) override { return holdsExtension(folder); }
  std::string identity(const std::string& path) override;
  std::optional<std::string> readText(const std::string& path);
  void noteLookup(const std::string& path, bool found) const;

  std::string root_;
  // Whether each path is one. Every importing file asks about the same few.
  llvm::StringMap<bool> directories_;
  llvm::StringMap<std::string> realFolders_;
  std::unique_ptr<llvm::MemoryBuffer> libraryTrees_;
  Diagnostics reported_;
  std::error_code readError_;
};

// Each is in the file of its name.
ExitStatus compile(Context& context);
ExitStatus check(Context& context);
ExitStatus run(Context& context);
ExitStatus measure(Context& context);
ExitStatus epilogue(Context& context);
ExitStatus fingerprint(Context& context);
ExitStatus stamp(Context& context);
ExitStatus serve(Context& context);
ExitStatus layout(Context& context);
ExitStatus explain(Context& context);

// It changes with the compiler, its library or ptxas.
std::string fingerprintOf(const Context& context);
// With `cached`, kernels that have not changed come from the cache.
codegen::DeviceCode compileKernelsOf(llvm::ArrayRef<const ir::Function*> entries,
                                     const Sources& sources, const codegen::DeviceOptions& options,
                                     bool forSimulator, const Context* cached = nullptr);
std::string printIr(llvm::ArrayRef<const ir::Function*> entries);
// The most capable target that runs on a GPU. If there is none, it reports that.
std::optional<Target> targetFor(Context& context, unsigned sm);

ExitStatus wrongCall(const llvm::Twine& message);

}  // namespace cutec::cmd
