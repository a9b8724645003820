// `cutec --fingerprint` and `cutec stamp`: let a cache or a build system tell whether compiling
// again could give another result.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/xxhash.h>

#include "cmd/context.h"
#include "cmd/outputs.h"

namespace cutec::cmd {
namespace {

namespace fs = llvm::sys::fs;

std::string contentsOf(const std::string& path) {
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  return buffer ? (*buffer)->getBuffer().str() : "";
}

// Whether a path that a compile looked for in vain is now there.
bool hasAppeared(llvm::StringRef record) {
  if (!record.consume_front("-")) return false;
  return record.ends_with("/") ? fs::is_directory(record) : fs::is_regular_file(record);
}

}  // namespace

std::string fingerprintOf(const Context& context) {
  const codegen::DeviceOptions tools = context.deviceOptions({});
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
  return fmt::format("{:016x}\n", llvm::xxh3_64bits(facts));
}

ExitStatus fingerprint(Context& context) {
  const std::string ptxas = context.deviceOptions({}).ptxasPath;
  if (!fs::can_execute(ptxas)) return wrongCall("cannot run '" + ptxas + "'");
  llvm::outs() << fingerprintOf(context);
  return ExitStatus::Success;
}

ExitStatus stamp(Context& context) {
  const Output output{context.call.operands[0], fingerprintOf(context)};
  const std::string old = contentsOf(output.path), lookups = contentsOf(context.call.operands[1]);
  if (old == output.contents && llvm::none_of(llvm::split(lookups, '\0'), hasAppeared))
    return ExitStatus::Success;
  if (!old.empty() && old.size() != output.contents.size())
    return wrongCall("'" + output.path + "' is not a stamp, so it will not be replaced");
  if (llvm::Error error = writeOutputs(output, context.workspace.sources))
    return wrongCall("cannot write " + llvm::toString(std::move(error)));
  return ExitStatus::Success;
}

}  // namespace cutec::cmd
