#include "frontend/stored_trees.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <set>

#include "support.h"

namespace cutec::test {
namespace {

constexpr llvm::StringLiteral everyKind = R"(
import a.b as c
from ..d import e as f, g
type T[U: int] = None
@decorator
class C[V](B, k=1):
    __x: int = 0x1_0000_0000_0000_0000
async def h(p, /, q: float = 1.5, *r, s=2j, **t) -> b"x":
    global u
    v = w = lambda: (yield)
    def inner():
        nonlocal v
        del v
    v += await f"{p!r:{q}} text"
    async for i in [*r], {1}, {1: 2, **t}:
        if -p < q <= 3 and (z := p[1:]):
            break
        else:
            continue
    while p if q else ...:
        pass
    with p as x.y:
        assert {i: j + 1 for i in r if i for j in i}, "message"
    try:
        raise E(1, k=2) from None
    except* E as error:
        f()
    match p:
        case [1 | 2, *rest] | {"k": C(a.b, k=_), **rest} if rest:
            return p
)";

// All that a tree says, with the places and bindings that `printAst` leaves out.
std::string describe(const Parsed& parsed) {
  std::string text = parsed.tree();
  const Resolution& resolution = parsed.file->resolution;
  for (const ast::Node* node : parsed.nodes()) {
    text += fmt::format("\n{}:{}-{}", node->span.file, node->span.begin, node->span.end);
    if (const auto* name = node->dynCast<ast::Name>()) {
      const auto [place, inClassBody, depth, slot] = resolution.bindings.at(name->id);
      text += fmt::format(" {} {} {} {}", int{place}, inClassBody, depth, slot);
    }
  }
  for (const auto& [form, slots, isGenerator, frameEscapes, parent] : resolution.scopes) {
    text += fmt::format("\n{} {} {} {}", int{form}, isGenerator, frameEscapes, parent);
    for (const Symbol slot : slots) text += fmt::format(" {}", slot);
  }
  return text;
}

void checkLoadsAsParsed(llvm::StringRef store, llvm::StringRef text) {
  Parsed parsed(text);
  const std::string expected = describe(parsed);
  parsed.file = loadTree(store, parsed.sources[1]);
  REQUIRE(parsed.file);
  CHECK((describe(parsed) == expected));
}

}  // namespace

TEST_CASE("every kind of node is stored") {
  const Parsed parsed(everyKind);
  std::set<ast::Kind> kinds{ast::Kind::Invalid};
  for (const ast::Node* node : parsed.nodes()) kinds.insert(node->kind);
  CHECK(kinds.size() == static_cast<size_t>(ast::Kind::OrPattern) + 1);
  checkLoadsAsParsed(storeTrees(parsed.sources), everyKind);
}

TEST_CASE("stdlib's stored trees are those that parsing gives") {
  Sources sources;
  std::error_code error;
  for (llvm::sys::fs::recursive_directory_iterator entry("stdlib", error), end; entry != end;
       entry.increment(error))
    if (entry->path().ends_with(".cute"))
      sources.add(entry->path(), (*llvm::MemoryBuffer::getFile(entry->path()))->getBuffer());
  REQUIRE(sources.files().size() > 100);
  const std::string store = storeTrees(sources);
  for (const SourceFile& file : sources.files()) {
    INFO(file.path());
    checkLoadsAsParsed(store, file.text());
  }
}

TEST_CASE("an edited or broken file has no stored tree") {
  Sources sources;
  sources.add("a.cute", "x = 1\n");
  const SourceFile& broken = sources.add("b.cute", "x = (\n");
  const std::string store = storeTrees(sources);
  CHECK(!loadTree(store, broken));
  CHECK(!loadTree(store, sources.add("a.cute", "x = 2\n")));
}

TEST_CASE("another version's store gives no tree") {
  const Parsed parsed("x = f(1)\n");
  const std::string store = storeTrees(parsed.sources);
  CHECK(loadTree(store, parsed.sources[1]));
  CHECK(!loadTree("cutec 0.0.1" + store.substr(store.find('\n')), parsed.sources[1]));
}

TEST_CASE("a damaged store gives no tree") {
  const Parsed parsed("x = f(1)\n");
  const std::string store = storeTrees(parsed.sources);
  for (size_t at = 0; at < store.size(); ++at) {
    std::string damaged = store;
    damaged[at] ^= 1;
    CHECK(!loadTree(damaged, parsed.sources[1]));
    CHECK(!loadTree(store.substr(0, at), parsed.sources[1]));
  }
}

}  // namespace cutec::test
