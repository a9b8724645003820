// Runs `cutec` as a child process, and keeps what it makes on disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "target.h"

namespace cutec::ops {

// The compiler is $CUTEC_COMPILER, or else this, which at first is `cutec` on the PATH.
void setDefaultCompiler(std::string path);
std::string compilerPath();

// $CUTEC_CACHE_DIR, or else cutec/modules under $XDG_CACHE_HOME or ~/.cache.
std::string cacheDirectory();

// What a compile wrote besides its result or its errors.
struct CompilerMessages {
  std::string printed;
  std::string warnings;
};

// The handler gets the messages of each compile that has any, also when the cache has its result.
// At first they go to standard output and standard error.
void setMessageHandler(void (*handler)(const CompilerMessages&));

struct CompileOptions {
  TargetSm target;
  std::vector<std::string> includeDirectories;
  std::map<std::string, std::string> defines;
  bool lineInfo = false;
  bool forSimulator = false;
};

// Each gives the bytes that `plan::Module::load` takes. A file is compiled again when it, or one
// that it imports, has changed.
Status compileFile(const std::string& path, const CompileOptions& options, std::string& module);
Status compileText(std::string_view source, TargetSm target, std::string& module);

// Each gives what the compiler prints, and refuses a text that it finds an error in.
Status checkEpilogueText(std::string_view source, std::string& printed);  // By `cutec epilogue`.
Status evaluateText(std::string_view source, std::string& printed);

}  // namespace cutec::ops
