// Results against CuTe's C++ headers.
#include <cute/layout.hpp>
#include <cute/swizzle_layout.hpp>
#include <sstream>

#include "fixture.h"

namespace cutec::layout {
namespace {

template <int... Ns>
using Ints = cute::tuple<cute::Int<Ns>...>;
template <class... Modes>
using Nest = cute::tuple<Modes...>;
template <class Shape, class Stride>
constexpr cute::Layout<Shape, Stride> L{};
template <int Extent, int Stride>
constexpr cute::Layout<cute::Int<Extent>, cute::Int<Stride>> line{};

struct AgainstCute : Fixture {
  template <class T>
  static std::string textOf(const T& value) {
    std::ostringstream out;
    out << value;
    std::string text = out.str();
    std::erase(text, '_');
    return text;
  }

  template <class T>
  Tree of(const T& value) {
    return parse(textOf(value));
  }

  template <class T>
  void same(Tree ours, const T& theirs) {
    CHECK(cx.text(ours) == textOf(theirs));
  }

  template <class A>
  void compareUnary(A a) {
    const Tree x = of(a);
    INFO(cx.text(x));
    same(coalesce(cx, x), cute::coalesce(a));
    same(filter(cx, x), cute::filter(a));
    same(cx.integer(cosize(cx, x)), cute::cosize(a));
    same(complement(cx, x), cute::complement(a));
    same(complement(cx, x, cx.integer(100)), cute::complement(a, cute::Int<100>{}));
    same(rightInverse(cx, x), cute::right_inverse(a));
    same(leftInverse(cx, x), cute::left_inverse(a));
    same(makeLayoutLike(cx, x), cute::make_layout_like(a));
    same(makeIdentityLayout(cx, x.shape()), cute::make_identity_layout(a.shape()));
    same(cx.integer(maxAlignment(cx, x)), cute::max_alignment(a));
  }

  template <class A, class B>
  void compareDivides(A a, B b) {
    const Tree x = of(a), y = of(b);
    INFO(cx.text(x) << " / " << cx.text(y));
    same(composition(cx, x, y), cute::composition(a, b));
    same(divide(cx, x, y, Grouping::Logical), cute::logical_divide(a, b));
    same(divide(cx, x, y, Grouping::Zipped), cute::zipped_divide(a, b));
    same(divide(cx, x, y, Grouping::Tiled), cute::tiled_divide(a, b));
    same(divide(cx, x, y, Grouping::Flat), cute::flat_divide(a, b));
  }

  template <class A, class B>
  void compareProducts(A a, B b) {
    const Tree x = of(a), y = of(b);
    INFO(cx.text(x) << " x " << cx.text(y));
    same(repeat(cx, x, y, Grouping::Logical), cute::logical_product(a, b));
    same(repeat(cx, x, y, Grouping::Tiled), cute::tiled_product(a, b));
    same(blockedProduct(cx, x, y), cute::blocked_product(a, b));
    same(rakedProduct(cx, x, y), cute::coalesce(cute::raked_product(a, b), Ints<1, 1>{}));
  }
};

constexpr auto rowMajor = L<Ints<8, 16>, Ints<16, 1>>;
constexpr auto padded = L<Ints<4, 1, 6>, Ints<1, 7, 8>>;
constexpr auto broadcast = L<Nest<Ints<2, 3>, cute::_4>, Nest<Ints<8, 0>, cute::_2>>;
constexpr auto threadValue = L<Nest<Ints<4, 8>, Ints<2, 2>>, Nest<Ints<32, 1>, Ints<16, 8>>>;

TEST_CASE_METHOD(AgainstCute, "functions of one layout match CuTe") {
  compareUnary(line<4, 2>);
  compareUnary(padded);
  compareUnary(broadcast);
  compareUnary(threadValue);
  same(nullspace(cx, of(broadcast)), cute::nullspace(broadcast));
  same(flatten(cx, makeFragmentLayout(cx, of(threadValue))),
       cute::flatten(cute::make_fragment_like(threadValue)));
  same(recast(cx, of(rowMajor), 32, 8), cute::upcast<4>(rowMajor));
  same(recast(cx, of(threadValue), 8, 16), cute::downcast<2>(threadValue));
  same(flatCoordAt(cx, of(threadValue), 77), threadValue.get_flat_coord(77));
}

TEST_CASE_METHOD(AgainstCute, "compositions and divides match CuTe") {
  compareDivides(rowMajor, threadValue);
  compareDivides(rowMajor, Ints<3, 2>{});
  compareDivides(padded, L<Ints<2, 3>, Ints<2, 8>>);
  compareDivides(cute::make_identity_layout(Nest<Ints<4, 2>, cute::_12>{}), Ints<8, 4>{});
  compareDivides(threadValue, cute::make_tile(line<4, 2>, line<2, 1>));

  constexpr auto ragged = L<Ints<6, 4>, Ints<1, 9>>;
  same(divide(cx, of(ragged), cx.integer(4), Grouping::Logical),
       cute::logical_divide(ragged, cute::_4{}));
  constexpr auto transpose = L<Ints<4, 2>, Nest<cute::E<1>, cute::E<0>>>;
  same(composition(cx, of(rowMajor), of(transpose)), cute::composition(rowMajor, transpose));
}

TEST_CASE_METHOD(AgainstCute, "products match CuTe") {
  compareProducts(L<Ints<2, 5>, Ints<5, 1>>, L<Ints<3, 4>, Ints<1, 3>>);
  compareProducts(line<2, 2>, L<Ints<4, 2>, Ints<2, 1>>);
  constexpr Ints<16, 64, 3> shape;
  constexpr Ints<1, 0, 2> order;
  same(tileToShape(cx, of(rowMajor), of(shape), of(order)),
       cute::tile_to_shape(rowMajor, shape, order));
}

TEST_CASE_METHOD(AgainstCute, "swizzles match CuTe") {
  const auto compare =
      [&]<int Bits, int Base, int Shift>(cute::Swizzle<Bits, Base, Shift> swizzle) {
        const auto theirs = cute::composition(swizzle, rowMajor);
        const Tree ours = composition(cx, makeSwizzle(cx, Bits, Base, Shift), of(rowMajor));
        for (int index = 0; index < size(ours); ++index) CHECK(at(ours, index) == theirs(index));
      };
  compare(cute::Swizzle<2, 1, 3>{});
  compare(cute::Swizzle<2, 0, -4>{});
}

}  // namespace
}  // namespace cutec::layout
