// The limits that keep any program from hanging or exhausting the compiler.
#include <malloc.h>

#include "sema/eval/walk.h"

namespace cutec::sema {
namespace {

constexpr int64_t maxSteps = 100'000'000;
constexpr int64_t stepsBetweenChecks = 1 << 17;
constexpr uint64_t maxBytes = uint64_t{2} << 30;
constexpr uint64_t bytesBetweenChecks = uint64_t{32} << 20;
constexpr size_t maxOps = 4'000'000;

void checkMemory(Evaluator& ev, uint64_t extraBytes) {
  const struct mallinfo usage = mallinfo();
  const uint64_t used =
      uint64_t{static_cast<unsigned>(usage.uordblks)} + static_cast<unsigned>(usage.hblkhd);
  if (extraBytes > maxBytes || used + extraBytes > maxBytes)
    stopAtLimit(ev, fmt::format("compile-time code needs more than {} GiB", maxBytes >> 30),
                "keep large data in a tensor, which exists only at run time");
}

}  // namespace

void startBudget(Evaluator& ev) {
  ev.session.stepsLeft = maxSteps;
  ev.stepsUntilCheck = stepsBetweenChecks;
  constexpr size_t margin = size_t{32} << 20;
  ev.stackLimit = static_cast<char*>(__builtin_frame_address(0)) - (analysisStackBytes - margin);
}

void stopAtLimit(Evaluator& ev, std::string message, std::string help) {
  throw Stop{Diagnostic{.code = "limit",
                        .span = ev.builder.span,
                        .message = std::move(message),
                        .notes = callChain(ev),
                        .help = std::move(help)}};
}

void Evaluator::checkBudget() {
  session.stepsLeft -= stepsBetweenChecks - std::exchange(stepsUntilCheck, stepsBetweenChecks);
  if (session.options.cancelled && *session.options.cancelled) throw Stop{};
  if (session.stepsLeft < 0)
    stopAtLimit(
        *this, fmt::format("compile-time code ran for more than {} steps", maxSteps),
        "check that this loop ends; in a jit function, `for` over `range` runs at run time");
  if (builder.module().ops.size() > maxOps)
    stopAtLimit(*this, fmt::format("the program has more than {} operations", maxOps),
                "unroll less: use `range` in place of `range_constexpr`");
  checkMemory(*this, 0);
}

void Evaluator::reserve(uint64_t count, uint64_t size) {
  const uint64_t bytes = llvm::SaturatingMultiply(count, size);
  session.reservedBytes = llvm::SaturatingAdd(session.reservedBytes, bytes);
  if (session.reservedBytes < bytesBetweenChecks) return;
  session.reservedBytes = 0;
  checkMemory(*this, bytes);
}

void Evaluator::stackOverflow() {
  stopAtLimit(*this, "values or calls are nested too deeply", "check for one that contains itself");
}

}  // namespace cutec::sema
