// Runs and times the candidates of each trial, and outlives those that hang or fault.
#pragma once

#include "cmd/command_line.h"
#include "runtime/timing/timer.h"
#include "sema/families.h"

namespace cutec::cmd {

struct Candidate {
  enum Outcome : uint8_t { Waiting, Timed, Unfit, Disagrees, Faults, Hangs };

  std::string label;
  const std::string* module = nullptr;  // It has an entry of the trial's name.
  Outcome outcome = Waiting;
  std::string reason;  // Why it was not timed.
  // In microseconds; or in the simulator, instructions.
  double median = 0, low = 0, high = 0;
  int64_t samples = 0;
};

// The shares of samples that are faster than a candidate's `low`, and slower than its `high`.
inline constexpr double tailFraction = 0.1;

struct Contest {
  const sema::Trial* trial = nullptr;
  // The first that runs is the reference for the results of the others.
  std::vector<Candidate> candidates;
};

// The simulator, if it is asked for, must have been configured.
llvm::Expected<timing::Gpu> findGpu(const Invocation& call);

// Gives each waiting candidate its outcome. It fails only if the device or its memory cannot be
// had.
llvm::Error runContests(const Invocation& call, llvm::MutableArrayRef<Contest> contests,
                        llvm::function_ref<void()> onEach);

}  // namespace cutec::cmd
