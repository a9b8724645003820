// Sema's front door: evaluates a file for one target.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <atomic>
#include <functional>
#include <future>
#include <map>

#include "frontend/parse.h"
#include "frontend/threads.h"
#include "sema/ir/ir.h"
#include "sema/target.h"

namespace cutec::sema {

// Sema's only way to files.
class SourceProvider {
 public:
  virtual ~SourceProvider() = default;
  // Null if there is no such file.
  virtual std::optional<std::string> read(const std::string& path) = 0;
  virtual bool isDirectory(const std::string& path) = 0;
  // Whether the folder, or one just below it, holds a compiled extension of CPython's.
  virtual bool hasExtension(const std::string& /*folder*/) { return false; }
  // One spelling for every path that names the same file.
  virtual std::string identity(const std::string& path) = 0;
};

// The files read so far, parsed once for all the analyses that share it.
class Workspace {
 public:
  explicit Workspace(SourceProvider& provider) : provider(provider) {}

  // Null if there is no such file. With `skims`, a user's file is read as by `skim`.
  const ParsedFile* load(const std::string& path, bool isLibrary, bool skims = false);
  // Reads a user's file, and has another thread skim it for a later `load`. False if it is absent.
  bool readAhead(const std::string& path);
  // Afterwards no other thread is running, so the process may fork.
  void stopReadingAhead() { skimmer_.stop(); }
  const ParsedFile* parseAnnotation(llvm::StringRef text);
  // A file that only CPython can read, or the text of an `exec`. `read` is called if none with this
  // digest has been.
  const ParsedFile* parseForeign(const std::string& path, llvm::StringRef digest,
                                 llvm::function_ref<std::string()> read);
  // The next load reads the file again. Its tree is freed, but its text stays in `sources`.
  void forget(const std::string& path);

  SourceProvider& provider;
  Sources sources;
  // From `storeTrees`. A library file that is not among them is parsed.
  llvm::StringRef libraryTrees;

 private:
  struct Loaded {
    const SourceFile* source = nullptr;
    std::unique_ptr<ParsedFile> whole;
    // Deferred, so it runs on whichever thread first waits for it.
    std::shared_future<std::unique_ptr<ParsedFile>> skimmed;
  };

  Loaded* read(const std::string& path, bool isLibrary);
  static void planSkim(Loaded& loaded);

  llvm::StringMap<Loaded*> byPath_;
  llvm::StringMap<Loaded> byIdentity_;
  llvm::StringMap<std::unique_ptr<ParsedFile>> byText_;
  Background skimmer_{parserStackBytes};
};

// Executes entries for `cutec run`. Each call returns what went wrong, and any warnings.
class Runner {
 public:
  virtual ~Runner() = default;
  virtual Diagnostics run(const ir::Function& entry, llvm::ArrayRef<uint64_t> arguments,
                          std::vector<uint64_t>& results) = 0;
  virtual Diagnostics upload(llvm::StringRef bytes, uint64_t& address) = 0;
  virtual Diagnostics download(uint64_t address, llvm::MutableArrayRef<char> bytes) = 0;
};

// Each is far above what real kernels need, and stops a runaway program within seconds.
struct Limits {
  int64_t steps = 100'000'000;
  uint64_t bytes = uint64_t{2} << 30;
  size_t operations = 4'000'000;
};

class Families;
class Observer;

struct Options {
  Target target;
  std::string libraryDirectory;
  std::vector<std::string> includeDirectories;
  std::map<std::string, std::string> defines;
  // Whether a variable is set in the compiler's own environment, which programs cannot read.
  std::function<bool(llvm::StringRef)> isInEnvironment;
  // Where `print` writes, if anywhere.
  llvm::raw_ostream* output = nullptr;
  // With one, the file is `__main__` and its calls of jit functions execute.
  Runner* runner = nullptr;
  const std::atomic<bool>* cancelled = nullptr;
  Limits limits;
  // Checks the IR of each entry, before and after it is finished.
  bool verifies = false;
  // With one, a file runs even if it has syntax errors.
  Observer* observer = nullptr;
  // With one, what is compiled is the call that a program in CPython describes. It takes a question
  // and gives the answer, both as JSON; docs/architecture.md lists them.
  std::function<std::string(llvm::StringRef)> askPython;
  // Takes the variants of families. With none, they are only checked.
  Families* families = nullptr;
  // As in `ir::Module`.
  bool forSimulator = false;
};

struct Analysis {
  ir::Module module;
  // Finished, unless there are errors.
  std::vector<const ir::Function*> exports;
  Diagnostics diagnostics;
};

std::unique_ptr<Analysis> analyse(Workspace& workspace, const ParsedFile& file,
                                  const Options& options);

// The diagnostics for whichever target suits the file: `arch-unsupported` is reported only for what
// no target has.
Diagnostics checkForAnyTarget(Workspace& workspace, const ParsedFile& file, Options options);

}  // namespace cutec::sema
