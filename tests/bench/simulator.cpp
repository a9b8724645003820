// Prints the simulator's speed on one core and on all, with every check on, and its memory.
#include "runtime/sim/simulator.h"

#include <cutec/device.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <optional>
#include <vector>

#include "ampere_gemm.h"
#include "hopper_gemm.h"
#include "simulator_kernels.h"

namespace {

constexpr int side = 1024;
constexpr int size = side * side;

template <class Launch>
cutec::Status time(const char* name, const char* cores, Launch launch) {
  const uint64_t before = cutec::sim::executedInstructions();
  const auto start = std::chrono::steady_clock::now();
  CUTEC_TRY(launch());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const auto executed = static_cast<double>(cutec::sim::executedInstructions() - before);
  std::printf("%-12s on %-9s %7.3f s %7.0f million thread-instructions/s\n", name, cores,
              time.count(), executed / time.count() / 1e6);
  return {};
}

template <class T>
cutec::Status fill(std::initializer_list<cutec::DeviceBuffer<T>*> buffers, int count = size) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i % 1021) / 4096;
  for (cutec::DeviceBuffer<T>* buffer : buffers) CUTEC_TRY(buffer->upload(values.data(), count));
  return {};
}

cutec::Status measure(const char* cores) {
  cutec::DeviceBuffer<float> x, y;
  CUTEC_TRY(fill({&x, &y}));
  int which = 0;
  for (const char* name : {"saxpy", "integers", "divergence", "f16", "shuffles", "shared tiles",
                           "sums", "histogram", "tickets"})
    CUTEC_TRY(time(name, cores, [&] {
      return simulator_kernels::run(which++, {x.data(), {size}}, {y.data(), {size}});
    }));

  cutec::DeviceBuffer<cutec::BFloat16> a, c;
  CUTEC_TRY(fill({&a, &c}));
  const cutec::TensorView<cutec::BFloat16, 2> in(a.data(), {side, side});
  const cutec::TensorView<cutec::BFloat16, 2> out(c.data(), {side, side});
  CUTEC_TRY(time("ampere_gemm", cores, [&] { return ampere_gemm::gemm(in, in, out); }));
  return time("hopper_gemm", cores, [&] { return hopper_gemm::gemm(in, in, out); });
}

// Runs one of `simulator_kernels`, or with no number the Hopper GEMM, on `scale` times the data.
cutec::Status runScaled(std::optional<int> which, int scale) {
  if (which) {
    cutec::DeviceBuffer<float> x, y;
    CUTEC_TRY(fill({&x, &y}, scale * size));
    return simulator_kernels::run(*which, {x.data(), {scale * size}}, {y.data(), {scale * size}});
  }
  cutec::DeviceBuffer<cutec::BFloat16> a, c;
  CUTEC_TRY(fill({&a, &c}, scale * size));
  return hopper_gemm::gemm({a.data(), {scale * side, side}}, {a.data(), {side, side}},
                           {c.data(), {scale * side, side}});
}

// Each is the peak of a process of its own.
cutec::Status measureMemory(const char* name, std::optional<int> which) {
  for (const int scale : {1, 10}) {
    const pid_t child = fork();
    if (child == 0) _exit(!runScaled(which, scale));
    int failure = 0;
    rusage usage{};
    if (wait4(child, &failure, 0, &usage) != child || failure)
      return {cutec::Status::DriverError, "a kernel failed"};
    std::printf("%-12s at %2d times the size %5ld MiB\n", name, scale, usage.ru_maxrss / 1024);
    std::fflush(stdout);
  }
  return {};
}

cutec::Status run() {
  CUTEC_TRY(measureMemory("saxpy", 0));
  CUTEC_TRY(measureMemory("sums", 6));
  CUTEC_TRY(measureMemory("tickets", 8));
  CUTEC_TRY(measureMemory("hopper_gemm", std::nullopt));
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
