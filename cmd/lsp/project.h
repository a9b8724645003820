// One thread's view of the user's files: the editor's buffers over what is on disk.
#pragma once

#include <llvm/Support/JSON.h>

#include "cmd/extensions.h"
#include "sema/inspect/inspect.h"

namespace cutec::lsp {

namespace json = llvm::json;

// Thrown to answer a request with an error.
struct Failure {
  enum Code : int32_t {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    NotInitialized = -32002,
    Cancelled = -32800,
    RequestFailed = -32803,
  } code;
  std::string message;
};

// A field of a message. Each throws a Failure if it is absent or of another type.
const json::Object& objectAt(const json::Object& object, llvm::StringRef key);
llvm::StringRef stringAt(const json::Object& object, llvm::StringRef key);
int64_t integerAt(const json::Object& object, llvm::StringRef key);

// JSON holds only valid UTF-8, which a file on disk need not be.
std::string validText(llvm::StringRef text);
int64_t utf16Length(llvm::StringRef text);
bool isNameByte(char byte);

// A buffer with no file counts as one in the first of the editor's folders.
std::string pathOfUri(llvm::StringRef uri, llvm::ArrayRef<std::string> roots);
// One spelling for each file, even one that is not saved yet.
std::string realPath(const std::string& path);

struct Document {
  std::string uri;
  std::string path;
  std::string text;
  int64_t version;
};
// By real path.
using Documents = std::map<std::string, std::shared_ptr<const Document>>;

class Project final : private sema::SourceProvider {
 public:
  Project(const std::string& libraryDirectory, const std::atomic<bool>& cancelled);

  // Forgets each file that is no longer as it was read, and returns whether there was one.
  bool update(Documents documents);
  // The file with the settings of its cutec.toml, whose mistakes go to `mistakes`.
  sema::Subject open(const std::string& path, Diagnostics* mistakes = nullptr);
  // The open files and the sources under `roots` that hold the text, in any case.
  std::vector<std::string> filesWith(llvm::StringRef text, std::vector<std::string> roots) const;

  const Sources& sources() const { return workspace_->sources; }
  std::string uri(FileId file) const;
  // A position past the end of its line or file means that end.
  uint32_t offsetOf(const SourceFile& file, const json::Object& position) const;
  json::Object positionOf(const SourceFile& file, uint32_t offset) const;
  json::Object range(Span span) const;
  json::Object location(Span span) const;
  bool isLibrary(llvm::StringRef path) const;
  void throwIfCancelled() const;

 private:
  std::optional<std::string> read(const std::string& path) override;
  bool isDirectory(const std::string& path) override;
  bool hasExtension(const std::string& folder) override { return cmd::holdsExtension(folder); }
  std::string identity(const std::string& path) override { return realPath(path); }
  std::optional<std::string> contents(const std::string& path) const;
  int64_t hiddenUnits(const SourceFile& file, int64_t line) const;

  std::string library_;
  const std::atomic<bool>& cancelled_;
  Documents documents_;
  std::optional<sema::Workspace> workspace_;
  // What was found at each path that an analysis has looked at.
  llvm::StringMap<std::optional<std::string>> files_;
  llvm::StringMap<bool> directories_;
};

}  // namespace cutec::lsp
