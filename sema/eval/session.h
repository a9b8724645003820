// What the evaluator knows of the running program: modules, calls, regions and results.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Support/Memory.h>

#include "sema/analysis.h"
#include "sema/eval/objects.h"
#include "sema/eval/services.h"
#include "sema/ir/threads.h"

namespace cutec::sema {

struct LoopMemory;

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

// What has been imported.
struct Modules {
  Module* main = nullptr;
  // Null until something imports it.
  Module* sys = nullptr;
  llvm::StringMap<Module*> byPlace;
  llvm::StringMap<Module*> builtin;
  // By importing file and name; null if absent.
  llvm::StringMap<Module*> topLevel;
  llvm::StringMap<Module*> library;
  // By the folder of a top-level package: whether it leans on C, and none of it has been wanted.
  llvm::StringMap<bool> onlyForPython;
  // Where a class was defined, for its string annotations.
  llvm::DenseMap<const Class*, Module*> ofClass;
  unsigned importDepth = 0;
};

// The code that is running.
struct Running {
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
  std::vector<llvm::sys::OwningMemoryBlock> spareStacks;
  unsigned liveStacks = 0;
};

// The run-time branches and loops.
struct Regions {
  std::vector<Region> open;
  // The floor of the innermost transaction that may be evaluated again.
  uint32_t replayFloor = 0;
  bool replayImpossible = false;
  // Of the innermost loop that is being evaluated.
  LoopMemory* loop = nullptr;
  // Why a value is dynamic.
  llvm::DenseMap<const ir::Value*, Label> origins;
  // For an object's field: the others that its `__new_from_mlir_values__` computes from it.
  llvm::DenseMap<std::pair<const Instance*, Symbol>, std::vector<Symbol>> derivedFields;
  bool isRebuilding = false;
};

// How far the running code depends on unknowns.
struct Doubts {
  // While set, the running code is reached only for some values of this unknown.
  Value guard;
  unsigned branchDepth = 0;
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
};

// Diagnostics and output that are not final yet.
struct Reports {
  Value errorUnknown;
  // Errors that no transaction undoes.
  Diagnostics late;
  // The latest error that was taken back, in case its unknown outlives it.
  std::optional<Diagnostic> undoneError;
  // The running code is imported only by a parent package's `__init__`, so its errors are held
  // back.
  bool holdsErrors = false;
  std::deque<Diagnostic> heldErrors;
  // Errors in the running code are thrown away, so they need no advice.
  bool isQuiet = false;
  std::string pendingOutput;
  unsigned openTransactions = 0;
};

// The entries and kernels that are being built.
struct Staging {
  std::array<Value, 8> spaceNames;
  std::deque<Entry> entries;
  Entry* entry = nullptr;
  Value grid = Value::none();
  Value block = Value::none();
  ir::ThreadRoles threadRoles;
  llvm::DenseMap<const ir::Function*, std::unique_ptr<ir::ThreadAnalysis>> threadAnalyses;
  std::vector<std::pair<Value, Span>> deferred;
  std::vector<ir::Function*> exports;
};

// The main file's functions, until they are called.
struct Uncalled {
  llvm::MapVector<const ast::Code*, Function*> defined;
  llvm::DenseSet<const ast::Code*> called;
  bool isChecking = false;
};

// What has come from the program in CPython, when one is served.
struct FromPython {
  // A file of its source, with each global at the slot that it has in one module.
  struct Source {
    Resolution names;
    // By the line on which Python says that it starts.
    std::multimap<uint32_t, const ast::Code*> functions;
  };
  std::map<std::pair<const Module*, const ParsedFile*>, Source> sources;
  // The frame that holds each cell of a closure, and its slot there.
  std::map<int64_t, std::pair<Frame*, uint32_t>> cells;
  // The calls that CPython has made for the running code. They are taken back with its output.
  std::vector<std::string> calls;
};

// What is left of the limits.
struct Budget {
  int64_t stepsLeft = 0;
  uint64_t reservedBytes = 0;
};

// The parts of one analysis.
struct Session {
  Session(Workspace& workspace, const Options& options, Analysis& analysis)
      : workspace(workspace), options(options), analysis(analysis) {}

  Workspace& workspace;
  const Options& options;
  Analysis& analysis;

  Modules modules;
  Running running;
  Regions regions;
  Doubts doubts;
  Reports reports;
  Staging staging;
  Uncalled uncalled;
  FromPython fromPython;
  Budget budget;

  llvm::DenseMap<const ast::Node*, Value> literals;
  llvm::DenseMap<std::pair<unsigned, uint64_t>, int64_t> identities;
};

inline Diagnostics& diagnosticsOf(Evaluator& ev) { return ev.session.analysis.diagnostics; }
inline bool hasFailed(Evaluator& ev) {
  return hasErrors(diagnosticsOf(ev)) || hasErrors(ev.session.reports.late);
}

}  // namespace cutec::sema
