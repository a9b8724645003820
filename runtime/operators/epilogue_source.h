// The user's epilogue, as a part of a .cute file.
#pragma once

#include "runtime/operators/epilogue.h"

namespace cutec::ops {

// Checks the text's form, and has the compiler run it to find its parameters.
Status readEpilogue(std::string_view source, const Closure& closure, EpilogueFunction& function);

}  // namespace cutec::ops
