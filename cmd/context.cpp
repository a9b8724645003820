#include "cmd/context.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>

#include "cmd/cuda_toolkit.h"
#include "frontend/limits.h"

namespace cutec::cmd {

namespace fs = llvm::sys::fs;

namespace {

// The tests set it.
bool verifies() { return std::getenv("CUTEC_VERIFY") != nullptr; }

}  // namespace

Context::Context(const Invocation& call) : call(call) {
  const std::string program = fs::getMainExecutable(nullptr, nullptr);
  root_ = llvm::sys::path::parent_path(llvm::sys::path::parent_path(program));
  if (auto trees = llvm::MemoryBuffer::getFile(installed("share/cutec/stdlib.trees"), false,
                                               /*RequiresNullTerminator=*/false)) {
    libraryTrees_ = std::move(*trees);
    workspace.libraryTrees = libraryTrees_->getBuffer();
  }
}

std::string Context::installed(llvm::StringRef relative) const {
  return root_ + "/" + relative.str();
}

sema::Options Context::semaOptions(Target target) const {
  return {.target = target,
          .libraryDirectory = installed("share/cutec/stdlib"),
          .includeDirectories = call.includeDirectories,
          .defines = call.defines,
          .isInEnvironment =
              [this](llvm::StringRef name) {
                const bool isSet = llvm::sys::Process::GetEnv(name).has_value();
                noteLookup("$" + name.str(), isSet);
                return isSet;
              },
          .verifies = verifies(),
          .forSimulator = call.forSimulator};
}

std::string Context::cudaDirectory() const {
  return call.cudaDirectory.empty() ? findCudaToolkit(root_) : call.cudaDirectory;
}

codegen::DeviceOptions Context::deviceOptions(Target target) const {
  const std::string cuda = cudaDirectory();
  return {.target = target,
          .ptxasPath = cuda + "/bin/ptxas",
          .libdevicePath = cuda + "/nvvm/libdevice/libdevice.10.bc",
          .lineInfo = call.lineInfo,
          .verifies = verifies(),
          .ptxasOptions = call.ptxasOptions};
}

codegen::DeviceOptions Context::optionsToRun(Target target, bool simulated) const {
  codegen::DeviceOptions options = deviceOptions(target);
  options.lineInfo |= simulated;
  options.forSimulator = simulated;
  if (simulated) options.lastStage = codegen::DeviceStage::Ptx;
  return options;
}

void Context::noteLookup(const std::string& path, bool found) const {
  lookups += (found ? '+' : '-') + path + '\0';
}

std::optional<std::string> Context::read(const std::string& path) {
  std::optional<std::string> text = readText(path);
  noteLookup(path, text.has_value());
  return text;
}

std::optional<std::string> Context::readText(const std::string& path) {
  fs::file_status status;
  readError_ = fs::status(path, status);
  if (readError_) return std::nullopt;
  // One byte past the limit is enough for the parser to refuse a huge file.
  const bool isHuge = status.getSize() > limits::fileBytes;
  auto buffer = isHuge ? llvm::MemoryBuffer::getFileSlice(path, limits::fileBytes + 4, 0)
                       : llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  if (buffer) return (*buffer)->getBuffer().str();
  readError_ = buffer.getError();
  // An import must not treat a file that is there as a missing module.
  if (!llvm::is_contained(call.operands, path) && !fs::is_directory(status))
    reportError("io", fmt::format("cannot read '{}': {}", path, readError_.message()));
  return std::nullopt;
}

bool Context::isDirectory(const std::string& path) {
  const auto [entry, isNew] = directories_.try_emplace(path);
  if (isNew) noteLookup(path + '/', entry->second = fs::is_directory(path));
  return entry->second;
}

// Resolving a path asks about each of its folders, so that is done once for a folder's files.
std::string Context::identity(const std::string& path) {
  const auto resolved = [](llvm::StringRef given) {
    llvm::SmallString<256> real;
    return fs::real_path(given, real) ? given.str() : std::string(real);
  };
  const llvm::StringRef folder = llvm::sys::path::parent_path(path);
  if (folder.empty() || fs::get_file_type(path, /*Follow=*/false) != fs::file_type::regular_file)
    return resolved(path);
  const auto [entry, isNew] = realFolders_.try_emplace(folder);
  if (isNew) entry->second = resolved(folder);
  llvm::SmallString<256> real(entry->second);
  llvm::sys::path::append(real, llvm::sys::path::filename(path));
  return std::string(real);
}

const ParsedFile* Context::open(const std::string& path) {
  const ParsedFile* file = workspace.load(path, /*isLibrary=*/false);
  if (!file) wrongCall("cannot read '" + path + "': " + readError_.message());
  return file;
}

void Context::report(const Diagnostics& diagnostics) {
  if (withheld) {
    *withheld += diagnostics.size();
    return;
  }
  llvm::outs().flush();
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto isRepeat = [&](const Diagnostic& earlier) {
      return earlier.span == diagnostic.span && earlier.message == diagnostic.message;
    };
    if (llvm::any_of(reported_, isRepeat)) continue;
    reported_.push_back(diagnostic);
    (call.jsonDiagnostics ? renderJson : renderText)(diagnostic, workspace.sources, llvm::errs());
  }
  llvm::errs().flush();
}

void Context::reportError(DiagnosticCode code, std::string message, std::string help) {
  report({{.code = code, .message = std::move(message), .help = std::move(help)}});
}

ExitStatus wrongCall(const llvm::Twine& message) {
  llvm::errs() << "cutec: error: " << message << "\n";
  return ExitStatus::WrongCall;
}

}  // namespace cutec::cmd
