// The tree walker's parts, each in the file that its heading names.
#pragma once

#include "sema/eval/session.h"
#include "sema/python/protocols.h"

namespace cutec::sema {

enum class Flow : uint8_t { Next, Break, Continue, Return };

// Points diagnostics and new IR at `span`, if it is the user's code.
inline void at(Evaluator& ev, const Frame& frame, Span span) {
  if (frame.isUser) ev.builder.span = span;
}

// Gives new IR the running call as its origin. calls.cpp has it.
void noteCall(Evaluator& ev, const Function& function);

// Puts a function's frame on the call stack while it runs.
class ActiveCall {
 public:
  ActiveCall(Evaluator& ev, const Frame& frame)
      : ev_(ev),
        caller_(std::exchange(ev.session.running.frame, &frame)),
        inPrimitive_(std::exchange(ev.session.running.inPrimitive, false)),
        outerCall_(ev.builder.origin.call) {
    if (frame.isUser && ev.builder.module().forSimulator) noteCall(ev, *frame.function);
    ev.session.running.calls.push_back({frame.function, ev.builder.span});
  }
  ActiveCall(const ActiveCall&) = delete;
  ~ActiveCall() {
    ev_.builder.span = ev_.session.running.calls.back().site;
    ev_.builder.origin.call = outerCall_;
    ev_.session.running.calls.pop_back();
    ev_.session.running.frame = caller_;
    ev_.session.running.inPrimitive = inPrimitive_;
  }

 private:
  Evaluator& ev_;
  const Frame* caller_;
  bool inPrimitive_;
  uint32_t outerCall_;
};

// expressions.cpp
Value evaluate(Evaluator& ev, Frame& frame, const ast::Expr* expr);
// A Python bool, a dynamic Boolean (only in staged code) or an unknown.
Value evaluateCondition(Evaluator& ev, Frame& frame, const ast::Expr* expr);
void evaluateItems(Evaluator& ev, Frame& frame, ast::Exprs items, ValueVector& out);
void evaluateKeywords(Evaluator& ev, Frame& frame, llvm::ArrayRef<ast::Keyword> keywords,
                      llvm::SmallVectorImpl<Keyword>& out);
[[noreturn]] void rejectUnsupported(Evaluator& ev, llvm::StringRef what);

// logic.cpp
Value evaluateLogical(Evaluator& ev, Frame& frame, bool isAnd, ast::Exprs operands);
Value evaluateCompare(Evaluator& ev, Frame& frame, const ast::Compare& node);
Value evaluateConditional(Evaluator& ev, Frame& frame, const ast::Conditional& node);

// comprehensions.cpp
Value evaluateComprehension(Evaluator& ev, Frame& frame, const ast::Comprehension& node);

// variables.cpp
Value readName(Evaluator& ev, Frame& frame, const ast::Name& name);
// What a name or a chain of plain fields holds, without running any code; otherwise Unbound.
Value peek(Frame& frame, const ast::Expr* expr);
void writeName(Evaluator& ev, Frame& frame, const ast::Name& name, Value value,
               bool isLoopTarget = false);
void assign(Evaluator& ev, Frame& frame, const ast::Expr* target, Value value,
            bool isLoopTarget = false);
void storeItem(Evaluator& ev, Value object, Value index, Value item);
void deleteTarget(Evaluator& ev, Frame& frame, const ast::Expr* target);
// Makes unknown all that the statements would have written.
void forgetWrites(Evaluator& ev, Frame& frame, ast::Body body, Value unknown);
[[noreturn]] void rejectEscaped(Evaluator& ev, const Escaped& escaped, Symbol name);

// statements.cpp
// Reports each `global` statement in this jit code.
void reportGlobals(Evaluator& ev, const ast::Node& node);
Flow execute(Evaluator& ev, Frame& frame, ast::Body body);

// loops.cpp
Flow executeFor(Evaluator& ev, Frame& frame, const ast::For& node);
Flow executeWhile(Evaluator& ev, Frame& frame, const ast::While& node);

// exceptions.cpp
Flow executeTry(Evaluator& ev, Frame& frame, const ast::Try& node);
Flow executeWith(Evaluator& ev, Frame& frame, const ast::With& node, size_t firstItem = 0);
// An exception, from one or from its class.
Value toException(Evaluator& ev, Value value);
[[noreturn]] void executeRaise(Evaluator& ev, Frame& frame, const ast::Raise& node);
// Returns the exception that `body` raised, if it did.
std::optional<Raised> attempt(Evaluator& ev, llvm::function_ref<void()> body);
Value reportUncaught(Evaluator& ev, const Raised& raised);

// match.cpp
Flow executeMatch(Evaluator& ev, Frame& frame, const ast::Match& node);

// functions.cpp
// Unbound if `body` raises, reports anything or gives an unknown. Its writes are then undone.
Value tentatively(Evaluator& ev, llvm::function_ref<Value()> body);
// With no defaults or annotations yet.
Function* makeBareFunction(Evaluator& ev, Frame& frame, const ast::Code& code);
Function* makeFunction(Evaluator& ev, Frame& frame, const ast::Code& code);
// A copy of the function whose body is staged.
Function* stageFunction(Evaluator& ev, const Function& function, Function::Role role);
// Of parameter `index`, or of the result after the last. Unbound if it has none, or if it cannot be
// evaluated and is not `strict`.
Value annotationOf(Evaluator& ev, Function& function, size_t index, bool strict = false);
// Unbound if it cannot be evaluated. A string is evaluated in `module`.
Value tryAnnotation(Evaluator& ev, Frame& frame, const ast::Expr* annotation);
Value resolveAnnotation(Evaluator& ev, Module& module, Value annotation);
// `__name__`, `__doc__` and the others that every function has; Unbound for any other name.
Value functionAttribute(Evaluator& ev, Function& function, Symbol name);
std::string qualifiedName(const Frame& enclosing, Symbol own);
std::string qualifiedName(const Function& function);

// bodies.cpp
struct FunctionBody {
  ast::Body statements;
  const Resolution* names;
  const Scope* scope;
};
// Of a function that was skimmed. A syntax error in it ends the analysis.
FunctionBody loadBody(Evaluator& ev, const Function& function);
inline FunctionBody bodyOf(Evaluator& ev, const Function& function) {
  const ast::Code& code = *function.code;
  if (code.body.empty()) return loadBody(ev, function);
  const Resolution* names = function.enclosing->names;
  return {code.body, names, &names->scopes[code.scope]};
}
// Reports the syntax errors in all of the module's skimmed functions.
void checkAllBodies(Evaluator& ev, const Module& module);
// None if there is none.
Value docstringOf(Evaluator& ev, ast::Body body);
Value docstringOf(Evaluator& ev, const Function& function);

// The same bindings, with each global at the slot that it has in the module.
Resolution linkGlobals(Evaluator& ev, const Resolution& names, Module& module);

// unread.cpp
Value makeUnread(Evaluator& ev, Cells* owner, uint32_t slot, Value loader, Value key);
Value loadUnread(Evaluator& ev, Unread& unread);
// What a slot that holds this value holds for the program.
inline Value fetched(Evaluator& ev, Value held) {
  return held.is(Kind::Unread) ? loadUnread(ev, *held.as<Unread>()) : held;
}
// Call it ahead of a write: a region merges the new value with the old.
inline void beforeOverwrite(Evaluator& ev, Value held) {
  if (held.is(Kind::Unread) && !ev.session.regions.open.empty()) fetched(ev, held);
}
// Reads all of an instance's fields, so that it can be compared with another or copied.
void fetchFields(Evaluator& ev, Value object);
// Adds the slot if there is none. In a module that lives in CPython, it starts unread.
uint32_t globalSlot(Evaluator& ev, Module& module, Symbol name);

// calls.cpp
void initFrame(Evaluator& ev, Frame& frame, Frame& parent, ast::ScopeId scope);
void initCallFrame(Evaluator& ev, Frame& frame, Function& function, const FunctionBody& body);
// Each parameter's value, in order.
void bindArguments(Evaluator& ev, const Function& function, Values positional, Keywords keywords,
                   llvm::MutableArrayRef<Value> slots);
// Runs the body, even of a jit function that plain code calls.
Value invoke(Evaluator& ev, Function& function, Values positional, Keywords keywords);
Value runFrame(Evaluator& ev, Frame& frame);
Value callWithSelf(Evaluator& ev, Value callee, Value self, Values positional,
                   const Keywords& keywords = {});

// natives.cpp
Value callNative(Evaluator& ev, Native& native, Values positional, Keywords keywords);

// generators.cpp
Value makeGenerator(Evaluator& ev, Frame& frame);
Value evaluateYield(Evaluator& ev, Frame& frame, const ast::Yield& node);
void defineGenerators(Evaluator& ev);

// attributes.cpp
// As getAttribute, but a method is not bound: it is returned with `needsSelf` set.
Value getMethod(Evaluator& ev, Value object, Symbol name, bool& needsSelf);
// What `object.__getattribute__` and `object.__setattr__` do. Setting Unbound deletes.
Value findOwnAttribute(Evaluator& ev, Value object, Symbol name, bool* needsSelf = nullptr);
void setOwnAttribute(Evaluator& ev, Value object, Symbol name, Value value);
// `attribute`, found on the class `owner`, as seen from `instance` (Unbound for the class itself).
Value bindAttribute(Evaluator& ev, Value attribute, Value instance, Class* owner);
std::vector<Symbol> attributeNames(Evaluator& ev, Value object);
[[noreturn]] void raiseNoAttribute(Evaluator& ev, Value object, Symbol name);

// classes.cpp
Value executeClassBody(Evaluator& ev, Frame& frame, const ast::ClassDef& node);
// It has no attributes, and no hook has seen it.
Class* makeBareClass(Evaluator& ev, Class* metaclass, Value name, Value bases);
Value makeClass(Evaluator& ev, Class* metaclass, Value name, Value bases, Value contents,
                Keywords keywords);
// What `type.__call__` does.
Value instantiate(Evaluator& ev, Class* type, Values positional, Keywords keywords);
Instance* makeInstance(Evaluator& ev, Class* type);
bool isSubclass(Evaluator& ev, Value type, Value base);

// imports.cpp
Module* makeModule(Evaluator& ev, std::string name, const ParsedFile* file);
Frame* makeModuleFrame(Evaluator& ev, Module& module);
// Runs code that runs once, wherever it is first needed, so nothing that is open there applies to
// it.
void runDetached(Evaluator& ev, llvm::function_ref<void()> body);
void runModule(Evaluator& ev, Module& module);
void executeImport(Evaluator& ev, Frame& frame, const ast::Stmt& statement);
// The module that a `from` statement reads, or that an `import` statement binds to the alias.
Value importedModule(Evaluator& ev, Module& importer, const ast::Stmt& statement,
                     const ast::Alias* alias);
// What `importlib.import_module` gives for an absolute name.
Value importByName(Evaluator& ev, llvm::StringRef name);
// The same, but the module itself does not run.
Value findByName(Evaluator& ev, llvm::StringRef name);
// What `sys.path` holds at first.
std::vector<std::string> givenImportFolders(const Session& session);
// A global of the module, with a lazy import resolved; Unbound if it has none.
Value readGlobal(Evaluator& ev, Module& module, uint32_t slot);
// Also runs the module if it has not run, and finds its submodules.
Value findModuleAttribute(Evaluator& ev, Module& module, Symbol name);

// unknowns.cpp
// No transaction undoes it, and it is reported once.
void addLateError(Session& session, Diagnostic error);
Value makeUnknown(Evaluator& ev, Unknown::Origin origin, llvm::StringRef name = {});
// The same unknown, for what it only decides: it reaches nothing, and may be anybody's value.
Value asDecider(Evaluator& ev, Value unknown);
// The result of an operator, if an operand is unknown; otherwise Unbound.
Value spreadUnknown(Evaluator& ev, Value left, Value right);
// The result of an expression that is unknown. Reports a stale one.
Value noteUnknown(Evaluator& ev, Value unknown);
// Records that emitted code depends on the unknown.
void dependOn(Evaluator& ev, Value unknown);
// Reports a Missing unknown that an export or a run depends on, whatever guards the running code.
void reportMissing(Evaluator& ev, Value unknown);
// Under `cutec run`, reports that `what` is left out for a Missing unknown, as it may be a test.
// Returns whether it did.
bool reportSkipped(Evaluator& ev, Value unknown, llvm::StringRef what);
// A dynamic value that stands for an unknown one.
ir::Value* standIn(Evaluator& ev, Value unknown, ir::Type type);

// unknown_flow.cpp
// Runs both arms; whatever they disagree on becomes unknown.
Flow branchOnUnknown(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> then,
                     llvm::function_ref<Flow()> otherwise);
// For code that may run any number of times: whatever it can write becomes unknown.
Flow repeatOnUnknown(Evaluator& ev, Frame* frame, Value unknown, llvm::function_ref<Flow()> body);
// Runs a statement of a frame that may already have left, or in a `try` that may have been left.
Flow executeInDoubt(Evaluator& ev, Frame& frame, const ast::Stmt* statement,
                    llvm::function_ref<Flow()> run);
// Ends the stretch in which the frame may already have left.
void settleUncertainty(Evaluator& ev, Frame& frame, Value outerGuard);

// unknown_calls.cpp
// A call that the user wrote.
Value callUnknownAt(Evaluator& ev, const Frame& frame, const ast::Call& node, Value callee,
                    Values positional, Keywords keywords);
Value callUnknown(Evaluator& ev, Value callee, Values positional, Keywords keywords);
Value decorateWithUnknown(Evaluator& ev, Value decorator, Value definition);
// For `target.name = value` or `target[key] = value`, which calls nothing that `target` holds.
void storeInUnknown(Evaluator& ev, Value target, Values stored);
// The list, dict or set that reads as this unknown, if the method is its own and calls nothing.
Cells* poisonedContainer(Evaluator& ev, Value unknown, Symbol method);
// For such a method: the container may now hold these values. Returns the method's result.
Value keepIn(Evaluator& ev, Cells& container, Values given, Keywords keywords);
// For a write to an attribute whose name is unknown. Returns that unknown.
Value forgetAttributes(Evaluator& ev, Value object, Value unknown);
// Makes unknown the module's globals that `from … import *` of an unknown may have replaced.
void forgetGlobals(Evaluator& ev, Module& module, Value unknown);

// exposure.cpp
// What unknown code may do with a value.
struct Liberties {
  bool changes = true;
  bool calls = true;
};
// Makes unknown all that code behind `unknown` could change through these values, or through those
// that it reaches. Returns the unknown for that code's result.
Value expose(Evaluator& ev, Value unknown, Values given, Keywords keywords = {},
             Liberties liberties = {});
// Evaluates the function with unknown arguments, so that what it may write becomes unknown.
void runCallback(Evaluator& ev, Function& function, Value self, Value unknown);

// identity.cpp
// What `id` gives. It is refused for an object that may be one which already has a number.
int64_t identityOf(Evaluator& ev, Value value);
// The same for display, even if a region may have made two objects one.
int64_t addressOf(Evaluator& ev, Value value);
// Lets transactions undo writes to a value that is now kept in a cache.
void outliveTransactions(Evaluator& ev, Value value);

// uncalled.cpp
void checkUncalledFunctions(Evaluator& ev);

// reports.cpp
// "in `f`, called here" for each running function of the user's, innermost first.
std::vector<Label> callChain(const Evaluator& ev);
// Adds a diagnostic that already has its notes.
Value emit(Evaluator& ev, Diagnostic diagnostic);
// Drops all but the first `count` diagnostics.
void takeBackDiagnostics(Evaluator& ev, size_t count);
// An unknown that reports the error if compiled code depends on it.
Value holdBack(Evaluator& ev, Diagnostic error);
void flushOutput(Evaluator& ev);
inline std::string asNextSentence(const std::string& text) {
  return text.empty() ? "" : "." + text;
}

// budget.cpp
// What a C++ exception costs, in steps.
inline constexpr int64_t unwindingSteps = 400;
void startBudget(Evaluator& ev);
// Gives up on `body` once it has taken `steps`, or reaches another limit. Returns whether it ended.
bool runWithin(Evaluator& ev, int64_t steps, llvm::function_ref<void()> body);
[[noreturn]] void stopAtLimit(Evaluator& ev, std::string message, std::string help);

// parts.cpp: the first dynamic value inside `value`, or Unbound.
Value findDynamic(Evaluator& ev, Value value, bool throughInstances,
                  llvm::function_ref<bool(Value)> accepts = {});

}  // namespace cutec::sema
