// Prints the simulator's speed on one core and on all, with every check on.
#include "runtime/sim/simulator.h"

#include <cutec/device.h>
#include <sched.h>

#include <chrono>
#include <cstdio>
#include <vector>

#include "simulator_kernels.h"

namespace {

constexpr int size = 1 << 20;

cutec::Status measure(const char* cores) {
  std::vector<float> values(size);
  for (int i = 0; i < size; ++i) values[i] = static_cast<float>(i % 1021) / 4096;
  cutec::DeviceBuffer<float> x;
  cutec::DeviceBuffer<float> y;
  CUTEC_TRY(x.upload(values.data(), size));
  CUTEC_TRY(y.upload(values.data(), size));

  int which = 0;
  for (const char* name : {"saxpy", "integers", "divergence", "f16", "shuffles", "shared tiles"}) {
    const uint64_t before = cutec::sim::executedInstructions();
    const auto start = std::chrono::steady_clock::now();
    CUTEC_TRY(simulator_kernels::run(which++, {x.data(), {size}}, {y.data(), {size}}));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const auto executed = static_cast<double>(cutec::sim::executedInstructions() - before);
    std::printf("%-12s on %-9s %7.3f s %7.0f million thread-instructions/s\n", name, cores,
                time.count(), executed / time.count() / 1e6);
  }
  return {};
}

cutec::Status run() {
  CUTEC_TRY(measure("all cores"));
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  return measure("one core");
}

}  // namespace

int main() {
  const cutec::Status status = run();
  if (!status) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status ? 0 : 1;
}
