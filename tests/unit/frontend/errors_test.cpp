#include <random>

#include "frontend/limits.h"
#include "support.h"

namespace cutec::test {
namespace {

std::string repeat(llvm::StringRef text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

void checkOneLimitError(const std::string& text) {
  INFO(text.substr(0, 40));
  const Parsed parsed(text + "\nlast");
  REQUIRE(parsed.file->diagnostics.size() == 1);
  CHECK(parsed.file->diagnostics[0].code.name() == "limit");
  CHECK(parsed.sources.text(parsed.file->module.body.back()->span) == "last");
}

}  // namespace

TEST_CASE("errors in tokens") {
  CHECK(errors("a = 'b\nc = 1") == "1:5 unterminated string");
  CHECK(errors("a = f(r'''b\nc = 1") == "1:7 unterminated string");
  CHECK(errors("a = f'b\nc = 1") == "1:5 unterminated string");
  CHECK(errors("a = f'{b'\nc = 1") == "1:7 `{` is never closed");
  CHECK(errors("f'}'") == "1:3 unmatched `}` in an f-string");
  CHECK(errors("a $ b") == "1:3 invalid character `$` (U+0024)");
  CHECK(errors("é = a−1") == "1:6 invalid character `−` (U+2212)");
  CHECK(errors("# \xFF\na = '\xC3'") ==
        "1:3 invalid UTF-8 (byte 0xFF)\n2:6 invalid UTF-8 (byte 0xC3)");
  CHECK(errors({"a\0", 2}) == "1:2 source code cannot contain a NUL byte");
  CHECK(errors("007\n1x\n0b2\n1_") ==
        "1:1 invalid number\n2:1 invalid number\n3:1 invalid number\n4:1 invalid number");
  CHECK(errors("a \\ b") == "1:3 a line-joining `\\` must be the last character of its line");
  CHECK(errors("a \\\n") == "1:3 the file ends after a line-joining `\\`");
  CHECK(errors(R"('ab\x4')") == "1:4 this escape needs 2 hexadecimal digits");
  CHECK(errors(R"('\U00110000')") == "1:2 this escape is beyond the last Unicode character");
  CHECK(errors("b'é'") == "1:3 a bytes literal can hold only ASCII characters");
}

TEST_CASE("errors in brackets") {
  CHECK(errors("a = f(b,\n  c\nd = [\n1]\ne = [2\ng = 3") ==
        "1:6 `(` is never closed\n5:5 `[` is never closed");
  CHECK(errors("a = f(b[1)\nc = 2)") == "1:10 `)` does not close `[`\n2:6 unmatched `)`");
  CHECK(errors("f(a],\n  b)\nc = (1]\nd") ==
        "1:4 `]` does not close `(`\n3:7 `]` does not close `(`");
  CHECK(errors("f(a b)") == "1:5 expected `,` or `)`, found `b`");
  CHECK(errors("f(a,, b)") == "1:5 repeated `,`");
}

TEST_CASE("errors in indentation") {
  CHECK(errors("a\n  b\n  c\nd\n e") == "2:3 unexpected indentation\n5:2 unexpected indentation");
  CHECK(errors("def f():\n    a\n   if b:\n        c\n    else:\n        d\n    return") ==
        "3:4 the indentation matches no enclosing block");
  CHECK(errors("if a:\n    try:\n        b\n   except C:\n        d") ==
        "4:4 the indentation matches no enclosing block");
  CHECK(errors("if a:\n\tb\n        c") ==
        "3:9 the indentation mixes tabs and spaces inconsistently");
  CHECK(errors("if a:\n    if b:\n\tc") ==
        "3:2 the indentation mixes tabs and spaces inconsistently");
  CHECK(errors("def f():\nreturn 1") == "1:8 expected an indented block after this `:`");
  CHECK(errors("if a:") == "1:5 expected an indented block after this `:`");
}

TEST_CASE("errors in statements") {
  CHECK(errors("if a\n  b\nelse:\n  c") == "1:5 expected `:`, found the end of the line");
  CHECK(errors("iff a:\n  return\nelse:\n  c") ==
        "1:5 expected the end of the statement, found `a`");
  CHECK(errors("a = 1 +") == "1:8 expected an expression, found the end of the line");
  CHECK(errors("def class(): return") == "1:5 expected a name, found `class`");
  CHECK(errors("a\nelse:\n  b") == "2:1 this `else` belongs to no `if`, loop or `except`");
  CHECK(errors("try: a\nb") == "1:1 this `try` has no `except` or `finally`");
  CHECK(errors("@a\nb = 1") == "1:2 expected `def` or `class` after this decorator");
  CHECK(errors("match a:\n  b = 1") == "2:3 expected `case`");
  CHECK(errors("a, f() = 1") == "1:4 cannot assign to a call");
  CHECK(errors("a, b += 1") == "1:1 cannot use `+=` on a tuple");
  CHECK(errors("for 1 in a: break") == "1:5 cannot assign to a literal");
  CHECK(errors("del *a, b") == "1:5 cannot delete a starred expression");
  CHECK(errors("*a, *b = c") == "1:5 only one target can be starred");
  CHECK(errors("a := 1") == "1:1 `:=` needs parentheses around it here");
  CHECK(errors("a + not b") == "1:5 `not` and its operand need parentheses here");
  CHECK(errors("f(a=1, b)") == "1:8 a positional argument follows a keyword argument");
  CHECK(errors("f(a=1, a=2)") == "1:8 the keyword argument `a` is repeated");
  CHECK(errors("def f(a=1, b): pass") ==
        "1:12 a parameter without a default follows one with a default");
  CHECK(errors("{a: 1, b}") == "1:8 expected `:` and a value after this key");
}

TEST_CASE("the rest of a broken file still gives a tree") {
  const Parsed parsed("a, b = f(1 2)\ndef g(:\n  pass\nwhile 1 +:\n  c = 1\n  break\nd");
  CHECK(parsed.file->diagnostics.size() == 3);
  CHECK(parsed.tree() ==
        "assign a <invalid>\nassign b <invalid>\nassign g <invalid>\n"
        "while <invalid>\n  assign c 1\n  break\ndo d");
}

TEST_CASE("nesting past a limit is an error") {
  const size_t many = 3 * limits::expressionDepth;
  checkOneLimitError(repeat("(", many) + repeat(")", many));
  checkOneLimitError(repeat("f'{", many) + "a" + repeat("}'", many));
  for (const char* link : {"-", "not ", "a ** ", "a + ", "a.", "lambda: ", "a if a else "}) {
    checkOneLimitError(repeat(link, many) + "a");
  }
  checkOneLimitError("a" + repeat("()", many));
  checkOneLimitError("[a " + repeat("for a in a ", many) + "]");
  checkOneLimitError("with " + repeat("a, ", many) + "a: a");
  checkOneLimitError("if a: a\n" + repeat("elif a: a\n", many) + "else: a");
  checkOneLimitError(repeat("9", many));
  std::string blocks;
  for (size_t i = 0; i < 2 * limits::blockDepth; ++i) blocks += repeat(" ", i) + "if a:\n";
  checkOneLimitError(blocks);

  CHECK(Parsed(std::string(limits::fileBytes + 1, ' ')).errors() ==
        "1:1 the file is larger than 64 MiB");
  CHECK(errors(repeat("(", limits::bracketDepth) + repeat(")", limits::bracketDepth)).empty());
  CHECK(errors(repeat("a + ", 1000) + "a, " + repeat("a, ", many)).empty());
}

TEST_CASE("every unclosed bracket gets its own error") {
  CHECK(Parsed(repeat("a = (\n", 20'000)).file->diagnostics.size() == 20'000);
}

TEST_CASE("any mutation of a program gives a well-formed result") {
  const std::string program = R"py(import a.b as c
from . import (d, e as f)
@c.g(1, k=2.5j)
class A[T: int](B, **m):
    async def h(self, /, x: int = 0x1f, *y, z, **w) -> "é":
        global q
        async with (a as b, c), d as e:
            await f"{x!r:>{z}} {{ {y = }" rf'''\{w}'''
        try: return [i async for i in x if (j := i)], {1: 2, **w}, b"\x00"
        except E as e: raise e from None
        finally: del x[1:, ::2]
def p(v):
    match v, 1:
        case [1, *r] | {"k": r} if r: yield lambda n=1: not n < -v ** 2
        case A(b.c, d=(None)) as s: pass
    for i, in v:
        while i: break
        else: continue
    if v: v += 1
    elif v: type X = v if v else ...
)py";
  const std::string alphabet = "()[]{}:,;=*'\"\\\n\t #.!@f0\xC3";
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = program;
    for (size_t edits = 1 + random() % 4; edits > 0; --edits) {
      const size_t at = random() % (text.size() + 1);
      switch (random() % 4) {
        case 0: text.erase(at, 1 + random() % 8); break;
        case 1: text.insert(at, 1, alphabet[random() % alphabet.size()]); break;
        case 2: text.insert(at, program.substr(random() % program.size(), random() % 12)); break;
        default: text.resize(std::max(at, text.size() / 2)); break;
      }
    }
    INFO(text);
    const Parsed parsed(text);
    const auto isInText = [&](Span span) {
      return span && span.begin <= span.end && span.end <= text.size();
    };
    const Resolution& resolution = parsed.file->resolution;
    REQUIRE(std::ranges::all_of(parsed.nodes(), [&](const ast::Node* node) {
      const auto* name = node->dynCast<ast::Name>();
      return isInText(node->span) && (!name || name->id < resolution.bindings.size());
    }));
    REQUIRE((parsed.tree().find("<invalid>") == std::string::npos ||
             hasErrors(parsed.file->diagnostics)));
    for (const Diagnostic& error : parsed.file->diagnostics) {
      REQUIRE(isInText(error.span));
      renderText(error, parsed.sources, llvm::nulls());
      renderJson(error, parsed.sources, llvm::nulls());
    }
  }
}

}  // namespace cutec::test
