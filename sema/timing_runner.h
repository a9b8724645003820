#pragma once

#include "sema/analysis.h"

namespace cutec::sema {

// A Runner that can also time what it runs.
class TimingRunner : public Runner {
 public:
  struct Timing {
    size_t callCount = 1;  // They take turns.
    unsigned warmUps = 0;
    unsigned repetitions = 1;
  };

  // Evaluates each call once with `evaluate`, noting its launches in place of running them. Then it
  // runs and times those, and gives the mean for one call.
  virtual Diagnostics time(const Timing& timing, llvm::function_ref<void(size_t)> evaluate,
                           double& microseconds) = 0;
};

}  // namespace cutec::sema
