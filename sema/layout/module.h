#pragma once

#include "sema/python/value.h"

namespace cutec::sema {

// Fills the module `_cutec_layout`, which stdlib/_cutec_layout.pyi describes.
void defineLayoutModule(Evaluator& ev, Table* module);

}  // namespace cutec::sema
