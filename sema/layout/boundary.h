// Between the evaluator's values and the algebra's trees.
#pragma once

#include "sema/layout/tree.h"
#include "sema/python/evaluator.h"

namespace cutec::sema {

using layout::Tree;

// The layouts of one evaluator. Int tuples are Python's tuples, and every other tree is a Record.
class Layouts final : public layout::Context {
 public:
  explicit Layouts(Evaluator& ev);

  Tree toTree(Value value);
  Value toValue(Tree tree);
  Value toValue(layout::Int integer);
  // A Python bool or a Boolean.
  Value conditionValue(layout::Int condition);
  // The tree in one of our Records, or null.
  Tree recordTree(Value value) const;
  // Of a Basis, Layout, Swizzle or Composed.
  Class* classOf(layout::Kind kind) const;

 private:
  void checkUse(layout::Int dynamic) override;
  std::string describe(layout::Int dynamic) override;

  Evaluator& ev_;
  std::array<Class*, 4> classes_;
};

// A call of a native, with its arguments read as trees.
struct LayoutCall {
  Evaluator& ev;
  Layouts& cx;
  const Args& args;

  Tree tree(size_t index) const { return cx.toTree(args[index]); }
  // Null if it is None or left out.
  Tree optional(size_t index) const { return args[index].isGiven() ? tree(index) : Tree(); }
  layout::Int integer(size_t index) const { return cx.toInt(tree(index)); }
  int64_t constant(size_t index) const;
  // Extents or strides as a program wrote them: an `int` must fit Int32.
  Tree written(size_t index) const;
  // A tuple of static indices. One index is a path too, and None is the empty one.
  Tree path(size_t index) const;

  bool isTensor(size_t index) const;
  // As `tree`, but a tensor gives its layout.
  Tree operand(size_t index) const;
  // The shape of a tuple, a layout, or any object with a `layout` or a `shape`.
  Tree shape(size_t index) const;

  Value result(Tree tree) const { return cx.toValue(tree); }
  Value result(layout::Int integer) const { return cx.toValue(integer); }
  // For extents and coordinates, which CuTe DSL always reads as Int32. Those that may not fit stay.
  Value narrowResult(Tree tree) const;
  // As `result`, but if that argument is a tensor, its memory with this layout.
  Value resultLike(size_t index, Tree tree) const;
};

using LayoutBody = Value (*)(const LayoutCall&);

// Turns a broken precondition into a ValueError that shows the call.
Value runLayoutNative(Evaluator& ev, const Args& args, const char* name, LayoutBody body);

// `Body` is a lambda with no captures.
template <SymbolText Name, class Body>
NativeSpec layoutNative(const char* signature, Body /*body*/) {
  return {Name.text, signature, [](Evaluator& ev, const Args& args) {
            return runLayoutNative(ev, args, Name.text, Body{});
          }};
}

// Gives the Records' classes their methods, and binds them in the module.
void defineLayoutClasses(Evaluator& ev, Table* module);

}  // namespace cutec::sema
