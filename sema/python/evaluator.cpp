#include "sema/python/evaluator.h"

#include "sema/python/protocols.h"
#include "sema/python/scalars.h"

namespace cutec::sema {

void raiseException(Evaluator& ev, Value exception) { throw ev.prepare(exception); }

void rejectDynamic(Evaluator& ev, Value dynamic, DiagnosticCode code, std::string message,
                   std::string help) {
  Diagnostic diagnostic{.code = code, .message = std::move(message), .help = std::move(help)};
  if (auto origin = ev.whyDynamic(dynamic)) diagnostic.notes.push_back(std::move(*origin));
  reject(ev, std::move(diagnostic));
}

void raiseMessage(Evaluator& ev, Class* type, llvm::StringRef message) {
  raiseException(ev, ev.call(type, makeStr(ev, message)));
}

void reject(Evaluator& ev, Diagnostic diagnostic) {
  throw UnknownOperand{ev.report(std::move(diagnostic))};
}

Value withDynamic(Evaluator& ev, Value value, bool surelyDynamic) {
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.surelyDynamic == surelyDynamic) return value;
  auto* copy = ev.make<Unknown>(unknown);
  copy->surelyDynamic = surelyDynamic;
  return copy;
}

Value reaching(Evaluator& ev, Value value, Values more) {
  const Unknown& unknown = *value.as<Unknown>();
  if (unknown.origin != Unknown::Missing) return value;
  ValueVector all;
  llvm::copy_if(more, std::back_inserter(all), [&](Value each) {
    if (const auto* other = each.as<Unknown>()) return other != &unknown && !other->reaches.empty();
    return each.as<Cells>() || each.is(Kind::Tuple) || each.is(Kind::Method) ||
           each.is(Kind::Iterator);
  });
  if (all.empty()) return value;
  if (!unknown.reaches.empty()) all.push_back(value);
  ev.step(std::ssize(all));
  auto* copy = ev.make<Unknown>(unknown);
  copy->isForeign = false;
  copy->reaches = Values(all).copy(ev.heap.arena());
  return copy;
}

void poison(Evaluator& ev, Cells* container, Value unknown) {
  if (container->poison.isBound()) return;
  ev.journal.write(container, Cells::whole,
                   reaching(ev, withDynamic(ev, unknown, false), Value(container)));
}

Class* typeOf(Evaluator& ev, Value value) {
  const Types& types = ev.types;
  switch (value.kind()) {
    case Kind::Instance: return value.as<Instance>()->type;
    case Kind::Record: return value.as<Record>()->type;
    case Kind::Class: return value.as<Class>()->type;
    case Kind::Singleton: return value.as<Singleton>()->type;
    case Kind::None: return types.none;
    case Kind::Bool: return types.boolean;
    case Kind::Int:
    case Kind::BigInt: return types.integer;
    case Kind::Float: return types.real;
    case Kind::Str: return types.str;
    case Kind::Bytes: return types.bytes;
    case Kind::Tuple: return types.tuple;
    case Kind::Range: return types.range;
    case Kind::Slice: return types.slice;
    case Kind::Native: return types.native;
    case Kind::Method: return types.method;
    case Kind::Super: return types.super;
    case Kind::List: return types.list;
    case Kind::Dict: return types.dict;
    case Kind::Set: return value.as<Set>()->frozen ? types.frozenset : types.set;
    case Kind::Module: return types.module;
    case Kind::Function: return types.function;
    case Kind::Iterator:
      return value.as<Iterator>()->isGenerator ? types.generator : types.iterator;
    case Kind::Descriptor:
      return std::array{types.property, types.staticMethod,
                        types.classMethod}[value.as<Descriptor>()->form];
    case Kind::Dynamic: {
      const ir::Type type = value.asDynamic()->type;
      if (type.isPointer()) return types.address;
      return type.isVector() ? types.vector : scalarClass(ev, type.element);
    }
    case Kind::Unknown: throw UnknownOperand{value};
    default: return types.object;
  }
}

}  // namespace cutec::sema
