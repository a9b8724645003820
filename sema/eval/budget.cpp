// The limits that keep any program from hanging or exhausting the compiler.
#include <llvm/ADT/ScopeExit.h>
#include <malloc.h>
#include <pthread.h>

#include "sema/eval/observer.h"
#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

constexpr int64_t stepsBetweenChecks = 1 << 17;
constexpr uint64_t bytesBetweenChecks = uint64_t{32} << 20;

void checkMemory(Evaluator& ev, uint64_t extraBytes) {
  const uint64_t most = ev.session.options.limits.bytes;
  // LLVM's GetMallocUsage leaves out the large blocks, which are the ones that matter.
  const struct mallinfo usage = mallinfo();
  const uint64_t used =
      uint64_t{static_cast<unsigned>(usage.uordblks)} + static_cast<unsigned>(usage.hblkhd);
  if (extraBytes > most || used + extraBytes > most)
    stopAtLimit(ev, fmt::format("compile-time code needs more than {} MiB", most >> 20),
                "keep large data in a tensor, which exists only at run time");
}

// Leaves room below it for the IR passes and for reporting.
const void* findStackLimit() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return static_cast<char*>(lowest) + (size / 8);
}

}  // namespace

void startBudget(Evaluator& ev) {
  static thread_local const void* const stackLimit = findStackLimit();
  ev.stackLimit = stackLimit;
  ev.session.budget.stepsLeft = ev.session.options.limits.steps;
  ev.stepsUntilCheck = stepsBetweenChecks;
}

bool runWithin(Evaluator& ev, int64_t steps, llvm::function_ref<void()> body) {
  int64_t& left = ev.session.budget.stepsLeft;
  const int64_t reserve = std::max<int64_t>(left - steps, 0);
  left -= reserve;
  const auto refund = llvm::make_scope_exit([&] { left += reserve; });
  try {
    body();
    return true;
  } catch (const Stop& stop) {
    if (!stop.reason) throw;
    return false;
  }
}

void stopAtLimit(Evaluator& ev, std::string message, std::string help) {
  throw Stop{Diagnostic{.code = "limit",
                        .span = ev.builder.span,
                        .message = std::move(message),
                        .notes = callChain(ev),
                        .help = std::move(help)}};
}

void TreeWalker::checkBudget() {
  const Limits& limits = session.options.limits;
  session.budget.stepsLeft -=
      stepsBetweenChecks - std::exchange(stepsUntilCheck, stepsBetweenChecks);
  if (session.options.cancelled && *session.options.cancelled) throw Stop{};
  if (session.options.observer) session.options.observer->stepped();
  if (session.budget.stepsLeft < 0)
    stopAtLimit(
        *this, fmt::format("compile-time code ran for more than {} steps", limits.steps),
        "check that this loop ends; in a jit function, `for` over `range` runs at run time");
  if (builder.module().ops.size() > limits.operations)
    stopAtLimit(*this, fmt::format("the program has more than {} operations", limits.operations),
                "unroll less: use `range` in place of `range_constexpr`");
  checkMemory(*this, 0);
}

void TreeWalker::reserve(uint64_t count, uint64_t size) {
  const uint64_t bytes = llvm::SaturatingMultiply(count, size);
  session.budget.reservedBytes = llvm::SaturatingAdd(session.budget.reservedBytes, bytes);
  if (session.budget.reservedBytes < bytesBetweenChecks) return;
  session.budget.reservedBytes = 0;
  checkMemory(*this, bytes);
}

void TreeWalker::stackOverflow() {
  stopAtLimit(*this, "values or calls are nested too deeply", "check for one that contains itself");
}

}  // namespace cutec::sema
