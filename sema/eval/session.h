// What the evaluator knows of the running program: frames, modules, regions and results.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Support/Memory.h>

#include "sema/analysis.h"
#include "sema/eval/evaluator.h"
#include "sema/ir/threads.h"

namespace cutec::sema {

struct Function;
struct Generator;
struct LoopMemory;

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
  // If set, an unknown that stands for every name that the module lacks.
  Value fallback;

  // A library module's imports, by slot, until each is first read.
  struct LazyImport {
    const ast::Stmt* statement;
    const ast::Alias* alias;
  };
  llvm::DenseMap<uint32_t, LazyImport> lazyImports;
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
  // For a class body.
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

struct Region {
  uint32_t floor;
  Span span;
  const Frame* frame;
  // A branch's condition, with the arm that is running, or a loop's bounds.
  llvm::SmallVector<const ir::Value*, 2> controls;
  bool taken = true;
};

struct Entry {
  ir::Function* function = nullptr;
  // The open Struct parameters.
  std::vector<ir::Parameter> openStructs;
  ir::Value* stream = nullptr;
  bool frontendNext = false;
  bool finished = false;
  bool linked = false;
  // Reported only if the entry is exported or run.
  std::optional<Diagnostic> dependsOnMissing;
};

struct CallRecord {
  const Function* function;
  Span site;
};

// Thrown by a library function that has reported an error. The user's call gives the unknown.
struct Abandoned {
  Value unknown;
};

// Thrown when a limit is reached or the analysis is cancelled.
struct Stop {
  std::optional<Diagnostic> reason;
};

struct Session {
  Session(Workspace& workspace, const Options& options, Analysis& analysis)
      : workspace(workspace), options(options), analysis(analysis) {}

  Workspace& workspace;
  const Options& options;
  Analysis& analysis;

  // Modules
  Module* main = nullptr;
  llvm::StringMap<Module*> modulesByPlace;
  llvm::StringMap<Module*> builtinModules;
  // By importing file and name; null if absent.
  llvm::StringMap<Module*> topLevelModules;
  llvm::StringMap<Module*> libraryModules;
  // Where a class was defined, for its string annotations.
  llvm::DenseMap<const Class*, Module*> classModules;
  unsigned importDepth = 0;
  // The running code is imported only by a parent package's `__init__`, so its errors are held
  // back.
  bool holdsErrors = false;
  std::deque<Diagnostic> heldErrors;

  // The running code
  std::vector<CallRecord> calls;
  const Frame* frame = nullptr;
  // The open `try` and `with` statements, and natives, that might catch an exception.
  unsigned handlerDepth = 0;
  // Whether the running native is part of the kernel library.
  bool inPrimitive = false;
  std::vector<Raised> handling;
  Span exitSpan;
  // The frames of the class statements whose metaclass is running.
  std::vector<Frame*> pendingClasses;
  llvm::DenseMap<const ast::Node*, Value> literals;
  llvm::DenseMap<std::pair<unsigned, uint64_t>, int64_t> identities;
  std::vector<llvm::sys::OwningMemoryBlock> spareStacks;
  unsigned liveStacks = 0;

  // Regions
  std::vector<Region> regions;
  // The floor of the innermost transaction that may be evaluated again.
  uint32_t replayFloor = 0;
  bool replayImpossible = false;
  // Of the innermost loop that is being evaluated.
  LoopMemory* loop = nullptr;
  // Why a value is dynamic.
  llvm::DenseMap<const ir::Value*, Label> origins;

  // Unknowns
  Value errorUnknown;
  // Errors that no transaction undoes.
  Diagnostics lateDiagnostics;
  // The latest error that was taken back, in case its unknown outlives it.
  std::optional<Diagnostic> undoneError;
  // While set, the running code is reached only for some values of this unknown.
  Value guard;
  unsigned unknownBranchDepth = 0;
  // The journal's floor in the innermost code that is reached only for some values of an unknown.
  uint32_t guardFloor = 0;
  // What the user's open `try` and `with` statements would swallow.
  enum class Catching : uint8_t { Nothing, ImportErrors, Anything } catching = Catching::Nothing;
  // If bound, this unknown may have raised an exception that one of them has yet to catch.
  Value mayHaveRaised;
  // The functions that are running as callbacks of an unknown.
  std::vector<const ast::Code*> callbacks;
  // By missing module, the functions and containers that it was given and may have kept.
  llvm::StringMap<std::vector<Value>> handed;
  // Counts what a program does beyond computing values, such as stores and launches.
  uint64_t effects = 0;

  // Staging
  std::array<Class*, std::size(dtypeInfos)> scalarClasses{};
  std::array<Value, 8> spaceNames;
  std::deque<Entry> entries;
  Entry* entry = nullptr;
  Value grid = Value::none();
  Value block = Value::none();
  ir::ThreadRoles threadRoles;
  llvm::DenseMap<const ir::Function*, std::unique_ptr<ir::ThreadAnalysis>> threadAnalyses;
  std::vector<std::pair<Value, Span>> deferred;
  std::vector<ir::Function*> exports;

  // The main file's functions, until they are called.
  llvm::MapVector<const ast::Code*, Function*> defined;
  llvm::DenseSet<const ast::Code*> called;
  bool checkingUncalled = false;

  // Output and budgets
  std::string pendingOutput;
  unsigned openTransactions = 0;
  int64_t stepsLeft = 0;
  uint64_t reservedBytes = 0;
};

inline Diagnostics& diagnosticsOf(Evaluator& ev) { return ev.session.analysis.diagnostics; }
inline bool hasFailed(Evaluator& ev) {
  return hasErrors(diagnosticsOf(ev)) || hasErrors(ev.session.lateDiagnostics);
}

}  // namespace cutec::sema
