// `cutec --fingerprint`: lets a cache tell whether compiling again could give another result.
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/xxhash.h>

#include "cmd/context.h"

namespace cutec::cmd {

ExitStatus fingerprint(Context& context) {
  namespace fs = llvm::sys::fs;
  const codegen::DeviceOptions tools = context.deviceOptions({});
  if (!fs::can_execute(tools.ptxasPath)) return wrongCall("cannot run '" + tools.ptxasPath + "'");

  std::vector<std::string> paths{fs::getMainExecutable(nullptr, nullptr), tools.ptxasPath,
                                 tools.libdevicePath};
  std::error_code error;
  for (fs::recursive_directory_iterator entry(context.semaOptions({}).libraryDirectory, error), end;
       entry != end && !error; entry.increment(error))
    paths.push_back(entry->path());
  llvm::sort(paths);

  std::string facts;
  for (const std::string& path : paths) {
    fs::file_status status;
    if (fs::status(path, status) || !fs::is_regular_file(status)) continue;
    facts += fmt::format("{} {} {}\n", path, status.getSize(),
                         status.getLastModificationTime().time_since_epoch().count());
  }
  llvm::outs() << fmt::format("{:016x}\n", llvm::xxh3_64bits(facts));
  return ExitStatus::Success;
}

}  // namespace cutec::cmd
