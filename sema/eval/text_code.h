// `eval` and `exec`: code that a program holds as text.
#pragma once

#include "sema/eval/objects.h"

namespace cutec::sema {

// Adds them, and `compile`, to the builtins.
void defineTextCode(Evaluator& ev);

// The globals of such code stay in `Module::globals`. Unbound means absent.
Value readGivenGlobal(Evaluator& ev, const Frame& frame, Symbol name);
void writeGivenGlobal(Evaluator& ev, const Frame& frame, Symbol name, Value value);

}  // namespace cutec::sema
