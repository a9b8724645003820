#include "sema/eval/observer.h"
#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

Value evaluateInteger(Evaluator& ev, const ast::Integer& node) {
  if (node.bigWords.empty()) return Value::integer(node.value);
  return makeInt(ev, llvm::APInt((node.bigWords.size() * 64) + 1, node.bigWords));
}

Value evaluateConstant(Evaluator& ev, const ast::Constant& node) {
  if (node.which == ast::Constant::None) return Value::none();
  if (node.which == ast::Constant::Ellipsis) return ev.types.ellipsis;
  return Value::boolean(node.which == ast::Constant::True);
}

Value evaluateString(Evaluator& ev, const ast::String& node) {
  Value& cached = ev.session.literals[&node];
  if (!cached.isBound()) cached = makeStr(ev, node.value);
  return cached;
}

// With `deferred`, a field that holds a run-time value goes there as the text before it, its value
// and its format, and only the text after the last one is returned.
std::string formatParts(Evaluator& ev, Frame& frame, const ast::FormatString& node,
                        ValueVector* deferred = nullptr) {
  std::string text;
  for (const ast::Expr* part : node.parts) {
    if (const auto* field = part->dynCast<ast::FormatField>()) {
      const Value value = known(evaluate(ev, frame, field->value));
      const std::string spec = field->spec ? formatParts(ev, frame, *field->spec) : "";
      at(ev, frame, field->span);
      if (deferred && !field->conversion && findDynamic(ev, value, true).isBound()) {
        deferred->push_back(
            makeTuple(ev, {makeStr(ev, std::exchange(text, "")), value, makeStr(ev, spec)}));
      } else {
        text += formatField(ev, value, field->conversion, spec);
      }
    } else {
      text += toText(ev, evaluate(ev, frame, part));
    }
    ev.reserve(text.size(), 1);
  }
  return text;
}

// Calls `visit` with each key and value of `**mapping`.
void forEachEntry(Evaluator& ev, Value mapping, llvm::function_ref<void(Value, Value)> visit) {
  const Value keys =
      known(mapping).is(Kind::Dict) ? mapping : findAttribute(ev, mapping, "keys"_sym);
  if (!keys.isBound())
    raise(ev, ev.types.typeError, "'{}' object is not a mapping", typeName(ev, mapping));
  for (const Value key : collect(ev, keys.same(mapping) ? mapping : call(ev, keys)))
    visit(key, getItem(ev, mapping, key));
}

Value evaluateDict(Evaluator& ev, Frame& frame, const ast::Dict& node) {
  Dict* dict = makeDict(ev);
  const auto insert = [&](Value key, Value value) { insertItem(ev, dict, key, value); };
  for (const ast::DictItem& item : node.items) {
    const Value key = item.key ? evaluate(ev, frame, item.key) : Value();
    const Value value = evaluate(ev, frame, item.value);
    item.key ? insert(key, value) : forEachEntry(ev, value, insert);
  }
  return dict;
}

// Stops at an unknown that it is to unpack, and returns that, since throwing it is slow.
Value appendItems(Evaluator& ev, Frame& frame, ast::Exprs items, ValueVector& out) {
  for (const ast::Expr* item : items) {
    if (const auto* starred = item->dynCast<ast::Starred>()) {
      const Value iterable = evaluate(ev, frame, starred->value);
      if (iterable.isUnknown()) return iterable;
      at(ev, frame, item->span);
      out.append(collect(ev, iterable));
      ev.reserve(out.size());
    } else {
      out.push_back(evaluate(ev, frame, item));
    }
  }
  return {};
}

Value evaluateSequence(Evaluator& ev, Frame& frame, ast::Kind kind, ast::Exprs exprs) {
  ValueVector items;
  if (const Value unknown = appendItems(ev, frame, exprs, items); unknown.isBound())
    return withDynamic(ev, unknown, false);
  if (kind == ast::Kind::Tuple) return makeTuple(ev, items);
  if (kind == ast::Kind::List) return makeList(ev, items);
  Set* set = makeSet(ev);
  for (const Value item : items) insertItem(ev, set, item, Value::none());
  return set;
}

Value evaluateSlice(Evaluator& ev, Frame& frame, const ast::Slice& node) {
  const auto part = [&](const ast::Expr* expr) {
    return expr ? evaluate(ev, frame, expr) : Value::none();
  };
  auto* slice = ev.make<Slice>();
  slice->start = part(node.start);
  slice->stop = part(node.stop);
  slice->step = part(node.step);
  return slice;
}

Value evaluateSubscript(Evaluator& ev, Frame& frame, const ast::Subscript& node) {
  const Value object = evaluate(ev, frame, node.object);
  const Value index = evaluate(ev, frame, node.index);
  // What a tensor holds is a run-time value, whatever the tensor is.
  if (const auto* unknown = object.as<Unknown>())
    return unknown->reaches.empty() ? object : ev.make<Unknown>(*unknown);
  at(ev, frame, node.span);
  if (!index.isUnknown()) return getItem(ev, object, index);
  try {
    return getItem(ev, object, index);
  } catch (const UnknownOperand& operand) {
    const auto* cells = unwrap(object).as<Cells>();
    return reaching(ev, withDynamic(ev, operand.unknown, false),
                    cells ? Values(cells->items) : Values(object));
  }
}

// A function with a `__cutec_fstring__`, as `cute.printf` has, formats an f-string's run-time
// values itself. Returns the arguments that are left to evaluate.
ast::Exprs deferFormatting(Evaluator& ev, Frame& frame, ast::Exprs arguments, Value& callee,
                           ValueVector& positional) {
  const auto* text = arguments.empty() ? nullptr : arguments[0]->dynCast<ast::FormatString>();
  const auto* function = text ? callee.as<Function>() : nullptr;
  const Value hook = function ? fetched(ev, function->get("__cutec_fstring__"_sym)) : Value();
  if (!hook.isBound()) return arguments;
  ValueVector fields;
  const Value rest = makeStr(ev, formatParts(ev, frame, *text, &fields));
  positional.append({makeTuple(ev, fields), rest});
  callee = hook;
  return arguments.drop_front();
}

Value evaluateCall(Evaluator& ev, Frame& frame, const ast::Call& node) {
  ValueVector positional;
  Value callee;
  Cells* poisoned = nullptr;
  if (const auto* attribute = node.callee->dynCast<ast::Attribute>()) {
    const Value object = evaluate(ev, frame, attribute->object);
    if (object.isUnknown()) poisoned = poisonedContainer(ev, object, attribute->name);
    at(ev, frame, attribute->span);
    bool needsSelf = false;
    callee = getMethod(ev, object, attribute->name, needsSelf);
    if (needsSelf) positional.push_back(object);
  } else {
    callee = evaluate(ev, frame, node.callee);
  }
  llvm::SmallVector<Keyword, 4> keywords;
  try {
    const ast::Exprs rest =
        deferFormatting(ev, frame, node.arguments.positional, callee, positional);
    evaluateItems(ev, frame, rest, positional);
    evaluateKeywords(ev, frame, node.arguments.keywords, keywords);
  } catch (const UnknownOperand& unpacked) {
    // The call cannot be made, and it might have emitted code.
    at(ev, frame, node.span);
    if (isStaging(ev)) dependOn(ev, unpacked.unknown);
    if (callee.is(Kind::Function) || callee.is(Kind::Method))
      reportSkipped(ev, unpacked.unknown, "this call");
    // An `__init__` that is left out would have given its object more attributes.
    const auto* method = callee.as<Method>();
    const auto* function = (method ? method->function : callee).as<Function>();
    if (function && function->code->name == "__init__"_sym && (method || !positional.empty()))
      forgetAttributes(ev, method ? method->self : positional[0], unpacked.unknown);
    positional.push_back(callee);
    return expose(ev, unpacked.unknown, positional, keywords);
  }
  at(ev, frame, node.span);
  if (poisoned) return keepIn(ev, *poisoned, positional, keywords);
  if (callee.isUnknown() && frame.isUser)
    return callUnknownAt(ev, frame, node, callee, positional, keywords);
  return call(ev, callee, positional, keywords);
}

Value evaluateUnary(Evaluator& ev, Frame& frame, const ast::Unary& node) {
  if (node.op == ast::UnaryOp::Not) {
    const Value operand = evaluateCondition(ev, frame, node.operand);
    return operand.isUnknown() ? operand : conditionNot(ev, operand);
  }
  const Value operand = evaluate(ev, frame, node.operand);
  if (operand.isUnknown()) return operand;
  at(ev, frame, node.span);
  return unary(ev, node.op, operand);
}

Value evaluateBinary(Evaluator& ev, Frame& frame, const ast::Binary& node) {
  const Value left = evaluate(ev, frame, node.left);
  const Value right = evaluate(ev, frame, node.right);
  if (left.isUnknown() || right.isUnknown()) return spreadUnknown(ev, left, right);
  at(ev, frame, node.span);
  return binary(ev, node.op, left, right);
}

Value dispatch(Evaluator& ev, Frame& frame, const ast::Expr& node) {
  using enum ast::Kind;
  switch (node.kind) {
    case Name: return readName(ev, frame, node.as<ast::Name>());
    case Constant: return evaluateConstant(ev, node.as<ast::Constant>());
    case Integer: return evaluateInteger(ev, node.as<ast::Integer>());
    case Float: return Value::real(node.as<ast::Float>().value);
    case String: return evaluateString(ev, node.as<ast::String>());
    case Bytes: return makeBytes(ev, node.as<ast::Bytes>().value);
    case FormatString: return makeStr(ev, formatParts(ev, frame, node.as<ast::FormatString>()));
    case Tuple: return evaluateSequence(ev, frame, Tuple, node.as<ast::Tuple>().items);
    case List: return evaluateSequence(ev, frame, List, node.as<ast::List>().items);
    case Set: return evaluateSequence(ev, frame, Set, node.as<ast::Set>().items);
    case Dict: return evaluateDict(ev, frame, node.as<ast::Dict>());
    case Comprehension: return evaluateComprehension(ev, frame, node.as<ast::Comprehension>());
    case Attribute: {
      const auto& attribute = node.as<ast::Attribute>();
      const Value object = evaluate(ev, frame, attribute.object);
      at(ev, frame, node.span);
      return getAttribute(ev, object, attribute.name);
    }
    case Subscript: return evaluateSubscript(ev, frame, node.as<ast::Subscript>());
    case Slice: return evaluateSlice(ev, frame, node.as<ast::Slice>());
    case Call: return evaluateCall(ev, frame, node.as<ast::Call>());
    case Unary: return evaluateUnary(ev, frame, node.as<ast::Unary>());
    case Binary: return evaluateBinary(ev, frame, node.as<ast::Binary>());
    case Logical: {
      const auto& logical = node.as<ast::Logical>();
      return evaluateLogical(ev, frame, logical.isAnd, logical.operands);
    }
    case Compare: return evaluateCompare(ev, frame, node.as<ast::Compare>());
    case Conditional: return evaluateConditional(ev, frame, node.as<ast::Conditional>());
    case Walrus: {
      const Value value = evaluate(ev, frame, node.as<ast::Walrus>().value);
      at(ev, frame, node.span);
      writeName(ev, frame, *node.as<ast::Walrus>().target, value);
      return value;
    }
    case Lambda: return makeFunction(ev, frame, node.as<ast::Lambda>().code);
    case Yield: return evaluateYield(ev, frame, node.as<ast::Yield>());
    case Invalid: return ev.session.reports.errorUnknown;
    default: break;
  }
  at(ev, frame, node.span);
  if (node.kind == Imaginary) rejectUnsupported(ev, "a complex number");
  rejectUnsupported(ev, node.kind == Await ? "`await`" : "this use of `*`");
}

}  // namespace

Value evaluate(Evaluator& ev, Frame& frame, const ast::Expr* expr) {
  ev.step();
  ev.checkStack();
  try {
    Value value = dispatch(ev, frame, *expr);
    if (const Value unknown = unknownIn(value); unknown.isBound()) [[unlikely]] {
      at(ev, frame, expr->span);
      value = noteUnknown(ev, unknown);
    }
    if (Observer* observer = observerOf(ev, frame)) [[unlikely]]
      observer->saw(ev, *expr, value);
    return value;
  } catch (const UnknownOperand& operand) {
    return withDynamic(ev, noteUnknown(ev, operand.unknown), false);
  } catch (const Abandoned& abandoned) {
    if (!frame.isUser) throw;
    return abandoned.unknown;
  }
}

void evaluateItems(Evaluator& ev, Frame& frame, ast::Exprs items, ValueVector& out) {
  known(appendItems(ev, frame, items, out));
}

void evaluateKeywords(Evaluator& ev, Frame& frame, llvm::ArrayRef<ast::Keyword> keywords,
                      llvm::SmallVectorImpl<Keyword>& out) {
  const auto add = [&](Symbol name, Value value) {
    ev.step(static_cast<int64_t>(out.size() / 16));
    if (llvm::any_of(out, [&](const Keyword& earlier) { return earlier.name == name; }))
      raise(ev, ev.types.typeError, "got multiple values for keyword argument '{}'", name);
    out.push_back({name, value});
  };
  for (const ast::Keyword& keyword : keywords) {
    const Value value = evaluate(ev, frame, keyword.value);
    if (keyword.name) {
      add(keyword.name, value);
    } else {
      forEachEntry(ev, value, [&](Value key, Value item) { add(Symbol(toText(ev, key)), item); });
    }
  }
}

}  // namespace cutec::sema
