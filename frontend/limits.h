// How large a file may be. Past these, `parse` reports the error `limit`, so whatever walks a tree
// may recurse. Lists, such as a call's arguments or a block's statements, have no limit.
#pragma once

#include <cstddef>

namespace cutec::limits {

inline constexpr size_t fileBytes = size_t{64} << 20;
inline constexpr size_t bracketDepth = 200;
inline constexpr size_t blockDepth = 100;
// Each `elif` nests in the one before it, and so does each item of a `with`.
inline constexpr size_t elifDepth = 2000;
inline constexpr size_t withItems = 200;
// Nesting and chaining together, since `a + b + c` and `a.b.c` nest to the left.
inline constexpr size_t expressionDepth = 4000;
inline constexpr size_t integerDigits = 4300;

}  // namespace cutec::limits
