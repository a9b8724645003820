// The answers to requests, each in the file that its heading names.
#pragma once

#include "cmd/lsp/project.h"

namespace cutec::lsp {

struct Request {
  Project& project;
  const json::Object& parameters;
  // The folders that the editor has open.
  const std::vector<std::string>& roots;

  sema::Subject open(const std::string& path) const {
    sema::Subject subject = project.open(path);
    // Memory is counted for the whole process, where a check may be at its own limit.
    subject.options.limits.bytes += subject.options.limits.bytes / 2;
    return subject;
  }
  sema::Subject document() const {
    return open(pathOfUri(stringAt(objectAt(parameters, "textDocument"), "uri"), roots));
  }
  const SourceFile& source(const sema::Subject& subject) const {
    return project.sources()[subject.file.module.file];
  }
  uint32_t cursor(const sema::Subject& subject) const {
    return project.offsetOf(source(subject), objectAt(parameters, "position"));
  }
};

// diagnostics.cpp
json::Array diagnose(Project& project, const std::string& path);
json::Value quickFixes(const Request& request);

// values.cpp
json::Value hover(const Request& request);
json::Value inlayHints(const Request& request);

// profile.cpp
json::Array profileHints(const Request& request, const SourceFile& source, uint32_t begin,
                         uint32_t end);

// navigation.cpp
std::vector<sema::Definition> definitionsOf(const sema::Subject& subject, const sema::Index& index,
                                            const sema::Occurrence& name, bool throughRenames);
json::Value definition(const Request& request);
json::Value references(const Request& request);
json::Value rename(const Request& request);
json::Value documentSymbols(const Request& request);
json::Value workspaceSymbols(const Request& request);

// completion.cpp
// `name(parameters) -> result`, or nothing if it cannot be called.
std::string signatureText(const sema::Definition& definition);
json::Value completion(const Request& request);
json::Value signatureHelp(const Request& request);

// imports.cpp
struct ImportPlace {
  // As far as it goes, with any leading dots.
  llvm::StringRef module;
  // Whether the place is after `from module import`, and not in the module's name.
  bool takesMembers = false;
};
// Where in an import statement the text ends, if it does.
std::optional<ImportPlace> importAtEnd(llvm::StringRef text);

}  // namespace cutec::lsp
