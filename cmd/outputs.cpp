#include "cmd/outputs.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>

#include <map>

namespace cutec::cmd {
namespace {

namespace fs = llvm::sys::fs;

std::string escapeForMake(llvm::StringRef path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '#' || c == ':') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

llvm::Error writeTemporary(const Output& output, std::vector<std::string>& temporaries) {
  const llvm::StringRef directory = llvm::sys::path::parent_path(output.path);
  if (!directory.empty())
    if (const std::error_code error = fs::create_directories(directory))
      return llvm::errorCodeToError(error);
  if (fs::is_directory(output.path))
    return llvm::errorCodeToError(std::make_error_code(std::errc::is_a_directory));
  // Not TempFile, which would scramble every `%` in the user's path.
  llvm::SmallString<32> suffix;
  fs::createUniquePath(".tmp-%%%%%%%%", suffix, /*MakeAbsolute=*/false);
  const std::string& path = temporaries.emplace_back(output.path + suffix.c_str());
  llvm::sys::RemoveFileOnSignal(path);
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error, fs::CD_CreateNew);
  if (error) return llvm::errorCodeToError(error);
  stream << output.contents;
  stream.close();
  error = stream.error();
  stream.clear_error();
  return llvm::errorCodeToError(error);
}

}  // namespace

std::string depfileText(llvm::ArrayRef<Output> outputs, const Sources& sources) {
  std::string text;
  for (const Output& output : outputs)
    if (output.isForeseen) text += (text.empty() ? "" : " ") + escapeForMake(output.path);
  text += ":";
  // With a rule of its own, a file that has been deleted is a change to Make, not an error.
  std::string emptyRules;
  for (const SourceFile& file : sources.files()) {
    if (!fs::is_regular_file(file.path())) continue;
    text += " \\\n  " + escapeForMake(file.path());
    emptyRules += "\n" + escapeForMake(file.path()) + ":\n";
  }
  return text + "\n" + emptyRules;
}

llvm::Error writeOutputs(llvm::ArrayRef<Output> outputs, const Sources& sources) {
  std::map<fs::UniqueID, const Output*> replaced;
  fs::UniqueID id{};
  for (const Output& output : outputs)
    if (!fs::getUniqueID(output.path, id)) replaced[id] = &output;
  for (const SourceFile& file : sources.files())
    if (!replaced.empty() && !file.isLibrary() && !fs::getUniqueID(file.path(), id) &&
        replaced.contains(id))
      return llvm::createFileError(replaced[id]->path,
                                   llvm::createStringError("it is a source file"));
  std::vector<std::string> temporaries;
  const auto discard = llvm::make_scope_exit([&] {
    for (const std::string& path : temporaries) std::ignore = fs::remove(path);
  });
  for (const Output& output : outputs)
    if (llvm::Error error = writeTemporary(output, temporaries))
      return llvm::createFileError(output.path, std::move(error));
  for (const auto [output, path] : llvm::zip(outputs, temporaries))
    if (const std::error_code error = fs::rename(path, output.path))
      return llvm::createFileError(output.path, error);
  return llvm::Error::success();
}

}  // namespace cutec::cmd
