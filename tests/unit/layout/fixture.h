#pragma once

#include <catch2/catch_test_macros.hpp>
#include <random>

#include "sema/layout/algebra.h"
#include "sema/layout/construct.h"
#include "sema/layout/int_tuple.h"
#include "sema/layout/inverse.h"
#include "sema/layout/offsets.h"
#include "sema/layout/structure.h"
#include "sema/layout/tiling.h"

namespace cutec::layout {

struct Fixture {
  ir::Module module;
  ir::Builder builder{module};
  Context cx{builder};
  std::mt19937 random{2024};

  // Reads what `Context::text` writes, for static tuples and plain layouts.
  Tree parse(llvm::StringRef text);

  int64_t pick(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random() % (most - least + 1));
  }
  // Up to four leaves, at times nested.
  Tree randomShape();
  // Any strides from 0 to 12.
  Tree randomLayout();
  // A permutation of its indices.
  Tree randomCompact();
  // No two indices share an offset, and each stride is a multiple of what the faster modes span.
  Tree randomSpaced();

  int64_t size(Tree layout) { return product(cx, layout.shape()).number; }
  int64_t at(Tree layout, int64_t index) {
    return offsetOf(cx, layout, cx.integer(index)).integer().number;
  }
  std::vector<int64_t> image(Tree layout);
};

// Null if the call breaks a precondition.
Tree attempt(llvm::function_ref<Tree()> call);

}  // namespace cutec::layout
