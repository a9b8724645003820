#include "frontend/ast.h"

#include <array>

namespace cutec::ast {

llvm::StringRef spelling(UnaryOp op) {
  static constexpr std::array spellings{"+", "-", "~", "not"};
  return spellings[static_cast<size_t>(op)];
}

llvm::StringRef spelling(BinaryOp op) {
  static constexpr std::array spellings{"+",  "-",  "*",  "@", "/", "//", "%",
                                        "**", "<<", ">>", "&", "|", "^"};
  return spellings[static_cast<size_t>(op)];
}

llvm::StringRef spelling(CompareOp op) {
  static constexpr std::array spellings{"==", "!=", "<",      "<=", ">",
                                        ">=", "is", "is not", "in", "not in"};
  return spellings[static_cast<size_t>(op)];
}

}  // namespace cutec::ast
