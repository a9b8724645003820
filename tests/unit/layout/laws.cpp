// The algebra's laws, on random static layouts.
#include <numeric>
#include <set>

#include "fixture.h"

namespace cutec::layout {
namespace {

constexpr int rounds = 300;

using Offsets = std::vector<int64_t>;

Offsets sorted(Offsets offsets) {
  std::ranges::sort(offsets);
  return offsets;
}

Offsets upTo(int64_t count) {
  Offsets offsets(count);
  std::iota(offsets.begin(), offsets.end(), 0);
  return offsets;
}

struct Laws : Fixture {
  Offsets through(Tree layout, Offsets indices) {
    for (int64_t& index : indices) index = at(layout, index);
    return indices;
  }
};

TEST_CASE_METHOD(Laws, "an offset is the inner product of the coordinate and the stride") {
  for (int round = 0; round < rounds; ++round) {
    const Tree layout = randomLayout();
    const int64_t index = pick(0, 2 * size(layout));
    const Tree coord = coordOf(cx, cx.integer(index), layout.shape());
    INFO(cx.text(layout) << " at " << index);
    const TreeVector digits = leavesOf(coord), strides = leavesOf(layout.stride());
    int64_t expected = 0;
    for (size_t i = 0; i < digits.size(); ++i)
      expected += digits[i].integer().number * strides[i].integer().number;
    CHECK(at(layout, index) == expected);
    CHECK(offsetOf(cx, layout, coord) == cx.integer(expected));
    CHECK(indexOf(cx, coord, layout.shape()).is(index));
    CHECK(offsetOf(cx, makeIdentityLayout(cx, layout.shape()), cx.integer(index)) == coord);
    CHECK(nextCoord(cx, coord, layout.shape()) ==
          coordOf(cx, cx.integer(index + 1), layout.shape()));
    CHECK(cosize(cx, layout).is(std::ranges::max(image(layout)) + 1));
  }
}

TEST_CASE_METHOD(Laws, "coalescing and filtering keep the offsets") {
  for (int round = 0; round < rounds; ++round) {
    const Tree layout = round % 2 ? randomLayout() : randomSpaced(), flat = coalesce(cx, layout);
    INFO(cx.text(layout));
    CHECK(image(flat) == image(layout));
    CHECK(depthOf(flat.shape()) <= 1);
    CHECK(coalesce(cx, flat) == flat);
    const Offsets all = image(layout), kept = image(filter(cx, layout));
    CHECK(std::set(all.begin(), all.end()) == std::set(kept.begin(), kept.end()));
    const Tree null = nullspace(cx, layout);
    CHECK(through(layout, image(null)) == Offsets(all.size() / kept.size(), 0));
  }
}

TEST_CASE_METHOD(Laws, "a composition is right or refused") {
  int composed = 0;
  for (int round = 0; round < 4 * rounds; ++round) {
    const Tree lhs = randomLayout(), rhs = round % 2 ? randomLayout() : randomSpaced();
    const Tree result = attempt([&] { return composition(cx, lhs, rhs); });
    if (!result) continue;
    ++composed;
    INFO(cx.text(lhs) << " o " << cx.text(rhs) << " = " << cx.text(result));
    CHECK(isCompatible(cx, rhs.shape(), result.shape()).is(1));
    CHECK(image(result) == through(lhs, image(rhs)));
  }
  CHECK(composed > rounds);
}

TEST_CASE_METHOD(Laws, "a layout and its complement cover the target once") {
  for (int round = 0; round < rounds; ++round) {
    const Tree layout = randomSpaced();
    const int64_t target = pick(1, 200);
    const Tree rest = complement(cx, layout, cx.integer(target));
    INFO(cx.text(layout) << " in " << target << " leaves " << cx.text(rest));
    const Offsets all = sorted(image(concatenate(cx, {layout, rest})));
    CHECK(std::ssize(all) >= target);
    CHECK(all == upTo(std::ssize(all)));
    CHECK(std::ranges::is_sorted(image(rest)));
  }
}

TEST_CASE_METHOD(Laws, "inverses undo a layout") {
  for (int round = 0; round < rounds; ++round) {
    const Tree any = randomLayout(), spaced = randomSpaced(), compact = randomCompact();
    INFO(cx.text(any) << ", " << cx.text(spaced) << ", " << cx.text(compact));
    const Tree right = rightInverse(cx, any);
    CHECK(through(any, image(right)) == upTo(size(right)));
    CHECK(through(compact, image(rightInverse(cx, compact))) == upTo(size(compact)));
    CHECK(through(leftInverse(cx, spaced), image(spaced)) == upTo(size(spaced)));
    if (const Tree left = attempt([&] { return leftInverse(cx, any); }))
      CHECK(through(any, through(left, image(any))) == image(any));

    const Int offset = pick(0, size(compact) - 1);
    CHECK(offsetOf(cx, compact, hierCoordAt(cx, compact, offset)) == cx.integer(offset));
    CHECK(offsetOf(cx, compact, flatCoordAt(cx, compact, offset)) == cx.integer(offset));
  }
}

TEST_CASE_METHOD(Laws, "common vectors and alignment describe contiguous runs") {
  for (int round = 0; round < rounds; ++round) {
    const Tree a = randomSpaced(), b = round % 2 ? makeLayoutLike(cx, a) : randomCompact();
    INFO(cx.text(a) << ", " << cx.text(b));
    const Tree common = maxCommonLayout(cx, a, b);
    CHECK(through(a, image(common)) == upTo(size(common)));
    CHECK(through(b, image(common)) == upTo(size(common)));

    const int64_t alignment = maxAlignment(cx, a);
    const Offsets wide = image(recast(cx, a, alignment, 1));
    Offsets covered;
    for (const int64_t start : wide)
      for (const int64_t i : upTo(alignment)) covered.push_back(start * alignment + i);
    CHECK(sorted(covered) == sorted(image(a)));
  }
}

TEST_CASE_METHOD(Laws, "a divide that leaves no overhang permutes the elements") {
  int divided = 0;
  for (int round = 0; round < 2 * rounds; ++round) {
    const Tree layout = randomLayout();
    const Tree tiler =
        round % 2 ? randomSpaced()
                  : mapModes(cx, layout.shape(), [&](Tree) { return cx.integer(pick(1, 4)); });
    const Tree zipped = attempt([&] { return divide(cx, layout, tiler, Grouping::Zipped); });
    if (!zipped) continue;
    INFO(cx.text(layout) << " / " << cx.text(tiler) << " = " << cx.text(zipped));
    const Offsets tiled = sorted(image(zipped));
    CHECK(std::ranges::includes(tiled, sorted(image(layout))));
    if (size(zipped) != size(layout)) continue;
    ++divided;
    CHECK(image(get(cx, zipped, 0)) == image(composition(cx, layout, tiler)));
    CHECK(image(divide(cx, layout, tiler, Grouping::Flat)) == image(zipped));
    CHECK(image(divide(cx, layout, tiler, Grouping::Tiled)) == image(zipped));
    CHECK(sorted(image(divide(cx, layout, tiler, Grouping::Logical))) == tiled);
  }
  CHECK(divided > rounds / 4);
}

TEST_CASE_METHOD(Laws, "a product of compact layouts is compact") {
  for (int round = 0; round < rounds / 4; ++round) {
    const Tree block = randomCompact(), tiler = randomCompact();
    INFO(cx.text(block) << " x " << cx.text(tiler));
    const Tree logical = repeat(cx, block, tiler, Grouping::Logical);
    const Offsets all = upTo(size(block) * size(tiler));
    CHECK(get(cx, logical, 0) == block);
    CHECK(sorted(image(logical)) == all);
    CHECK(sorted(image(blockedProduct(cx, block, tiler))) == all);
    CHECK(sorted(image(rakedProduct(cx, block, tiler))) == all);
  }
}

TEST_CASE_METHOD(Laws, "a slice and its offset give the same elements, swizzled or not") {
  for (int round = 0; round < rounds; ++round) {
    const Tree outer = concatenate(cx, {randomLayout(), randomSpaced()});
    const int64_t bits = pick(0, 2), shift = pick(bits, 3) * (round % 4 ? 1 : -1),
                  start = pick(0, 9);
    const Tree swizzle = makeSwizzle(cx, bits, pick(0, 2), shift);
    const Tree layout = makeComposedLayout(cx, swizzle, cx.integer(start), outer);
    const Tree column = cx.integer(pick(0, size(get(cx, outer, 1)) - 1));
    INFO(cx.text(layout) << " at column " << cx.text(column));
    const View view = sliceAt(cx, layout, cx.tuple({cx.none(), column}));
    Offsets actual = image(view.layout), expected = upTo(std::ssize(actual));
    for (int64_t& offset : actual) offset += view.offset.integer().number;
    for (int64_t& row : expected)
      row = at(swizzle,
               start + cx.toInt(offsetOf(cx, outer, cx.tuple({cx.integer(row), column}))).number);
    CHECK(actual == expected);
  }
}

}  // namespace
}  // namespace cutec::layout
