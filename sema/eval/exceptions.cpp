// Raising, catching and reporting exceptions: `raise`, `try` and `with`.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"
#include "sema/eval/regions.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

// Whether an `except` clause of this type, or tuple of types, takes the class.
bool catches(Evaluator& ev, Value type, const Class* raised) {
  if (const auto* tuple = type.as<Tuple>())
    return llvm::any_of(tuple->items, [&](Value item) { return catches(ev, item, raised); });
  return type.is(Kind::Class) && raised->derivesFrom(type.as<Class>());
}

// A handler that only rewords an ImportError does not catch it.
bool raisesImportError(Evaluator& ev, Frame& frame, const ast::Handler& handler) {
  const auto* last = handler.body.back()->dynCast<ast::Raise>();
  // What only a package's `__init__` imports may need a module that the kernel does not.
  if (!last || !last->exception || ev.session.reports.holdsErrors) return last != nullptr;
  const auto* made = last->exception->dynCast<ast::Call>();
  const auto* type = made && made->callee->kind == ast::Kind::Name
                         ? tryAnnotation(ev, frame, made->callee).as<Class>()
                         : nullptr;
  return type && type->derivesFrom(ev.types.importError);
}

bool catchesImportError(Evaluator& ev, Frame& frame, const ast::Try& node) {
  return llvm::any_of(node.handlers, [&](const ast::Handler& handler) {
    const bool applies = !handler.type || catches(ev, tryAnnotation(ev, frame, handler.type),
                                                  ev.types.moduleNotFoundError);
    return applies && !raisesImportError(ev, frame, handler);
  });
}

// Runs `body` as the handler of `raised`.
Flow whileHandling(Evaluator& ev, const Raised& raised, llvm::function_ref<Flow()> body) {
  const size_t depth = ev.session.running.handling.size();
  ev.session.running.handling.push_back(raised);
  // A generator that yields from a handler leaves its entry, so cut rather than pop.
  const auto done = llvm::make_scope_exit([&] {
    if (ev.session.running.handling.size() > depth) ev.session.running.handling.resize(depth);
  });
  return body();
}

// While it lives, an unknown that may raise puts the statements after it in doubt.
class Swallowing {
 public:
  Swallowing(Session& session, Doubts::Catching kind)
      : session_(session),
        isActive_(kind != Doubts::Catching::Nothing),
        outer_(std::exchange(session.doubts.catching, std::max(session.doubts.catching, kind))),
        earlier_(isActive_ && outer_ == Doubts::Catching::Nothing
                     ? std::exchange(session.doubts.mayHaveRaised, {})
                     : Value()) {}
  Swallowing(const Swallowing&) = delete;
  ~Swallowing() {
    session_.doubts.catching = outer_;
    if (isActive_ && outer_ == Doubts::Catching::Nothing) session_.doubts.mayHaveRaised = earlier_;
  }

  // The unknown that may have raised, or Unbound.
  Value doubt() const { return isActive_ ? session_.doubts.mayHaveRaised : Value(); }

 private:
  Session& session_;
  bool isActive_;
  Doubts::Catching outer_;
  Value earlier_;
};

bool onlyRaises(const ast::Handler& handler) {
  return handler.body.back()->kind == ast::Kind::Raise;
}

Doubts::Catching swallowedBy(Evaluator& ev, Frame& frame, const ast::Try& node) {
  using enum Doubts::Catching;
  Doubts::Catching widest = Nothing;
  if (!frame.isUser) return widest;
  for (const ast::Handler& handler : node.handlers) {
    if (onlyRaises(handler)) continue;
    const auto* type = handler.type ? tryAnnotation(ev, frame, handler.type).as<Class>() : nullptr;
    widest =
        std::max(widest, type && type->derivesFrom(ev.types.importError) ? ImportErrors : Anything);
  }
  return widest;
}

bool returnsValue(const ast::Node& node) {
  if (const auto* exit = node.dynCast<ast::Return>()) {
    const auto* constant = exit->value ? exit->value->dynCast<ast::Constant>() : nullptr;
    return exit->value && (!constant || constant->which == ast::Constant::True);
  }
  return ast::anyChild(node, returnsValue);
}

Doubts::Catching swallowedBy(Evaluator& ev, const Frame& frame, const Class& manager) {
  const auto* exit = manager.lookup("__exit__"_sym).as<Function>();
  const bool swallows =
      frame.isUser && !frame.generator && exit &&
      llvm::any_of(bodyOf(ev, *exit).statements, [](auto* each) { return returnsValue(*each); });
  return swallows ? Doubts::Catching::Anything : Doubts::Catching::Nothing;
}

Flow runHandler(Evaluator& ev, Frame& frame, const ast::Handler& handler, const Raised& raised) {
  if (handler.target) writeName(ev, frame, *handler.target, raised.exception, true);
  const Flow flow = whileHandling(ev, raised, [&] { return execute(ev, frame, handler.body); });
  if (handler.target && !frame.className) writeName(ev, frame, *handler.target, {}, true);
  return flow;
}

// Any of the handlers may have run in place of `rest`.
Flow handleUnknown(Evaluator& ev, Frame& frame, llvm::ArrayRef<ast::Handler> handlers, Value doubt,
                   llvm::function_ref<Flow()> rest) {
  if (handlers.empty()) return rest();
  const auto others = [&] { return handleUnknown(ev, frame, handlers.drop_front(), doubt, rest); };
  if (onlyRaises(handlers[0])) return others();
  const auto handle = [&] {
    if (handlers[0].target) writeName(ev, frame, *handlers[0].target, doubt, true);
    return execute(ev, frame, handlers[0].body);
  };
  return branchOnUnknown(ev, &frame, doubt, handle, others);
}

Flow executeHandlers(Evaluator& ev, Frame& frame, const ast::Try& node) {
  if (node.handlers.empty()) return execute(ev, frame, node.body);
  Flow flow = Flow::Next;
  std::optional<Raised> raised;
  Value doubt;
  {
    const Swallowing swallowing(ev.session, swallowedBy(ev, frame, node));
    raised = attempt(ev, [&] {
      const bool expectsImportError = frame.isUser && catchesImportError(ev, frame, node);
      const llvm::SaveAndRestore handlers(frame.catchesImportError,
                                          frame.catchesImportError || expectsImportError);
      flow = execute(ev, frame, node.body);
    });
    doubt = swallowing.doubt();
  }
  const Value result = frame.result;
  const auto finish = [&] {
    frame.result = result;
    if (!raised) return flow == Flow::Next ? execute(ev, frame, node.otherwise) : flow;
    const Class* type = typeOf(ev, raised->exception);
    for (const ast::Handler& handler : node.handlers)
      if (!handler.type || catches(ev, evaluate(ev, frame, handler.type), type))
        return runHandler(ev, frame, handler, *raised);
    throw Raised(*raised);
  };
  return doubt.isBound() ? handleUnknown(ev, frame, node.handlers, doubt, finish) : finish();
}

DiagnosticCode uncaughtCode(Evaluator& ev, const Raised& raised) {
  const Class* type = typeOf(ev, raised.exception);
  if (const auto* code = type->lookup("__cutec_code__"_sym).as<Str>())
    return DiagnosticCode::find(code->text).value_or(DiagnosticCode("exception"));
  if (!raised.fromLibrary) return "exception";
  if (type->derivesFrom(ev.types.notImplementedError)) return "unsupported";
  return "invalid-argument";
}

bool isSuccessfulExit(Evaluator& ev, Value exception) {
  if (!typeOf(ev, exception)->derivesFrom(ev.types.systemExit)) return false;
  const Value code = findAttribute(ev, exception, "code"_sym);
  if (code.isUnknown()) reportSkipped(ev, code, "this exit");
  return !code.isGiven() || code.isUnknown() || (code.isSmallInt() && code.asInt() == 0);
}

}  // namespace

Value toException(Evaluator& ev, Value value) {
  if (known(value).is(Kind::Class)) value = known(call(ev, value));
  if (!typeOf(ev, value)->derivesFrom(ev.types.baseException))
    raise(ev, ev.types.typeError, "exceptions must derive from BaseException");
  return value;
}

Raised prepare(Evaluator& ev, Value exception) {
  ev.step(unwindingSteps);
  const Session& session = ev.session;
  if (!session.running.handling.empty() &&
      !session.running.handling.back().exception.same(exception))
    if (auto* instance = exception.as<Instance>())
      instance->init("__context__"_sym, session.running.handling.back().exception);
  const bool fromLibrary =
      ev.session.running.inPrimitive ||
      (session.running.frame && session.running.frame->module->isKernelLibrary);
  return {exception, ev.builder.span, callChain(ev), fromLibrary};
}

std::optional<Raised> attempt(Evaluator& ev, llvm::function_ref<void()> body) {
  ++ev.session.running.handlerDepth;
  const auto done = llvm::make_scope_exit([&] { --ev.session.running.handlerDepth; });
  // Handlers run after the C++ catch block has ended, because a generator may yield from one.
  try {
    body();
  } catch (Raised& raised) {
    return std::move(raised);
  }
  return std::nullopt;
}

Value catching(Evaluator& ev, Class* type, llvm::function_ref<void()> body) {
  const std::optional<Raised> raised = attempt(ev, body);
  if (!raised) return {};
  if (!typeOf(ev, raised->exception)->derivesFrom(type)) throw Raised(*raised);
  return raised->exception;
}

void executeRaise(Evaluator& ev, Frame& frame, const ast::Raise& node) {
  if (!node.exception) {
    if (ev.session.running.handling.empty())
      raise(ev, ev.types.runtimeError, "No active exception to reraise");
    throw Raised(ev.session.running.handling.back());
  }
  Value exception = evaluate(ev, frame, node.exception);
  // An unknown message must not make the exception itself unknown.
  if (exception.isUnknown()) exception = ev.types.exception;
  exception = toException(ev, exception);
  if (node.cause) {
    const Value cause = evaluate(ev, frame, node.cause);
    exception.as<Instance>()->init("__cause__"_sym,
                                   cause.isNone() ? cause : toException(ev, cause));
  }
  at(ev, frame, node.span);
  Raised raised = prepare(ev, exception);
  raised.frame = &frame;
  throw Raised(std::move(raised));
}

Flow executeTry(Evaluator& ev, Frame& frame, const ast::Try& node) {
  if (node.isStar) rejectUnsupported(ev, "`except*`");
  if (node.finally.empty()) return executeHandlers(ev, frame, node);
  Flow flow = Flow::Next;
  const auto raised = attempt(ev, [&] { flow = executeHandlers(ev, frame, node); });
  const Value result = frame.result;
  const auto finally = [&] { return execute(ev, frame, node.finally); };
  const Flow finalFlow = raised ? whileHandling(ev, *raised, finally) : finally();
  if (finalFlow != Flow::Next) return finalFlow;
  if (raised) throw Raised(*raised);
  frame.result = result;
  return flow;
}

Flow executeWith(Evaluator& ev, Frame& frame, const ast::With& node, size_t firstItem) {
  if (node.isAsync) rejectUnsupported(ev, "`async with`");
  if (firstItem == node.items.size()) return execute(ev, frame, node.body);
  ev.checkStack();
  const ast::WithItem& item = node.items[firstItem];
  const auto enter = [&](Value entered) {
    if (item.target) assign(ev, frame, item.target, entered);
    return executeWith(ev, frame, node, firstItem + 1);
  };
  const Value manager = evaluate(ev, frame, item.manager);
  at(ev, frame, item.manager->span);
  if (manager.isUnknown()) return enter(callUnknown(ev, manager, {}, {}));
  if (const Value test = callSpecial(ev, manager, "__region__"_sym); test.isBound()) {
    return branch(
        ev, {item.manager->span, &frame}, test.isUnknown() ? test : condition(ev, test),
        [&] { return enter(manager); }, [] { return Flow::Next; });
  }

  const Class* type = typeOf(ev, manager);
  if (type->lookup("__while__"_sym).isBound()) {
    if (!isStaging(ev))
      raise(ev, ev.types.runtimeError, "a run-time loop needs jit code around it");
    whileRegion(
        ev, {item.manager->span, &frame},
        [&] { return condition(ev, callSpecial(ev, manager, "__while__"_sym)); },
        [&] {
          checkNoExit(ev, enter(callSpecial(ev, manager, "__enter__"_sym)));
          at(ev, frame, item.manager->span);
          callSpecial(ev, manager, "__end_iteration__"_sym);
        });
    return Flow::Next;
  }
  if (!type->lookup("__enter__"_sym).isBound() || !type->lookup("__exit__"_sym).isBound())
    raise(ev, ev.types.typeError, "'{}' object does not support the context manager protocol",
          type->name);
  const Value entered = callSpecial(ev, manager, "__enter__"_sym);
  Flow flow = Flow::Next;
  Value doubt;
  const auto raised = attempt(ev, [&] {
    const Swallowing swallowing(ev.session, swallowedBy(ev, frame, *type));
    flow = enter(entered);
    doubt = swallowing.doubt();
  });
  if (doubt.isBound() && flow != Flow::Next)
    flow = branchOnUnknown(ev, &frame, doubt, [&] { return flow; }, [] { return Flow::Next; });
  at(ev, frame, item.manager->span);
  const Value none = Value::none();
  if (!raised) {
    callSpecial(ev, manager, "__exit__"_sym, {none, none, none});
    return flow;
  }
  return whileHandling(ev, *raised, [&] {
    const Value exception = raised->exception;
    const Value swallowed =
        callSpecial(ev, manager, "__exit__"_sym, {typeOf(ev, exception), exception, none});
    if (!truth(ev, swallowed)) throw Raised(*raised);
    return Flow::Next;
  });
}

Value reportUncaught(Evaluator& ev, const Raised& raised) {
  if (!ev.session.uncalled.isChecking && !ev.session.reports.holdsErrors &&
      isSuccessfulExit(ev, raised.exception))
    throw Stop{};
  std::string text;
  try {
    const llvm::SaveAndRestore shows(ev.showsUnknowns, true);
    attempt(ev, [&] { text = strOf(ev, raised.exception); });
  } catch (const UnknownOperand&) {
    text.clear();
  }
  Diagnostic diagnostic{.code = uncaughtCode(ev, raised), .span = raised.span, .message = text};
  if (diagnostic.code == "exception" || text.empty())
    diagnostic.message =
        fmt::format("{}{}{}", typeName(ev, raised.exception), text.empty() ? "" : ": ", text);

  const auto& regions = ev.session.regions.open;
  if (raised.frame && !regions.empty() && regions.back().frame == raised.frame) {
    diagnostic.code = "early-exit";
    diagnostic.message = "`raise` cannot leave a run-time branch or loop";
    diagnostic.notes.push_back({regions.back().span, "this is decided at run time"});
    diagnostic.help =
        "exceptions exist only at compile time: test a static condition, or use "
        "`cutec.require(condition, message)` in the entry";
  } else if (ev.session.uncalled.isChecking && raised.frame && !raised.fromLibrary &&
             diagnostic.code == "exception") {
    // A function that only raises, such as an abstract method, is fine until it is called.
    return makeUnknown(ev, Unknown::Unspecialised);
  }
  llvm::append_range(diagnostic.notes, raised.callers);
  if (ev.session.options.askPython && diagnostic.code != "early-exit" && !hasFailed(ev))
    runDetached(ev, [&] {
      const Value note = libraryValue(ev, "cutec._python", "note_exception"_sym);
      attempt(ev, [&] { call(ev, note, raised.exception); });
    });
  // The program's own `raise` would end the import under Python too.
  const bool isOwn = raised.frame && static_cast<const Frame*>(raised.frame)->isUser;
  const llvm::SaveAndRestore holds(ev.session.reports.holdsErrors,
                                   ev.session.reports.holdsErrors && !isOwn);
  return emit(ev, std::move(diagnostic));
}

}  // namespace cutec::sema
