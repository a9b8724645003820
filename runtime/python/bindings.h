// The parts of `cutec._native`, whose types are in cutec/_native.pyi.
#pragma once

#include "runtime/python/errors.h"

namespace cutec::python {

void bindCompiledTexts(nb::module_& module);
void bindExports(nb::module_& module);
void bindLauncher(nb::module_& module);
void bindOperators(nb::module_& module);
void bindTiming(nb::module_& module);
void bindXla(nb::module_& module);

}  // namespace cutec::python
