#include "cmd/project_file.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace cutec::cmd {
namespace {

namespace path = llvm::sys::path;

// Reads the part of TOML that these settings need. It throws a Diagnostic for anything else.
class Reader {
 public:
  explicit Reader(const SourceFile& file) : file_(file), rest_(file.text()) {}

  Invocation read() {
    bool inDefines = false;
    while (skipBlankLines(), !rest_.empty()) {
      if (accept("[")) {
        if (key() != "defines" || inDefines) fail("there can be one table, `[defines]`");
        expect("]");
        inDefines = true;
        seen_.clear();
      } else {
        const std::string name = key();
        if (!seen_.insert(name).second) fail(fmt::format("`{}` is set twice", name));
        inDefines ? readDefine(name) : readSetting(name);
      }
      skipSpace();
      if (!rest_.empty()) expect("\n");
    }
    return settings_;
  }

 private:
  [[noreturn]] void fail(std::string message) const {
    const uint32_t end = file_.text().size() - rest_.size();
    throw Diagnostic{.code = "project-file",
                     .span = {file_.id(), tokenStart_, end},
                     .message = std::move(message)};
  }

  void skipSpace() {
    rest_ = rest_.ltrim(" \t");
    if (rest_.starts_with("#")) rest_ = rest_.substr(rest_.find('\n'));
    tokenStart_ = file_.text().size() - rest_.size();
  }
  void skipBlankLines() {
    while (accept("\n")) continue;
  }
  bool accept(llvm::StringRef token) {
    skipSpace();
    return rest_.consume_front(token);
  }
  void expect(llvm::StringRef token) {
    if (!accept(token))
      fail(token == "\n" ? "expected the end of the line" : fmt::format("expected `{}`", token));
  }
  bool atString() {
    skipSpace();
    return rest_.starts_with("\"") || rest_.starts_with("'");
  }
  llvm::StringRef take(size_t count) {
    const llvm::StringRef taken = rest_.take_front(count);
    rest_ = rest_.substr(count);
    return taken;
  }
  llvm::StringRef word(llvm::StringRef punctuation) {
    return take(
        rest_.find_if([&](char c) { return !llvm::isAlnum(c) && !punctuation.contains(c); }));
  }

  std::string escape() {
    const llvm::StringRef letter = take(1);
    if (const size_t known = llvm::StringRef("btnfr\"\\").find(letter);
        !letter.empty() && known != llvm::StringRef::npos)
      return {"\b\t\n\f\r\"\\"[known]};
    unsigned code = 0;
    char bytes[UNI_MAX_UTF8_BYTES_PER_CODE_POINT];
    char* end = bytes;
    if (!letter.equals_insensitive("u") || take(letter == "u" ? 4 : 8).getAsInteger(16, code) ||
        !llvm::ConvertCodePointToUTF8(code, end))
      fail("this string has an unknown escape");
    return {bytes, end};
  }

  std::string string() {
    if (!atString()) fail("expected a string in quotes");
    const llvm::StringRef quote = take(1);
    std::string text;
    while (!rest_.consume_front(quote)) {
      if (rest_.empty() || rest_[0] == '\n') fail("this string does not end on its line");
      text += quote == "\"" && rest_.consume_front("\\") ? escape() : take(1).str();
    }
    return text;
  }

  std::string key() {
    std::string name = atString() ? string() : word("_-").str();
    if (name.empty()) fail("expected a name");
    return name;
  }

  void readDefine(const std::string& name) {
    expect("=");
    std::string& value = settings_.defines[name];
    if (atString()) {
      value = string();
      return;
    }
    value = word("+-.");
    double number = 0;
    if (value == "true" || value == "false")
      value = value == "true" ? "1" : "0";
    else if (value.empty() || !llvm::to_float(value, number))
      fail("expected a string, a number, `true` or `false`");
  }

  void readSetting(const std::string& name) {
    if (name != "arch" && name != "include")
      fail(fmt::format("unknown setting `{}`; there are `arch`, `include` and `[defines]`", name));
    expect("=");
    expect("[");
    while (skipBlankLines(), !accept("]")) {
      name == "arch" ? addTarget(string()) : addDirectory(string());
      skipBlankLines();
      if (!accept(",")) return expect("]");
    }
  }

  void addTarget(const std::string& name) {
    const std::optional<Target> target = Target::parse(name);
    if (!target) fail(fmt::format("unknown target '{}'", name));
    if (!llvm::is_contained(settings_.targets, *target)) settings_.targets.push_back(*target);
  }

  void addDirectory(const std::string& name) {
    llvm::SmallString<256> directory(name);
    llvm::sys::fs::make_absolute(path::parent_path(file_.path()), directory);
    settings_.includeDirectories.emplace_back(directory);
  }

  const SourceFile& file_;
  llvm::StringRef rest_;
  uint32_t tokenStart_ = 0;
  llvm::StringSet<> seen_;
  Invocation settings_;
};

const SourceFile* findProjectFile(sema::Workspace& workspace, const std::string& source) {
  llvm::SmallString<256> place(source);
  if (llvm::sys::fs::make_absolute(place)) return nullptr;
  path::remove_dots(place, /*remove_dot_dot=*/true);
  while (path::has_parent_path(place)) {
    path::remove_filename(place);
    llvm::SmallString<256> candidate(place);
    path::append(candidate, "cutec.toml");
    if (const auto text = workspace.provider.read(std::string(candidate)))
      return &workspace.sources.add(std::string(candidate), *text);
  }
  return nullptr;
}

}  // namespace

Diagnostics applyProjectFile(sema::Workspace& workspace, const std::string& source,
                             Invocation& call) {
  const SourceFile* file = findProjectFile(workspace, source);
  if (!file) return {};
  try {
    Invocation settings = Reader(*file).read();
    // A run has one target, so among several it keeps to its device's.
    if (call.targets.empty() && (call.command != Command::Run || settings.targets.size() == 1))
      call.targets = settings.targets;
    llvm::append_range(call.includeDirectories, settings.includeDirectories);
    call.defines.merge(settings.defines);
    return {};
  } catch (const Diagnostic& mistake) {
    return {mistake};
  }
}

}  // namespace cutec::cmd
