#pragma once

#include "frontend/parse.h"

namespace cutec::syntax {

// These fill all of `parsed` but its resolution. They return, in order, the lines that have an
// error or that an error may have put in the wrong block.
std::vector<Span> readModule(const SourceFile& file, bool skims, ParsedFile& parsed);
// The tree is a function with the parameters of `header`, in a class if there is a `className`.
std::vector<Span> readBody(const SourceFile& file, Span lines, const ast::Code& header,
                           llvm::StringRef className, ParsedFile& parsed);

}  // namespace cutec::syntax
