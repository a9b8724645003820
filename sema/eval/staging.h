#pragma once

#include "sema/eval/session.h"

namespace cutec::sema {

// Builds an entry or a kernel. The regions that are open outside it do not reach into it.
class OpenFunction {
 public:
  OpenFunction(Evaluator& ev, bool isKernel)
      : function(ev.builder.beginFunction(isKernel)),
        ev_(ev),
        regions_(std::exchange(ev.session.regions.open, {})) {}
  OpenFunction(const OpenFunction&) = delete;
  ~OpenFunction() {
    ev_.builder.endFunction();
    ev_.session.regions.open = std::move(regions_);
  }

  ir::Function* const function;

 private:
  Evaluator& ev_;
  std::vector<Region> regions_;
};

// Of an ended kernel. `asked` is its launch's `smem=`, or null.
void checkSharedMemory(Evaluator& ev, ir::Function& kernel, ir::Value* asked);

}  // namespace cutec::sema
