// Applies the language's rules to the functions that nobody called.
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"
#include "sema/eval/staging.h"
#include "sema/eval/transaction.h"

namespace cutec::sema {
namespace {

constexpr int64_t maxStepsEach = 5'000'000;

// What the annotation settles about a parameter.
Value placeholderFor(Evaluator& ev, Function& function, size_t index) {
  const Value unknown = makeUnknown(ev, Unknown::Unspecialised);
  const Value annotation =
      function.role == Function::Plain ? Value() : annotationOf(ev, function, index);
  if (!annotation.isBound() || annotation.isUnknown()) return unknown;
  Value placeholder = unknown;
  attempt(ev, [&] {
    placeholder = call(ev, libraryValue(ev, "cutec._placeholders", "placeholder"_sym), annotation);
  });
  return placeholder;
}

void callWithPlaceholders(Evaluator& ev, Function& function) {
  const ast::Code& code = *function.code;
  Frame& frame = *ev.make<Frame>();
  initFrame(ev, frame, *function.enclosing, code.scope);
  frame.function = &function;
  frame.staged = function.role != Function::Plain;
  for (const auto [index, parameter] : llvm::enumerate(code.parameters)) {
    const bool isVariadic =
        std::cmp_equal(index, function.varArgs) || std::cmp_equal(index, function.varKeywords);
    ev.builder.span = parameter.name->span;
    frame.items[index] =
        isVariadic ? makeUnknown(ev, Unknown::Unspecialised) : placeholderFor(ev, function, index);
  }
  ev.builder.span = code.nameSpan;
  const ActiveCall active(ev, frame);
  runFrame(ev, frame);
}

void check(Evaluator& ev, Function& function) {
  const Transaction transaction(ev);
  if (function.role != Function::Plain) {
    // A jit function may be host or device code; both are allowed while it is checked.
    ir::Function* built = nullptr;
    {
      const OpenFunction open(ev, /*isKernel=*/true);
      built = open.function;
      callWithPlaceholders(ev, function);
    }
    checkSharedMemory(ev, *built, nullptr);
    return;
  }
  // Plain Python has no rules of its own. It runs only to define the jit functions inside it.
  const llvm::SaveAndRestore guard(ev.session.doubts.guard,
                                   makeUnknown(ev, Unknown::Unspecialised));
  attempt(ev, [&] { callWithPlaceholders(ev, function); });
}

bool callsByName(const ast::Node& node, Symbol name) {
  if (const auto* call = node.dynCast<ast::Call>()) {
    const auto* variable = call->callee->dynCast<ast::Name>();
    const auto* method = call->callee->dynCast<ast::Attribute>();
    if ((variable && variable->symbol == name) || (method && method->name == name)) return true;
  }
  bool found = false;
  ast::forEachChild(node,
                    [&](const ast::Node& child) { found = found || callsByName(child, name); });
  return found;
}

// A call between jit functions converts nothing, so a helper's `Int32` parameter may always be
// given a Python value.
void forgiveHelper(Evaluator& ev, const Function& function, size_t firstDiagnostic) {
  const ast::Code& code = *function.code;
  const auto blamesParameter = [&](const Diagnostic& diagnostic) {
    return diagnostic.code == "not-constexpr" && !diagnostic.notes.empty() &&
           llvm::any_of(code.parameters,
                        [&](auto& p) { return p.name->span == diagnostic.notes[0].span; });
  };
  Diagnostics& all = diagnosticsOf(ev);
  const auto first = all.begin() + static_cast<ptrdiff_t>(firstDiagnostic);
  const auto callsIt = [&](const ast::Stmt* statement) {
    return callsByName(*statement, code.name);
  };
  if (function.role == Function::Jit && std::any_of(first, all.end(), blamesParameter) &&
      llvm::any_of(ev.session.modules.main->file->module.body, callsIt))
    all.erase(std::remove_if(first, all.end(), blamesParameter), all.end());
}

bool needsCheck(const Session& session, const Function& function) {
  const ast::Code& code = *function.code;
  const Scope& scope = function.enclosing->names->scopes[code.scope];
  if (session.uncalled.called.contains(&code) || code.isAsync || scope.isGenerator) return false;
  return function.role != Function::Plain || scope.frameEscapes;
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
    // What is endless with unknown arguments may well end with real ones.
    runWithin(ev, maxStepsEach, [&] {
      const size_t reported = diagnosticsOf(ev).size();
      check(ev, function);
      forgiveHelper(ev, function, reported);
    });
    if (session.budget.stepsLeft <= 0) return;
  }
}

}  // namespace cutec::sema
