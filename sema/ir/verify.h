// Checks the rules that ir.h states, so that tests find a faulty pass where it goes wrong.
#pragma once

#include "sema/ir/finish.h"

namespace cutec::ir {

// The first broken rule of an ended entry and its kernels.
std::optional<FinishError> verify(const Function& entry, bool isFinished);

}  // namespace cutec::ir
