#include "sema/eval/object_model.h"

#include <llvm/ADT/SmallVectorExtras.h>

#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

constexpr OnUnknown accept = OnUnknown::Accept;

Value nothing(Evaluator&, const Args&) { return Value::none(); }

Symbol nameArgument(Evaluator& ev, Value name) { return Symbol(toText(ev, name)); }

// The name in `setattr(object, name, …)`. If it is unknown, any attribute may have changed.
Symbol changedName(Evaluator& ev, const Args& args) {
  if (args[1].isUnknown()) throw UnknownOperand{forgetAttributes(ev, args[0], args[1])};
  return nameArgument(ev, args[1]);
}

Value classTuple(Evaluator& ev, llvm::ArrayRef<Class*> classes) {
  return makeTuple(ev, ValueVector(classes.begin(), classes.end()));
}

std::string dottedName(Evaluator& ev, const Class& type) {
  if (type.isBuiltin) return type.name.str().str();
  const auto* module = type.get("__module__"_sym).as<Str>();
  const Value qualified = type.get("__qualname__"_sym);
  const std::string name = qualified.isBound() ? strOf(ev, qualified) : type.name.str().str();
  return module ? fmt::format("{}.{}", module->text, name) : name;
}

Value attributeDict(Evaluator& ev, const Args& args) {
  auto* table = args[0].as<Table>();
  if (!table) raiseNoAttribute(ev, args[0], "__dict__"_sym);
  Dict* dict = makeDict(ev);
  const bool isModule = args[0].is(Kind::Module);
  for (const Symbol name : isModule ? attributeNames(ev, table)
                                    : std::vector(table->names.begin(), table->names.end())) {
    const Value value = isModule ? findModuleAttribute(ev, *args[0].as<Module>(), name)
                                 : fetched(ev, table->get(name));
    if (const auto* escaped = value.as<Escaped>()) rejectEscaped(ev, *escaped, name);
    const bool isHidden = args[0].is(Kind::Class) && name == "__qualname__"_sym;
    if (value.isBound() && !isHidden) insertItem(ev, dict, makeStr(ev, name.str()), value);
  }
  if (args[0].is(Kind::Class) || !ev.session.running.frame || !ev.session.running.frame->isUser)
    return dict;
  return call(ev, libraryValue(ev, "_attributes", "Attributes"_sym), {args[0], dict});
}

Value newObject(Evaluator& ev, const Args& args) {
  auto* type = args[0].as<Class>();
  for (const Class* base : type->mro)
    if (base->isBuiltin && base != ev.types.object && !base->derivesFrom(ev.types.baseException))
      raise(ev, ev.types.typeError, "cannot create '{}' instances this way", type->name);
  return makeInstance(ev, type);
}

Value objectEquals(Evaluator& ev, const Args& args) {
  return isSameObject(ev, args[0], args[1]) ? Value::boolean(true) : ev.types.notImplemented;
}

Value listNames(Evaluator& ev, const Args& args) {
  auto names =
      llvm::map_to_vector(attributeNames(ev, args[0]), [](Symbol name) { return name.str(); });
  llvm::sort(names);
  names.erase(llvm::unique(names), names.end());
  return makeList(
      ev, llvm::map_to_vector(names, [&](llvm::StringRef name) { return makeStr(ev, name); }));
}

constexpr NativeSpec objectMethods[] = {
    {"__dir__", "self", listNames},
    {"__new__", "cls, /, *arguments, **keywords", newObject, accept},
    {"__init__", "self, /, *arguments, **keywords", nothing, accept},
    {"__getattribute__", "self, name",
     [](Evaluator& ev, const Args& args) {
       const Value found = findOwnAttribute(ev, args[0], nameArgument(ev, args[1]));
       if (!found.isBound()) raiseNoAttribute(ev, args[0], nameArgument(ev, args[1]));
       return found;
     }},
    {"__setattr__", "self, name, value",
     [](Evaluator& ev, const Args& args) {
       setOwnAttribute(ev, args[0], changedName(ev, args), args[2]);
       return Value::none();
     },
     accept},
    {"__delattr__", "self, name",
     [](Evaluator& ev, const Args& args) {
       setOwnAttribute(ev, args[0], changedName(ev, args), {});
       return Value::none();
     },
     accept},
    {"__eq__", "self, other", objectEquals},
    {"__ne__", "self, other",
     [](Evaluator& ev, const Args& args) {
       const Value same = callSpecial(ev, args[0], "__eq__"_sym, args[1]);
       return same.same(ev.types.notImplemented) ? same : conditionNot(ev, condition(ev, same));
     }},
    {"__hash__", "self",
     [](Evaluator& ev, const Args& args) { return Value::integer(identityOf(ev, args[0])); }},
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, fmt::format("<{} object at {:#x}>", dottedName(ev, *typeOf(ev, args[0])),
                                      addressOf(ev, args[0])));
     }},
    {"__str__", "self",
     [](Evaluator& ev, const Args& args) { return makeStr(ev, reprOf(ev, args[0])); }},
    {"__format__", "self, spec",
     [](Evaluator& ev, const Args& args) {
       if (!toText(ev, args[1]).empty())
         raise(ev, ev.types.typeError, "unsupported format string passed to {}.__format__",
               typeName(ev, args[0]));
       return makeStr(ev, strOf(ev, args[0]));
     }},
};

constexpr NativeSpec objectClassMethods[] = {{"__init_subclass__", "cls", nothing}};

constexpr NativeSpec objectProperties[] = {
    {"__class__", "self",
     [](Evaluator& ev, const Args& args) -> Value { return typeOf(ev, args[0]); }},
    {"__dict__", "self", attributeDict},
};

Value makeUnion(Evaluator& ev, Value first, Value second) {
  return call(ev, libraryValue(ev, "typing", "_union"_sym), {first, second});
}

constexpr NativeSpec typeMethods[] = {
    {"__new__", "cls, name, bases, namespace, /, **keywords",
     [](Evaluator& ev, const Args& args) {
       return makeClass(ev, args[0].as<Class>(), args[1], args[2], args[3], args.keywords);
     }},
    {"__call__", "self, /, *arguments, **keywords",
     [](Evaluator& ev, const Args& args) {
       return instantiate(ev, args[0].as<Class>(), args.rest, args.keywords);
     },
     accept},
    {"mro", "self",
     [](Evaluator& ev, const Args& args) -> Value {
       return makeList(ev, classTuple(ev, args[0].as<Class>()->mro).as<Tuple>()->items);
     }},
    {"__instancecheck__", "self, value",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(typeOf(ev, args[1])->derivesFrom(args[0].as<Class>()));
     }},
    {"__subclasscheck__", "self, type",
     [](Evaluator& ev, const Args& args) {
       if (!args[1].is(Kind::Class)) raise(ev, ev.types.typeError, "issubclass() needs classes");
       return Value::boolean(args[1].as<Class>()->derivesFrom(args[0].as<Class>()));
     }},
    {"__or__", "self, other",
     [](Evaluator& ev, const Args& args) { return makeUnion(ev, args[0], args[1]); }},
    {"__ror__", "self, other",
     [](Evaluator& ev, const Args& args) { return makeUnion(ev, args[1], args[0]); }},
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, fmt::format("<class '{}'>", dottedName(ev, *args[0].as<Class>())));
     }},
};

Value className(Evaluator& ev, const Args& args) {
  return makeStr(ev, args[0].as<Class>()->name.str());
}

Class* userClass(Evaluator& ev, Value value) {
  auto* type = value.as<Class>();
  if (!type || type->isBuiltin) raise(ev, ev.types.typeError, "cannot rename a builtin type");
  return type;
}

constexpr NativeSpec typeSetters[] = {
    {"__name__", "self, name",
     [](Evaluator& ev, const Args& args) {
       userClass(ev, args[0])->name = nameArgument(ev, args[1]);
       return Value::none();
     }},
    {"__qualname__", "self, name",
     [](Evaluator& ev, const Args& args) {
       userClass(ev, args[0])->init("__qualname__"_sym, makeStr(ev, toText(ev, args[1])));
       return Value::none();
     }},
};

constexpr NativeSpec typeProperties[] = {
    {"__base__", "self",
     [](Evaluator&, const Args& args) {
       const auto& bases = args[0].as<Class>()->bases;
       return bases.empty() ? Value::none() : bases[0];
     }},
    {"__name__", "self", className},
    {"__qualname__", "self",
     [](Evaluator& ev, const Args& args) {
       const Value stored = args[0].as<Class>()->get("__qualname__"_sym);
       return stored.is(Kind::Str) ? stored : className(ev, args);
     }},
    {"__mro__", "self",
     [](Evaluator& ev, const Args& args) { return classTuple(ev, args[0].as<Class>()->mro); }},
    {"__bases__", "self",
     [](Evaluator& ev, const Args& args) { return classTuple(ev, args[0].as<Class>()->bases); }},
};

constexpr NativeSpec typeClassMethods[] = {
    {"__prepare__", "cls, /, *arguments, **keywords",
     [](Evaluator& ev, const Args&) -> Value { return makeDict(ev); }, accept},
};

Value callSelf(Evaluator& ev, const Args& args) {
  return call(ev, args[0], args.rest, args.keywords);
}
constexpr NativeSpec callMethod{"__call__", "self, /, *arguments, **keywords", callSelf, accept};

constexpr NativeSpec getMethodSpec{
    "__get__", "self, instance, owner=", [](Evaluator& ev, const Args& args) {
      Class* owner = args[2].is(Kind::Class) ? args[2].as<Class>() : typeOf(ev, args[1]);
      return bindAttribute(ev, args[0], args[1].isNone() ? Value() : args[1], owner);
    }};

constexpr NativeSpec functionMethods[] = {
    callMethod,
    getMethodSpec,
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev,
                      fmt::format("<function {} at {:#x}>", qualifiedName(*args[0].as<Function>()),
                                  addressOf(ev, args[0])));
     }},
};

constexpr NativeSpec nativeMethods[] = {
    callMethod,
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, fmt::format("<built-in function {}>", args[0].as<Native>()->name));
     }},
};

Value nativeName(Evaluator& ev, const Args& args) {
  return makeStr(ev, args[0].as<Native>()->name.str());
}
constexpr NativeSpec nativeProperties[] = {{"__name__", "self", nativeName},
                                           {"__qualname__", "self", nativeName}};

constexpr NativeSpec methodMethods[] = {
    callMethod,
    {"__new__", "cls, function, instance",
     [](Evaluator& ev, const Args& args) -> Value {
       auto* method = ev.make<Method>();
       method->function = args[1];
       method->self = args[2];
       return method;
     }},
    {"__eq__", "self, other",
     [](Evaluator& ev, const Args& args) {
       const Method* self = args[0].as<Method>();
       const Method* other = args[1].as<Method>();
       return Value::boolean(other && self->function.same(other->function) &&
                             isSameObject(ev, self->self, other->self));
     }},
    {"__hash__", "self",
     [](Evaluator& ev, const Args& args) {
       return Value::integer(identityOf(ev, args[0].as<Method>()->function));
     }},
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       const Method& self = *args[0].as<Method>();
       const Value name = findAttribute(ev, self.function, "__qualname__"_sym);
       return makeStr(ev,
                      fmt::format("<bound method {} of {}>", name.isBound() ? strOf(ev, name) : "?",
                                  reprOf(ev, self.self)));
     }},
};

constexpr NativeSpec methodProperties[] = {
    {"__func__", "self",
     [](Evaluator&, const Args& args) { return args[0].as<Method>()->function; }},
    {"__self__", "self", [](Evaluator&, const Args& args) { return args[0].as<Method>()->self; }},
};

constexpr NativeSpec moduleMethods[] = {
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, fmt::format("<module '{}'>", args[0].as<Module>()->name));
     }},
};

template <Descriptor::Form Form>
Value newDescriptor(Evaluator& ev, const Args& args) {
  auto* descriptor = ev.make<Descriptor>();
  descriptor->form = Form;
  descriptor->function = args[1];
  if (Form == Descriptor::Property) {
    descriptor->setter = args[2];
    descriptor->deleter = args[3];
  }
  return descriptor;
}

template <Value Descriptor::* Part>
Value withAccessor(Evaluator& ev, const Args& args) {
  auto* descriptor = ev.make<Descriptor>(*args[0].as<Descriptor>());
  descriptor->*Part = args[1];
  return descriptor;
}

template <Value Descriptor::* Part>
Value accessor(Evaluator&, const Args& args) {
  const Value part = args[0].as<Descriptor>()->*Part;
  return part.isBound() ? part : Value::none();
}

constexpr NativeSpec isAbstract{
    "__isabstractmethod__", "self", [](Evaluator& ev, const Args& args) {
      const Value function = accessor<&Descriptor::function>(ev, args);
      const Value flag = findAttribute(ev, function, "__isabstractmethod__"_sym);
      return flag.isBound() ? flag : Value::boolean(false);
    }};

constexpr NativeSpec propertyMethods[] = {
    getMethodSpec,
    {"__set__", "self, instance, value",
     [](Evaluator& ev, const Args& args) {
       const Value setter = args[0].as<Descriptor>()->setter;
       if (!setter.isGiven()) raise(ev, ev.types.attributeError, "property has no setter");
       call(ev, setter, {args[1], args[2]});
       return Value::none();
     },
     accept},
    {"__new__", "cls, fget=, fset=, fdel=, doc=", newDescriptor<Descriptor::Property>},
    {"getter", "self, function", withAccessor<&Descriptor::function>},
    {"setter", "self, function", withAccessor<&Descriptor::setter>},
    {"deleter", "self, function", withAccessor<&Descriptor::deleter>},
};
constexpr NativeSpec propertyProperties[] = {
    isAbstract,
    {"fget", "self", accessor<&Descriptor::function>},
    {"fset", "self", accessor<&Descriptor::setter>},
    {"fdel", "self", accessor<&Descriptor::deleter>},
};
constexpr NativeSpec staticMethodMethods[] = {
    getMethodSpec,
    {"__new__", "cls, function", newDescriptor<Descriptor::StaticMethod>},
    {"__call__", "self, /, *arguments, **keywords",
     [](Evaluator& ev, const Args& args) {
       return call(ev, args[0].as<Descriptor>()->function, args.rest, args.keywords);
     },
     accept},
};
constexpr NativeSpec classMethodMethods[] = {
    getMethodSpec,
    {"__new__", "cls, function", newDescriptor<Descriptor::ClassMethod>},
};
constexpr NativeSpec wrapperProperties[] = {
    isAbstract,
    {"__func__", "self", accessor<&Descriptor::function>},
    {"__wrapped__", "self", accessor<&Descriptor::function>}};

Value newSuper(Evaluator& ev, const Args& args) {
  Value after = args[1];
  Value self = args[2];
  // With no arguments: the first argument of the running method, and the class that holds it.
  for (const Frame* frame = ev.session.running.frame; !after.isBound() && frame;
       frame = frame->parent) {
    if (frame->scope->form == Scope::Class) after = fetched(ev, frame->items[0]);
    if (frame->function && frame->function->positionalCount) self = frame->items[0];
  }
  if (!after.is(Kind::Class) || !self.isBound())
    raise(ev, ev.types.runtimeError, "super() needs a class and an instance, or a method to be in");
  auto* super = ev.make<Super>();
  super->after = after.as<Class>();
  super->self = self;
  if (!typeOf(ev, self)->derivesFrom(super->after) &&
      !(self.is(Kind::Class) && self.as<Class>()->derivesFrom(super->after)))
    raise(ev, ev.types.typeError, "super(type, obj): obj must be an instance or subtype of type");
  return super;
}
constexpr NativeSpec superMethods[] = {{"__new__", "cls, type=, instance=", newSuper}};

constexpr NativeSpec functions[] = {
    {"isinstance", "value, type, /",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(isInstance(ev, args[0], args[1]));
     }},
    {"issubclass", "type, base, /",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(isSubclass(ev, args[0], args[1]));
     }},
    {"getattr", "object, name, default=, /",
     [](Evaluator& ev, const Args& args) {
       if (args[1].isUnknown()) {
         const auto* table = args[0].is(Kind::Instance) ? nullptr : args[0].as<Table>();
         return reaching(ev, args[1], table ? Values(table->items) : Values(args[0]));
       }
       if (!args[2].isBound()) return getAttribute(ev, args[0], nameArgument(ev, args[1]));
       const Value found = findAttribute(ev, args[0], nameArgument(ev, args[1]));
       return found.isBound() ? found : args[2];
     },
     accept},
    {"hasattr", "object, name, /",
     [](Evaluator& ev, const Args& args) {
       const Value found = findAttribute(ev, args[0], nameArgument(ev, args[1]));
       // CuTe DSL has what is a gap here. Any other unknown attribute may as well be absent.
       const auto* gap = args[0].is(Kind::Module) ? found.as<Unknown>() : nullptr;
       return Value::boolean((gap && gap->isUnsupported) || known(found).isBound());
     }},
    {"setattr", "object, name, value, /",
     [](Evaluator& ev, const Args& args) {
       setAttribute(ev, args[0], changedName(ev, args), args[2]);
       return Value::none();
     },
     accept},
    {"delattr", "object, name, /",
     [](Evaluator& ev, const Args& args) {
       setAttribute(ev, args[0], changedName(ev, args), {});
       return Value::none();
     },
     accept},
    {"callable", "object, /",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(typeOf(ev, args[0])->lookup("__call__"_sym).isBound());
     }},
    {"vars", "object, /", attributeDict},
    {"dir", "object, /",
     [](Evaluator& ev, const Args& args) {
       return call(ev, ev.builtins->get("sorted"_sym), callSpecial(ev, args[0], "__dir__"_sym));
     }},
    {"id", "object, /",
     [](Evaluator& ev, const Args& args) { return Value::integer(identityOf(ev, args[0])); }},
    {"globals", "",
     [](Evaluator& ev, const Args&) {
       Module* own = ev.session.running.frame->module;
       const Value module = own->globals.isBound() ? own->globals : own;
       return module.is(Kind::Module) ? attributeDict(ev, {module}) : module;
     }},
};

}  // namespace

void defineObjectModel(Evaluator& ev) {
  const Types& types = ev.types;
  defineMethods(ev, types.object, objectMethods);
  defineClassMethods(ev, types.object, objectClassMethods);
  defineProperties(ev, types.object, objectProperties);
  defineMethods(ev, types.type, typeMethods);
  defineClassMethods(ev, types.type, typeClassMethods);
  defineProperties(ev, types.type, typeProperties);
  for (const NativeSpec& spec : typeSetters)
    types.type->get(Symbol(spec.name)).as<Descriptor>()->setter = makeNative(ev, spec);
  for (Class* type : {types.type, types.native, types.property})
    type->init("__doc__"_sym, Value::none());
  types.type->init("__module__"_sym, makeStr(ev, "builtins"));
  defineMethods(ev, types.function, functionMethods);
  defineMethods(ev, types.native, nativeMethods);
  defineProperties(ev, types.native, nativeProperties);
  defineMethods(ev, types.method, methodMethods);
  defineProperties(ev, types.method, methodProperties);
  defineMethods(ev, types.module, moduleMethods);
  defineMethods(ev, types.property, propertyMethods);
  defineProperties(ev, types.property, propertyProperties);
  defineMethods(ev, types.staticMethod, staticMethodMethods);
  defineProperties(ev, types.staticMethod, wrapperProperties);
  defineMethods(ev, types.classMethod, classMethodMethods);
  defineProperties(ev, types.classMethod, wrapperProperties);
  defineMethods(ev, types.super, superMethods);
  defineGenerators(ev);
  defineFunctions(ev, ev.builtins, functions);
}

}  // namespace cutec::sema
