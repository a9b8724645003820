// How large a file may be. Past these, `parse` reports the error `limit`, so whatever walks a tree
// may recurse. Lists, such as a call's arguments or a block's statements, have no limit.
#pragma once

#include <cstddef>

namespace cutec::limits {

inline constexpr size_t fileBytes = size_t{64} << 20;
inline constexpr size_t bracketDepth = 200;
inline constexpr size_t blockDepth = 100;
// Blocks and `elif`s together, since each `elif` nests in the one before it.
inline constexpr size_t statementDepth = 2000;
// Nesting and chaining together, since `a + b + c` and `a.b.c` nest to the left.
inline constexpr size_t expressionDepth = 4000;
inline constexpr size_t integerDigits = 4300;

}  // namespace cutec::limits
