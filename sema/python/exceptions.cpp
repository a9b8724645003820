// The builtin exception classes.
#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

struct ExceptionSpec {
  // Its base is the nearest entry above it that is one level shallower.
  size_t depth;
  const char* name;
  Class* Types::* slot = nullptr;
};

constexpr ExceptionSpec exceptionSpecs[] = {
    {0, "BaseException", &Types::baseException},
    {1, "GeneratorExit", &Types::generatorExit},
    {1, "KeyboardInterrupt"},
    {1, "SystemExit", &Types::systemExit},
    {1, "Exception", &Types::exception},
    {2, "ArithmeticError"},
    {3, "FloatingPointError"},
    {3, "OverflowError", &Types::overflowError},
    {3, "ZeroDivisionError", &Types::zeroDivisionError},
    {2, "AssertionError", &Types::assertionError},
    {2, "AttributeError", &Types::attributeError},
    {2, "BufferError"},
    {2, "EOFError"},
    {2, "ImportError", &Types::importError},
    {3, "ModuleNotFoundError", &Types::moduleNotFoundError},
    {2, "LookupError"},
    {3, "IndexError", &Types::indexError},
    {3, "KeyError", &Types::keyError},
    {2, "MemoryError"},
    {2, "NameError", &Types::nameError},
    {3, "UnboundLocalError", &Types::unboundLocalError},
    {2, "OSError"},
    {3, "FileExistsError"},
    {3, "FileNotFoundError"},
    {3, "PermissionError"},
    {3, "TimeoutError"},
    {2, "RuntimeError", &Types::runtimeError},
    {3, "NotImplementedError", &Types::notImplementedError},
    {3, "RecursionError"},
    {2, "StopIteration", &Types::stopIteration},
    {2, "SyntaxError"},
    {2, "SystemError"},
    {2, "TypeError", &Types::typeError},
    {2, "ValueError", &Types::valueError},
    {3, "UnicodeError"},
    {2, "Warning"},
    {3, "DeprecationWarning"},
    {3, "FutureWarning"},
    {3, "ImportWarning"},
    {3, "PendingDeprecationWarning"},
    {3, "ResourceWarning"},
    {3, "RuntimeWarning"},
    {3, "SyntaxWarning"},
    {3, "UserWarning"},
};

Value newException(Evaluator& ev, const Args& args) {
  auto* type = args[0].as<Class>();
  if (!type || !type->derivesFrom(ev.types.baseException))
    raiseMessage(ev, ev.types.typeError, "BaseException.__new__ needs an exception class");
  auto* exception = ev.make<Instance>();
  exception->type = type;
  exception->init("args"_sym, makeTuple(ev, args.rest));
  return exception;
}

Value initException(Evaluator& ev, const Args& args) {
  auto* self = selfAs<Instance>(ev, args);
  ev.journal.write(self, self->slotFor("args"_sym), makeTuple(ev, args.rest));
  return Value::none();
}

Value initImportError(Evaluator& ev, const Args& args) {
  if (args[1].isBound()) ev.setAttribute(args[0], "name"_sym, args[1]);
  return initException(ev, args);
}

ValueVector argumentsOf(Evaluator& ev, const Args& args) {
  return collect(ev, ev.getAttribute(args[0], "args"_sym));
}

template <std::string (*Show)(Evaluator&, Value)>
Value message(Evaluator& ev, const Args& args) {
  const ValueVector parts = argumentsOf(ev, args);
  if (parts.empty()) return viewStr(ev, "");
  return makeStr(ev, Show(ev, parts.size() == 1 ? parts[0] : makeTuple(ev, parts)));
}

Value repr(Evaluator& ev, const Args& args) {
  const std::string list = reprOf(ev, makeList(ev, argumentsOf(ev, args)));
  return makeStr(ev, fmt::format("{}({})", typeName(ev, args[0]), list.substr(1, list.size() - 2)));
}

Value firstArgument(Evaluator& ev, const Args& args) {
  const ValueVector parts = argumentsOf(ev, args);
  return parts.empty() ? Value::none() : parts[0];
}

Value addNote(Evaluator& ev, const Args& args) {
  const Value notes = orElse(ev.findAttribute(args[0], "__notes__"_sym), makeList(ev));
  ev.setAttribute(args[0], "__notes__"_sym,
                  binary(ev, BinaryOp::Add, notes, makeList(ev, {args[1]})));
  return Value::none();
}

}  // namespace

void makeExceptionTypes(Evaluator& ev) {
  llvm::SmallVector<Class*> ancestors;
  for (const auto& [depth, name, slot] : exceptionSpecs) {
    ancestors.truncate(depth);
    Class* type = makeBuiltinClass(ev, name, depth == 0 ? nullptr : ancestors.back());
    ancestors.push_back(type);
    ev.builtins->init(type->name, type);
    if (slot) ev.types.*slot = type;
  }
  ev.builtins->init("IOError"_sym, ev.builtins->get("OSError"_sym));
}

void defineExceptionMethods(Evaluator& ev) {
  const Types& types = ev.types;
  defineMethods(ev, types.baseException,
                {{"__new__", "cls, /, *args, **keywords", newException, OnUnknown::Accept},
                 {"__init__", "self, /, *args", initException, OnUnknown::Accept},
                 {"__str__", "self", message<strOf>},
                 {"__repr__", "self", repr},
                 {"add_note", "self, note", addNote},
                 {"with_traceback", "self, traceback",
                  [](Evaluator&, const Args& args) { return args[0]; }}});
  for (const Symbol name : {"__cause__"_sym, "__context__"_sym, "__traceback__"_sym})
    types.baseException->init(name, Value::none());
  types.baseException->init("__suppress_context__"_sym, Value::boolean(false));
  defineMethods(ev, types.keyError, {{"__str__", "self", message<reprOf>}});
  defineMethods(ev, types.importError,
                {{"__init__", "self, /, *args, name=, path=", initImportError, OnUnknown::Accept}});
  types.importError->init("name"_sym, Value::none());
  defineProperties(ev, types.stopIteration, {{"value", "self", firstArgument}});
  defineProperties(ev, types.systemExit, {{"code", "self", firstArgument}});
}

}  // namespace cutec::sema::python
