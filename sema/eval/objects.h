// The objects that hold code and its variables.
#pragma once

#include "frontend/parse.h"
#include "sema/python/value.h"

namespace cutec::sema {

struct Function;
struct Generator;

struct Module : ObjectOf<Kind::Module, Table> {
  std::string name;
  Module* parent = nullptr;
  // Null for a builtin module, or a package with no __init__.
  const ParsedFile* file = nullptr;
  // Where a package's submodules are.
  std::vector<std::string> directories;
  llvm::DenseMap<Symbol, Module*> submodules;
  enum State : uint8_t { Pending, Running, Done } state = Pending;
  bool isLibrary = false;
  // Part of `cutlass` or `cutec`, rather than one of Python's modules.
  bool isKernelLibrary = false;
  // Part of `cutlass._mlir`, whose functions give raw values.
  bool buildsMlir = false;
  // If set, an unknown that stands for every name that the module lacks.
  Value fallback;
  // Bound for a module that lives in CPython: the loader of its globals.
  Value loader;
  // For the text of an `exec` or `eval`: the dict or module that holds its globals.
  Value globals;

  // A library module's imports, by slot, until each is first read.
  struct LazyImport {
    const ast::Stmt* statement;
    const ast::Alias* alias;
  };
  llvm::DenseMap<uint32_t, LazyImport> lazyImports;

  // The skimmed functions whose bodies have been needed.
  struct LoadedBody {
    const ast::Code* code;
    Resolution names;
  };
  llvm::DenseMap<const ast::Code*, std::unique_ptr<LoadedBody>> loadedBodies;
};

struct Frame : ObjectOf<Kind::Frame, Cells> {
  Frame* parent = nullptr;
  Module* module = nullptr;
  const Resolution* names = nullptr;
  const Scope* scope = nullptr;
  Function* function = nullptr;
  Generator* generator = nullptr;
  // Its loops and branches can be regions.
  bool staged = false;
  bool isUser = false;
  // For a class body. The namespace may also be the locals of an `exec`.
  Symbol className;
  Value classNamespace;
  bool annotationsAsText = false;
  bool catchesImportError = false;
  Value result;
  // Its latest expression statement, whose value is thrown away.
  const ast::Expr* discarded = nullptr;
  // The unknown on which it may already have returned, broken or continued.
  Value uncertain;
  bool mayHaveReturned = false;
};

struct Function : ObjectOf<Kind::Function, Table> {
  enum Role : uint8_t { Plain, Nested, Jit, Kernel };  // Nested is inside a Jit or Kernel.
  const ast::Code* code = nullptr;
  Frame* enclosing = nullptr;
  Role role = Plain;
  // For a Jit or Kernel: its loops and branches are Python's own.
  bool hasPlainBody = false;
  // For a patch to the kernel library: the function whose place it took.
  const Function* replaced = nullptr;
  // By parameter; Unbound where there is none.
  llvm::SmallVector<Value, 0> defaults;
  // By parameter, then the result's; Unbound until evaluated.
  llvm::SmallVector<Value, 0> annotations;
  uint32_t positionalCount = 0;
  int varArgs = -1;
  int varKeywords = -1;
};

// Fills a variable or field that cannot be read after a region.
struct Escaped : ObjectOf<Kind::Escaped> {
  enum Reason : uint8_t { DefinedInside, PlainField, Unmergeable } reason;
  Span region;
  Span write;
};

// Fills a variable or field that CPython holds, until the program first reads it.
struct Unread : ObjectOf<Kind::Unread> {
  // Given `key`, it returns the value in a tuple, or an empty tuple if there is none.
  Value loader;
  Value key;
  Cells* owner;
  uint32_t slot;
  std::optional<Value> loaded;
};

}  // namespace cutec::sema
