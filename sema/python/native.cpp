#include "sema/python/native.h"

#include "sema/python/evaluator.h"
#include "sema/python/protocols.h"

namespace cutec::sema {
namespace {

// `tuple.__new__(Point, …)` gives a Point that wraps the tuple.
Value callConstructor(Evaluator& ev, Native& native, Class* owner, Values positional,
                      Keywords keywords) {
  auto* type = positional.empty() ? nullptr : known(positional[0]).as<Class>();
  const bool isOtherBuiltin = type && type->isBuiltin && type != owner &&
                              owner != ev.types.object &&
                              !type->derivesFrom(ev.types.baseException);
  if (!type || !type->derivesFrom(owner) || isOtherBuiltin)
    raise(ev, ev.types.typeError, "{0}.__new__ needs a subclass of {0}", owner->name);
  const Value made = ev.call(&native, positional, keywords);
  if (type == owner || made.isUnknown() || typeOf(ev, made) != owner) return made;
  auto* instance = ev.make<Instance>();
  instance->type = type;
  instance->base = made;
  return instance;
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

}  // namespace cutec::sema
