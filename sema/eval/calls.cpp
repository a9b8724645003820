// Calls of any callable, and the binding of a function's arguments.
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/observer.h"
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

constexpr size_t maxCallDepth = 1000;

void bindKeyword(Evaluator& ev, const Function& function, const Keyword& keyword,
                 llvm::MutableArrayRef<Value> slots) {
  const auto parameters = function.code->parameters;
  for (const auto [index, parameter] : llvm::enumerate(parameters)) {
    if (parameter.name->symbol != keyword.name) continue;
    if (parameter.form != ast::Parameter::Normal && parameter.form != ast::Parameter::KeywordOnly)
      break;
    if (slots[index].isBound())
      raise(ev, ev.types.typeError, "{}() got multiple values for argument '{}'",
            qualifiedName(function), keyword.name);
    slots[index] = keyword.value;
    return;
  }
  if (function.varKeywords < 0) {
    const auto names = llvm::map_to_vector(parameters, [](auto& p) { return p.name->symbol; });
    raise(ev, ev.types.typeError, "{}() got an unexpected keyword argument '{}'{}",
          qualifiedName(function), keyword.name,
          asNextSentence(suggestion(keyword.name.str(), names)));
  }
  insertItem(ev, slots[function.varKeywords].as<Dict>(), makeStr(ev, keyword.name.str()),
             keyword.value);
}

// Library code has nothing to say about a value that is unknown for a reason already understood.
Value silentUnknownAmong(Evaluator& ev, Values arguments) {
  for (const Value argument : arguments) {
    const auto* unknown = argument.as<Unknown>();
    if (!unknown || unknown->origin == Unknown::Missing) continue;
    if (unknown->origin == Unknown::Stale) return noteUnknown(ev, argument);
    dependOn(ev, argument);
    return withDynamic(ev, argument, false);
  }
  return {};
}

// Whether a constructor of the library calls `frame` for its own object.
bool isBaseConstructor(const Session& session, const Frame& frame) {
  const Frame* caller = session.running.frame;
  const auto isConstructor = [](const Frame& each) {
    return !each.isUser && each.function && each.function->code->name == "__init__"_sym;
  };
  return caller && isConstructor(*caller) && isConstructor(frame) &&
         caller->items[0].same(frame.items[0]);
}

void checkConstexprParameters(Evaluator& ev, Function& function, Frame& frame) {
  for (const auto [index, parameter] : llvm::enumerate(function.code->parameters)) {
    Value& argument = frame.items[index];
    if (!parameter.annotation || !argument.isDynamic()) continue;
    const auto* type = annotationOf(ev, function, index).as<Class>();
    if (!type || !type->lookup("__cutec_constexpr__"_sym).isBound()) continue;
    if (argument.isLiteral() || isDeviceQuery(argument)) continue;
    try {
      rejectDynamic(
          ev, argument, "not-constexpr",
          fmt::format("`{}` is a `Constexpr` parameter of `{}`, but its argument is a "
                      "run-time `{}`",
                      parameter.name->symbol, function.code->name, typeName(ev, argument)),
          "pass a Python value, or remove the `Constexpr` annotation");
    } catch (const UnknownOperand& rejected) {
      argument = rejected.unknown;
    }
  }
}

// A recursion over a missing module's value takes every branch at every level. Two levels show all
// that it can write, so a third gives this unknown instead.
Value unknownRecursedOn(const Session& session, const Function& function, Values arguments) {
  if (!session.doubts.guard.isBound() || !function.enclosing->isUser) return {};
  const auto* missing = llvm::find_if(arguments, [](Value each) {
    return each.isUnknown() && each.as<Unknown>()->origin == Unknown::Missing;
  });
  if (missing == arguments.end()) return {};
  const auto isOwn = [&](const CallRecord& call) { return call.function == &function; };
  return llvm::count_if(session.running.calls, isOwn) >= 2 ? *missing : Value();
}

Value callEntry(Evaluator& ev, Function& function, Values positional, Keywords keywords) {
  const Value enter = libraryValue(ev, "cutec._entry", "call_entry"_sym);
  return callWithSelf(ev, enter, &function, positional, keywords);
}

Value callClass(Evaluator& ev, Class* type, Values positional, Keywords keywords) {
  if (type->dtype >= 0) {
    if (positional.size() != 1)
      raise(ev, ev.types.typeError, "{}() takes one number, but {} were given", type->name,
            positional.size());
    if (positional[0].isUnknown()) return withDynamic(ev, positional[0], true);
    return convert(ev, positional[0], static_cast<DType>(type->dtype));
  }
  if (type->type == ev.types.type) return instantiate(ev, type, positional, keywords);
  return callWithSelf(ev, type->type->lookup("__call__"_sym), type, positional, keywords);
}

void linkFrame(Evaluator& ev, Frame& frame, Frame& parent, const Resolution* names,
               const Scope* scope) {
  frame.kind = Kind::Frame;
  frame.birth = ev.journal.floor();
  frame.parent = &parent;
  frame.module = parent.module;
  frame.names = names;
  frame.scope = scope;
  frame.isUser = parent.isUser;
  frame.items.resize(scope->slots.size());
}

}  // namespace

void initFrame(Evaluator& ev, Frame& frame, Frame& parent, ast::ScopeId scope) {
  linkFrame(ev, frame, parent, parent.names, &parent.names->scopes[scope]);
  frame.staged = parent.staged;
}

void initCallFrame(Evaluator& ev, Frame& frame, Function& function, const FunctionBody& body) {
  linkFrame(ev, frame, *function.enclosing, body.names, body.scope);
  frame.function = &function;
  frame.staged = function.role != Function::Plain && !function.hasPlainBody;
}

void bindArguments(Evaluator& ev, const Function& function, Values positional, Keywords keywords,
                   llvm::MutableArrayRef<Value> slots) {
  const llvm::SaveAndRestore blame(
      ev.session.running.inPrimitive,
      ev.session.running.inPrimitive || function.enclosing->module->isKernelLibrary);
  const size_t direct = std::min<size_t>(positional.size(), function.positionalCount);
  for (size_t index = 0; index < direct; ++index) slots[index] = positional[index];
  if (function.varArgs >= 0) {
    slots[function.varArgs] = makeTuple(ev, positional.drop_front(direct));
  } else if (positional.size() > direct) {
    raise(ev, ev.types.typeError, "{}() takes {} positional argument{} but {} {} given",
          qualifiedName(function), direct, direct == 1 ? "" : "s", positional.size(),
          positional.size() == 1 ? "was" : "were");
  }
  if (function.varKeywords >= 0) slots[function.varKeywords] = makeDict(ev);
  for (const Keyword& keyword : keywords) bindKeyword(ev, function, keyword, slots);
  for (size_t index = direct; index < function.defaults.size(); ++index) {
    if (slots[index].isBound()) continue;
    slots[index] = function.defaults[index];
    if (!slots[index].isBound())
      raise(ev, ev.types.typeError, "{}() is missing the argument '{}'", qualifiedName(function),
            function.code->parameters[index].name->symbol);
  }
}

Value runFrame(Evaluator& ev, Frame& frame) {
  const Value outerGuard = ev.session.doubts.guard;
  const auto settle = llvm::make_scope_exit([&] {
    if (frame.uncertain.isBound()) settleUncertainty(ev, frame, outerGuard);
  });
  if (Observer* observer = observerOf(ev, frame)) [[unlikely]]
    for (const auto [parameter, value] : llvm::zip(frame.function->code->parameters, frame.items))
      observer->saw(ev, *parameter.name, value);
  Flow flow = Flow::Next;
  try {
    flow = execute(ev, frame, bodyOf(ev, *frame.function).statements);
  } catch (const Raised&) {
    if (!frame.mayHaveReturned || !frame.uncertain.isBound()) throw;
    // It raises only for the values of the unknown with which it did not return earlier.
    reportSkipped(ev, frame.uncertain, "this branch");
    if (isStaging(ev)) dependOn(ev, frame.uncertain);
    return noteUnknown(ev, frame.uncertain);
  }
  const Value result = flow == Flow::Return ? frame.result : Value::none();
  return frame.uncertain.isBound() ? reaching(ev, frame.uncertain, result) : result;
}

Value invoke(Evaluator& ev, Function& function, Values positional, Keywords keywords) {
  Session& session = ev.session;
  const ast::Code& code = *function.code;
  const FunctionBody body = bodyOf(ev, function);
  const Scope& scope = *body.scope;
  if (code.isAsync) rejectUnsupported(ev, "calling an `async` function");
  if (session.running.calls.size() >= maxCallDepth)
    stopAtLimit(
        ev, fmt::format("calls are nested more than {} deep", maxCallDepth),
        "calls are expanded at compile time, so a recursion must end on a static condition");
  ev.checkStack();
  ev.step(4);
  if (const Value unknown = unknownRecursedOn(session, function, positional); unknown.isBound())
    return callUnknown(ev, asDecider(ev, unknown), positional, keywords);

  // What a patch passes on to the function that it replaced is its own caller's doing.
  if (const auto& calls = session.running.calls;
      !calls.empty() && calls.back().function->replaced == &function)
    ev.builder.span = calls.back().site;

  Frame local;
  Frame& frame = scope.frameEscapes || scope.isGenerator ? *ev.make<Frame>() : local;
  initCallFrame(ev, frame, function, body);
  bindArguments(ev, function, positional, keywords, frame.items);

  if (frame.isUser) {
    if (!session.uncalled.isChecking && !session.doubts.guard.isBound())
      session.uncalled.called.insert(&code);
    // As in CuTe DSL, the annotation binds no call of one jit function by another.
    if (function.role == Function::Kernel) checkConstexprParameters(ev, function, frame);
  } else if (frame.module->isKernelLibrary) {
    const Values arguments = Values(frame.items).take_front(code.parameters.size());
    if (const Value unknown = silentUnknownAmong(ev, arguments); unknown.isBound()) {
      // The subclass's constructor must not finish an object that lacks its base's fields.
      if (isBaseConstructor(session, frame)) throw Abandoned{unknown};
      // A user's constructor goes on, with an object that is now unknown.
      if (code.name == "__init__"_sym && session.running.frame && session.running.frame->isUser &&
          !arguments.empty() && arguments[0].is(Kind::Instance))
        forgetAttributes(ev, arguments[0], unknown);
      return unknown;
    }
  }
  if (scope.isGenerator) return makeGenerator(ev, frame);

  const bool givesRaw =
      frame.module->buildsMlir && session.running.frame && session.running.frame->isUser;
  const ActiveCall active(ev, frame);
  const Value result = runFrame(ev, frame);
  return givesRaw ? result.asRaw() : result;
}

Value call(Evaluator& ev, Value callee, Values positional, const Keywords& keywords) {
  switch (callee.kind()) {
    case Kind::Function: {
      Function& function = *callee.as<Function>();
      if (function.role == Function::Jit && !isStaging(ev))
        return callEntry(ev, function, positional, keywords);
      return invoke(ev, function, positional, keywords);
    }
    case Kind::Native: return callNative(ev, *callee.as<Native>(), positional, keywords);
    case Kind::Method: {
      const Method& method = *callee.as<Method>();
      return callWithSelf(ev, method.function, method.self, positional, keywords);
    }
    case Kind::Class: return callClass(ev, callee.as<Class>(), positional, keywords);
    case Kind::Unknown: return callUnknown(ev, callee, positional, keywords);
    default: break;
  }
  Class* type = typeOf(ev, callee);
  const Value method = type->lookup("__call__"_sym);
  if (!method.isBound()) raise(ev, ev.types.typeError, "'{}' object is not callable", type->name);
  ev.checkStack();
  if (method.is(Kind::Function) || method.is(Kind::Native))
    return callWithSelf(ev, method, callee, positional, keywords);
  return call(ev, bindAttribute(ev, method, callee, type), positional, keywords);
}

Value callWithSelf(Evaluator& ev, Value callee, Value self, Values positional,
                   const Keywords& keywords) {
  ev.checkStack();
  ValueVector arguments;
  arguments.push_back(self);
  for (const Value argument : positional) arguments.push_back(argument);
  return call(ev, callee, arguments, keywords);
}

Value callSpecial(Evaluator& ev, Value self, Symbol name, Values arguments) {
  Class* type = typeOf(ev, self);
  const Value method = type->lookup(name);
  if (!method.isBound()) return {};
  if (method.is(Kind::Function) || (method.is(Kind::Native) && method.as<Native>()->owner))
    return callWithSelf(ev, method, self, arguments);
  return call(ev, bindAttribute(ev, method, self, type), arguments);
}

void noteCall(Evaluator& ev, const Function& function) {
  ir::Function* kernel = ev.builder.function();
  if (!kernel || !kernel->isKernel || function.role == Function::Kernel || !ev.builder.span) return;
  kernel->calls.push_back(
      {fmt::to_string(function.code->name), ev.builder.span, ev.builder.origin.call});
  ev.builder.origin.call = kernel->calls.size();
}

}  // namespace cutec::sema
