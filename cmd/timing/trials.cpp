#include "cmd/timing/trials.h"

#include "cmd/timing/arguments.h"
#include "cmd/timing/child.h"
#include "runtime/plan/module.h"
#include "runtime/sim/simulator.h"

namespace cutec::cmd {
namespace {

namespace json = llvm::json;

bool isSimulated(const Invocation& call) { return call.device == DeviceChoice::Simulator; }
OpenDriver driverFor(const Invocation& call) {
  return isSimulated(call) ? sim::driver : defaultDriver;
}

json::Value problemOf(const Status& status) {
  return json::Object{{"problem", json::fixUTF8(status.message())}};
}

// The problem that a message reports, if any.
llvm::Error checkMessage(const std::optional<json::Value>& message) {
  if (!message) return llvm::createStringError("the process that uses the device has ended");
  const json::Object* fields = message->getAsObject();
  if (!fields || !fields->get("problem")) return llvm::Error::success();
  return llvm::createStringError(fields->getString("problem").value_or(""));
}

// After one of these, neither the context nor the tensors can be trusted.
bool spoilsProcess(Candidate::Outcome outcome) { return outcome >= Candidate::Disagrees; }

// The child's side. For each waiting candidate it sends "started", and then the outcome.
class Runner {
 public:
  Runner(const Invocation& call, Child::Send send)
      : call_(call), send_(send), openDriver_(driverFor(call)), timer_(openDriver_) {}

  Status run(const Contest& contest) {
    const auto& candidates = contest.candidates;
    if (!llvm::is_contained(llvm::map_range(candidates, std::mem_fn(&Candidate::outcome)),
                            Candidate::Waiting))
      return {};
    trial_ = contest.trial;
    CUTEC_TRY(arguments_.emplace(*trial_, openDriver_).allocate());
    hasReference_ = false;
    for (Candidate candidate : candidates) {
      const bool isReference = candidate.outcome == Candidate::Timed && !hasReference_;
      if (candidate.outcome != Candidate::Waiting && !isReference) continue;
      plan::Module module;
      CUTEC_TRY(module.load(*candidate.module));
      CUTEC_TRY(arguments_->reset());
      if (isReference) {
        CUTEC_TRY(runOnce(module, candidate));
        continue;
      }
      send_("started");
      judge(module, candidate);
      send_(json::Object{{"outcome", static_cast<int>(candidate.outcome)},
                         {"reason", json::fixUTF8(candidate.reason)},
                         {"median", candidate.median},
                         {"low", candidate.low},
                         {"high", candidate.high},
                         {"samples", candidate.samples}});
      if (spoilsProcess(candidate.outcome)) return {Status::DriverError, candidate.reason};
    }
    return {};
  }

 private:
  Status launch(const plan::Module& module) const {
    size_t entry = 0;
    while (entry < module.entryCount() && module.entryName(entry) != trial_->entry->name) ++entry;
    return module.call(entry, arguments_->leaves(), openDriver_);
  }

  Status runOnce(const plan::Module& module, Candidate& candidate) {
    const uint64_t before = sim::executedInstructions();
    // An entry may refuse its arguments after it has launched a kernel.
    const Status launched = launch(module);
    CUTEC_TRY(Device(openDriver_).synchronize());
    CUTEC_TRY(launched);
    candidate.median = static_cast<double>(sim::executedInstructions() - before);
    candidate.low = candidate.high = candidate.median;
    candidate.samples = 1;
    if (call_.command != Command::Tune) return {};
    if (std::exchange(hasReference_, true))
      return arguments_->compare(call_.tolerance, candidate.reason);
    return arguments_->keepAsReference();
  }

  Status measure(const plan::Module& module, Candidate& candidate) {
    const bool tunes = call_.command == Command::Tune;
    const timing::Options options{.warmUpCalls = tunes ? 2U : 10U,
                                  .samples = tunes ? 30U : 200U,
                                  .budgetMilliseconds = tunes ? 20.0 : 500.0,
                                  .coldL2 = !call_.warmL2};
    timing::Times times;
    CUTEC_TRY(timer_.measure(options, [&] { return launch(module); }, times));
    candidate.median = times.median();
    candidate.low = times.quantile(tailFraction);
    candidate.high = times.quantile(1 - tailFraction);
    candidate.samples = static_cast<int64_t>(times.samples.size());
    return {};
  }

  void judge(const plan::Module& module, Candidate& candidate) {
    Status status = runOnce(module, candidate);
    if (status && candidate.reason.empty() && !isSimulated(call_))
      status = measure(module, candidate);
    if (status) {
      candidate.outcome = candidate.reason.empty() ? Candidate::Timed : Candidate::Disagrees;
      return;
    }
    const bool faults = status.code() == Status::DriverError &&
                        status.driverResult() != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES &&
                        status.driverResult() != CUDA_ERROR_INVALID_VALUE;
    candidate.outcome = faults ? Candidate::Faults : Candidate::Unfit;
    candidate.reason = status.message();
  }

  const Invocation& call_;
  Child::Send send_;
  OpenDriver openDriver_;
  timing::Timer timer_;
  const sema::Trial* trial_ = nullptr;
  std::optional<Arguments> arguments_;
  bool hasReference_ = false;
};

void receiveOutcome(const Invocation& call, Child& child, Candidate& candidate) {
  const std::optional<json::Value> message = child.receive(call.timeout);
  const json::Object* fields = message ? message->getAsObject() : nullptr;
  if (!fields) {
    candidate.outcome = child.timedOut() ? Candidate::Hangs : Candidate::Faults;
    candidate.reason = child.timedOut() ? fmt::format("it was stopped after {} s", call.timeout)
                                        : "it ended the process";
    return;
  }
  candidate.outcome = static_cast<Candidate::Outcome>(fields->getInteger("outcome").value_or(0));
  candidate.reason = fields->getString("reason").value_or("");
  candidate.median = fields->getNumber("median").value_or(0);
  candidate.low = fields->getNumber("low").value_or(0);
  candidate.high = fields->getNumber("high").value_or(0);
  candidate.samples = fields->getInteger("samples").value_or(0);
}

}  // namespace

llvm::Expected<timing::Gpu> findGpu(const Invocation& call) {
  Child child([&](Child::Send send) {
    timing::Gpu gpu;
    const Status status = timing::Timer(driverFor(call)).describe(gpu);
    send(status ? json::Object{{"name", json::fixUTF8(gpu.name)},
                               {"sm", gpu.sm},
                               {"multiprocessors", gpu.multiprocessors}}
                : problemOf(status));
  });
  const std::optional<json::Value> message = child.receive();
  if (llvm::Error error = checkMessage(message)) return error;
  const json::Object& fields = *message->getAsObject();
  return timing::Gpu{fields.getString("name").value_or("").str(),
                     static_cast<unsigned>(fields.getInteger("sm").value_or(0)),
                     static_cast<int>(fields.getInteger("multiprocessors").value_or(0))};
}

llvm::Error runContests(const Invocation& call, llvm::MutableArrayRef<Contest> contests,
                        llvm::function_ref<void()> onEach) {
  // A child starts with the outcomes so far, and so at the first candidate that is waiting.
  const auto work = [&](Child::Send send) {
    Runner runner(call, send);
    for (const Contest& contest : contests)
      if (const Status status = runner.run(contest); !status) return send(problemOf(status));
  };
  std::optional<Child> child;
  for (Contest& contest : contests) {
    for (Candidate& candidate : contest.candidates) {
      if (candidate.outcome != Candidate::Waiting) continue;
      if (!child) child.emplace(work);
      if (llvm::Error error = checkMessage(child->receive())) return error;
      receiveOutcome(call, *child, candidate);
      if (spoilsProcess(candidate.outcome)) child.reset();
      onEach();
    }
  }
  return llvm::Error::success();
}

}  // namespace cutec::cmd
