#include "sema/layout/module.h"

#include <llvm/ADT/Twine.h>

#include "sema/layout/algebra.h"
#include "sema/layout/boundary.h"
#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/inverse.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"
#include "sema/layout/tiling.h"
#include "sema/python/protocols.h"
#include "sema/python/scalars.h"

namespace cutec::sema {
namespace {

using Call = const LayoutCall&;
using TreeKind = layout::Kind;
using layout::Context;
using layout::Grouping;
using layout::Int;
using layout::Side;

// Adds the keywords `loc` and `ip`, which CuTe DSL's functions all take.
void definePublic(Evaluator& ev, Table* module, llvm::ArrayRef<NativeSpec> specs) {
  for (NativeSpec spec : specs) {
    const llvm::StringRef signature = spec.signature;
    spec.signature =
        Symbol((signature + (signature.contains('*') ? "" : ", *") + ", loc=, ip=").str())
            .str()
            .data();
    defineFunctions(ev, module, spec);
  }
}

// A function of one operand. A tensor stands for its layout, but the result is no tensor.
template <SymbolText Name, auto Function>
NativeSpec unaryNative(const char* signature) {
  return layoutNative<Name>(signature,
                            [](Call c) { return c.result(Function(c.cx, c.operand(0))); });
}

// A function of two trees. If the first is a tensor, so is the result.
template <SymbolText Name, Tree (*Function)(Context&, Tree, Tree)>
NativeSpec binaryNative(const char* signature) {
  return layoutNative<Name>(
      signature, [](Call c) { return c.resultLike(0, Function(c.cx, c.operand(0), c.tree(1))); });
}

template <SymbolText Name, Int (*Test)(Context&, Tree, Tree)>
NativeSpec comparison(const char* signature) {
  return layoutNative<Name>(
      signature, [](Call c) { return c.cx.conditionValue(Test(c.cx, c.shape(0), c.shape(1))); });
}

template <SymbolText Name, auto Function, Grouping How>
NativeSpec tilingNative(const char* signature) {
  return layoutNative<Name>(signature, [](Call c) {
    return c.resultLike(0, Function(c.cx, c.operand(0), c.tree(1), How));
  });
}

Value makeLayout(Call c) {
  const Tree shape = c.written(0);
  if (shape.has(TreeKind::Layout) && !c.args[1].isGiven())
    return c.result(shape.isTuple() ? layout::concatenate(c.cx, shape.items()) : shape);
  return c.result(layout::makeLayout(c.cx, shape, c.args[1].isGiven() ? c.written(1) : Tree()));
}

void defineConstructors(Evaluator& ev, Table* module) {
  definePublic(
      ev, module,
      {
          layoutNative<"make_layout">("shape, stride=", [](Call c) { return makeLayout(c); }),
          layoutNative<"make_ordered_layout">("shape, order",
                                              [](Call c) {
                                                return c.result(layout::makeOrderedLayout(
                                                    c.cx, c.written(0), c.tree(1)));
                                              }),
          layoutNative<"make_identity_layout">(
              "shape",
              [](Call c) { return c.result(layout::makeIdentityLayout(c.cx, c.written(0))); }),
          unaryNative<"make_layout_like", layout::makeLayoutLike>("input"),
          unaryNative<"make_fragment_layout", layout::makeFragmentLayout>("input"),
          layoutNative<"make_composed_layout">("inner, offset, outer",
                                               [](Call c) {
                                                 return c.result(layout::makeComposedLayout(
                                                     c.cx, c.tree(0), c.tree(1), c.tree(2)));
                                               }),
          layoutNative<"make_swizzle">("b, m, s",
                                       [](Call c) {
                                         return c.result(layout::makeSwizzle(
                                             c.cx, c.constant(0), c.constant(1), c.constant(2)));
                                       }),
      });
}

// The shape of the first argument's mode that the second names.
Tree shapeOfMode(Call c) {
  return c.args[1].isGiven() ? layout::get(c.cx, c.shape(0), c.path(1)) : c.shape(0);
}

Value size(Call c) {
  // A tiled copy or MMA has a size but no shape.
  if (c.args[0].is(Kind::Instance) && !c.args[1].isGiven() && !c.isTensor(0))
    if (const Value size = c.ev.findAttribute(c.args[0], "size"_sym); size.isBound()) return size;
  return c.result(layout::product(c.cx, shapeOfMode(c)));
}

bool isStatic(Call c, Value value) {
  c.ev.checkStack();
  c.ev.step();
  value = unwrap(known(value));
  if (const Tree tree = c.cx.recordTree(value)) return tree.isStatic();
  if (value.is(Kind::Tuple) || value.is(Kind::List))
    return llvm::all_of(collect(c.ev, value), [&](Value item) { return isStatic(c, item); });
  // A pointer or a tensor value.
  if (const auto* object = value.as<Instance>(); object && object->type->isLibrary)
    return llvm::none_of(object->items, std::mem_fn(&Value::isDynamic));
  return !value.isDynamic();
}

// On every tensor access, so it makes no tree.
bool hasNone(Evaluator& ev, Value value) {
  if (!value.isObject()) return value.isNone();
  ev.checkStack();
  ev.step();
  const auto test = [&](Value item) { return hasNone(ev, item); };
  value = unwrap(known(value));
  if (const auto* tuple = value.as<Tuple>()) return llvm::any_of(tuple->items, test);
  return value.is(Kind::List) && llvm::any_of(collect(ev, value), test);
}

void defineQueries(Evaluator& ev, Table* module) {
  definePublic(
      ev, module,
      {
          layoutNative<"shape">("input, mode=",
                                [](Call c) { return c.narrowResult(shapeOfMode(c)); }),
          layoutNative<"size">("a, mode=", [](Call c) { return size(c); }),
          layoutNative<"cosize">("a, mode=",
                                 [](Call c) {
                                   return c.result(layout::cosize(
                                       c.cx, layout::get(c.cx, c.operand(0), c.path(1))));
                                 }),
          layoutNative<"rank">("a, mode=",
                               [](Call c) { return c.result(std::ssize(shapeOfMode(c).modes())); }),
          layoutNative<"depth">("a, mode=",
                                [](Call c) { return c.result(layout::depthOf(shapeOfMode(c))); }),
          layoutNative<"is_static">(
              "x", [](Call c) { return Value::boolean(!c.isTensor(0) && isStatic(c, c.args[0])); }),
          layoutNative<"has_underscore">(
              "a", [](Call c) { return Value::boolean(hasNone(c.ev, c.args[0])); }),
          layoutNative<"is_congruent">(
              "a, b",
              [](Call c) { return Value::boolean(layout::isCongruent(c.shape(0), c.shape(1))); }),
          layoutNative<"is_weakly_congruent">("a, b",
                                              [](Call c) {
                                                return Value::boolean(layout::isWeaklyCongruent(
                                                    c.shape(0), c.shape(1)));
                                              }),
          comparison<"is_compatible", layout::isCompatible>("a, b"),
          comparison<"elem_less", layout::elemLess>("lhs, rhs"),
          comparison<"lex_less", layout::lexLess>("lhs, rhs"),
          comparison<"colex_less", layout::colexLess>("lhs, rhs"),
      });
}

Value pad(Call c, Side side) {
  const Tree input = c.operand(0);
  Tree mode = c.tree(1);
  if (input.isAnyLayout() && mode.isIntTuple()) mode = layout::makeLayout(c.cx, c.written(1));
  const int64_t rank =
      c.args[2].isGiven() ? c.constant(2) : std::ssize(layout::shapeOf(c.cx, input).modes()) + 1;
  return c.resultLike(0, layout::pad(c.cx, input, mode, rank, side));
}

Value groupModes(Call c) {
  const int64_t end = c.args[2].isGiven() ? c.constant(2) : Context::maxNodes;
  return c.resultLike(0, layout::groupModes(c.cx, c.operand(0), c.constant(1), end));
}

// A tensor knows how wide its offsets are, so it does its own slicing.
Value sliceLike(Call c, Tree tree, Tree coord) {
  if (c.isTensor(0))
    return c.ev.call(c.ev.getAttribute(c.resultLike(0, tree), "_slice"_sym), c.result(coord));
  return c.result(tree.is(TreeKind::Composed) ? layout::sliceAt(c.cx, tree, coord).layout
                                              : layout::slice(c.cx, tree, coord));
}

void defineModeFunctions(Evaluator& ev, Table* module) {
  definePublic(
      ev, module,
      {
          layoutNative<"get">(
              "input, mode",
              [](Call c) { return c.resultLike(0, layout::get(c.cx, c.operand(0), c.path(1))); }),
          layoutNative<"select">("input, mode",
                                 [](Call c) {
                                   return c.resultLike(
                                       0, layout::select(c.cx, c.operand(0), c.path(1)));
                                 }),
          layoutNative<"group_modes">("input, begin, end=", [](Call c) { return groupModes(c); }),
          layoutNative<"flatten">(
              "a", [](Call c) { return c.resultLike(0, layout::flatten(c.cx, c.operand(0))); }),
          layoutNative<"append">("input, elem, up_to_rank=",
                                 [](Call c) { return pad(c, Side::Back); }),
          layoutNative<"prepend">("input, elem, up_to_rank=",
                                  [](Call c) { return pad(c, Side::Front); }),
          layoutNative<"slice_">("src, coord",
                                 [](Call c) { return sliceLike(c, c.operand(0), c.tree(1)); }),
          binaryNative<"dice", layout::dice>("src, dicer"),
      });
}

// MLIR's integers have no sign, so CuTe DSL reads a Uint32 here as an Int32.
Value ceilDiv(Call c) {
  const auto asSigned = [&](Tree tree) {
    const ir::Value* value = tree.is(TreeKind::Integer) ? tree.integer().value : nullptr;
    if (!value || value->type.element != DType::U32) return tree;
    return c.cx.toTree(convert(c.ev, c.result(tree), DType::I32));
  };
  const auto allSigned = [&](Tree tree) {
    return tree.isStatic() || tree.isAnyLayout() ? tree : layout::mapLeaves(c.cx, tree, asSigned);
  };
  return c.resultLike(0, layout::ceilDiv(c.cx, allSigned(c.operand(0)), allSigned(c.tree(1))));
}

void defineTupleArithmetic(Evaluator& ev, Table* module) {
  definePublic(ev, module,
               {
                   unaryNative<"product", layout::product>("a"),
                   unaryNative<"product_each", layout::productEach>("a"),
                   binaryNative<"product_like", layout::productLike>("a, target_profile"),
                   layoutNative<"ceil_div">("input, tiler", [](Call c) { return ceilDiv(c); }),
                   binaryNative<"round_up", layout::roundUp>("a, b"),
                   binaryNative<"shape_div", layout::shapeDiv>("lhs, rhs"),
                   binaryNative<"add_coords", layout::addCoords>("a, b"),
                   layoutNative<"idx2crd">("idx, shape",
                                           [](Call c) {
                                             return c.narrowResult(
                                                 layout::coordOf(c.cx, c.operand(0), c.tree(1)));
                                           }),
                   binaryNative<"increment_coord", layout::nextCoord>("coord, shape"),
               });
}

layout::Width widthOf(Call c, size_t narrow) {
  return c.args[narrow].isGiven() && truth(c.ev, c.args[narrow]) ? layout::Width::Narrow
                                                                 : layout::Width::Wide;
}

Value viewResult(Call c, layout::View view) {
  return makeTuple(c.ev, {c.result(view.layout), c.result(view.offset)});
}

Value sliceOfTensor(Call c) {
  layout::View view = layout::sliceAt(c.cx, c.tree(0), c.tree(1), widthOf(c, 2));
  if (layout::isNormal(view.layout)) view.layout = view.layout.outer();
  return viewResult(c, view);
}

// As in CuTe DSL, the offset is the first element's, even if a composed slice has some of it too.
Value sliceAndOffset(Call c) {
  const Tree whole = c.operand(1), coord = c.tree(0);
  return viewResult(
      c, {layout::sliceAt(c.cx, whole, coord).layout, layout::offsetOf(c.cx, whole, coord)});
}

Value coordToIndex(Call c) {
  const Tree target = c.operand(1);
  if (target.isAnyLayout()) return c.result(layout::offsetOf(c.cx, target, c.tree(0)));
  return c.result(layout::indexOf(c.cx, c.tree(0), target));
}

Value domainOffset(Call c) {
  const layout::View view = layout::startAt(c.cx, c.operand(1), c.tree(0));
  if (!c.isTensor(1)) return viewResult(c, view);
  return c.ev.call(c.ev.getAttribute(c.args[1], "_view"_sym),
                   {c.result(view.layout), c.result(view.offset)});
}

Value offsetsAt(Call c) {
  const Tree whole = c.tree(0), indices = c.tree(1);
  return c.result(c.cx.memoised(whole, indices, [&] {
    layout::TreeVector offsets;
    for (const Tree index : indices.modes())
      offsets.push_back(layout::offsetOf(c.cx, whole, index, widthOf(c, 2)));
    return c.cx.tuple(offsets);
  }));
}

Value callOnce(Call c) {
  layout::TreeVector arguments;
  for (const Value argument : c.args.rest) arguments.push_back(c.cx.toTree(argument));
  const Tree function = c.cx.integer(static_cast<int64_t>(c.args[0].identity()));
  return c.result(c.cx.memoised(function, c.cx.tuple(arguments),
                                [&] { return c.cx.toTree(c.ev.call(c.args[0], c.args.rest)); }));
}

void defineOffsets(Evaluator& ev, Table* module) {
  defineFunctions(
      ev, module,
      {
          layoutNative<"offset">("layout, coord, narrow=",
                                 [](Call c) {
                                   return c.result(
                                       layout::offsetOf(c.cx, c.tree(0), c.tree(1), widthOf(c, 2)));
                                 }),
          layoutNative<"offsets">(
              "layout, narrow=",
              [](Call c) { return c.result(layout::allOffsets(c.cx, c.tree(0), widthOf(c, 1))); }),
          layoutNative<"offsets_at">("layout, indices, narrow=",
                                     [](Call c) { return offsetsAt(c); }),
          layoutNative<"memoised">("function, /, *arguments", [](Call c) { return callOnce(c); }),
          layoutNative<"slice_with_offset">("layout, coord, narrow=",
                                            [](Call c) { return sliceOfTensor(c); }),
      });
  definePublic(
      ev, module,
      {
          layoutNative<"crd2idx">("coord, layout", [](Call c) { return coordToIndex(c); }),
          layoutNative<"slice_and_offset">("coord, src", [](Call c) { return sliceAndOffset(c); }),
          layoutNative<"domain_offset">("coord, tensor", [](Call c) { return domainOffset(c); }),
      });
}

Tree maxCommonLayout(Call c) { return layout::maxCommonLayout(c.cx, c.operand(0), c.operand(1)); }

void defineAlgebra(Evaluator& ev, Table* module) {
  definePublic(
      ev, module,
      {
          layoutNative<"coalesce">("input, target_profile=",
                                   [](Call c) {
                                     return c.resultLike(
                                         0, layout::coalesce(c.cx, c.operand(0), c.optional(1)));
                                   }),
          layoutNative<"filter">(
              "input", [](Call c) { return c.resultLike(0, layout::filter(c.cx, c.operand(0))); }),
          layoutNative<"filter_zeros">(
              "input, target_profile=",
              [](Call c) {
                return c.resultLike(0, layout::filterZeros(c.cx, c.operand(0), c.optional(1)));
              }),
          layoutNative<"composition">("lhs, rhs",
                                      [](Call c) {
                                        return c.resultLike(
                                            0, layout::composition(c.cx, c.operand(0), c.tree(1)));
                                      }),
          layoutNative<"complement">(
              "input, cotarget=",
              [](Call c) { return c.result(layout::complement(c.cx, c.tree(0), c.optional(1))); }),
          unaryNative<"right_inverse", layout::rightInverse>("input"),
          unaryNative<"left_inverse", layout::leftInverse>("input"),
          unaryNative<"nullspace", layout::nullspace>("layout"),
          layoutNative<"max_common_layout">("a, b",
                                            [](Call c) { return c.result(maxCommonLayout(c)); }),
          layoutNative<"max_common_vector">(
              "a, b",
              [](Call c) { return c.result(layout::product(c.cx, maxCommonLayout(c).shape())); }),
          layoutNative<"recast_layout">("new_type_bits, old_type_bits, src_layout",
                                        [](Call c) {
                                          return c.result(layout::recast(
                                              c.cx, c.tree(2), c.constant(0), c.constant(1)));
                                        }),
      });
}

// Drops the modes that `proj`, the fourth argument, has as None. It keeps those beyond its own.
Tree projected(Call c, size_t index) {
  const Tree tree = c.tree(index);
  if (!c.args[3].isGiven()) return tree;
  Tree proj = c.tree(3);
  if (proj.isTuple() && proj.modes().size() < tree.modes().size())
    proj = layout::pad(c.cx, proj, c.cx.integer(1), std::ssize(tree.modes()), layout::Side::Back);
  return layout::dice(c.cx, tree, proj);
}

Value localTile(Call c) {
  const auto [tiles, coord] = layout::tileAt(c.cx, c.operand(0), projected(c, 1), projected(c, 2));
  return sliceLike(c, tiles, coord);
}

Value localPartition(Call c) {
  const auto [tiles, coord] = layout::elementsOf(c.cx, c.operand(0), projected(c, 1), c.integer(2));
  return sliceLike(c, tiles, coord);
}

Value tileToShape(Call c) {
  const Tree order = c.args[2].isGiven() ? c.tree(2) : c.cx.integer(0);
  return c.result(layout::tileToShape(c.cx, c.tree(0), c.written(1), order));
}

void defineTiling(Evaluator& ev, Table* module) {
  using layout::divide;
  using layout::repeat;
  definePublic(ev, module,
               {
                   tilingNative<"logical_divide", divide, Grouping::Logical>("target, tiler"),
                   tilingNative<"zipped_divide", divide, Grouping::Zipped>("target, tiler"),
                   tilingNative<"tiled_divide", divide, Grouping::Tiled>("target, tiler"),
                   tilingNative<"flat_divide", divide, Grouping::Flat>("target, tiler"),
                   tilingNative<"logical_product", repeat, Grouping::Logical>("block, tiler"),
                   tilingNative<"zipped_product", repeat, Grouping::Zipped>("block, tiler"),
                   tilingNative<"tiled_product", repeat, Grouping::Tiled>("block, tiler"),
                   tilingNative<"flat_product", repeat, Grouping::Flat>("block, tiler"),
                   binaryNative<"blocked_product", layout::blockedProduct>("block, tiler"),
                   binaryNative<"raked_product", layout::rakedProduct>("block, tiler"),
                   layoutNative<"tile_to_shape">("atom, trg_shape, order=",
                                                 [](Call c) { return tileToShape(c); }),
                   layoutNative<"local_tile">("input, tiler, coord, proj=",
                                              [](Call c) { return localTile(c); }),
                   layoutNative<"local_partition">("target, tiler, index, proj=",
                                                   [](Call c) { return localPartition(c); }),
               });
}

}  // namespace

void defineLayoutModule(Evaluator& ev, Table* module) {
  ev.layouts = std::make_shared<Layouts>(ev);
  defineLayoutClasses(ev, module);
  for (const auto define : {defineConstructors, defineQueries, defineModeFunctions,
                            defineTupleArithmetic, defineOffsets, defineAlgebra, defineTiling})
    define(ev, module);
}

}  // namespace cutec::sema
