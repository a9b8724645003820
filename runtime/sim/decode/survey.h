// Works out from a kernel's text which checks it can do without.
#pragma once

#include "runtime/sim/machine/kernel.h"

namespace cutec::sim {

Survey surveyKernel(const ptx::Module& module, const ptx::Function& kernel);

}  // namespace cutec::sim
