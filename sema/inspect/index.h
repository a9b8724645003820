// Every identifier in a file, with the scope that owns it. Nothing has to run.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "frontend/parse.h"

namespace cutec::sema {

struct Occurrence {
  enum Form : uint8_t {
    Variable,
    Member,    // `x.name`
    Argument,  // `f(name=…)`
    Imported,  // `from m import name as other`
  } form;
  Symbol name;
  Span span;
  // The scope that owns a variable, or that any other form stands in.
  ast::ScopeId scope = 0;
  // The Name, Attribute or Call.
  const ast::Expr* node = nullptr;
  const ast::Stmt* statement = nullptr;
  const ast::Alias* alias = nullptr;
  const ast::Parameter* parameter = nullptr;
  bool binds = false;
};

class Index {
 public:
  struct Extent {
    ast::ScopeId parent = 0;
    Span span;
    const ast::Code* code = nullptr;
    const ast::ClassDef* type = nullptr;
  };

  explicit Index(const ParsedFile& file);

  // The identifier that holds the offset, or ends at it.
  const Occurrence* at(uint32_t offset) const;
  // Where the scope first binds the name. A class also binds what its methods store in `self`.
  const Occurrence* declaration(ast::ScopeId scope, Symbol name) const;

  // In source order.
  std::vector<Occurrence> occurrences;
  std::vector<Extent> scopes;
  // Each after the statement that holds it, with the scope that it stands in.
  std::vector<std::pair<const ast::Stmt*, ast::ScopeId>> statements;

 private:
  llvm::DenseMap<std::pair<ast::ScopeId, Symbol>, const Occurrence*> declarations_;
};

}  // namespace cutec::sema
