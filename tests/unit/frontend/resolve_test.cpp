#include "support.h"

namespace cutec::test {
namespace {

// Where each `name` of the program is bound, in source order: `global`, or `depth.slot`, after
// `class/` if it is in a class body.
std::string bindings(llvm::StringRef text, llvm::StringRef name = "x") {
  const Parsed parsed(text);
  CHECK(parsed.errors().empty());
  const Resolution& resolution = parsed.file->resolution;
  std::string result;
  for (const ast::Node* node : parsed.nodes()) {
    const auto* use = node->dynCast<ast::Name>();
    if (!use || use->symbol.str() != name) continue;
    const Binding binding = resolution.bindings[use->id];
    if (!result.empty()) result += ' ';
    if (binding.inClassBody) result += "class/";
    if (binding.place == Binding::Global) {
      CHECK(resolution.scopes[0].slots.at(binding.slot) == use->symbol);
      result += "global";
    } else {
      result += std::to_string(binding.depth) + "." + std::to_string(binding.slot);
    }
  }
  return result;
}

Scope scopeOfFirstFunction(llvm::StringRef text) {
  const Parsed parsed(text);
  return parsed.file->resolution
      .scopes[parsed.file->module.body[0]->as<ast::FunctionDef>().code.scope];
}

}  // namespace

TEST_CASE("a name is local to the function that binds it") {
  CHECK(bindings("x = 1\ndef f(): x") == "global global");
  CHECK(bindings("def f(a, *b, x): lambda: lambda: x") == "0.2 2.2");
  CHECK(bindings("def f(x: x = x) -> x: x") == "0.0 global global global 0.0");
  for (const std::string binder :
       {"x = 1", "[a.b, *x] = 1", "x += 1", "x: int", "del x", "import x.y", "from a import b as x",
        "for x in a: a", "with a as x: a", "def x(): a", "class x: a", "(x := 1)", "type x = a",
        "try: a\n  except a as x: a", "match a:\n    case {**x}: a"}) {
    INFO(binder);
    CHECK(bindings("def f():\n  x\n  " + binder) == "0.0 0.0");
  }
  CHECK(bindings("def f(): x.a = x[0] = 1") == "global global");
}

TEST_CASE("global and nonlocal") {
  CHECK(bindings("def f(x):\n def g():\n  global x\n  x = lambda: x") ==
        "0.0 global global global");
  CHECK(bindings("def f():\n def g():\n  nonlocal x\n  x = lambda: x\n x = 1") ==
        "1.1 1.1 2.1 0.1");
}

TEST_CASE("class bodies") {
  CHECK(bindings("def f(x):\n class A:\n  x = 1\n  def g(): x") == "0.0 class/global 2.0");
  CHECK(bindings("def f(x):\n class A: x") == "0.0 class/1.0");
  CHECK(bindings("def f(x):\n class A:\n  nonlocal x\n  x = 1") == "0.0 1.0 1.0");
  CHECK(bindings("class A: [x for _ in x]") == "global class/global");
  CHECK(bindings("class A:\n __class__\n def f(): lambda: __class__", "__class__") ==
        "class/global 2.0");
}

TEST_CASE("comprehensions") {
  CHECK(bindings("def f(a, x): [x for x in x for b in x]") == "0.1 0.0 0.0 0.1 0.0");
  CHECK(bindings("def f(a): [[x := 1 for b in a] for c in a], x") == "2.1 0.1");
  CHECK(bindings("[x := 1 for a in b]") == "global");
}

TEST_CASE("facts about scopes") {
  CHECK(scopeOfFirstFunction("def f(a, b): c = d").slots == std::vector{"a"_sym, "b"_sym, "c"_sym});
  CHECK(scopeOfFirstFunction("def f(): yield").isGenerator);
  CHECK_FALSE(scopeOfFirstFunction("def f(): lambda: (yield)").isGenerator);
  CHECK_FALSE(scopeOfFirstFunction("def f(): [a for a in b]").frameEscapes);
  CHECK(scopeOfFirstFunction("def f(): [lambda: a for a in b]").frameEscapes);
  CHECK(scopeOfFirstFunction("def f(): (a for a in b)").frameEscapes);
  CHECK(scopeOfFirstFunction("def f():\n class A: pass").frameEscapes);
}

TEST_CASE("what Python rejects after parsing") {
  CHECK(errors("def f():\n class A: return") == "2:11 `return` is outside a function");
  CHECK(errors("for a in b: pass\nelse: break") == "2:7 `break` is outside a loop");
  CHECK(errors("while a:\n def f(): continue") == "2:11 `continue` is outside a loop");
  CHECK(errors("while a:\n try: a\n except* B: break") ==
        "3:13 `break` cannot leave an `except*` block");
  CHECK(errors("yield") == "1:1 `yield` is outside a function");
  CHECK(errors("def f(): [(yield) for a in b]") ==
        "1:12 `yield` cannot be used in a comprehension");
  CHECK(errors("def f(): await a") == "1:10 `await` is outside an async function");
  CHECK(errors("async def f(): return (yield)") == "1:16 an async generator cannot return a value");
  CHECK(errors("nonlocal a") == "1:10 `nonlocal` is outside a function");
  CHECK(errors("a = 1\ndef f(): nonlocal a") == "2:19 no enclosing function has a variable `a`");
  CHECK(errors("def f(a): global a") == "1:18 `a` is declared global after it is used");
  CHECK(errors("def f(a, a): pass") == "1:10 the parameter `a` is repeated");
  CHECK(errors("def f(): from a import *") == "1:10 `import *` is allowed only at the top level");
  CHECK(errors("[a := 1 for a in b]") ==
        "1:2 `:=` cannot assign to the comprehension's variable `a`");
  CHECK(errors("match a:\n case b, b: pass") == "2:10 this pattern binds `b` twice");
  CHECK(errors("match a:\n case [b] | []: pass") ==
        "2:13 every alternative must bind the same names");
  CHECK(errors("match a:\n case b: pass\n case 1: pass") ==
        "2:7 this pattern matches anything, so those after it are never tried");
}

}  // namespace cutec::test
