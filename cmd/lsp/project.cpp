#include "cmd/lsp/project.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <mlir/Tools/lsp-server-support/Protocol.h>

#include <set>

#include "cmd/project_file.h"

namespace cutec::lsp {
namespace {

namespace fs = llvm::sys::fs;
namespace paths = llvm::sys::path;

// A workspace keeps the text of every version that it has read, so it is replaced now and then.
constexpr size_t maxStaleSources = 100;

template <class Field>
Field required(Field field, llvm::StringRef key) {
  if (!field) throw Failure{Failure::InvalidParams, fmt::format("`{}` is missing or wrong", key)};
  return field;
}

// The UTF-16 units of the character that this byte starts.
int unitsOf(char byte) {
  const auto bits = static_cast<unsigned char>(byte);
  return (bits & 0xC0) == 0x80 ? 0 : bits >= 0xF0 ? 2 : 1;
}

}  // namespace

const json::Object& objectAt(const json::Object& object, llvm::StringRef key) {
  return *required(object.getObject(key), key);
}
llvm::StringRef stringAt(const json::Object& object, llvm::StringRef key) {
  return *required(object.getString(key), key);
}
int64_t integerAt(const json::Object& object, llvm::StringRef key) {
  return *required(object.getInteger(key), key);
}

std::string validText(llvm::StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

int64_t utf16Length(llvm::StringRef text) {
  int64_t length = 0;
  for (const char byte : text) length += unitsOf(byte);
  return length;
}

// A source's text has no byte-order mark, but an editor that sent one counts it.
int64_t Project::hiddenUnits(const SourceFile& file, int64_t line) const {
  if (line != 0) return 0;
  const auto open = documents_.find(realPath(file.path()));
  return open != documents_.end() && open->second->text.starts_with("\xEF\xBB\xBF") ? 1 : 0;
}

uint32_t Project::offsetOf(const SourceFile& file, const json::Object& position) const {
  const int64_t number = integerAt(position, "line");
  int64_t units = integerAt(position, "character");
  required(number >= 0 && units >= 0, "position");
  if (number >= file.position(file.text().size()).line) return file.text().size();
  const llvm::StringRef line = file.line(number + 1);
  units -= hiddenUnits(file, number);
  const char* place = line.begin();
  while (place != line.end() && (units -= unitsOf(*place)) >= 0) ++place;
  return place - file.text().begin();
}

json::Object Project::positionOf(const SourceFile& file, uint32_t offset) const {
  offset = std::min<size_t>(offset, file.text().size());
  const uint32_t line = file.position(offset).line;
  const size_t start = file.line(line).begin() - file.text().begin();
  const int64_t units = hiddenUnits(file, line - 1) + utf16Length(file.text().slice(start, offset));
  return json::Object{{"line", line - 1}, {"character", units}};
}

bool isNameByte(char byte) { return llvm::isAlnum(byte) || byte == '_' || !llvm::isASCII(byte); }

std::string pathOfUri(llvm::StringRef uri, llvm::ArrayRef<std::string> roots) {
  if (uri.starts_with("untitled:"))
    return fmt::format("{}/{}", roots.empty() ? "/untitled" : roots[0],
                       llvm::join(llvm::split(uri, '/'), "%2F"));
  auto parsed = mlir::lsp::URIForFile::fromURI(uri);
  if (!parsed) throw Failure{Failure::InvalidParams, llvm::toString(parsed.takeError())};
  return parsed->file().str();
}

std::string realPath(const std::string& path) {
  llvm::SmallString<256> real;
  if (!fs::real_path(path, real)) return std::string(real);
  if (fs::real_path(paths::parent_path(path), real)) return path;
  paths::append(real, paths::filename(path));
  return std::string(real);
}

Project::Project(const std::string& libraryDirectory, const std::atomic<bool>& cancelled)
    : library_(realPath(libraryDirectory)), cancelled_(cancelled) {
  workspace_.emplace(static_cast<SourceProvider&>(*this));
}

bool Project::isLibrary(llvm::StringRef path) const {
  return path.consume_front(library_) && path.starts_with("/");
}

std::optional<std::string> Project::contents(const std::string& path) const {
  if (const auto open = documents_.find(isLibrary(path) ? path : realPath(path));
      open != documents_.end())
    return open->second->text;
  if (!fs::is_regular_file(path)) return std::nullopt;
  const auto buffer = llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  return buffer ? std::optional((*buffer)->getBuffer().str()) : std::nullopt;
}

std::optional<std::string> Project::read(const std::string& path) {
  return files_[path] = contents(path);
}

bool Project::isDirectory(const std::string& path) {
  return directories_[path] = fs::is_directory(path);
}

bool Project::update(Documents documents) {
  const Documents before = std::exchange(documents_, std::move(documents));
  bool changed = false;
  for (auto& file : llvm::make_early_inc_range(files_)) {
    const std::string path = file.first().str();
    // The library changes only in the editor.
    if (isLibrary(path) && !documents_.contains(path) && !before.contains(path)) continue;
    if (contents(path) == file.second) continue;
    workspace_->forget(path);
    files_.erase(path);
    changed = true;
  }
  for (auto& directory : directories_)
    if (!isLibrary(directory.first()) && fs::is_directory(directory.first()) != directory.second) {
      directory.second = !directory.second;
      changed = true;
    }
  const size_t live = llvm::count_if(files_, [](auto& file) { return file.second.has_value(); });
  if (changed && sources().files().size() > live + maxStaleSources) {
    workspace_.emplace(static_cast<SourceProvider&>(*this));
    files_.clear();
    directories_.clear();
  }
  return changed;
}

sema::Subject Project::open(const std::string& path, Diagnostics* mistakes) {
  const std::string real = realPath(path);
  const ParsedFile* file = workspace_->load(isLibrary(real) ? real : path, isLibrary(real));
  if (!file) throw Failure{Failure::RequestFailed, fmt::format("cannot read '{}'", path)};
  cmd::Invocation call{.command = cmd::Command::Check};
  Diagnostics found = cmd::applyProjectFile(*workspace_, path, call);
  if (mistakes) *mistakes = std::move(found);
  return {*workspace_,
          *file,
          {.libraryDirectory = library_,
           .includeDirectories = call.includeDirectories,
           .defines = call.defines,
           .cancelled = &cancelled_},
          call.targets};
}

std::vector<std::string> Project::filesWith(llvm::StringRef text,
                                            std::vector<std::string> roots) const {
  std::set<std::string> candidates;
  for (const auto& [path, document] : documents_) candidates.insert(path);
  while (!roots.empty()) {
    throwIfCancelled();
    const std::string folder = std::move(roots.back());
    roots.pop_back();
    if (fs::exists(folder + "/pyvenv.cfg")) continue;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error, /*follow_symlinks=*/false), end;
         entry != end && !error; entry.increment(error)) {
      const llvm::StringRef path = entry->path();
      if (paths::filename(path).starts_with(".")) continue;
      if (entry->type() == fs::file_type::directory_file) roots.push_back(path.str());
      if (path.ends_with(".cute") || path.ends_with(".py")) candidates.insert(realPath(path.str()));
    }
  }
  std::vector<std::string> found;
  for (const std::string& path : candidates) {
    const auto source = isLibrary(path) ? std::nullopt : contents(path);
    if (source && llvm::StringRef(*source).contains_insensitive(text)) found.push_back(path);
  }
  return found;
}

std::string Project::uri(FileId file) const {
  const std::string path = realPath(sources()[file].path());
  if (const auto open = documents_.find(path); open != documents_.end()) return open->second->uri;
  auto uri = mlir::lsp::URIForFile::fromFile(path);
  if (!uri) throw Failure{Failure::RequestFailed, llvm::toString(uri.takeError())};
  return uri->uri().str();
}

json::Object Project::range(Span span) const {
  const SourceFile& file = sources()[span.file];
  return json::Object{{"start", positionOf(file, span.begin)}, {"end", positionOf(file, span.end)}};
}

json::Object Project::location(Span span) const {
  return json::Object{{"uri", uri(span.file)}, {"range", range(span)}};
}

void Project::throwIfCancelled() const {
  if (cancelled_) throw Failure{Failure::Cancelled, "the request was cancelled"};
}

}  // namespace cutec::lsp
