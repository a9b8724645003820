// Defines and calls the functions that C++ implements.
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/eval/walk.h"

namespace cutec::sema {

struct ParameterList {
  struct Parameter {
    Symbol name;
    bool optional;
  };
  llvm::ArrayRef<Parameter> named;
  size_t positionalOnly = 0;
  size_t positional = 0;
  bool takesRest = false;
  bool takesKeywords = false;
};

namespace {

const ParameterList* parseSignature(Evaluator& ev, llvm::StringRef signature) {
  auto* list = new (ev.heap.arena()) ParameterList;
  llvm::SmallVector<ParameterList::Parameter> named;
  bool keywordOnly = false;
  for (llvm::StringRef word : llvm::split(signature, ',')) {
    word = word.trim();
    if (word == "/") {
      list->positionalOnly = named.size();
    } else if (word.starts_with("**")) {
      list->takesKeywords = true;
    } else if (word.starts_with("*")) {
      list->takesRest = word.size() > 1;
      keywordOnly = true;
    } else if (!word.empty()) {
      const bool optional = word.consume_back("=");
      named.push_back({Symbol(word), optional});
      list->positional += !keywordOnly;
    }
  }
  list->named = llvm::ArrayRef(named).copy(ev.heap.arena());
  return list;
}

void bindKeyword(Evaluator& ev, const Native& native, const Keyword& keyword, ValueVector& named,
                 llvm::SmallVectorImpl<Keyword>& extra) {
  const ParameterList& list = *native.parameters;
  for (size_t i = list.positionalOnly; i < named.size(); ++i) {
    if (list.named[i].name != keyword.name) continue;
    if (named[i].isBound())
      raise(ev, ev.types.typeError, "{}() got multiple values for argument '{}'", native.name,
            keyword.name);
    named[i] = keyword.value;
    return;
  }
  if (!list.takesKeywords) {
    const auto names = llvm::map_to_vector(list.named, [](auto& p) { return p.name; });
    raise(ev, ev.types.typeError, "{}() got an unexpected keyword argument '{}'{}", native.name,
          keyword.name, asNextSentence(suggestion(keyword.name.str(), names)));
  }
  extra.push_back(keyword);
}

// A method may assume that `self` is what its class says.
void checkReceiver(Evaluator& ev, const Native& native, Values positional) {
  Class* owner = native.owner;
  if (!positional.empty() && typeOf(ev, positional[0])->derivesFrom(owner)) return;
  raise(ev, ev.types.typeError, "method '{}' needs a '{}' object", native.name, owner->name);
}

// `tuple.__new__(Point, …)` gives a Point that wraps the tuple.
Value callConstructor(Evaluator& ev, Native& native, Class* owner, Values positional,
                      Keywords keywords) {
  auto* type = positional.empty() ? nullptr : known(positional[0]).as<Class>();
  const bool isOtherBuiltin = type && type->isBuiltin && type != owner &&
                              owner != ev.types.object &&
                              !type->derivesFrom(ev.types.baseException);
  if (!type || !type->derivesFrom(owner) || isOtherBuiltin)
    raise(ev, ev.types.typeError, "{0}.__new__ needs a subclass of {0}", owner->name);
  const Value made = callNative(ev, native, positional, keywords);
  if (type == owner || made.isUnknown() || typeOf(ev, made) != owner) return made;
  Instance* instance = makeInstance(ev, type);
  instance->base = made;
  return instance;
}

// The result may be an item of an argument, and a function among them may have been called.
Value skipCall(Evaluator& ev, const Native& native, Value unknown, Values positional,
               Keywords keywords) {
  unknown = withDynamic(ev, noteUnknown(ev, unknown), false);
  if (native.onUnknown == OnUnknown::Report) dependOn(ev, unknown);
  if (native.isPrimitive || unknown.as<Unknown>()->origin != Unknown::Missing) return unknown;
  ValueVector functions;
  ValueVector items;
  const auto sort = [&](Value value) {
    const bool isFunction = value.is(Kind::Function) || value.is(Kind::Method);
    if (isFunction && !native.owner) return functions.push_back(value);
    const auto* cells =
        value.is(Kind::Class) || value.is(Kind::Module) ? nullptr : value.as<Cells>();
    llvm::append_range(items, cells ? Values(cells->items) : Values(value));
  };
  llvm::for_each(positional, sort);
  for (const Keyword& keyword : keywords) sort(keyword.value);
  if (!functions.empty()) unknown = expose(ev, unknown, functions);
  return reaching(ev, unknown, items);
}

Value describe(Evaluator& ev, Descriptor::Form form, Value function) {
  auto* descriptor = ev.make<Descriptor>();
  descriptor->form = form;
  descriptor->function = function;
  return descriptor;
}

Native* makeMethod(Evaluator& ev, Class* owner, const NativeSpec& spec) {
  Native* native = makeNative(ev, spec);
  native->owner = owner;
  return native;
}

Value makeConstructor(Evaluator& ev, Class* owner, const NativeSpec& spec) {
  static constexpr NativeSpec checked{"__new__", "native, /, *arguments, **keywords",
                                      [](Evaluator& ev, const Args& args) {
                                        const Values closure = args[0].as<Tuple>()->items;
                                        return callConstructor(ev, *closure[0].as<Native>(),
                                                               closure[1].as<Class>(), args.rest,
                                                               args.keywords);
                                      },
                                      OnUnknown::Accept};
  auto* method = ev.make<Method>();
  method->function = makeNative(ev, checked);
  Native* constructor = makeNative(ev, spec);
  constructor->name = owner->name;
  method->self = makeTuple(ev, {constructor, owner});
  return method;
}

}  // namespace

Native* makeNative(Evaluator& ev, const NativeSpec& spec) {
  auto* native = ev.make<Native>();
  native->name = Symbol(spec.name);
  native->function = spec.function;
  native->onUnknown = spec.onUnknown;
  native->signature = spec.signature;
  return native;
}

void defineFunctions(Evaluator& ev, Table* owner, llvm::ArrayRef<NativeSpec> specs) {
  for (const NativeSpec& spec : specs) {
    Native* native = makeNative(ev, spec);
    owner->init(native->name, native);
  }
}

void defineMethods(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs) {
  for (const NativeSpec& spec : specs) {
    if (llvm::StringRef(spec.name) == "__new__") {
      owner->init("__new__"_sym, makeConstructor(ev, owner, spec));
    } else {
      Native* native = makeMethod(ev, owner, spec);
      owner->init(native->name, native);
    }
  }
}

void defineClassMethods(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs) {
  for (const NativeSpec& spec : specs)
    owner->init(Symbol(spec.name), describe(ev, Descriptor::ClassMethod, makeNative(ev, spec)));
}

void defineProperties(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs) {
  for (const NativeSpec& spec : specs)
    owner->init(Symbol(spec.name), describe(ev, Descriptor::Property, makeMethod(ev, owner, spec)));
}

Class* makeBuiltinClass(Evaluator& ev, llvm::StringRef name, Class* base) {
  if (!base) base = ev.types.object;
  auto* type = ev.make<Class>();
  type->type = ev.types.type;
  type->name = Symbol(name);
  type->isBuiltin = true;
  type->mro.push_back(type);
  if (base) {
    type->bases.push_back(base);
    type->mro.append(base->mro);
  }
  return type;
}

Value callNative(Evaluator& ev, Native& native, Values positional, Keywords keywords) {
  if (!native.parameters) native.parameters = parseSignature(ev, native.signature);
  const ParameterList& list = *native.parameters;

  if (native.onUnknown != OnUnknown::Accept) {
    Value unknown;
    const auto look = [&](Value value) {
      if (const Value found = unknownIn(value); found.isBound()) unknown = found;
    };
    llvm::for_each(positional, look);
    for (const Keyword& keyword : keywords) look(keyword.value);
    if (unknown.isBound()) return skipCall(ev, native, unknown, positional, keywords);
  }
  const llvm::SaveAndRestore primitive(ev.session.inPrimitive,
                                       native.isPrimitive || ev.session.inPrimitive);
  constexpr int64_t primitiveSteps = 80;
  if (native.isPrimitive) ev.step(primitiveSteps);
  if (native.owner) checkReceiver(ev, native, positional);
  if (positional.size() > list.positional && !list.takesRest)
    raise(ev, ev.types.typeError, "{}() takes at most {} positional arguments, but {} were given",
          native.name, list.positional, positional.size());

  Args args{positional.take_front(list.positional)};
  args.rest = positional.drop_front(args.named.size());
  ValueVector named;
  llvm::SmallVector<Keyword, 4> extra;
  if (args.named.size() < list.named.size() || !keywords.empty()) {
    named.assign(args.named.begin(), args.named.end());
    named.resize(list.named.size());
    for (const Keyword& keyword : keywords) bindKeyword(ev, native, keyword, named, extra);
    for (const auto [value, parameter] : llvm::zip(named, list.named))
      if (!value.isBound() && !parameter.optional)
        raise(ev, ev.types.typeError, "{}() is missing the argument '{}'", native.name,
              parameter.name);
    args.named = named;
    args.keywords = extra;
  }

  if (native.onUnknown != OnUnknown::Report) return native.function(ev, args);
  ++ev.session.effects;
  try {
    return native.function(ev, args);
  } catch (const UnknownOperand& operand) {
    dependOn(ev, operand.unknown);
    return operand.unknown;
  }
}

}  // namespace cutec::sema
