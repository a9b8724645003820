// Applies the language's rules to the functions that nobody called.
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"
#include "sema/eval/staging.h"
#include "sema/eval/transaction.h"

namespace cutec::sema {
namespace {

constexpr int64_t maxStepsEach = 5'000'000;

// How far annotations are believed. Only an entry and a launch convert what they are given.
enum class Trust : uint8_t { Everything, WhatIsConverted, Nothing };

// The main file's classes that nothing derives from.
Value leafClasses(Evaluator& ev) {
  const Modules& modules = ev.session.modules;
  llvm::DenseSet<const Class*> bases;
  for (const auto& [type, module] : modules.ofClass)
    for (const Class* base : llvm::drop_begin(type->mro)) bases.insert(base);
  ValueVector leaves;
  for (const auto& [type, module] : modules.ofClass)
    if (module == modules.main && !bases.contains(type)) leaves.push_back(type->mro[0]);
  return makeTuple(ev, leaves);
}

// What the annotation settles about a parameter.
Value placeholderFor(Evaluator& ev, Function& function, size_t index, Trust trust) {
  const Value unknown = makeUnknown(ev, Unknown::Unspecialised);
  const Value annotation = trust == Trust::Nothing ? Value() : annotationOf(ev, function, index);
  if (!annotation.isBound() || annotation.isUnknown()) return unknown;
  Value placeholder = unknown;
  attempt(ev, [&] {
    const auto maker = [&](Symbol name) { return libraryValue(ev, "cutec._placeholders", name); };
    const Value isKernel = Value::boolean(function.role == Function::Kernel);
    placeholder = trust == Trust::Everything ? call(ev, maker("placeholder"_sym), annotation)
                                             : call(ev, maker("cautious_placeholder"_sym),
                                                    {annotation, leafClasses(ev), isKernel});
  });
  return placeholder;
}

void callWithPlaceholders(Evaluator& ev, Function& function, Trust trust) {
  const ast::Code& code = *function.code;
  Frame& frame = *ev.make<Frame>();
  initCallFrame(ev, frame, function, bodyOf(ev, function));
  for (const auto [index, parameter] : llvm::enumerate(code.parameters)) {
    const bool isVariadic =
        std::cmp_equal(index, function.varArgs) || std::cmp_equal(index, function.varKeywords);
    ev.builder.span = parameter.name->span;
    frame.items[index] = isVariadic ? makeUnknown(ev, Unknown::Unspecialised)
                                    : placeholderFor(ev, function, index, trust);
  }
  ev.builder.span = code.nameSpan;
  const ActiveCall active(ev, frame);
  runFrame(ev, frame);
}

void check(Evaluator& ev, Function& function, Trust trust) {
  const Transaction transaction(ev);
  if (function.role != Function::Plain) {
    // A jit function may be host or device code; both are allowed while it is checked.
    ir::Function* built = nullptr;
    {
      const OpenFunction open(ev, /*isKernel=*/true);
      built = open.function;
      callWithPlaceholders(ev, function, trust);
    }
    checkSharedMemory(ev, *built, nullptr);
    return;
  }
  // Plain Python has no rules of its own. It runs only to define the jit functions inside it.
  const llvm::SaveAndRestore guard(ev.session.doubts.guard,
                                   makeUnknown(ev, Unknown::Unspecialised));
  attempt(ev, [&] { callWithPlaceholders(ev, function, Trust::Nothing); });
}

bool mentions(const ast::Node& node, Symbol name) {
  const auto* variable = node.dynCast<ast::Name>();
  const auto* member = node.dynCast<ast::Attribute>();
  if ((variable && variable->symbol == name) || (member && member->name == name)) return true;
  const auto* definition = node.dynCast<ast::FunctionDef>();
  if (definition && definition->code.name == name) return false;
  return ast::anyChild(node, [&](const ast::Node& child) { return mentions(child, name); });
}

bool mentions(ast::Body body, Symbol name) {
  return llvm::any_of(body, [&](const ast::Stmt* each) { return mentions(*each, name); });
}

bool isInPackage(const Session& session) {
  Workspace& workspace = session.workspace;
  llvm::SmallString<128> path(workspace.sources[session.modules.main->file->module.file].path());
  llvm::sys::path::remove_filename(path);
  llvm::sys::path::append(path, "__init__");
  return workspace.provider.read((path + ".py").str()) ||
         workspace.provider.read((path + ".cute").str());
}

// Whether jit code may call it, here or elsewhere in the file's package. Such a call converts
// nothing, so its `Int32` parameter may always be given a Python value.
bool isHelper(const Session& session, const Function& function) {
  if (function.role != Function::Jit) return false;
  const Symbol name = function.code->name;
  if (!mentions(function.code->body, "launch"_sym))
    return mentions(session.modules.main->file->module.body, name) || isInPackage(session);
  return llvm::any_of(session.uncalled.defined, [&](const auto& each) {
    return each.second->role != Function::Plain && mentions(each.first->body, name);
  });
}

// Whether a Python number in place of a run-time one, or an object of a subclass, could avoid it.
bool dependsOnArguments(const Diagnostic& diagnostic) {
  const llvm::StringRef message = diagnostic.message;
  if (diagnostic.code == "exception")
    return !message.starts_with("NameError") && !message.starts_with("AttributeError: module");
  return diagnostic.code == "not-constexpr" || diagnostic.code == "invalid-argument" ||
         diagnostic.code == "dynamic-index" || diagnostic.code == "unsupported";
}

// Annotations are often looser than they read, so an error that may come from one stays only if a
// second run, which believes less, finds it too.
void checkAndConfirm(Evaluator& ev, Function& function) {
  Diagnostics& all = diagnosticsOf(ev);
  const size_t earlier = all.size();
  // What is endless with unknown arguments may well end with real ones.
  runWithin(ev, maxStepsEach, [&] { check(ev, function, Trust::Everything); });
  if (function.role == Function::Plain || ev.session.budget.stepsLeft <= 0 ||
      llvm::none_of(llvm::drop_begin(all, earlier), dependsOnArguments))
    return;

  Diagnostics found(all.begin() + static_cast<ptrdiff_t>(earlier), all.end());
  all.resize(earlier);
  Transaction secondRun(ev);
  const bool mayBeCalled = isHelper(ev.session, function);
  runWithin(ev, maxStepsEach,
            [&] { check(ev, function, mayBeCalled ? Trust::Nothing : Trust::WhatIsConverted); });
  llvm::erase_if(found, [&](const Diagnostic& first) {
    // A helper may assert what its callers test before they call it.
    if (mayBeCalled && first.message.starts_with("AssertionError")) return true;
    return dependsOnArguments(first) && llvm::none_of(all, [&](const Diagnostic& second) {
             return second.span == first.span && second.code == first.code;
           });
  });
  secondRun.undoReports();
  llvm::append_range(all, found);
}

bool hasDecoratedFunction(const ast::Node& node) {
  const auto* definition = node.dynCast<ast::FunctionDef>();
  return (definition && !definition->decorators.empty()) ||
         ast::anyChild(node, hasDecoratedFunction);
}

bool mayDefineJit(ast::Body body) {
  return llvm::any_of(body, [](auto* each) { return hasDecoratedFunction(*each); }) ||
         mentions(body, "jit"_sym);
}

bool needsCheck(const Session& session, const Function& function) {
  const ast::Code& code = *function.code;
  const Scope& scope = function.enclosing->names->scopes[code.scope];
  if (session.uncalled.called.contains(&code) || code.isAsync || scope.isGenerator) return false;
  if (function.role != Function::Plain) return true;
  return scope.frameEscapes && (session.options.observer || mayDefineJit(code.body));
}

}  // namespace

void checkUncalledFunctions(Evaluator& ev) {
  Session& session = ev.session;
  session.uncalled.isChecking = true;
  // Checking one can define more.
  for (size_t next = 0; next < session.uncalled.defined.size(); ++next) {
    Function& function = *(session.uncalled.defined.begin() + static_cast<ptrdiff_t>(next))->second;
    // A declaration holds whether or not it is reached.
    if (function.role != Function::Plain)
      for (const ast::Stmt* statement : function.code->body) reportGlobals(ev, *statement);
    if (!needsCheck(session, function)) continue;
    checkAndConfirm(ev, function);
    if (session.budget.stepsLeft <= 0) return;
  }
}

}  // namespace cutec::sema
