// ptxas schedules a kernel differently if its name holds "cutlass", as CuTe DSL's all do. So ptxas
// sees every kernel under such a name, and what it writes gets the real names back.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace cutec::codegen {

std::string markKernels(llvm::StringRef ptx);
void unmarkLog(std::string& log);
void unmarkCubin(std::string& cubin);

}  // namespace cutec::codegen
