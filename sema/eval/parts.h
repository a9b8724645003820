// Takes containers, objects and records apart, and makes copies of them with other parts.
#pragma once

#include "sema/eval/transaction.h"

namespace cutec::sema {

// The parts that `value` has under `writes`, in the order of those of `like`. Null if it has none,
// or the two are not alike. An instance's first part is the builtin value that it wraps.
std::optional<ValueVector> partsOf(Evaluator& ev, Value value, Value like, const Writes& writes);

// A new value like `base`. An instance has no fields beyond those given.
Value withParts(Evaluator& ev, Value base, Values parts);

}  // namespace cutec::sema
