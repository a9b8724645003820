#pragma once

#include <catch2/catch_test_macros.hpp>

#include "frontend/parse.h"
#include "frontend/walk.h"

namespace cutec::test {

struct Parsed {
  explicit Parsed(llvm::StringRef text) : file(parse(sources.add("t.cute", text))) {}

  // Without the last line break.
  std::string tree() const {
    std::string text;
    llvm::raw_string_ostream out(text);
    printAst(file->module, sources, out);
    return llvm::StringRef(text).rtrim().str();
  }

  // `line:column message` for each error, on lines of their own.
  std::string errors() const {
    std::string text;
    for (const Diagnostic& error : file->diagnostics) {
      const auto [line, column] = sources[error.span.file].position(error.span.begin);
      text += std::to_string(line) + ":" + std::to_string(column) + " " + error.message + "\n";
    }
    return llvm::StringRef(text).rtrim().str();
  }

  // Parents come before their children.
  std::vector<const ast::Node*> nodes() const {
    std::vector<const ast::Node*> all;
    const auto add = [&](const auto& self, const ast::Node& node) -> void {
      all.push_back(&node);
      forEachChild(node, [&](const ast::Node& child) { self(self, child); });
    };
    for (const ast::Stmt* statement : file->module.body) add(add, *statement);
    return all;
  }

  Sources sources;
  std::unique_ptr<ParsedFile> file;
};

// The tree of a program that must have no errors.
inline std::string tree(llvm::StringRef text) {
  const Parsed parsed(text);
  CHECK(parsed.errors().empty());
  return parsed.tree();
}

inline std::string errors(llvm::StringRef text) { return Parsed(text).errors(); }

}  // namespace cutec::test
