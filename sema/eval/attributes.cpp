// The type of a value, and reading and writing its attributes.
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

Value makeMethod(Evaluator& ev, Value function, Value self) {
  auto* method = ev.make<Method>();
  method->function = function;
  method->self = self;
  return method;
}

bool bindsSelf(Value attribute) {
  return attribute.is(Kind::Function) ||
         (attribute.is(Kind::Native) && attribute.as<Native>()->owner);
}

bool isDataDescriptor(Value attribute) {
  if (const auto* descriptor = attribute.as<Descriptor>())
    return descriptor->form == Descriptor::Property;
  const auto* instance = attribute.as<Instance>();
  return instance && (instance->type->lookup("__set__"_sym).isBound() ||
                      instance->type->lookup("__delete__"_sym).isBound());
}

// Whether it is read in place of what the object itself has.
bool overrides(Value attribute) {
  const auto* instance = attribute.as<Instance>();
  return isDataDescriptor(attribute) &&
         (!instance || instance->type->lookup("__get__"_sym).isBound());
}

Value findSuperAttribute(Evaluator& ev, const Super& super, Symbol name) {
  auto* owner = super.self.as<Class>();
  const bool isClassCall = owner && owner->derivesFrom(super.after);
  if (!isClassCall) owner = typeOf(ev, super.self);
  for (const Class* base :
       llvm::drop_begin(llvm::make_range(llvm::find(owner->mro, super.after), owner->mro.end())))
    if (const Value found = fetched(ev, base->get(name)); found.isBound())
      return bindAttribute(ev, found, isClassCall ? Value() : super.self, owner);
  return {};
}

// What the object itself has, as opposed to its type.
Value findStored(Evaluator& ev, Value object, Symbol name) {
  switch (object.kind()) {
    case Kind::Instance: return fetched(ev, object.as<Instance>()->get(name));
    case Kind::Module: return findModuleAttribute(ev, *object.as<Module>(), name);
    case Kind::Class: {
      auto* type = object.as<Class>();
      // A class does not inherit its annotations.
      if (name == "__annotations__"_sym && !type->get(name).isBound()) {
        Dict* annotations = makeDict(ev);
        if (!type->isBuiltin && type->birth >= ev.journal.floor())
          ev.journal.write(type, type->slotFor(name), annotations);
        return annotations;
      }
      const Value found = fetched(ev, type->lookup(name));
      return found.isBound() ? bindAttribute(ev, found, {}, type) : found;
    }
    case Kind::Function: {
      const Value found = fetched(ev, object.as<Function>()->get(name));
      return found.isBound() ? found : functionAttribute(ev, *object.as<Function>(), name);
    }
    case Kind::Super: return findSuperAttribute(ev, *object.as<Super>(), name);
    default: return {};
  }
}

// Tries `__getattr__`, and anything else that stands in for a missing attribute.
Value findFallback(Evaluator& ev, Value object, Symbol name) {
  if (const auto* method = object.as<Method>()) return findAttribute(ev, method->function, name);
  if (auto* module = object.as<Module>()) {
    // This one gives None for any other name, which keeps the usual error and its suggestion.
    if (const Value old = module->get("__cutec_deprecated__"_sym); old.isBound())
      if (const Value found = call(ev, old, makeStr(ev, name.str())); found.isGiven()) return found;
    const Value hook = fetched(ev, module->get("__getattr__"_sym));
    if (module->isLibrary && !hook.isBound() && !name.str().starts_with("_")) {
      const char* table = module->isKernelLibrary ? "cutlass._elsewhere" : "_python_gaps";
      const Value found = call(ev, libraryValue(ev, table, "find"_sym),
                               {makeStr(ev, module->name), makeStr(ev, name.str())});
      if (!found.isNone()) return found;
    }
    return hook.isBound() ? call(ev, hook, makeStr(ev, name.str())) : module->fallback;
  }
  // As MLIR values, they have these two.
  const Class* type = typeOf(ev, object);
  if ((type == ev.types.vector || type == ev.types.address) &&
      (name == "type"_sym || name == "ir_value"_sym))
    return call(ev, libraryValue(ev, "cutlass._mlir.ir", "value_attribute"_sym),
                {object, makeStr(ev, name.str())});
  if (!type->lookup("__getattr__"_sym).isBound()) return {};
  return callSpecial(ev, object, "__getattr__"_sym, makeStr(ev, name.str()));
}

Value lookUp(Evaluator& ev, Value object, Symbol name, bool* needsSelf) {
  if (object.isUnknown()) return withDynamic(ev, object, false);
  const Value found = findOwnAttribute(ev, object, name, needsSelf);
  return found.isBound() ? found : findFallback(ev, object, name);
}

bool isPrivate(Symbol name) { return name.str().starts_with("_") && !name.str().ends_with("__"); }

// Python's and CuTe DSL's classes have members, some private, that the evaluator's and the
// library's lack. Reading one is no mistake: `_members` supplies it, or it is a gap.
Value absentAttribute(Evaluator& ev, Value object, Symbol name) {
  const Running& running = ev.session.running;
  if (!object.is(Kind::Module) && running.frame && running.frame->isUser) {
    const Value found =
        call(ev, libraryValue(ev, "_members", "find"_sym), {object, makeStr(ev, name.str())});
    if (!found.isNone() && !(found.isUnknown() && running.handlerDepth)) return found;
  }
  const auto* super = object.as<Super>();
  const Class* type = object.is(Kind::Class) ? object.as<Class>() : typeOf(ev, object);
  if (super && super->after->mro.size() > 1) type = super->after->mro[1];
  const auto* module = object.as<Module>();
  const Module* home = module ? module : ev.session.modules.ofClass.lookup(type);
  if (!isPrivate(name) || !home || !home->isKernelLibrary || running.handlerDepth ||
      !running.frame || !running.frame->isUser)
    raiseNoAttribute(ev, object, name);
  const llvm::StringRef owner = module ? llvm::StringRef(module->name) : type->name.str();
  const Value gap = makeUnknown(ev, Unknown::Missing, fmt::format("{}.{}", owner, name));
  gap.as<Unknown>()->isUnsupported = true;
  return gap;
}

void setThroughDescriptor(Evaluator& ev, Value attribute, Value object, Symbol name, Value value) {
  const auto* property = attribute.as<Descriptor>();
  const Value function =
      property ? (value.isBound() ? property->setter : property->deleter)
               : findAttribute(ev, attribute, value.isBound() ? "__set__"_sym : "__delete__"_sym);
  if (!function.isGiven())
    raise(ev, ev.types.attributeError, "property '{}' of '{}' object has no {}", name,
          typeName(ev, object), value.isBound() ? "setter" : "deleter");
  callWithSelf(ev, function, object, value.isBound() ? value : Values());
}

Function* functionIn(Value value) {
  const auto* descriptor = value.as<Descriptor>();
  return (descriptor ? descriptor->function : value).as<Function>();
}

// A patch to the kernel library takes effect, or is refused.
void checkPatch(Evaluator& ev, Value object, Symbol name, Value value) {
  const auto* type = object.as<Class>();
  auto* module = type ? ev.session.modules.ofClass.lookup(type) : object.as<Module>();
  const bool isByUser = ev.session.running.frame && ev.session.running.frame->isUser;
  if (isByUser && type && type->isBuiltin && !ev.builtins->get(type->name).same(object))
    rejectUnsupported(ev, fmt::format("changing the class `{}`", type->name));
  if (type && name == "__getattribute__"_sym) rejectUnsupported(ev, "`__getattribute__`");
  Function* function = functionIn(value);
  if (!module || !module->isKernelLibrary || !function || !function->enclosing->isUser) return;
  const Value old = type ? type->lookup(name) : findModuleAttribute(ev, *module, name);
  if (old.isBound()) function->replaced = functionIn(old);
  if (old.isBound() || !isByUser || !isPrivate(name)) return;
  reject(ev,
         {.code = "unsupported",
          .message = fmt::format("cutec's `{}` has no `{}`, so replacing that would change nothing",
                                 type ? type->name.str() : llvm::StringRef(module->name), name),
          .help = "to add a function of your own, give it a name with no leading underscore"});
}

// The journal does not record a function's defaults, so no open region may be younger than it.
void patchFunction(Evaluator& ev, Function& function, Symbol name, Value value) {
  const bool isDefaults = name == "__defaults__"_sym;
  if (!isDefaults && name != "__kwdefaults__"_sym && name != "__code__"_sym) return;
  if (!isDefaults || function.birth < ev.journal.floor())
    rejectUnsupported(ev, fmt::format("changing a function's `{}` here", name));
  ValueVector given = value.isGiven() ? collect(ev, value) : ValueVector();
  for (Value& each :
       llvm::reverse(llvm::MutableArrayRef(function.defaults).take_front(function.positionalCount)))
    each = given.empty() ? Value() : given.pop_back_val();
}

// The journal does not record an object's class, so no open region may be younger than the object.
void setClass(Evaluator& ev, Instance& object, Value value) {
  const auto builtinBase = [](const Class* type) {
    return *llvm::find_if(type->mro, std::mem_fn(&Class::isBuiltin));
  };
  auto* type = value.as<Class>();
  if (!type || type->isBuiltin || builtinBase(type) != builtinBase(object.type))
    raise(ev, ev.types.typeError, "__class__ must be set to a class with the same builtin base");
  if (object.birth < ev.journal.floor() || object.aliases)
    reject(ev, {.code = "object-mutation",
                .message = "an object's class can change only in the region that made the object",
                .help = "assign `__class__` where the object is made"});
  object.type = type;
}

}  // namespace

Value bindAttribute(Evaluator& ev, Value attribute, Value instance, Class* owner) {
  if (bindsSelf(attribute))
    return instance.isBound() ? makeMethod(ev, attribute, instance) : attribute;
  if (const auto* descriptor = attribute.as<Descriptor>()) {
    if (descriptor->form == Descriptor::StaticMethod) return descriptor->function;
    if (descriptor->form == Descriptor::ClassMethod) {
      ev.checkStack();
      return descriptor->function.is(Kind::Descriptor)
                 ? bindAttribute(ev, descriptor->function, owner, owner)
                 : makeMethod(ev, descriptor->function, owner);
    }
    if (!instance.isBound()) return attribute;
    if (!descriptor->function.isGiven())
      raise(ev, ev.types.attributeError, "property has no getter");
    return call(ev, descriptor->function, instance);
  }
  if (!attribute.is(Kind::Instance)) return attribute;
  const Value bound = callSpecial(ev, attribute, "__get__"_sym,
                                  {instance.isBound() ? instance : Value::none(), owner});
  return bound.isBound() ? bound : attribute;
}

Value findOwnAttribute(Evaluator& ev, Value object, Symbol name, bool* needsSelf) {
  Class* type = typeOf(ev, object);
  const Value inherited = fetched(ev, type->lookup(name));
  if (!inherited.isBound() || !overrides(inherited)) {
    const Value stored = findStored(ev, object, name);
    if (const auto* escaped = stored.as<Escaped>()) rejectEscaped(ev, *escaped, name);
    if (stored.isBound() || !inherited.isBound()) return stored;
  }
  if (needsSelf && bindsSelf(inherited)) {
    *needsSelf = true;
    return inherited;
  }
  return bindAttribute(ev, inherited, object, type);
}

Value getAttribute(Evaluator& ev, Value object, Symbol name) {
  const Value found = lookUp(ev, object, name, nullptr);
  return found.isBound() ? found : absentAttribute(ev, object, name);
}

Value getMethod(Evaluator& ev, Value object, Symbol name, bool& needsSelf) {
  const Value found = lookUp(ev, object, name, &needsSelf);
  return found.isBound() ? found : absentAttribute(ev, object, name);
}

Value findAttribute(Evaluator& ev, Value object, Symbol name) {
  // Code that walks a tree asks this of every leaf, and raising is slow.
  if (name == "__dict__"_sym && !object.as<Table>() && !object.isUnknown()) return {};
  Value found;
  catching(ev, ev.types.attributeError, [&] { found = lookUp(ev, object, name, nullptr); });
  return found;
}

void setOwnAttribute(Evaluator& ev, Value object, Symbol name, Value value) {
  if (auto* instance = object.as<Instance>(); instance && name == "__class__"_sym)
    return setClass(ev, *instance, value.isBound() ? known(value) : value);
  if (const Value inherited = fetched(ev, typeOf(ev, object)->lookup(name));
      isDataDescriptor(inherited)) {
    setThroughDescriptor(ev, inherited, object, name, value);
    return;
  }
  if (object.is(Kind::Class) || object.is(Kind::Module)) checkPatch(ev, object, name, value);
  if (auto* function = object.as<Function>()) patchFunction(ev, *function, name, value);
  auto* table = object.as<Table>();
  if (auto* type = object.as<Class>(); type && type->isBuiltin)
    raise(ev, ev.types.typeError, "cannot set '{}' attribute of immutable type '{}'", name,
          type->name);
  if (const auto* type = object.as<Class>()) checkPatchable(ev, type, name);
  // A module's own top level must not overwrite it later.
  if (auto* module = object.as<Module>()) {
    runModule(ev, *module);
    globalSlot(ev, *module, name);
  }
  if (!table || (!value.isBound() && !fetched(ev, table->get(name)).isBound()))
    raiseNoAttribute(ev, object, name);
  beforeOverwrite(ev, table->get(name));
  ev.journal.write(table, table->slotFor(name), value);
}

void setAttribute(Evaluator& ev, Value object, Symbol name, Value value) {
  if (object.isUnknown()) {
    storeInUnknown(ev, object, value.isBound() ? value : Values());
    return;
  }
  const Value hook =
      typeOf(ev, object)->lookup(value.isBound() ? "__setattr__"_sym : "__delattr__"_sym);
  if (const auto* native = hook.as<Native>(); native && native->owner == ev.types.object) {
    setOwnAttribute(ev, object, name, value);
    return;
  }
  ValueVector arguments{object, makeStr(ev, name.str())};
  if (value.isBound()) arguments.push_back(value);
  call(ev, hook, arguments);
}

std::vector<Symbol> attributeNames(Evaluator& ev, Value object) {
  std::vector<Symbol> names;
  const auto add = [&](const Table* table) {
    for (const auto [name, value] : llvm::zip(table->names, table->items))
      if (value.isBound()) names.push_back(name);
  };
  if (auto* module = object.as<Module>()) {
    runModule(ev, *module);
    for (const auto [slot, name] : llvm::enumerate(module->names))
      if (module->items[slot].isBound() || module->lazyImports.contains(slot))
        names.push_back(name);
    return names;
  }
  const auto* type = object.as<Class>();
  if (const auto* table = object.as<Table>(); table && !type) add(table);
  llvm::for_each((type ? type : typeOf(ev, object))->mro, add);
  return names;
}

void raiseNoAttribute(Evaluator& ev, Value object, Symbol name) {
  std::string owner = fmt::format("'{}' object", typeName(ev, object));
  if (const auto* module = object.as<Module>()) owner = fmt::format("module '{}'", module->name);
  if (const auto* type = object.as<Class>()) owner = fmt::format("type object '{}'", type->name);
  // A suggestion is for a reader, and a handler would see another text than Python's.
  const std::string hint =
      ev.session.running.handlerDepth ? "" : suggestion(name.str(), attributeNames(ev, object));
  raise(ev, ev.types.attributeError, "{} has no attribute '{}'{}", owner, name,
        asNextSentence(hint));
}

}  // namespace cutec::sema
