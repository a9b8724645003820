// The methods of Layout, ComposedLayout, Swizzle and ScaledBasis.
#include "sema/layout/boundary.h"
#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/inverse.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"
#include "sema/python/protocols.h"

namespace cutec::sema {
namespace {

using Call = const LayoutCall&;
using TreeKind = layout::Kind;

// Bounds the coordinates that a basis can make.
constexpr int64_t maxBasisIndex = 255;

Value compareTrees(Call c, bool wantsEqual) {
  const Tree other = c.cx.recordTree(c.args[1]);
  if (!other) return c.ev.types.notImplemented;
  const layout::Int isEqual = layout::areEqual(c.cx, c.tree(0), other);
  return c.cx.conditionValue(wantsEqual ? isEqual : c.cx.negate(isEqual));
}

Value hashTree(Call c) {
  const Tree self = c.tree(0);
  if (!self.isStatic())
    raise(c.ev, c.ev.types.typeError, "{} holds run-time values, so it is unhashable",
          c.cx.text(self));
  return c.result(static_cast<int64_t>(self.node()->hash));
}

Value print(Call c) { return makeStr(c.ev, c.cx.text(c.tree(0))); }

Value evaluate(Call c) {
  const Tree self = c.tree(0), coord = c.tree(1);
  if (self.is(TreeKind::Layout) && coord.has(TreeKind::None))
    return c.result(layout::slice(c.cx, self, coord));
  return c.result(layout::offsetOf(c.cx, self, coord));
}

Value modeOf(Call c) {
  const Tree self = c.tree(0);
  const int64_t index = c.constant(1), rank = std::ssize(self.shape().modes());
  if (index < -rank || index >= rank)
    raise(c.ev, c.ev.types.indexError, "{} has no mode {}", c.cx.text(self), index);
  return c.result(layout::get(c.cx, self, index));
}

Value newBasis(Call c) {
  const Tree axis = c.path(2);
  for (const Tree index : axis.items())
    if (index.integer().number < 0 || index.integer().number > maxBasisIndex)
      raise(c.ev, c.ev.types.valueError, "a basis's mode must be from 0 to {}, not {}",
            maxBasisIndex, index.integer().number);
  const Tree scale = c.tree(1);
  if (!scale.is(TreeKind::Integer))
    raise(c.ev, c.ev.types.typeError, "a basis's value must be an integer, not {}",
          c.cx.text(scale));
  return c.result(c.cx.basis(scale.integer(), axis.items().empty() ? Tree() : axis));
}

Value scaleBasis(Call c) {
  if (!c.args[1].isSmallInt() && !c.args[1].isDynamic()) return c.ev.types.notImplemented;
  const Tree self = c.tree(0);
  return c.result(c.cx.basis(c.cx.multiply(self.scale().integer(), c.integer(1)), self.axis()));
}

template <SymbolText Name, size_t Index>
NativeSpec part() {
  return layoutNative<Name>("self", [](Call c) { return c.result(c.tree(0)[Index]); });
}

void defineCommonMethods(Evaluator& ev, Class* type) {
  defineMethods(
      ev, type,
      {
          layoutNative<"__eq__">("self, other, /", [](Call c) { return compareTrees(c, true); }),
          layoutNative<"__ne__">("self, other, /", [](Call c) { return compareTrees(c, false); }),
          layoutNative<"__hash__">("self", [](Call c) { return hashTree(c); }),
          layoutNative<"__str__">("self", [](Call c) { return print(c); }),
          layoutNative<"__repr__">("self", [](Call c) { return print(c); }),
      });
}

NativeSpec callMethod() {
  return layoutNative<"__call__">("self, coord, *, loc=, ip=", [](Call c) { return evaluate(c); });
}

void defineAnyLayout(Evaluator& ev, Class* type) {
  // As an MLIR value.
  defineProperties(ev, type,
                   layoutNative<"value">("self", [](Call c) { return c.result(c.tree(0)); }));
  defineMethods(ev, type, {callMethod(), layoutNative<"__getitem__">("self, index, /", [](Call c) {
                             return modeOf(c);
                           })});
  defineProperties(
      ev, type,
      {
          layoutNative<"shape">("self", [](Call c) { return c.narrowResult(c.tree(0).shape()); }),
          layoutNative<"max_alignment">(
              "self", [](Call c) { return c.result(layout::maxAlignment(c.cx, c.tree(0))); }),
      });
}

void defineLayout(Evaluator& ev, Class* type) {
  defineAnyLayout(ev, type);
  defineProperties(ev, type, part<"stride", 1>());
  defineMethods(ev, type,
                {
                    layoutNative<"get_hier_coord">("self, idx, *, loc=, ip=",
                                                   [](Call c) {
                                                     return c.narrowResult(layout::hierCoordAt(
                                                         c.cx, c.tree(0), c.integer(1)));
                                                   }),
                    layoutNative<"get_flat_coord">("self, idx, *, loc=, ip=",
                                                   [](Call c) {
                                                     return c.narrowResult(layout::flatCoordAt(
                                                         c.cx, c.tree(0), c.integer(1)));
                                                   }),
                });
}

void defineComposedLayout(Evaluator& ev, Class* type) {
  defineAnyLayout(ev, type);
  const NativeSpec isNormal = layoutNative<"is_normal">(
      "self", [](Call c) { return Value::boolean(layout::isNormal(c.tree(0))); });
  defineProperties(ev, type,
                   {part<"inner", 0>(), part<"offset", 1>(), part<"outer", 2>(), isNormal});
}

void defineSwizzle(Evaluator& ev, Class* type) {
  defineMethods(ev, type, callMethod());
  defineProperties(ev, type,
                   {part<"num_bits", 0>(), part<"num_base", 1>(), part<"num_shift", 2>()});
}

void defineScaledBasis(Evaluator& ev, Class* type) {
  defineMethods(
      ev, type,
      {
          layoutNative<"__new__">("cls, value, mode", [](Call c) { return newBasis(c); }),
          layoutNative<"__mul__">("self, other, /", [](Call c) { return scaleBasis(c); }),
          layoutNative<"__rmul__">("self, other, /", [](Call c) { return scaleBasis(c); }),
          layoutNative<"is_static">("self",
                                    [](Call c) { return Value::boolean(c.tree(0).isStatic()); }),
      });
  const NativeSpec mode = layoutNative<"mode">("self", [](Call c) -> Value {
    return makeList(c.ev, c.result(c.tree(0).axis()).as<Tuple>()->items);
  });
  defineProperties(ev, type, {part<"value", 0>(), mode});
}

}  // namespace

void defineLayoutClasses(Evaluator& ev, Table* module) {
  for (const auto& [kind, define] : {std::pair(TreeKind::Layout, &defineLayout),
                                     std::pair(TreeKind::Composed, &defineComposedLayout),
                                     std::pair(TreeKind::Swizzle, &defineSwizzle),
                                     std::pair(TreeKind::Basis, &defineScaledBasis)}) {
    Class* type = ev.layouts->classOf(kind);
    defineCommonMethods(ev, type);
    define(ev, type);
    for (const Value member : type->items)
      if (auto* method = member.as<Native>()) method->isPrimitive = true;
    module->init(type->name, type);
  }
}

}  // namespace cutec::sema
