// Calls the functions that C++ implements.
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

}  // namespace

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
  const llvm::SaveAndRestore primitive(ev.session.running.inPrimitive,
                                       native.isPrimitive || ev.session.running.inPrimitive);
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
  ++ev.session.doubts.effects;
  try {
    return native.function(ev, args);
  } catch (const UnknownOperand& operand) {
    dependOn(ev, operand.unknown);
    return operand.unknown;
  }
}

}  // namespace cutec::sema
