#pragma once

#include "sema/python/evaluator.h"

namespace cutec::sema {

// Gives their methods to object, type, functions, modules, descriptors and super, and defines the
// builtins that look at objects, such as `isinstance` and `getattr`.
void defineObjectModel(Evaluator& ev);

}  // namespace cutec::sema
