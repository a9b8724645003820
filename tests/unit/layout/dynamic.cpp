// Layouts with dynamic leaves, against the same layouts with static ones.
#include "fixture.h"
#include "sema/ir/traits.h"

namespace cutec::layout {
namespace {

using ir::Opcode;

struct Dynamic : Fixture {
  ir::Function* entry = builder.beginFunction(/*isKernel=*/false);
  llvm::DenseMap<ir::Value*, ir::Value*> constants;
  size_t opsRun = 0;

  Tree argument(int64_t number, DType type = DType::I32, std::optional<ir::Facts> facts = {}) {
    ir::Value* value = builder.addArgument(entry->body, type, facts.value_or(ir::Facts::of(type)));
    constants[value] = builder.integer(type, number);
    return cx.integer({value, false});
  }

  Tree hideSome(Tree tree) {
    return restructure(cx, tree, [&](Tree part) {
      return mapLeaves(cx, part, [&](Tree leaf) {
        return pick(0, 1) ? leaf
                          : argument(leaf.integer().number, pick(0, 3) ? DType::I32 : DType::I64);
      });
    });
  }

  Tree hideSomeOfLayout(Tree layout) {
    const Tree shape = hideSome(layout.shape());
    return makeLayout(cx, shape, hideSome(layout.stride()));
  }

  ir::Value* constantOf(ir::Value* value) { return value->isConstant() ? value : constants[value]; }

  // Folds the ops built since the last run. False if a check fails.
  bool run() {
    bool passes = true;
    for (; opsRun < entry->body->ops.size(); ++opsRun) {
      const ir::Op& op = *entry->body->ops[opsRun];
      ir::Value* first = constantOf(op.operands[0]);
      if (op.opcode == Opcode::Check) {
        passes &= first->bits != 0;
        continue;
      }
      ir::Value* result = fold(op, first);
      const ir::Wide number = ir::Builder::integerOf(result);
      const ir::Facts& facts = op.results[0]->facts;
      if (number < facts.min || number > facts.max || (number != 0 && number % facts.divisor != 0))
        FAIL("a value breaks its facts");
      constants[op.results[0]] = result;
    }
    return passes;
  }

  ir::Value* fold(const ir::Op& op, ir::Value* first) {
    if (op.opcode == Opcode::Assume) return first;
    if (op.opcode == Opcode::Cast) return builder.cast(first, op.results[0]->type);
    if (op.operands.size() == 1) return builder.unary(op.opcode, first);
    ir::Value* second = constantOf(op.operands[1]);
    if (op.opcode == Opcode::Select) return first->bits ? second : constantOf(op.operands[2]);
    if (ir::isDivision(op.opcode) && second->bits == 0) FAIL("division by zero");
    return builder.binary(op.opcode, first, second);
  }

  // The static tree that a dynamic one stood for in the last run.
  Tree reveal(Tree tree) {
    if (tree.isStatic()) return tree;
    if (tree.is(Kind::Integer))
      return cx.integer(static_cast<int64_t>(constantOf(tree.integer().value)->bits));
    TreeVector items;
    for (const Tree item : tree.items()) items.push_back(reveal(item));
    return cx.make(tree.kind(), items);
  }

  static DType typeOf(Tree integer) { return integer.integer().value->type.element; }
};

TEST_CASE_METHOD(Dynamic, "dynamic offsets and sizes equal static ones") {
  for (int round = 0; round < 300; ++round) {
    const Tree plain = randomLayout(), hidden = hideSomeOfLayout(plain);
    const Tree index = cx.integer(pick(0, size(plain) - 1)), hiddenIndex = hideSome(index);
    const Tree swizzle = makeSwizzle(cx, 2, pick(0, 2), round % 2 ? 2 : -3);
    const auto results = [&](Tree layout, Tree at) {
      const Tree coord = coordOf(cx, at, layout.shape());
      return cx.tuple({offsetOf(cx, layout, at), offsetOf(cx, layout, coord, Width::Narrow), coord,
                       offsetOf(cx, composition(cx, swizzle, layout), at),
                       offsetOf(cx, makeIdentityLayout(cx, layout.shape()), at),
                       offsetOf(cx, makeLayout(cx, layout.shape()), coord),
                       nextCoord(cx, coord, layout.shape()), cx.integer(cosize(cx, layout)),
                       cx.integer(product(cx, layout.shape()))});
    };
    INFO(cx.text(plain) << " as " << cx.text(hidden) << " at " << cx.text(index));
    const Tree actual = results(hidden, hiddenIndex);
    CHECK(run());
    CHECK(cx.text(reveal(actual)) == cx.text(results(plain, index)));
  }
}

TEST_CASE_METHOD(Dynamic, "a dynamic composition is right, or the host refuses it") {
  int composed = 0;
  for (int round = 0; round < 600; ++round) {
    const Tree lhs = randomLayout(), rhs = randomSpaced();
    const Tree hiddenLhs = hideSomeOfLayout(lhs),
               hiddenRhs = round % 2 ? rhs : hideSomeOfLayout(rhs);
    const Tree result = attempt([&] { return composition(cx, hiddenLhs, hiddenRhs); });
    if (!run() || !result) continue;
    ++composed;
    INFO(cx.text(lhs) << " o " << cx.text(rhs) << " = " << cx.text(reveal(result)));
    std::vector<int64_t> expected = image(rhs);
    for (int64_t& index : expected) index = at(lhs, index);
    CHECK(image(reveal(result)) == expected);
  }
  CHECK(composed > 150);
}

TEST_CASE_METHOD(Dynamic, "tiles of a dynamic matrix equal those of a static one") {
  for (int round = 0; round < 200; ++round) {
    const auto any = [&](int64_t least) {
      const Tree first = cx.integer(pick(least, 9));
      return cx.tuple({first, cx.integer(pick(least, 9))});
    };
    const Tree shape = any(0), plain = makeLayout(cx, shape, any(1)), tiler = any(1);
    INFO(cx.text(plain) << " / " << cx.text(tiler));
    const Tree tiles = divide(cx, hideSomeOfLayout(plain), hideSome(tiler), Grouping::Zipped);
    const Tree repeated = tileToShape(cx, makeLayout(cx, tiler), hideSome(shape), cx.integer(0));
    CHECK(run());
    CHECK(image(reveal(tiles)) == image(divide(cx, plain, tiler, Grouping::Zipped)));
    CHECK(image(reveal(repeated)) ==
          image(tileToShape(cx, makeLayout(cx, tiler), shape, cx.integer(0))));
  }
}

TEST_CASE_METHOD(Dynamic, "the algebra gives dynamic layouts the static results, or refuses them") {
  using Operation = std::function<Tree(Tree, Tree)>;
  const std::pair<const char*, Operation> operations[] = {
      {"divide", [&](Tree a, Tree b) { return divide(cx, a, b, Grouping::Logical); }},
      {"divide by a size",
       [&](Tree a, Tree b) { return divide(cx, a, leavesOf(b.shape())[0], Grouping::Logical); }},
      {"divide by mode",
       [&](Tree a, Tree b) {
         return divide(cx, a, cx.tuple(leavesOf(b.shape())[0]), Grouping::Zipped);
       }},
      {"product", [&](Tree a, Tree b) { return repeat(cx, a, b, Grouping::Logical); }},
      {"blocked product", [&](Tree a, Tree b) { return blockedProduct(cx, a, b); }},
      {"raked product", [&](Tree a, Tree b) { return rakedProduct(cx, a, b); }},
      {"complement", [&](Tree a, Tree b) { return complement(cx, b, a.shape()); }},
      {"coalesce", [&](Tree a, Tree) { return coalesce(cx, a); }},
      {"left inverse", [&](Tree, Tree b) { return leftInverse(cx, b); }},
      {"widen", [&](Tree a, Tree) { return recast(cx, a, 32, 8); }},
      {"narrow", [&](Tree, Tree b) { return recast(cx, coalesce(cx, b), 8, 16); }},
  };
  for (const auto& [name, operation] : operations) {
    int compared = 0;
    for (int round = 0; round < 1500; ++round) {
      const Tree a = round % 2 ? randomLayout() : randomSpaced(), b = randomSpaced();
      const Tree hiddenA = round % 3 ? hideSomeOfLayout(a) : a;
      const Tree hiddenB = round % 5 > 2 ? hideSomeOfLayout(b) : b;
      const Tree actual = attempt([&] { return operation(hiddenA, hiddenB); });
      if (!run() || !actual || size(reveal(actual)) > 500) continue;
      ++compared;
      INFO(name << ": " << cx.text(a) << " as " << cx.text(hiddenA) << ", " << cx.text(b) << " as "
                << cx.text(hiddenB));
      const Tree expected = attempt([&] { return operation(a, b); });
      REQUIRE(expected);
      CHECK(image(reveal(actual)) == image(expected));
    }
    CHECK(compared > 300);
  }
}

TEST_CASE_METHOD(Dynamic, "an empty extent traps nowhere") {
  const Tree layout = makeLayout(cx, cx.tuple({argument(0), argument(0), argument(3)}));
  const Tree tiles = divide(cx, layout, cx.integer(4), Grouping::Zipped), index = argument(5);
  offsetOf(cx, tiles, index);
  hierCoordAt(cx, layout, index.integer());
  coordOf(cx, index, layout.shape());
  CHECK(run());
  CHECK(size(reveal(tiles)) == 0);
}

TEST_CASE_METHOD(Dynamic, "offsets widen unless they are known to fit") {
  const Tree rows = parse("1000:100000"), any = argument(30000);
  const Tree thread = argument(999, DType::I32, ir::Facts{0, 1023});
  const Tree wide = offsetOf(cx, rows, any);
  CHECK(typeOf(wide) == DType::I64);
  CHECK(typeOf(offsetOf(cx, rows, thread)) == DType::I32);
  CHECK(typeOf(offsetOf(cx, parse("8:4"), any, Width::Narrow)) == DType::I32);

  const Tree cube = makeLayout(cx, cx.tuple({argument(70000), argument(70000), argument(2)}));
  CHECK(run());
  CHECK(cx.text(reveal(wide)) == "3000000000");
  CHECK(cx.text(reveal(cube.stride())) == "(1,70000,4900000000)");
}

TEST_CASE_METHOD(Dynamic, "sizes and coordinates keep their operands' type") {
  const Tree narrow = argument(5), wide = argument(int64_t{1} << 33, DType::I64);
  const Int area = product(cx, cx.tuple({narrow, narrow}));
  CHECK(area.value->type.element == DType::I32);
  CHECK(area.value->op->overflow == ir::Overflow::Checked);
  CHECK(typeOf(ceilDiv(cx, narrow, cx.integer(4))) == DType::I32);

  const auto tileStart = [&](Tree extent, Tree block) {
    const Tree identity = makeIdentityLayout(cx, cx.tuple({extent}));
    const Tree tiles = divide(cx, identity, cx.integer(1024), Grouping::Zipped);
    return offsetOf(cx, tiles, cx.tuple({cx.none(), block}), Width::Narrow)[0];
  };
  CHECK(typeOf(tileStart(narrow, argument(0))) == DType::I32);
  const Tree far = tileStart(wide, argument(1 << 22));
  CHECK(run());
  CHECK(cx.text(reveal(far)) == "4294967296");
}

TEST_CASE_METHOD(Dynamic, "the elements of a swizzled tile share their swizzled bases") {
  const Tree tile =
      composition(cx, makeSwizzle(cx, 3, 3, 3), parse("(8,(8,4),3):(64,(1,512),2048)"));
  const Tree coord = cx.tuple({argument(5), cx.none(), argument(1)});
  const View view = sliceAt(cx, tile, coord, Width::Narrow);
  allOffsets(cx, view.layout, Width::Narrow);
  CHECK(std::ranges::count(entry->body->ops, Opcode::Xor, &ir::Op::opcode) == 1);
  CHECK(maxAlignment(cx, view.layout) == 8);
  CHECK(run());
  CHECK(cx.text(reveal(view.offset)) == "2408");
}

TEST_CASE_METHOD(Dynamic, "slices of slices of a swizzled layout keep its elements") {
  for (int round = 0; round < 2000; ++round) {
    const auto extent = [&] { return cx.integer(round % 4 ? 1 << pick(0, 3) : pick(1, 9)); };
    const Tree shape = mapLeaves(cx, parse("((0,0),(0,0),(0,0))"), [&](Tree) { return extent(); });
    const Tree order = mapLeaves(cx, shape, [&](Tree) { return cx.integer(pick(0, 9)); });
    const int64_t bits = pick(0, 3), shift = pick(bits, 3) * (round % 5 ? 1 : -1);
    const Tree swizzle = makeSwizzle(cx, bits, pick(0, 3), shift);
    const Tree start = cx.integer(round % 3 ? 0 : pick(0, 9) << pick(0, 8));
    const Tree outer = makeOrderedLayout(cx, shape, order);
    const Tree layout = makeComposedLayout(cx, swizzle, start, outer);
    const auto any = [&](int mode) { return cx.integer(pick(0, size(get(cx, outer, mode)) - 1)); };
    const Tree i = any(0), j = any(1);
    const Tree hidden = makeComposedLayout(cx, swizzle, round % 2 ? start : hideSome(start), outer);
    const View first = sliceAt(cx, hidden, cx.tuple({hideSome(i), cx.none(), cx.none()}));
    const View second = sliceAt(cx, first.layout, cx.tuple({hideSome(j), cx.none()}));
    CHECK(run());
    INFO(cx.text(layout) << " at " << cx.text(i) << ", " << cx.text(j));
    std::vector<int64_t> actual = image(reveal(second.layout)), expected;
    for (int64_t& offset : actual) {
      offset += reveal(first.offset).integer().number + reveal(second.offset).integer().number;
      const Tree coord = cx.tuple({i, j, cx.integer(std::ssize(expected))});
      expected.push_back(offsetOf(cx, layout, coord).integer().number);
    }
    CHECK(actual == expected);
  }
}

}  // namespace
}  // namespace cutec::layout
