#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"
#include "sema/eval/observer.h"
#include "sema/eval/regions.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

void executeAssign(Evaluator& ev, Frame& frame, const ast::Stmt& node, ast::Exprs targets,
                   const ast::Expr* expr) {
  const Value value = evaluate(ev, frame, expr);
  for (const ast::Expr* target : targets) {
    at(ev, frame, node.span);
    assign(ev, frame, target, value);
  }
}

// A call whose result is thrown away was meant to do something.
void noteSkippedCall(Evaluator& ev, const Frame& frame, const ast::Call& call, Value unknown) {
  const Unknown& cause = *unknown.as<Unknown>();
  Session& session = ev.session;
  if (cause.cause && cause.cause->code == "unsupported" && cause.cause->span == call.span) {
    const llvm::SaveAndRestore holds(session.reports.holdsErrors, false);
    emit(ev, *cause.cause);
  }
  const bool wouldRun = session.staging.entry
                            ? !session.staging.entry->dependsOnMissing
                            : session.options.runner && frame.module == session.modules.main;
  if (cause.origin != Unknown::Missing || cause.cause || !wouldRun || session.uncalled.isChecking ||
      hasFailed(ev))
    return;
  report(ev, {.severity = Severity::Warning,
              .code = "missing-module",
              .span = call.span,
              .message = fmt::format(
                  "this call is skipped, as `{}` is not available at compile time", cause.name)});
}

void executeExpression(Evaluator& ev, Frame& frame, const ast::Expr* expr) {
  if (!frame.isUser && expr->kind == ast::Kind::String) return;
  frame.discarded = expr;
  const Value value = evaluate(ev, frame, expr);
  if (!frame.isUser || expr->kind != ast::Kind::Call) return;
  // A class can object to being thrown away, as a kernel call that is not launched does.
  if (value.is(Kind::Instance)) callSpecial(ev, value, "__cutec_discarded__"_sym);
  if (value.isUnknown()) noteSkippedCall(ev, frame, expr->as<ast::Call>(), value);
}

void executeAugAssign(Evaluator& ev, Frame& frame, const ast::AugAssign& node) {
  const auto update = [&](Value old) {
    const Value operand = evaluate(ev, frame, node.value);
    at(ev, frame, node.span);
    const Value unknown = spreadUnknown(ev, old, operand);
    if (!unknown.isBound()) return binary(ev, node.op, old, operand, /*inPlace=*/true);
    const auto* instance = old.as<Instance>();
    const bool mayChange = instance ? instance->type->lookup(inPlaceMethod(node.op)).isBound()
                                    : old.is(Kind::List) || old.as<HashedCells>();
    if (mayChange) poison(ev, old.as<Cells>(), unknown);
    if (old.isUnknown() && !old.as<Unknown>()->reaches.empty()) storeInUnknown(ev, old, {});
    return unknown;
  };
  if (const auto* subscript = node.target->dynCast<ast::Subscript>()) {
    const Value object = evaluate(ev, frame, subscript->object);
    const Value index = evaluate(ev, frame, subscript->index);
    at(ev, frame, subscript->span);
    storeItem(ev, object, index, update(object.isUnknown() ? object : getItem(ev, object, index)));
  } else if (const auto* attribute = node.target->dynCast<ast::Attribute>()) {
    const Value object = evaluate(ev, frame, attribute->object);
    at(ev, frame, attribute->span);
    setAttribute(ev, object, attribute->name, update(getAttribute(ev, object, attribute->name)));
  } else {
    assign(ev, frame, node.target, update(evaluate(ev, frame, node.target)));
  }
}

void recordFieldAnnotation(Evaluator& ev, Frame& frame, Symbol name, const ast::Expr* expr) {
  auto* contents = unwrap(frame.classNamespace).as<Dict>();
  const Value key = makeStr(ev, "__annotations__");
  Value annotations = findItem(ev, contents, key);
  if (!annotations.isBound()) insertItem(ev, contents, key, annotations = makeDict(ev));
  Value annotation = frame.annotationsAsText ? Value() : tryAnnotation(ev, frame, expr);
  if (!annotation.isBound())
    annotation = makeStr(ev, ev.session.workspace.sources.text(expr->span));
  setItem(ev, annotations, makeStr(ev, name.str()), annotation);
}

void executeAnnAssign(Evaluator& ev, Frame& frame, const ast::AnnAssign& node) {
  if (node.value) executeAssign(ev, frame, node, node.target, node.value);
  const auto* name = node.target->dynCast<ast::Name>();
  if (name && frame.className) recordFieldAnnotation(ev, frame, name->symbol, node.annotation);
}

void executeAssert(Evaluator& ev, Frame& frame, const ast::Assert& node) {
  const Value test = staticValue(ev, evaluateCondition(ev, frame, node.condition));
  at(ev, frame, node.condition->span);
  if (test.isUnknown()) {
    reportSkipped(ev, test, "this assertion");
    return;
  }
  if (test.isDynamic())
    rejectDynamic(ev, test, "not-constexpr",
                  "`assert` is checked at compile time, but this is a run-time value",
                  "use `cutec.require(condition, message)` to check it when the entry is called");
  if (test.asBool()) return;
  ValueVector message;
  if (node.message) message.push_back(evaluate(ev, frame, node.message));
  at(ev, frame, node.span);
  raiseException(ev, known(call(ev, ev.types.assertionError, message)));
}

void checkNonlocal(Evaluator& ev, const Frame& frame, const ast::Nonlocal& node) {
  if (!frame.staged) return;
  for (const ast::Name* name : node.names) {
    const Frame* owner = &frame;
    for (unsigned depth = frame.names->bindings[name->id].depth; depth; --depth)
      owner = owner->parent;
    if (owner->staged) continue;
    report(ev, {.code = "nonlocal-capture",
                .message = fmt::format("`{}` belongs to a function that is not jit code, so jit "
                                       "code cannot write it",
                                       name->symbol),
                .help = "pass the value as an argument, and return the new one"});
  }
}

void bindTypeParameters(Evaluator& ev, Frame& frame,
                        llvm::ArrayRef<ast::TypeParameter> parameters) {
  // Stdlib's appear only in annotations, which it does not evaluate.
  if (!frame.isUser) return;
  for (const ast::TypeParameter& parameter : parameters) {
    const Value name = makeStr(ev, parameter.name->symbol.str());
    writeName(ev, frame, *parameter.name,
              call(ev, libraryValue(ev, "typing", "TypeVar"_sym), name));
  }
}

// A decorator that is unknown hides what it decorates.
template <class Definition>
void executeDefinition(Evaluator& ev, Frame& frame, const Definition& node,
                       llvm::function_ref<Value()> define) {
  ValueVector decorators;
  evaluateItems(ev, frame, node.decorators, decorators);
  bindTypeParameters(ev, frame, node.typeParameters);
  Value value = define();
  for (const auto [decorator, expr] : llvm::reverse(llvm::zip(decorators, node.decorators))) {
    at(ev, frame, expr->span);
    value = decorator.isUnknown() ? decorateWithUnknown(ev, decorator, value)
                                  : call(ev, decorator, value);
  }
  at(ev, frame, node.target->span);
  writeName(ev, frame, *node.target, value);
}

void executeTypeAlias(Evaluator& ev, Frame& frame, const ast::TypeAlias& node) {
  bindTypeParameters(ev, frame, node.typeParameters);
  const Value type = frame.isUser ? tryAnnotation(ev, frame, node.value) : Value();
  writeName(ev, frame, *node.target, type.isBound() ? type : ev.types.object);
}

// As in CuTe DSL, a number that a run-time branch updates is typed before either arm reads it.
void typeUpdatedNumbers(Evaluator& ev, Frame& frame, const ast::Node& node) {
  const auto update = [&](const ast::Expr* target) {
    const auto* name = target->dynCast<ast::Name>();
    const Value held = name ? peek(frame, name) : Value();
    if (!held.is(Kind::Int) && !held.is(Kind::Float) && !held.isLiteral()) return;
    // It still serves as a constant where that cannot change a result.
    ir::Value* typed = toTyped(ev, held).asDynamic();
    const bool staysLiteral = !computesOtherwiseIfStatic(typed);
    writeName(ev, frame, *name, Value::dynamic(typed, staysLiteral));
  };
  using enum ast::Kind;
  if (const auto* change = node.dynCast<ast::AugAssign>()) return update(change->target);
  if (const auto* assignment = node.dynCast<ast::Assign>()) {
    for (const ast::Expr* target : assignment->targets) {
      const auto* several = target->dynCast<ast::Tuple>();
      llvm::for_each(several ? several->items : ast::Exprs(target), update);
    }
  } else if (llvm::is_contained({If, While, For, With}, node.kind)) {
    ast::forEachChild(node, [&](const ast::Node& child) { typeUpdatedNumbers(ev, frame, child); });
  }
}

// For a statement that cannot run without an unknown's value.
Flow skip(Evaluator& ev, Frame& frame, const ast::Stmt* node, Value needed) {
  const Value unknown = noteUnknown(ev, needed);
  if (isStaging(ev)) dependOn(ev, unknown);
  forgetWrites(ev, frame, node, unknown);
  if (node->kind != ast::Kind::Raise) return Flow::Next;
  frame.result = unknown;
  return Flow::Return;
}

Flow executeIf(Evaluator& ev, Frame& frame, const ast::If& node) {
  const Value test = evaluateCondition(ev, frame, node.condition);
  if (test.is(Kind::Bool)) return execute(ev, frame, test.asBool() ? node.body : node.otherwise);
  // `branch` would throw to the same effect, which costs far more than the rest of such code.
  if (test.isUnknown() && !test.as<Unknown>()->surelyDynamic &&
      ev.session.doubts.branchDepth >= maxUnknownBranchDepth)
    return skip(ev, frame, &node, asDecider(ev, test));
  if (test.isDynamic() && frame.isUser) typeUpdatedNumbers(ev, frame, node);
  return branch(
      ev, {node.condition->span, &frame}, test, [&] { return execute(ev, frame, node.body); },
      [&] { return execute(ev, frame, node.otherwise); });
}

Flow leave(Evaluator& ev, const Frame& frame, const ast::Stmt& node, Flow flow) {
  if (frame.isUser) ev.session.running.exitSpan = node.span;
  return flow;
}

Flow dispatch(Evaluator& ev, Frame& frame, const ast::Stmt& node) {
  using enum ast::Kind;
  switch (node.kind) {
    case ExprStatement: executeExpression(ev, frame, node.as<ast::ExprStatement>().value); break;
    case Assign:
      executeAssign(ev, frame, node, node.as<ast::Assign>().targets, node.as<ast::Assign>().value);
      break;
    case AugAssign: executeAugAssign(ev, frame, node.as<ast::AugAssign>()); break;
    case AnnAssign: executeAnnAssign(ev, frame, node.as<ast::AnnAssign>()); break;
    case Delete:
      for (const ast::Expr* target : node.as<ast::Delete>().targets)
        deleteTarget(ev, frame, target);
      break;
    case Break: return leave(ev, frame, node, Flow::Break);
    case Continue: return leave(ev, frame, node, Flow::Continue);
    case Return: {
      const ast::Expr* value = node.as<ast::Return>().value;
      frame.result = value ? evaluate(ev, frame, value) : Value::none();
      return leave(ev, frame, node, Flow::Return);
    }
    case Raise: executeRaise(ev, frame, node.as<ast::Raise>());
    case Assert: executeAssert(ev, frame, node.as<ast::Assert>()); break;
    case Import:
    case ImportFrom: executeImport(ev, frame, node); break;
    case Global:
      if (frame.staged) reportGlobals(ev, node);
      break;
    case Nonlocal: checkNonlocal(ev, frame, node.as<ast::Nonlocal>()); break;
    case TypeAlias: executeTypeAlias(ev, frame, node.as<ast::TypeAlias>()); break;
    case If: return executeIf(ev, frame, node.as<ast::If>());
    case While: return executeWhile(ev, frame, node.as<ast::While>());
    case For: return executeFor(ev, frame, node.as<ast::For>());
    case With: return executeWith(ev, frame, node.as<ast::With>());
    case Try: return executeTry(ev, frame, node.as<ast::Try>());
    case Match: return executeMatch(ev, frame, node.as<ast::Match>());
    case FunctionDef: {
      const auto& definition = node.as<ast::FunctionDef>();
      executeDefinition(ev, frame, definition,
                        [&] { return makeFunction(ev, frame, definition.code); });
      break;
    }
    case ClassDef: {
      const auto& definition = node.as<ast::ClassDef>();
      executeDefinition(ev, frame, definition,
                        [&] { return executeClassBody(ev, frame, definition); });
      break;
    }
    default: break;
  }
  return Flow::Next;
}

Flow executeStatement(Evaluator& ev, Frame& frame, const ast::Stmt* node) {
  try {
    return dispatch(ev, frame, *node);
  } catch (const UnknownOperand& operand) {
    return skip(ev, frame, node, operand.unknown);
  } catch (const Abandoned& abandoned) {
    if (!frame.isUser) throw;
    forgetWrites(ev, frame, node, abandoned.unknown);
    return Flow::Next;
  }
}

// Reports an exception that nothing can catch, and goes on, so that one run finds every
// independent error.
Flow executeAndRecover(Evaluator& ev, Frame& frame, const ast::Stmt* node) {
  try {
    return executeStatement(ev, frame, node);
  } catch (const Raised& raised) {
    const Value unknown = reportUncaught(ev, raised);
    forgetWrites(ev, frame, node, unknown);
    const bool inOwnRegion =
        !ev.session.regions.open.empty() && ev.session.regions.open.back().frame == &frame;
    const bool leaves = node->kind == ast::Kind::Raise || node->kind == ast::Kind::Assert ||
                        node->kind == ast::Kind::Return;
    if (!leaves || inOwnRegion) return Flow::Next;
    // What follows is not reached, or relies on it not having been raised.
    if (frame.uncertain.isBound() && !frame.mayHaveReturned) return Flow::Continue;
    frame.result = unknown;
    ev.session.running.exitSpan = {};
    return Flow::Return;
  }
}

}  // namespace

void reportGlobals(Evaluator& ev, const ast::Node& node) {
  const auto* declaration = node.dynCast<ast::Global>();
  if (!declaration) {
    ast::forEachChild(node, [&](const ast::Node& child) { reportGlobals(ev, child); });
    return;
  }
  report(ev, {.code = "global-variable",
              .span = node.span,
              .message = fmt::format("a jit function cannot declare `{}` global",
                                     declaration->names[0]->symbol),
              .help = "pass the value as an argument, and write results to a tensor"});
}

Flow execute(Evaluator& ev, Frame& frame, ast::Body body) {
  const bool recovers =
      frame.isUser && (frame.staged || !frame.parent) && !ev.session.running.handlerDepth;
  for (const ast::Stmt* statement : body) {
    ev.step();
    at(ev, frame, statement->span);
    if (Observer* observer = observerOf(ev, frame)) [[unlikely]]
      observer->reached(ev, frame, *statement);
    const auto run = [&] {
      return recovers ? executeAndRecover(ev, frame, statement)
                      : executeStatement(ev, frame, statement);
    };
    const bool isInDoubt =
        frame.uncertain.isBound() ||
        (frame.isUser && ev.session.doubts.catching != Doubts::Catching::Nothing);
    const Flow flow = isInDoubt ? executeInDoubt(ev, frame, statement, run) : run();
    if (flow != Flow::Next) return flow;
  }
  return Flow::Next;
}

}  // namespace cutec::sema
