#pragma once

#include "sema/eval/walk.h"

namespace cutec::sema {

// For a function that has just been defined: a name in a parameter's annotation can be rebound
// before the function is compiled, so this fixes what each means.
void bindAnnotations(Evaluator& ev, Function& function);

}  // namespace cutec::sema
