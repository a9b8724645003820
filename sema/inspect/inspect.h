// Questions that an editor asks. Each runs the file once more, with an observer.
#pragma once

#include "sema/analysis.h"
#include "sema/inspect/index.h"

namespace cutec::sema {

struct Subject {
  Workspace& workspace;
  const ParsedFile& file;
  Options options;
  // With none, whichever suits the file.
  std::vector<Target> targets;
  // Whether a run was stopped early, so that it did not see everything.
  mutable bool wasCutShort = false;
  // How many places in the code a run had reached when it was stopped for reaching no more.
  mutable size_t stalledAfter = SIZE_MAX;

  Diagnostics check(Observer* observer = nullptr) const;
};

// A value that an expression had.
struct Sighting {
  enum Staging : uint8_t { Static, PartlyDynamic, Dynamic };
  const ast::Expr* node;
  std::string type;
  // Empty for a function, class or module, and where the type says it all.
  std::string text;
  Staging staging;
  // The calls that led there, outermost first, each with the function's name.
  std::vector<Label> calls;
  Target target;
};

// The first few values of each expression, for each chain of calls that reaches it.
std::vector<Sighting> watch(const Subject& subject, llvm::ArrayRef<const ast::Expr*> nodes);

struct Definition {
  enum Form : uint8_t { Variable, Parameter, Field, Function, Method, Class, Module };
  Form form = Variable;
  std::string name;
  // Of its name. A module's is empty, and a builtin has none.
  Span span;
  // Of the function, if it is local to one.
  Span scope;
  std::vector<std::string> parameters;
  std::string result;
  std::string documentation;
};

struct Reference {
  Occurrence occurrence;
  // Several if it differs between calls, and none if that is not known.
  std::vector<Definition> definitions;
  // Whether it can also mean something that `definitions` lacks.
  bool isOpen = false;
  // Whether it means a member of a class that has another of that name among its bases.
  bool overrides = false;
};

// What each use of `name` in the file means. An `import … as` defines its new name, unless
// `throughRenames` is set.
std::vector<Reference> resolve(const Subject& subject, const Index& index, Symbol name,
                               bool throughRenames);

struct Members {
  std::vector<Definition> known;
  // Of a package, whose other members are the modules there.
  std::vector<std::string> directories;
};

// These evaluate the text of an expression as if it stood before the statement at `offset`, which
// may be half typed. With no `object`, the members are the variables in reach.
Members membersOf(const Subject& subject, uint32_t offset, llvm::StringRef object);
std::optional<Definition> signatureOf(const Subject& subject, uint32_t offset,
                                      llvm::StringRef callee);

// These take a module's name as a `from` statement of the file would. The members of "" are the
// modules at the top.
Definition moduleNamed(const Subject& subject, llvm::StringRef name);
Members membersOfModule(const Subject& subject, llvm::StringRef name);

}  // namespace cutec::sema
