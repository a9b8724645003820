#include "fixture.h"

#include "sema/layout/modes.h"

namespace cutec::layout {
namespace {

Tree parseTree(Context& cx, llvm::StringRef& text);

Tree parseAtom(Context& cx, llvm::StringRef& text) {
  if (text.consume_front("_")) return cx.none();
  if (text.consume_front("(")) {
    TreeVector items;
    for (; !text.consume_front(")"); text.consume_front(",")) items.push_back(parseTree(cx, text));
    return cx.tuple(items);
  }
  const auto number = [&] {
    int64_t value = 0;
    if (text.consumeInteger(10, value)) FAIL("expected a number at " << text.str());
    return value;
  };
  const int64_t scale = number();
  TreeVector axis;
  while (text.consume_front("@")) axis.insert(axis.begin(), cx.integer(number()));
  return cx.basis(scale, axis.empty() ? Tree() : cx.tuple(axis));
}

Tree parseTree(Context& cx, llvm::StringRef& text) {
  const Tree first = parseAtom(cx, text);
  return text.consume_front(":") ? makeLayout(cx, first, parseAtom(cx, text)) : first;
}

}  // namespace

Tree Fixture::parse(llvm::StringRef text) { return parseTree(cx, text); }

Tree Fixture::randomShape() {
  constexpr std::array profiles{"0", "(0)", "(0,0)", "(0,0,0)", "((0,0),0)", "(0,(0,0),0)"};
  constexpr std::array extents{1, 2, 2, 3, 4, 4, 6};
  return mapLeaves(cx, parse(profiles[pick(0, profiles.size() - 1)]),
                   [&](Tree) { return cx.integer(extents[pick(0, extents.size() - 1)]); });
}

Tree Fixture::randomLayout() {
  const Tree shape = randomShape();
  return makeLayout(cx, shape, mapLeaves(cx, shape, [&](Tree) { return cx.integer(pick(0, 12)); }));
}

Tree Fixture::randomCompact() {
  const Tree layout = randomLayout();
  return makeOrderedLayout(cx, layout.shape(), layout.stride());
}

Tree Fixture::randomSpaced() {
  const Tree compact = randomCompact();
  const int64_t firstSpaced = pick(1, 8), gap = pick(1, 3);
  Modes modes = flatModes(compact);
  for (Mode& mode : modes)
    if (mode.stride.number >= firstSpaced) mode.stride.number *= gap;
  return layoutOf(cx, modes, compact.shape());
}

std::vector<int64_t> Fixture::image(Tree layout) {
  std::vector<int64_t> offsets;
  for (const Tree offset : allOffsets(cx, layout).items())
    offsets.push_back(offset.integer().number);
  return offsets;
}

Tree attempt(llvm::function_ref<Tree()> call) {
  try {
    return call();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace cutec::layout
