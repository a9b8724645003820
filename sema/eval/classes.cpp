// Making classes and their instances.
#include <llvm/ADT/ScopeExit.h>

#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

// C3: each class comes before its bases, and bases keep their order.
void linearise(Evaluator& ev, Class& type) {
  llvm::SmallVector<llvm::ArrayRef<Class*>> lists;
  for (const Class* base : type.bases) lists.push_back(base->mro);
  lists.push_back(type.bases);
  type.mro.push_back(&type);
  while (!lists.empty()) {
    const auto* free = llvm::find_if(lists, [&](llvm::ArrayRef<Class*> candidate) {
      return llvm::none_of(lists, [&](llvm::ArrayRef<Class*> list) {
        ev.step(static_cast<int64_t>(list.size()));
        return llvm::is_contained(list.drop_front(), candidate[0]);
      });
    });
    if (free == lists.end())
      raise(ev, ev.types.typeError, "cannot create a consistent method resolution order for '{}'",
            type.name);
    type.mro.push_back(free->front());
    for (auto& list : lists)
      if (list[0] == type.mro.back()) list = list.drop_front();
    llvm::erase_if(lists, [](llvm::ArrayRef<Class*> list) { return list.empty(); });
  }
}

// An instance wraps at most one builtin value, of a type whose methods expect that.
void checkBuiltinBases(Evaluator& ev, const Class& type) {
  const Types& types = ev.types;
  const Class* wrapped = nullptr;
  for (const Class* base : type.mro) {
    if (!base->isBuiltin || base == types.object) continue;
    if (base->derivesFrom(types.baseException)) base = types.baseException;
    if (!llvm::is_contained(
            {types.type, types.integer, types.real, types.str, types.tuple, types.list, types.dict,
             types.set, types.frozenset, types.baseException},
            base))
      raise(ev, types.typeError, "type '{}' is not an acceptable base type", base->name);
    if (wrapped && wrapped != base)
      raise(ev, types.typeError, "multiple bases have instance lay-out conflict");
    wrapped = base;
  }
}

Class* mostDerivedMetaclass(Evaluator& ev, Class* metaclass, Values bases) {
  for (const Value base : bases) {
    Class* other = typeOf(ev, base);
    if (other->derivesFrom(metaclass)) {
      metaclass = other;
    } else if (!metaclass->derivesFrom(other)) {
      raise(ev, ev.types.typeError,
            base.is(Kind::Class) ? fmt::format_string<>("metaclass conflict")
                                 : fmt::format_string<>("bases must be types"));
    }
  }
  return metaclass;
}

// Python makes these static or class methods without being asked.
Value implicitDescriptor(Evaluator& ev, Symbol name, Value value) {
  if (!value.is(Kind::Function)) return value;
  if (name == "__new__"_sym) return call(ev, ev.types.staticMethod, value);
  if (name == "__init_subclass__"_sym || name == "__class_getitem__"_sym)
    return call(ev, ev.types.classMethod, value);
  return value;
}

void fillClass(Evaluator& ev, Class& type, const Dict& contents) {
  for (const auto [key, value] : llvm::zip(contents.keys, contents.items)) {
    if (!key.isBound()) continue;
    const Symbol name(toText(ev, key));
    type.init(name, implicitDescriptor(ev, name, value));
  }
  if (type.find("__getattribute__"_sym) >= 0) rejectUnsupported(ev, "`__getattribute__`");
  if (type.find("__eq__"_sym) >= 0 && type.find("__hash__"_sym) < 0)
    type.init("__hash__"_sym, Value::none());
  if (type.find("__qualname__"_sym) < 0)
    type.init("__qualname__"_sym, makeStr(ev, type.name.str()));
  if (type.find("__module__"_sym) < 0 && ev.session.running.frame)
    type.init("__module__"_sym, makeStr(ev, ev.session.running.frame->module->name));
  if (type.find("__doc__"_sym) < 0) type.init("__doc__"_sym, Value::none());
}

ValueVector resolveBases(Evaluator& ev, Values written) {
  ValueVector bases;
  for (const Value base : written) {
    const Value entries =
        known(base).is(Kind::Class) ? Value() : findAttribute(ev, base, "__mro_entries__"_sym);
    if (entries.isBound()) {
      bases.append(collect(ev, call(ev, entries, makeTuple(ev, written))));
    } else {
      bases.push_back(base);
    }
  }
  return bases;
}

// A proxy gives its target's class as its own.
bool claimsClass(Evaluator& ev, Value value, const Class* expected) {
  const auto* instance = value.as<Instance>();
  if (!instance || instance->type->isLibrary ||
      instance->type->lookup("__class__"_sym).same(ev.types.object->get("__class__"_sym)))
    return false;
  const auto* claimed = known(findAttribute(ev, value, "__class__"_sym)).as<Class>();
  return claimed && claimed->derivesFrom(expected);
}

}  // namespace

Class* makeBareClass(Evaluator& ev, Class* metaclass, Value name, Value bases) {
  const ValueVector baseList = collect(ev, bases);
  auto* type = ev.make<Class>();
  type->type = mostDerivedMetaclass(ev, metaclass, baseList);
  type->name = Symbol(toText(ev, name));
  for (const Value base : baseList) {
    if (!base.is(Kind::Class)) raise(ev, ev.types.typeError, "bases must be types");
    type->bases.push_back(base.as<Class>());
  }
  if (type->bases.empty()) type->bases.push_back(ev.types.object);
  if (type->type != ev.types.type && type->type->lookup("mro"_sym).is(Kind::Function))
    rejectUnsupported(ev, "a metaclass's own `mro`");
  linearise(ev, *type);
  checkBuiltinBases(ev, *type);
  return type;
}

Value makeClass(Evaluator& ev, Class* metaclass, Value name, Value bases, Value contents,
                Keywords keywords) {
  const auto* dict = unwrap(contents).as<Dict>();
  if (!dict) raise(ev, ev.types.typeError, "a class's namespace must be a dict");
  Class* type = makeBareClass(ev, metaclass, name, bases);
  fillClass(ev, *type, *dict);
  type->isLibrary = ev.session.running.frame && ev.session.running.frame->module->isKernelLibrary;

  // The class statement that is being completed: its methods may use `super()` from here on.
  auto& pending = ev.session.running.pendingClasses;
  if (!pending.empty() && pending.back()->className == type->name &&
      !pending.back()->items[0].isBound()) {
    pending.back()->items[0] = type;
    type->isLibrary = !pending.back()->isUser;
    ev.session.modules.ofClass[type] = pending.back()->module;
  }
  for (size_t slot = 0; slot < type->names.size(); ++slot)
    if (const Value value = type->items[slot]; value.is(Kind::Instance))
      callSpecial(ev, value, "__set_name__"_sym, {type, makeStr(ev, type->names[slot].str())});
  auto* super = ev.make<Super>();
  super->after = type;
  super->self = type;
  call(ev, getAttribute(ev, super, "__init_subclass__"_sym), {}, keywords);
  return type;
}

Value executeClassBody(Evaluator& ev, Frame& outer, const ast::ClassDef& node) {
  ValueVector written;
  evaluateItems(ev, outer, node.arguments.positional, written);
  if (outer.isUser && !node.typeParameters.empty())
    written.push_back(getItem(ev, libraryValue(ev, "typing", "Generic"_sym), makeTuple(ev, {})));
  llvm::SmallVector<Keyword, 2> keywords;
  evaluateKeywords(ev, outer, node.arguments.keywords, keywords);
  at(ev, outer, node.target->span);
  const Value bases = makeTuple(ev, resolveBases(ev, written));
  Value metaclass = ev.types.type;
  llvm::erase_if(keywords, [&](const Keyword& keyword) {
    if (keyword.name == "metaclass"_sym) metaclass = known(keyword.value);
    return keyword.name == "metaclass"_sym;
  });
  if (metaclass.is(Kind::Class))
    metaclass = mostDerivedMetaclass(ev, metaclass.as<Class>(), bases.as<Tuple>()->items);

  const Value name = makeStr(ev, node.target->symbol.str());
  Frame& frame = *ev.make<Frame>();
  initFrame(ev, frame, outer, node.scope);
  frame.className = node.target->symbol;
  // Nothing reads the annotations of a plain library class, and they would load modules.
  frame.annotationsAsText = !frame.isUser && node.decorators.empty() && written.empty();
  const Value prepare =
      metaclass.same(ev.types.type) ? Value() : findAttribute(ev, metaclass, "__prepare__"_sym);
  frame.classNamespace =
      prepare.isBound() ? known(call(ev, prepare, {name, bases}, keywords)) : makeDict(ev);
  auto* contents = unwrap(frame.classNamespace).as<Dict>();
  if (!contents) raise(ev, ev.types.typeError, "__prepare__ must return a dict");
  insertItem(ev, contents, makeStr(ev, "__module__"), makeStr(ev, frame.module->name));
  insertItem(ev, contents, makeStr(ev, "__qualname__"),
             makeStr(ev, qualifiedName(outer, frame.className)));
  if (!llvm::all_of(written, [](Value base) { return base.is(Kind::Class); }))
    insertItem(ev, contents, makeStr(ev, "__orig_bases__"), makeTuple(ev, written));
  if (const Value doc = docstringOf(ev, node.body); doc.isGiven())
    insertItem(ev, contents, makeStr(ev, "__doc__"), doc);
  if (execute(ev, frame, node.body) == Flow::Return) return frame.result;

  at(ev, outer, node.target->span);
  ev.session.running.pendingClasses.push_back(&frame);
  const auto done = llvm::make_scope_exit([&] { ev.session.running.pendingClasses.pop_back(); });
  return call(ev, metaclass, {name, bases, frame.classNamespace}, keywords);
}

Instance* makeInstance(Evaluator& ev, Class* type) {
  auto* instance = ev.make<Instance>();
  instance->type = type;
  ev.step(4);
  return instance;
}

Value instantiate(Evaluator& ev, Class* type, Values positional, Keywords keywords) {
  const Class* object = ev.types.object;
  if (type == ev.types.type && positional.size() == 1)
    return positional[0].isUnknown() ? withDynamic(ev, positional[0], false)
                                     : typeOf(ev, positional[0]);
  const Value create = type->lookup("__new__"_sym);
  const Value initialise = type->lookup("__init__"_sym);
  const bool isPlainNew = create.same(object->get("__new__"_sym));
  const bool isPlainInit = initialise.same(object->get("__init__"_sym));
  if (isPlainNew && isPlainInit && (!positional.empty() || !keywords.empty()))
    raise(ev, ev.types.typeError, "{}() takes no arguments", type->name);

  const Value made =
      isPlainNew && !type->isBuiltin
          ? makeInstance(ev, type)
          : callWithSelf(ev, bindAttribute(ev, create, {}, type), type, positional, keywords);
  if (isPlainInit || made.isUnknown() || !typeOf(ev, made)->derivesFrom(type)) return made;
  const Value result =
      callWithSelf(ev, typeOf(ev, made)->lookup("__init__"_sym), made, positional, keywords);
  // An initialiser that was cut short leaves an object with fields missing.
  return result.isUnknown() ? result : made;
}

bool isSubclass(Evaluator& ev, Value type, Value base) {
  ev.checkStack();
  if (const auto* options = known(base).as<Tuple>())
    return llvm::any_of(options->items, [&](Value option) { return isSubclass(ev, type, option); });
  if (typeOf(ev, base) != ev.types.type)
    if (const Value answer = callSpecial(ev, base, "__subclasscheck__"_sym, type); answer.isBound())
      return truth(ev, answer);
  if (!known(type).is(Kind::Class) || !base.is(Kind::Class))
    raise(ev, ev.types.typeError, "issubclass() needs classes");
  return type.as<Class>()->derivesFrom(base.as<Class>());
}

bool isInstance(Evaluator& ev, Value value, Value type) {
  const Class* actual = typeOf(ev, value);
  if (const auto* expected = type.as<Class>()) {
    if (actual->derivesFrom(expected)) return true;
    if (expected->type == ev.types.type) return claimsClass(ev, value, expected);
  }
  ev.checkStack();
  if (const auto* options = known(type).as<Tuple>())
    return llvm::any_of(options->items,
                        [&](Value option) { return isInstance(ev, value, option); });
  const Value answer = callSpecial(ev, type, "__instancecheck__"_sym, value);
  if (!answer.isBound())
    raise(ev, ev.types.typeError,
          "isinstance() arg 2 must be a type, a tuple of types, or a union");
  return truth(ev, answer);
}

}  // namespace cutec::sema
