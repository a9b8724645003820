#include "support.h"

namespace cutec::test {

TEST_CASE("operators have Python's precedence") {
  CHECK(tree("a - b - c * d") == "do (- (- a b) (* c d))");
  CHECK(tree("a | b ^ c & d << e + f @ g") == "do (| a (^ b (& c (<< d (+ e (@ f g))))))");
  CHECK(tree("-a ** -b ** c * d") == "do (* (- (** a (- (** b c)))) d)");
  CHECK(tree("not a < b or c and d and ~e") == "do (or (not (compare a < b)) (and c d (~ e)))");
  CHECK(tree("a is not b not in c <= d") == "do (compare a is not b not in c <= d)");
  CHECK(tree("a if b else c if d else e") == "do (if b a (if d c e))");
  CHECK(tree("async def f(): -await a.b ** c") == "async def f -\n  do (- (** (await (. a b)) c))");
}

TEST_CASE("displays, calls and subscripts") {
  CHECK(tree("(), (a), (a,), [*a, b], {a, b}, {a: b, **c}, {}") ==
        "do (tuple (tuple) a (tuple a) (list (* a) b) (set a b) (dict (: a b) (** c)) (dict))");
  CHECK(tree("f(a, k=1, *b, **c,)") == "do (call f a (* b) (= k 1) (** c))");
  CHECK(tree("a[1:, ::2][b,][*c][:]") ==
        "do (index (index (index (index a (tuple (slice 1 - -) (slice - - 2))) (tuple b)) "
        "(tuple (* c))) (slice - - -))");
  CHECK(tree("f(x for x, in a if b if c for y in d)") ==
        "do (call f (generator x (for (tuple x) a b c) (for y d)))");
  CHECK(tree("{k: (v := k) for k in a}") == "do (dict-of k (:= v k) (for k a))");
  CHECK(tree("lambda a, /, b=1, *c, d, **e: a") ==
        "do (lambda (positional a - -) (parameter b - 1) (* c - -) (keyword d - -) (** e - -) a)");
}

TEST_CASE("numbers") {
  CHECK(tree("1_000, 0x_fF, 0o17, 0b11, 00, 1., .5e-1, 1e999, 2J") ==
        "do (tuple 1000 255 15 3 0 1.0 0.05 inf 2.0j)");
  CHECK(tree("9223372036854775807, 9223372036854775808, 0x1_0000_0000_0000_0000") ==
        "do (tuple 9223372036854775807 9223372036854775808 18446744073709551616)");
  CHECK(tree("1if a else 2") == "do (if a 1 2)");
}

TEST_CASE("strings") {
  CHECK(tree(R"('a\n' "\x41\101\q" r'\n' '''"''')") == R"(do "a\nAA\\q\\n\"")");
  CHECK(tree(R"("\xe9\u00e9\N{latin small letter e with acute}")") == tree("'ééé'"));
  CHECK(tree(R"(b"\xe9\u00e9")") == R"(do b"\xE9\\u00e9")");
  CHECK(tree("'a\\\nb'") == R"(do "ab")");
}

TEST_CASE("f-strings") {
  CHECK(tree(R"('a' f"b{c!r:>{w}}{{}}" 'd')") ==
        R"(do (format "ab" (field!r c (format ">" (field w))) "{}d"))");
  CHECK(tree(R"(f"{ a = }{b=:x}")") ==
        R"(do (format " a = " (field!r a) "b=" (field b (format "x"))))");
  CHECK(tree(R"(f"{f"{a["k"]}"}")") == R"(do (format (field (format (field (index a "k"))))))");
  CHECK(tree(R"(f"{a:=3}{a!=b}")") ==
        R"(do (format (field a (format "=3")) (field (compare a != b))))");
  CHECK(tree(R"(f"\N{DIGIT ONE}\x41" rf"\N{a}")") == R"(do (format "1A\\N" (field a)))");
  CHECK(tree("f'{a  # note\n=}'") == R"(do (format "a  \n=" (field!r a)))");
}

TEST_CASE("simple statements") {
  CHECK(tree("a, *b = c.d = e; f //= 1, 2; g: h = i; del j, (k, l[0]);") ==
        "assign (tuple a (* b)) (. c d) e\n//= f (tuple 1 2)\nannotate g h i\n"
        "del j (tuple k (index l 0))");
  CHECK(tree("import a.b as c, d.e\nfrom ....f import (g as h, i,)\nfrom . import *") ==
        "import (as a.b c) d.e\nfrom ....f import (as g h) i\nfrom . import *");
  CHECK(tree("assert a, b\nraise c from d") == "assert a b\nraise c d");
}

TEST_CASE("compound statements") {
  CHECK(tree("if a: b\nelif c:\n  d\nelse: e") == "if a\n  do b\nelif c\n  do d\nelse\n  do e");
  CHECK(tree("for a, b in c, d:\n  while e: break\n  else: continue") ==
        "for (tuple a b) (tuple c d)\n  while e\n    break\n  else\n    continue");
  CHECK(tree("try: a\nexcept* B as c: d\nelse: e\nfinally: f") ==
        "try\n  do a\nexcept* B c\n  do d\nelse\n  do e\nfinally\n  do f");
  CHECK(tree("@a\nclass B[T: c](D, e=f):\n  def g[*U](h: i = j) -> k: pass") ==
        "@ a\nclass B (type T c) D (= e f)\n  def g (type U -) (parameter h i j) k\n    pass");
}

TEST_CASE("parentheses after with") {
  CHECK(tree("with (a as b, c,): pass") == "with (as a b) c\n  pass");
  CHECK(tree("with (a, b): pass") == "with a b\n  pass");
  CHECK(tree("with (a, b) as c: pass") == "with (as (tuple a b) c)\n  pass");
  CHECK(tree("with (a).b, (c): pass") == "with (. a b) c\n  pass");
  CHECK(tree("with (a := b): pass") == "with (:= a b)\n  pass");
  CHECK(tree("with (a for a in b): pass") == "with (generator a (for a b))\n  pass");
}

TEST_CASE("soft keywords") {
  CHECK(tree("match = case = type(_)") == "assign match case (call type _)");
  CHECK(tree("match[a]: b\nmatch(a)") == "annotate (index match a) b\ndo (call match a)");
  CHECK(tree("if a: type B[T] = type") == "if a\n  type B (type T -) type");
  CHECK(tree(R"(
match (match):
    case [1, -2 + 3j, *_] | (None, "s") if case: pass
    case {"k": a, B.c: (d), **e}: pass
    case F(g, h=_) as i: pass
    case j, *k: pass
)") == R"(match match
  case (| (sequence (value 1) (value (+ (- 2) 3.0j)) (* -)) (sequence (value None) (value "s"))) case
    pass
  case (mapping "k" (capture - a) (. B c) (capture - d) e) -
    pass
  case (capture (class F (capture - g) (= h (capture - -))) i) -
    pass
  case (sequence (capture - j) (* k)) -
    pass)");
}

TEST_CASE("private names are mangled in a class") {
  CHECK(tree("class _A(__b):\n  __c = __d__.__e(__f=1)\n__g") ==
        "class _A __b\n  assign _A__c (call (. __d__ _A__e) (= __f 1))\ndo __g");
}

TEST_CASE("the layout of a file changes nothing") {
  const std::string expected = tree("if a:\n    größe = '''x\ny'''\n    b(c)\n");
  CHECK(tree("\xEF\xBB\xBFif a:\r\n    größe = '''x\r\ny'''\r\n    b(c)") == expected);
  CHECK(tree("if a:\r\tgröße = '''x\ry'''\r\tb(c)\r\t") == expected);
  CHECK(tree("\fif a: # é\n\n größe = \\\n'''x\ny'''\n\f\n#\n b(\nc\n   )#") == expected);
  CHECK(tree("").empty());
}

TEST_CASE("spans are exact") {
  const Parsed parsed("if a:  # note\n  b = (c + d) * e.f(g)[1:]  # note\n\n");
  std::vector<std::string> texts;
  for (const ast::Node* node : parsed.nodes())
    texts.push_back(parsed.sources.text(node->span).str());
  CHECK(texts == std::vector<std::string>{"if a:  # note\n  b = (c + d) * e.f(g)[1:]", "a",
                                          "b = (c + d) * e.f(g)[1:]", "b", "(c + d) * e.f(g)[1:]",
                                          "c + d", "c", "d", "e.f(g)[1:]", "e.f(g)", "e.f", "e",
                                          "g", "1:", "1"});
}

TEST_CASE("string annotations") {
  Sources sources;
  const auto parsed = parse(addAnnotation(sources, " list[\nA]  # note"));
  const ast::Expr* annotation = soleExpression(*parsed);
  REQUIRE(annotation);
  CHECK(annotation->kind == ast::Kind::Subscript);
  CHECK(parsed->resolution.scopes[0].slots == std::vector{"list"_sym, "A"_sym});
  CHECK_FALSE(soleExpression(*parse(addAnnotation(sources, "not an annotation"))));
}

}  // namespace cutec::test
