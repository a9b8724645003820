#include "runtime/timing/timer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace cutec::timing {
namespace {

// The driver's calls that launching does not need. An open driver has them all.
struct Calls {
  template <class Function>
  static Function find(const char* name) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    return reinterpret_cast<Function>(dlsym(library, name));
  }

  decltype(&cuEventCreate) create = find<decltype(create)>("cuEventCreate");
  decltype(&cuEventDestroy) destroy = find<decltype(destroy)>("cuEventDestroy_v2");
  decltype(&cuEventRecord) record = find<decltype(record)>("cuEventRecord");
  decltype(&cuEventSynchronize) await = find<decltype(await)>("cuEventSynchronize");
  decltype(&cuEventElapsedTime) elapsed = find<decltype(elapsed)>("cuEventElapsedTime");
  decltype(&cuMemsetD32Async) fill = find<decltype(fill)>("cuMemsetD32Async");
  decltype(&cuDeviceGetName) name = find<decltype(name)>("cuDeviceGetName");
};

const Calls& calls() {
  static const Calls found;
  return found;
}

class Events {
 public:
  Events() = default;
  Events(const Events&) = delete;
  Events& operator=(const Events&) = delete;
  ~Events() {
    for (CUevent event : all) calls().destroy(event);
  }

  CUresult create(size_t count) {
    for (CUevent event = nullptr; all.size() < count; all.push_back(event))
      if (const CUresult result = calls().create(&event, CU_EVENT_DEFAULT)) return result;
    return CUDA_SUCCESS;
  }

  std::vector<CUevent> all;
};

Status repeat(unsigned count, const std::function<Status()>& call) {
  for (unsigned i = 0; i < count; ++i) CUTEC_TRY(call());
  return {};
}

Status sampleOnHost(const Options& options, unsigned count, const std::function<Status()>& call,
                    std::vector<double>& samples) {
  using Clock = std::chrono::steady_clock;
  for (unsigned i = 0; i < count; ++i) {
    const Clock::time_point start = Clock::now();
    CUTEC_TRY(repeat(options.callsPerSample, call));
    const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
    samples.push_back(taken.count() / options.callsPerSample);
  }
  return {};
}

}  // namespace

double Times::quantile(double fraction) const {
  const double place = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(place);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   place - std::floor(place));
}

double Times::mean() const {
  return std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
}

Timer::~Timer() {
  rt::ContextScope scope;
  if (scratch_ && scope.enter(openDriver_, nullptr)) scope.driver().memFree(scratch_);
}

// It makes no context, which would take longer than many measurements.
Status Timer::describe(Gpu& gpu) const {
  const Driver& driver = openDriver_();
  if (!driver.usable()) return {Status::NoDriver, driver.problem};
  CUdevice device = 0;
  if (driver.ctxGetDevice(&device) != CUDA_SUCCESS) device = 0;
  const auto check = [&](CUresult result) {
    return driver.check(result, "asking about the device");
  };
  const auto read = [&](CUdevice_attribute attribute, int& value) {
    return check(driver.deviceGetAttribute(&value, attribute, device));
  };
  int generation = 0, revision = 0;
  CUTEC_TRY(read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, generation));
  CUTEC_TRY(read(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, revision));
  CUTEC_TRY(read(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu.multiprocessors));
  char name[256] = "the simulator";
  if (!driver.simulated) CUTEC_TRY(check(calls().name(name, sizeof name, device)));
  gpu.name = name;
  gpu.sm = 10 * generation + revision;
  return {};
}

Status Timer::reserveScratch(const rt::ContextScope& scope) {
  if (scratch_) return {};
  int cacheBytes = 0;
  CUTEC_TRY(scope.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, cacheBytes));
  // The cache does not evict in strict order, and a fill must outlast the host's share of a call.
  scratchBytes_ = std::max(size_t{4} * cacheBytes, size_t{64} << 20);
  return scope.driver().check(scope.driver().memAlloc(&scratch_, scratchBytes_),
                              "allocating memory to flush the L2 cache");
}

Status Timer::sampleOnGpu(const Driver& driver, const Options& options, unsigned count,
                          const std::function<Status()>& call, std::vector<double>& samples) const {
  const auto check = [&](CUresult result) { return driver.check(result, "timing the kernels"); };
  const auto flush = [&] {
    return check(calls().fill(scratch_, 0, scratchBytes_ / 4, options.stream));
  };
  Events events;
  CUTEC_TRY(check(events.create(size_t{2} * count)));
  // These give the host a head start.
  constexpr uint64_t leastFills = 4, mostFills = 256;
  const uint64_t unhidden = uint64_t{options.callsPerSample} * (options.coldL2 ? 1 : count);
  CUTEC_TRY(repeat(std::clamp(unhidden / 2, leastFills, mostFills), flush));
  if (!options.coldL2 && options.warmUpCalls != 0) CUTEC_TRY(call());
  for (size_t i = 0; i < count; ++i) {
    if (options.coldL2) CUTEC_TRY(flush());
    CUTEC_TRY(check(calls().record(events.all[2 * i], options.stream)));
    CUTEC_TRY(repeat(options.callsPerSample, call));
    CUTEC_TRY(check(calls().record(events.all[2 * i + 1], options.stream)));
  }
  CUTEC_TRY(check(calls().await(events.all.back())));
  for (size_t i = 0; i < count; ++i) {
    float milliseconds = 0;
    CUTEC_TRY(check(calls().elapsed(&milliseconds, events.all[2 * i], events.all[2 * i + 1])));
    samples.push_back(1e3 * milliseconds / options.callsPerSample);
  }
  return {};
}

Status Timer::measure(const Options& options, const std::function<Status()>& call, Times& times) {
  if (options.samples == 0 || options.callsPerSample == 0)
    return {Status::InvalidArgument, "a measurement needs at least one call"};
  rt::ContextScope scope;
  CUTEC_TRY(scope.enter(openDriver_, options.stream));
  const Driver& driver = scope.driver();
  if (!driver.simulated) CUTEC_TRY(reserveScratch(scope));
  const auto sample = [&](unsigned count) {
    return driver.simulated ? sampleOnHost(options, count, call, times.samples)
                            : sampleOnGpu(driver, options, count, call, times.samples);
  };

  times.samples.clear();
  CUTEC_TRY(repeat(options.warmUpCalls, call));
  constexpr unsigned leastSamples = 3;
  const bool hasBudget = options.budgetMilliseconds > 0 && options.samples > leastSamples;
  CUTEC_TRY(sample(hasBudget ? leastSamples : options.samples));
  if (hasBudget) {
    const double each = std::ranges::min(times.samples) * options.callsPerSample;
    const auto affordable = static_cast<unsigned>(
        std::min<double>(options.samples, 1e3 * options.budgetMilliseconds / each));
    if (affordable > leastSamples) CUTEC_TRY(sample(affordable - leastSamples));
  }
  std::ranges::sort(times.samples);
  return {};
}

}  // namespace cutec::timing
