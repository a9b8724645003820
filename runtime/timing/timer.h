// Times calls that launch kernels, for `cutec bench`, `cutec tune` and `cutlass.testing`.
#pragma once

#include <cutec/context.h>

#include <functional>
#include <string>
#include <vector>

namespace cutec::timing {

struct Options {
  CUstream stream = nullptr;  // The one that the calls launch on.
  unsigned warmUpCalls = 5;
  unsigned samples = 100;
  // Slow calls get fewer samples, so that all take about this long; never fewer than three. With
  // 0, every sample is taken.
  double budgetMilliseconds = 0;
  // Each sample is the mean of this many calls in a row.
  unsigned callsPerSample = 1;
  // Pushes all data out of the L2 cache before each sample.
  bool coldL2 = true;

  // One sample of calls that follow each other with no pause, as `cutlass.testing` times them.
  static Options inARow(unsigned warmUps, unsigned calls, CUstream stream = nullptr) {
    return {stream, warmUps, 1, 0, calls, false};
  }
};

// Microseconds for each call.
struct Times {
  std::vector<double> samples;  // In ascending order.

  double quantile(double fraction) const;
  double median() const { return quantile(0.5); }
  double mean() const;
};

struct Gpu {
  std::string name;
  unsigned sm = 0;
  int multiprocessors = 0;
};

// Keeps its scratch memory between measurements, which must all be on one device.
class Timer {
 public:
  explicit Timer(OpenDriver openDriver = defaultDriver) : openDriver_(openDriver) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  // Measures between events on the stream, which is kept busy so that the host's share of a call
  // is left out. A simulated launch ends before it returns, so there it uses the host's clock.
  // It stops at the first failure, and lets an exception from `call` pass.
  Status measure(const Options& options, const std::function<Status()>& call, Times& times);

  // The device that a null stream runs on.
  Status describe(Gpu& gpu) const;

 private:
  Status reserveScratch(const rt::ContextScope& scope);
  Status sampleOnGpu(const Driver& driver, const Options& options, unsigned count,
                     const std::function<Status()>& call, std::vector<double>& samples) const;

  OpenDriver openDriver_;
  CUdeviceptr scratch_ = 0;
  size_t scratchBytes_ = 0;
};

}  // namespace cutec::timing
