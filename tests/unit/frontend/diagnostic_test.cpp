#include "support.h"

namespace cutec::test {
namespace {

std::string render(const Diagnostic& diagnostic, llvm::StringRef source,
                   decltype(renderText) renderer = renderText) {
  Sources sources;
  sources.add("t.cute", source);
  std::string text;
  llvm::raw_string_ostream out(text);
  renderer(diagnostic, sources, out);
  return text;
}

// The excerpt that marks `part`.
std::string excerpt(const std::string& source, const std::string& part) {
  const auto begin = static_cast<uint32_t>(source.find(part));
  const Span span{1, begin, begin + static_cast<uint32_t>(part.size())};
  return llvm::StringRef(render({.span = span}, source)).split('\n').second.str();
}

const Diagnostic example{.code = "type-change",
                         .span = {1, 10, 13},
                         .message = "`a` changes type",
                         .notes = {{{1, 4, 5}, "an `int` here"}, {{}, "nowhere"}},
                         .help = "convert it"};

}  // namespace

TEST_CASE("a diagnostic as text") {
  CHECK(render(example, "a = 1\na = 2.0\n") == R"(t.cute:2:5: error: `a` changes type [type-change]
2 | a = 2.0
  |     ^^^
  = help: convert it
t.cute:1:5: note: an `int` here
1 | a = 1
  |     -
cutec: note: nowhere
)");
  CHECK(render({Severity::Warning, "spill", {}, "one\ntwo"}, "") ==
        "cutec: warning: one [spill]\ntwo\n");
}

TEST_CASE("a diagnostic as JSON") {
  CHECK(render(example, "a = 1\na = 2.0\n", renderJson) ==
        R"({"severity":"error","code":"type-change","message":"`a` changes type","path":"t.cute",)"
        R"("line":2,"column":5,"endLine":2,"endColumn":8,"help":"convert it","notes":[)"
        R"({"message":"an `int` here","path":"t.cute","line":1,"column":5,"endLine":1,)"
        R"("endColumn":6},{"message":"nowhere"}]})"
        "\n");
}

TEST_CASE("marks line up with what a terminal shows") {
  CHECK(excerpt("\ta\tb", "b") == "1 |     a   b\n  |         ^\n");
  CHECK(excerpt("é + 長さ", "長さ") == "1 | é + 長さ\n  |     ^^^^\n");
  CHECK(excerpt("\x1B\xFF b", "b") == "1 | \uFFFD\uFFFD b\n  |    ^\n");
  CHECK(excerpt("f(a,\n  b)", "(a,\n  b)") == "1 | f(a,\n  |  ^^^\n");
}

TEST_CASE("a long line is clipped around the mark") {
  const std::string side(1000, 'a');
  CHECK(excerpt(side + "X" + side, "X") == "1 | ..." + side.substr(0, 60) + "X" +
                                               side.substr(0, 99) + "...\n  | " +
                                               std::string(63, ' ') + "^\n");
}

TEST_CASE("positions count code points, after any kind of line ending") {
  const SourceFile file(1, "t.cute", "\xEF\xBB\xBFx\r\néy\rz", false);
  CHECK(file.text() == "x\néy\nz");
  CHECK(file.line(2) == "éy");
  CHECK(file.position(4).line == 2);
  CHECK(file.position(4).column == 2);
}

}  // namespace cutec::test
