// The values of number and string tokens.
#pragma once

#include "frontend/ast.h"

namespace cutec::syntax {

void decodeInteger(llvm::StringRef text, ast::Integer& node, llvm::BumpPtrAllocator& arena);

// Also takes an imaginary number.
double decodeFloat(llvm::StringRef text);

// Appends `text`, which lies between quotes at `span`, with its escapes decoded.
void appendDecoded(llvm::StringRef text, Span span, bool isRaw, bool isBytes, std::string& out);

}  // namespace cutec::syntax
