#include "sema/layout/boundary.h"

#include "sema/layout/structure.h"
#include "sema/python/protocols.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

using layout::Int;
using TreeKind = layout::Kind;

struct TreeRecord final : Record {
  TreeRecord(Class* owner, Tree tree) : tree(tree) { type = owner; }

  Value parts(Evaluator& ev) const override {
    return ev.layouts->toValue(ev.layouts->tuple(tree.items()));
  }
  Value withParts(Evaluator& ev, Value parts) const override {
    Layouts& cx = *ev.layouts;
    return cx.toValue(cx.make(tree.kind(), cx.toTree(parts).items()));
  }

  Tree tree;
};

[[noreturn]] void rejectOverflow(Evaluator& ev, std::string message, std::string help) {
  reject(ev, {.code = "layout-overflow",
              .span = ev.builder.span,
              .message = std::move(message),
              .help = std::move(help)});
}

// An instance that stands for no builtin value, such as a tensor.
bool isPlainObject(Value value) { return unwrap(value).is(Kind::Instance); }

std::string show(Evaluator& ev, Value argument) {
  if (isPlainObject(argument)) return strOf(ev, argument);
  try {
    return ev.layouts->text(ev.layouts->toTree(argument));
  } catch (const layout::Error&) {
    return "…";
  } catch (const Raised&) {
    return reprOf(ev, argument);
  }
}

}  // namespace

Layouts::Layouts(Evaluator& ev)
    : Context(ev.builder),
      ev_(ev),
      classes_{makeBuiltinClass(ev, "ScaledBasis"), makeBuiltinClass(ev, "Layout"),
               makeBuiltinClass(ev, "Swizzle"), makeBuiltinClass(ev, "ComposedLayout")} {}

Class* Layouts::classOf(TreeKind kind) const {
  return classes_.at(static_cast<size_t>(kind) - static_cast<size_t>(TreeKind::Basis));
}

Tree Layouts::recordTree(Value value) const {
  const auto* record = value.as<Record>();
  if (!record || !llvm::is_contained(classes_, record->type)) return {};
  return static_cast<const TreeRecord*>(record)->tree;
}

Tree Layouts::toTree(Value value) {
  const auto tupleOf = [&](Values items) {
    ev_.checkStack();
    ev_.step(std::ssize(items));
    layout::TreeVector modes;
    for (const Value item : items) modes.push_back(toTree(item));
    return tuple(modes);
  };
  if (value.isSmallInt()) return integer(value.asInt());
  if (!value.isGiven()) return none();
  if (const auto* items = value.as<Tuple>()) return tupleOf(items->items);
  if (const Tree tree = recordTree(value)) return tree;
  if (value.isDynamic()) {
    if (value.asDynamic()->type == ir::Type(DType::Bool)) value = convert(ev_, value, DType::I32);
    if (value.asDynamic()->type.isScalarInteger())
      return integer(Int(value.asDynamic(), value.isLiteral()));
  }
  if (known(value).is(Kind::List)) return tupleOf(collect(ev_, value));
  if (const Value base = unwrap(value); !base.same(value)) return toTree(base);
  if (value.is(Kind::BigInt))
    rejectOverflow(ev_, fmt::format("{} does not fit 64 bits", strOf(ev_, value)), "");
  raise(ev_, ev_.types.typeError, "expected an integer, a layout or a tuple of them, not `{}`",
        typeName(ev_, value));
}

Value Layouts::toValue(Int integer) {
  return integer.isStatic() ? Value::integer(integer.number)
                            : Value::dynamic(integer.value, integer.isLiteral);
}

Value Layouts::toValue(Tree tree) {
  if (tree.is(TreeKind::Integer)) return toValue(tree.integer());
  if (tree.is(TreeKind::None)) return Value::none();
  void*& object = tree.node()->binding;
  if (!object && tree.isTuple()) {
    ev_.step(std::ssize(tree.items()));
    ValueVector items;
    for (const Tree item : tree.items()) items.push_back(toValue(item));
    object = makeTuple(ev_, items).asObject();
  } else if (!object) {
    object = static_cast<Object*>(ev_.make<TreeRecord>(classOf(tree.kind()), tree));
  }
  return static_cast<Object*>(object);
}

Value Layouts::conditionValue(Int condition) {
  return condition.isStatic() ? Value::boolean(condition.number != 0) : toValue(condition);
}

void Layouts::checkUse(Int dynamic) { use(ev_, toValue(dynamic)); }

std::string Layouts::describe(Int dynamic) { return describeDynamic(ev_, toValue(dynamic)); }

int64_t LayoutCall::constant(size_t index) const { return toIndex(ev, args[index]); }

Value LayoutCall::narrowResult(Tree tree) const {
  const auto isWide = [](Tree leaf) {
    return leaf.is(TreeKind::Integer) && leaf.integer().hasWideType();
  };
  const auto narrow = [&](Tree leaf) {
    return isWide(leaf) ? cx.integer(cx.narrow(leaf.integer())) : leaf;
  };
  const bool staysAsItIs = tree.isStatic() || llvm::none_of(layout::leavesOf(tree), isWide);
  return result(staysAsItIs ? tree : layout::mapLeaves(cx, tree, narrow));
}

Tree LayoutCall::written(size_t index) const {
  const Tree result = tree(index);
  for (const Tree leaf : layout::leavesOf(result)) {
    const Int number = (leaf.is(TreeKind::Basis) ? leaf.scale() : leaf).integer();
    if (number.isStatic() && !number.facts().fits(DType::I32))
      rejectOverflow(ev, fmt::format("the extent or stride {} does not fit Int32", number.number),
                     fmt::format("write `Int64({})`", number.number));
  }
  return result;
}

Tree LayoutCall::path(size_t index) const {
  if (!args[index].isGiven()) return cx.tuple({});
  const bool isSequence = !unwrap(args[index]).isSmallInt() && args[index].isObject();
  layout::TreeVector indices;
  for (const Value item : isSequence ? collect(ev, args[index]) : ValueVector{args[index]})
    indices.push_back(cx.integer(toIndex(ev, item)));
  return cx.tuple(indices);
}

bool LayoutCall::isTensor(size_t index) const {
  return isPlainObject(args[index]) && ev.findAttribute(args[index], "layout"_sym).isBound();
}

Tree LayoutCall::operand(size_t index) const {
  const Value layout =
      isPlainObject(args[index]) ? ev.findAttribute(args[index], "layout"_sym) : Value();
  return cx.toTree(layout.isBound() ? layout : args[index]);
}

Tree LayoutCall::shape(size_t index) const {
  const Value shape = isPlainObject(args[index]) && !isTensor(index)
                          ? ev.findAttribute(args[index], "shape"_sym)
                          : Value();
  return layout::shapeOf(cx, shape.isBound() ? cx.toTree(shape) : operand(index));
}

Value LayoutCall::resultLike(size_t index, Tree tree) const {
  if (!isPlainObject(args[index])) return result(tree);
  return ev.call(ev.getAttribute(args[index], "_with_layout"_sym), result(tree));
}

namespace {

// Lets a tensor's class repeat the call on whatever it keeps beside its layout.
Value tellOperand(Evaluator& ev, const Args& args, const char* name, Value result) {
  if (!result.is(Kind::Instance)) return result;
  for (const Value argument : args.named) {
    if (!argument.is(Kind::Instance)) continue;
    const Value hook = argument.as<Instance>()->type->lookup("__cutec_derived__"_sym);
    if (!hook.isBound()) continue;
    ValueVector given(args.named.begin(), args.named.end());
    for (Value& each : given) each = each.isBound() ? each : Value::none();
    return ev.call(hook, {argument, result, makeStr(ev, name), makeTuple(ev, given)});
  }
  return result;
}

}  // namespace

Value runLayoutNative(Evaluator& ev, const Args& args, const char* name, LayoutBody body) {
  try {
    return tellOperand(ev, args, name, body({ev, *ev.layouts, args}));
  } catch (const layout::Error& error) {
    // A tensor's subscript is not a call that the user wrote.
    if (llvm::is_contained({"offset", "offsets_at"}, llvm::StringRef(name)))
      raise(ev, ev.types.valueError, "{}", error.reason);
    std::string operands;
    for (const Value argument : args.named)
      if (argument.isGiven()) operands += (operands.empty() ? "" : ", ") + show(ev, argument);
    const llvm::StringRef shownName = llvm::StringRef(name) == "__call__" ? "layout" : name;
    raise(ev, ev.types.valueError, "{}({}): {}", shownName, operands, error.reason);
  }
}

}  // namespace cutec::sema
