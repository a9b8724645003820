#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <random>

#include "support.h"

namespace cutec::test {
namespace {

// Each node's kind and start, and what each name means.
void describe(const ParsedFile& file, const SourceFile& source, const ast::Node& node,
              std::string& text) {
  text += fmt::format(" {}@{}", static_cast<int>(node.kind), node.span.begin);
  if (const auto* name = node.dynCast<ast::Name>()) {
    const auto [place, inClassBody, depth, slot] = file.resolution.bindings.at(name->id);
    const Symbol global =
        place == Binding::Global ? file.resolution.scopes[0].slots[slot] : Symbol();
    text += global ? fmt::format("={}", global) : fmt::format("={}:{}", depth, slot);
  }
  ast::forEachChild(node, [&](const ast::Node& child) { describe(file, source, child, text); });
  const auto* function = node.dynCast<ast::FunctionDef>();
  if (!function || !function->code.body.empty()) return;
  const ParsedFile& body =
      parseBody(source, function->code, file.skimmed.find(&function->code)->second);
  if (!body.diagnostics.empty()) text += " error";
  for (const ast::Stmt* statement : soleFunction(body).body)
    describe(body, source, *statement, text);
}

std::string describe(const ParsedFile& file, const SourceFile& source) {
  std::string text = file.diagnostics.empty() ? "" : " error";
  for (const ast::Stmt* statement : file.module.body) describe(file, source, *statement, text);
  return llvm::StringRef(text).contains(" error") ? "error" : text;
}

// Returns how many bodies were skimmed.
size_t checkSkimsAsParsed(llvm::StringRef text) {
  const Parsed whole(text);
  const SourceFile& source = whole.sources[1];
  const auto skimmed = skim(source);
  CHECK((describe(*skimmed, source) == describe(*whole.file, source)));
  return skimmed->skimmed.size();
}

}  // namespace

TEST_CASE("skimming stdlib gives the trees that parsing does") {
  std::error_code error;
  size_t skimmed = 0;
  for (llvm::sys::fs::recursive_directory_iterator entry("stdlib", error), end; entry != end;
       entry.increment(error)) {
    INFO(entry->path());
    if (entry->path().ends_with(".cute"))
      skimmed += checkSkimsAsParsed((*llvm::MemoryBuffer::getFile(entry->path()))->getBuffer());
  }
  CHECK(skimmed > 1000);
}

TEST_CASE("skimming finds the same functions, and errors, among awkward lines") {
  // clang-format off
  const std::vector<std::string> lines{
      "def g(a):\n  a", "class C:\n def m(s, __p):\n  __p, __class__", "x = 1", "  return a", "", "  ",
      "# (", "  # '", "  a = (1,\n2)", "  a = [\n# ]\n]", "  a = 1 + \\\n2", "  '''\ndef h():\n'''",
      "  '\\'', \"#\"", "  r'\\\nx'", "  f'{a['(']}'", "  Fr'''{\na}\n'''", "  f'{{('", "  'é'", "\f",
      "  a if'x'else a", "  def inner():\n   nonlocal a", "  yield", "\\\n", "  \\\n a", "\ta",
      "  (", "  )", "  '", "  '''", "  a \\", "  break", "   a", " a", "  \xff"};
  // clang-format on
  std::mt19937 random(1);
  size_t skimmed = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "def f(a):\n  a";
    for (unsigned count = random() % 6; count; --count)
      text += "\n" + lines[random() % lines.size()];
    if (random() % 2) text += "\n";
    INFO(text);
    skimmed += checkSkimsAsParsed(text);
  }
  CHECK(skimmed > 2000);
}

}  // namespace cutec::test
