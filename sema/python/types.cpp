#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

struct TypeSpec {
  const char* name;
  Class* Types::* slot;
  bool isNamedInBuiltins = true;
};

constexpr TypeSpec typeSpecs[] = {
    {"int", &Types::integer},
    {"float", &Types::real},
    {"str", &Types::str},
    {"bytes", &Types::bytes},
    {"tuple", &Types::tuple},
    {"list", &Types::list},
    {"dict", &Types::dict},
    {"set", &Types::set},
    {"frozenset", &Types::frozenset},
    {"range", &Types::range},
    {"slice", &Types::slice},
    {"property", &Types::property},
    {"staticmethod", &Types::staticMethod},
    {"classmethod", &Types::classMethod},
    {"super", &Types::super},
    {"NoneType", &Types::none, false},
    {"iterator", &Types::iterator, false},
    {"generator", &Types::generator, false},
    {"function", &Types::function, false},
    {"builtin_function_or_method", &Types::native, false},
    {"method", &Types::method, false},
    {"module", &Types::module, false},
    {"dict_keys", &Types::dictKeys, false},
    {"dict_values", &Types::dictValues, false},
    {"dict_items", &Types::dictItems, false},
    {"Vector", &Types::vector, false},
    {"Address", &Types::address, false},
};

// `object` and `type` need each other, so makeBuiltinClass cannot make them.
void makeRoots(Evaluator& ev) {
  Class* object = ev.types.object = ev.make<Class>();
  Class* type = ev.types.type = ev.make<Class>();
  object->name = "object"_sym;
  object->mro = {object};
  type->name = "type"_sym;
  type->bases = {object};
  type->mro = {type, object};
  for (Class* root : {object, type}) {
    root->type = type;
    root->isBuiltin = true;
    ev.builtins->init(root->name, root);
  }
}

Value makeSingleton(Evaluator& ev, llvm::StringRef name, llvm::StringRef typeName) {
  auto* singleton = ev.make<Singleton>();
  singleton->name = name;
  singleton->type = makeBuiltinClass(ev, typeName);
  ev.builtins->init(Symbol(name), singleton);
  return singleton;
}

}  // namespace

void makeTypes(Evaluator& ev) {
  makeRoots(ev);
  for (const auto& [name, slot, isNamedInBuiltins] : typeSpecs) {
    Class* type = ev.types.*slot = makeBuiltinClass(ev, name);
    if (isNamedInBuiltins) ev.builtins->init(type->name, type);
  }
  ev.types.boolean = makeBuiltinClass(ev, "bool", ev.types.integer);
  ev.builtins->init("bool"_sym, ev.types.boolean);
  ev.types.ellipsis = makeSingleton(ev, "Ellipsis", "ellipsis");
  ev.types.notImplemented = makeSingleton(ev, "NotImplemented", "NotImplementedType");
  makeExceptionTypes(ev);
}

void defineBuiltins(Evaluator& ev) {
  defineSpecialMethods(ev);
  defineNumberMethods(ev);
  defineTextMethods(ev);
  defineSequenceMethods(ev);
  defineRangeMethods(ev);
  defineDictMethods(ev);
  defineSetMethods(ev);
  defineIteration(ev);
  defineExceptionMethods(ev);
  defineBuiltinFunctions(ev);
  defineMethods(
      ev, ev.types.none,
      {{"__new__", "cls", [](Evaluator&, const Args&) { return Value::none(); }},
       {"__bool__", "self", [](Evaluator&, const Args&) { return Value::boolean(false); }},
       {"__repr__", "self", [](Evaluator& ev, const Args&) { return viewStr(ev, "None"); }}});
}

}  // namespace cutec::sema
