// Import statements, read as text: one that is being typed does not parse.
#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

bool consumeKeyword(llvm::StringRef& text, llvm::StringRef keyword) {
  if (!text.starts_with(keyword) || !text.substr(keyword.size()).starts_with(" ")) return false;
  text = text.substr(keyword.size()).ltrim();
  return true;
}

llvm::StringRef pathAt(llvm::StringRef text) {
  return text.take_while([](char byte) { return byte == '.' || isNameByte(byte); });
}

}  // namespace

std::optional<ImportPlace> importAtEnd(llvm::StringRef text) {
  llvm::StringRef rest = text.substr(text.find_last_of("\n\r;") + 1).ltrim();
  if (consumeKeyword(rest, "import")) {
    rest = rest.substr(rest.rfind(',') + 1).ltrim();
    return pathAt(rest) == rest ? std::optional(ImportPlace{rest}) : std::nullopt;
  }
  if (!consumeKeyword(rest, "from")) return std::nullopt;
  const llvm::StringRef path = pathAt(rest);
  if (path == rest) return ImportPlace{path};
  rest = rest.substr(path.size()).ltrim();
  return consumeKeyword(rest, "import") ? std::optional(ImportPlace{path, true}) : std::nullopt;
}

}  // namespace cutec::lsp
