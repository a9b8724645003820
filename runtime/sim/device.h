// The one simulated device of a process.
#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "runtime/sim/decode/program.h"
#include "runtime/sim/device_limits.h"
#include "runtime/sim/simulator.h"
#include "runtime/sim/streams.h"

namespace cutec::sim {

struct Device {
  struct Library {
    Library(std::string source, GlobalMemory& memory) : program(std::move(source), memory) {}
    Program program;
    // A CUkernel points to one of these entries.
    std::map<const Kernel*, KernelAllowances> kernels;
  };

  // Calls `function(device)`. Calls from different threads take turns, launches too.
  template <class Function>
  static auto with(Function function) {
    Device& device = instance();
    const std::lock_guard lock(device.mutex_);
    return function(device);
  }

  // The same, for a call that comes after every earlier launch has finished.
  template <class Function>
  static auto whenIdle(Function function) {
    return with([&](Device& device) {
      device.streams.awaitAll();
      return function(device);
    });
  }

  DeviceLimits limits() const;
  // Runs it under each schedule, and gives the reports that are new.
  std::vector<Report> run(Launch& launch, CUstream handle, bool isDependent);

  Options options;
  GlobalMemory memory;
  std::list<Library> libraries;
  Streams streams;
  // Each is given once for a kernel.
  std::map<const Kernel*, std::vector<Report>> warnings;
  std::vector<KernelProfile> profiles;
  uint64_t launches = 0;
  uint64_t executedInstructions = 0;

 private:
  static Device& instance();
  void addToProfile(const Launch& launch, const std::vector<Costs>& costs);

  std::mutex mutex_;
};

// A copy or a fill, by the ranges of device memory that it reads and writes. 0 is none.
struct StreamCopy {
  CUstream stream;
  uint64_t to;
  uint64_t from;
  uint64_t bytes;
  bool hostWaits = false;
};
// `move` does it, and is false if a range is not valid.
CUresult runCopy(const StreamCopy& copy, const std::function<bool(GlobalMemory&)>& move);

inline CUresult validIf(bool valid) { return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

}  // namespace cutec::sim
