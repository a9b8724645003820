// Exposes the plain operations as special methods, for subclasses and `super()`.
#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

Value orDecline(Evaluator& ev, Value result) { return orElse(result, ev.types.notImplemented); }

Value required(Evaluator& ev, const Args& args, Value result) {
  if (!result.isBound())
    raiseType(ev, "'{}' object does not hold a value of its builtin type", args[0]);
  return result;
}

template <BinaryOp Op>
constexpr NativeSpec forward{binaryNames[static_cast<size_t>(Op)].forward, "self, other",
                             [](Evaluator& ev, const Args& args) {
                               return orDecline(ev, plainBinary(ev, Op, args[0], args[1]));
                             }};
template <BinaryOp Op>
constexpr NativeSpec reflected{binaryNames[static_cast<size_t>(Op)].reflected, "self, other",
                               [](Evaluator& ev, const Args& args) {
                                 return orDecline(ev, plainBinary(ev, Op, args[1], args[0]));
                               }};
template <BinaryOp Op>
constexpr NativeSpec inPlace{binaryNames[static_cast<size_t>(Op)].inPlace, "self, other",
                             [](Evaluator& ev, const Args& args) {
                               return orDecline(ev, plainInPlace(ev, Op, args[0], args[1]));
                             },
                             OnUnknown::Accept};
template <CompareOp Op>
constexpr NativeSpec comparison{compareNames[static_cast<size_t>(Op)], "self, other",
                                [](Evaluator& ev, const Args& args) {
                                  return orDecline(ev, plainCompare(ev, Op, args[0], args[1]));
                                }};
template <UnaryOp Op>
constexpr NativeSpec prefix{unaryNames[static_cast<size_t>(Op)], "self",
                            [](Evaluator& ev, const Args& args) {
                              return required(ev, args, plainUnary(ev, Op, args[0]));
                            }};
template <BinaryOp... Ops>
constexpr std::array<NativeSpec, 2 * sizeof...(Ops)> operators{forward<Ops>..., reflected<Ops>...};

using enum BinaryOp;
using enum CompareOp;

constexpr NativeSpec valueMethods[] = {
    comparison<Eq>,
    comparison<Ne>,
    comparison<Lt>,
    comparison<Le>,
    comparison<Gt>,
    comparison<Ge>,
    {"__repr__", "self",
     [](Evaluator& ev, const Args& args) { return makeStr(ev, plainRepr(ev, args[0])); }},
    {"__hash__", "self",
     [](Evaluator& ev, const Args& args) {
       return Value::integer(static_cast<int64_t>(plainHash(ev, args[0])));
     }},
};

constexpr NativeSpec collectionMethods[] = {
    {"__len__", "self",
     [](Evaluator& ev, const Args& args) { return required(ev, args, plainLength(ev, args[0])); }},
    {"__iter__", "self",
     [](Evaluator& ev, const Args& args) { return required(ev, args, plainIterate(ev, args[0])); }},
    {"__contains__", "self, item",
     [](Evaluator& ev, const Args& args) { return plainContains(ev, args[0], args[1]); }},
};

constexpr NativeSpec getItemMethod{"__getitem__", "self, index",
                                   [](Evaluator& ev, const Args& args) {
                                     return required(ev, args, plainGetItem(ev, args[0], args[1]));
                                   }};

Value storeItem(Evaluator& ev, const Args& args) {
  const Value item = args.named.size() > 2 ? args[2] : Value();
  return required(ev, args, plainStoreItem(ev, args[0], args[1], item));
}

constexpr NativeSpec storeMethods[] = {
    {"__setitem__", "self, index, item", storeItem, OnUnknown::Accept},
    {"__delitem__", "self, index", storeItem, OnUnknown::Accept},
};

Value format(Evaluator& ev, const Args& args) {
  const llvm::StringRef spec = toText(ev, args[1]);
  return makeStr(ev, spec.empty() ? strOf(ev, args[0]) : plainFormat(ev, args[0], spec));
}

Value classGetItem(Evaluator& ev, const Args& args) {
  return ev.call(ev.libraryValue("typing", "_alias"_sym), args.named);
}

}  // namespace

void defineSpecialMethods(Evaluator& ev) {
  const Types& t = ev.types;
  const auto define = [&](std::initializer_list<Class*> owners, llvm::ArrayRef<NativeSpec> specs) {
    for (Class* owner : owners) defineMethods(ev, owner, specs);
  };
  define({t.integer, t.real, t.str, t.bytes, t.tuple, t.list, t.dict, t.set, t.frozenset, t.range,
          t.slice},
         valueMethods);
  define({t.str, t.bytes, t.tuple, t.list, t.dict, t.set, t.frozenset, t.range}, collectionMethods);
  define({t.str, t.bytes, t.tuple, t.list, t.dict, t.range}, getItemMethod);
  define({t.list, t.dict}, storeMethods);
  define({t.integer, t.real, t.str}, {{"__format__", "self, spec", format}});

  define({t.integer, t.real}, operators<Add, Sub, Mul, Div, FloorDiv, Mod, Pow>);
  define({t.integer, t.real}, {prefix<UnaryOp::Plus>, prefix<UnaryOp::Minus>});
  define({t.integer}, operators<Shl, Shr, And, Or, Xor>);
  define({t.integer}, prefix<UnaryOp::Invert>);
  define({t.str, t.bytes, t.tuple, t.list}, {forward<Add>, forward<Mul>, reflected<Mul>});
  define({t.str}, forward<Mod>);
  define({t.list}, {inPlace<Add>, inPlace<Mul>});
  define({t.dict}, {forward<Or>, reflected<Or>, inPlace<Or>});
  define({t.set, t.frozenset}, operators<Sub, And, Or, Xor>);
  define({t.set}, {inPlace<Sub>, inPlace<And>, inPlace<Or>, inPlace<Xor>});

  for (Class* type : {t.list, t.dict, t.set}) type->init("__hash__"_sym, Value::none());
  for (Class* type : {t.tuple, t.list, t.dict, t.set, t.frozenset})
    defineClassMethods(ev, type,
                       {{"__class_getitem__", "cls, item", classGetItem, OnUnknown::Accept}});
}

}  // namespace cutec::sema::python
