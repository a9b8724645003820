#include "cmd/project_file.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <ranges>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace cutec::cmd {
namespace {

namespace path = llvm::sys::path;

// It throws a Diagnostic for the first mistake.
class Reader {
 public:
  explicit Reader(const SourceFile& file) : file_(file) {}

  Invocation read() {
    try {
      for (const auto& [name, value] : toml::parse(std::string_view(file_.text())))
        readSetting(name, value);
    } catch (const toml::parse_error& error) {
      fail(error.source(), std::string(error.description()));
    }
    return settings_;
  }

 private:
  uint32_t offsetOf(toml::source_position position) const {
    const llvm::StringRef text = file_.text();
    const auto isBefore = [&](uint32_t offset) {
      const LineColumn here = file_.position(offset);
      return std::pair(here.line, here.column) < std::pair(position.line, position.column);
    };
    return *std::ranges::partition_point(
        std::views::iota(uint32_t{0}, static_cast<uint32_t>(text.size())), isBefore);
  }

  [[noreturn]] void fail(const toml::source_region& place, std::string message) const {
    throw Diagnostic{.code = "project-file",
                     .span = {file_.id(), offsetOf(place.begin), offsetOf(place.end)},
                     .message = std::move(message)};
  }

  void readSetting(const toml::key& name, const toml::node& value) {
    if (name == "defines") return readDefines(value);
    if (name != "arch" && name != "include")
      fail(name.source(),
           fmt::format("unknown setting `{}`; there are `arch`, `include` and `[defines]`",
                       name.str()));
    if (!value.is_array()) fail(value.source(), "expected `[`, and a list of strings");
    for (const toml::node& item : *value.as_array()) {
      if (!item.is_string()) fail(item.source(), "expected a string in quotes");
      name == "arch" ? addTarget(*item.as_string()) : addDirectory(item.as_string()->get());
    }
  }

  void readDefines(const toml::node& table) {
    if (!table.is_table()) fail(table.source(), "`defines` is a table");
    for (const auto& [name, value] : *table.as_table())
      settings_.defines[std::string(name.str())] = textOf(value);
  }

  std::string textOf(const toml::node& value) const {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* flag = value.as_boolean()) return flag->get() ? "1" : "0";
    if (const auto* integer = value.as_integer()) return std::to_string(integer->get());
    if (!value.is_floating_point())
      fail(value.source(), "expected a string, a number, `true` or `false`");
    return file_.text().slice(offsetOf(value.source().begin), offsetOf(value.source().end)).str();
  }

  void addTarget(const toml::value<std::string>& name) {
    const std::optional<Target> target = Target::parse(name.get());
    if (!target) fail(name.source(), fmt::format("unknown target '{}'", name.get()));
    if (!llvm::is_contained(settings_.targets, *target)) settings_.targets.push_back(*target);
  }

  void addDirectory(const std::string& name) {
    llvm::SmallString<256> directory(name);
    llvm::sys::fs::make_absolute(path::parent_path(file_.path()), directory);
    settings_.includeDirectories.emplace_back(directory);
  }

  const SourceFile& file_;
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
    if (call.targets.empty() && (!usesDevice(call.command) || settings.targets.size() == 1))
      call.targets = settings.targets;
    llvm::append_range(call.includeDirectories, settings.includeDirectories);
    call.defines.merge(settings.defines);
    return {};
  } catch (const Diagnostic& mistake) {
    return {mistake};
  }
}

}  // namespace cutec::cmd
