// What the GPU tests share. They link nothing of CUDA's, so they start on any machine.
#pragma once

#include <cutec/device.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(...) check::that(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_OK(...) check::succeeds(__VA_ARGS__, __LINE__)
#define CHECK_FAILS(call, text) check::fails(call, text, __LINE__)

// The driver's function of that name. The second step lets <cuda.h> add its version suffix.
#define DRIVER(name) DRIVER_SYMBOL(name)
#define DRIVER_SYMBOL(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))
#define CUDA(name, ...) CHECK_OK(cutec::cudaDriver().check(DRIVER(name)(__VA_ARGS__), #name))

namespace check {

constexpr int skipped = 77;
inline std::atomic<int> failures = 0;

inline bool that(bool holds, const std::string& what, int line) {
  if (!holds) std::printf("line %d: %s\n", line, what.c_str());
  failures += !holds;
  return holds;
}

inline bool succeeds(const cutec::Status& status, int line) {
  return that(status.ok(), status.message(), line);
}

inline bool fails(const cutec::Status& status, const char* text, int line) {
  return that(!status && status.message().find(text) != std::string::npos,
              "expected \"" + std::string(text) + "\", not \"" + status.message() + '"', line);
}

inline int result() { return failures == 0 ? 0 : 1; }

[[noreturn]] inline void skip(const std::string& why) {
  std::printf("skipped: %s\n", why.c_str());
  std::exit(failures == 0 ? skipped : 1);
}

// Leaves no context current.
inline void needGpu() {
  if (!cutec::defaultDriver().usable()) skip(cutec::defaultDriver().problem);
}

inline CUcontext enterPrimaryContext(CUdevice device = 0) {
  CUcontext context = nullptr;
  CUDA(cuDevicePrimaryCtxRetain, &context, device);
  CUDA(cuCtxSetCurrent, context);
  return context;
}

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

// Small whole numbers, with a period that no wrapped index or tile shares.
inline float pattern(int64_t i) { return static_cast<float>(i % 1021); }

// An array on the current device, followed by elements that nothing may change.
class Array {
 public:
  template <class Value>
  Array(int64_t size, Value value) : size_(size) {
    const cutec::Status allocated = buffer_.allocate(size + guardSize);
    if (allocated.driverResult() == CUDA_ERROR_OUT_OF_MEMORY) skip(allocated.message());
    CHECK_OK(allocated);
    forEachChunk([&](int64_t first, std::vector<float>& chunk) {
      for (size_t i = 0; i < chunk.size(); ++i) chunk[i] = element(first + i, value);
      CHECK_OK(cutec::Device().upload(address(first), chunk.data(), chunk.size() * sizeof(float)));
    });
    CHECK_OK(cutec::Device().synchronize());
  }
  explicit Array(int64_t size) : Array(size, [](int64_t i) { return pattern(i); }) {}

  float* data() const { return buffer_.data(); }

  template <class Value>
  bool holds(Value value) const {
    CHECK_OK(cutec::Device().synchronize());
    int64_t wrong = 0;
    forEachChunk([&](int64_t first, std::vector<float>& chunk) {
      CHECK_OK(
          cutec::Device().download(chunk.data(), address(first), chunk.size() * sizeof(float)));
      for (size_t i = 0; i < chunk.size(); ++i) {
        const float expected = element(first + i, value);
        if (chunk[i] != expected && wrong++ == 0)
          std::printf("element %zu of %ld is %g, not %g\n", first + i, size_, chunk[i], expected);
      }
    });
    return wrong == 0;
  }

  bool holdsPatternTimes(float factor) const {
    return holds([=](int64_t i) { return factor * pattern(i); });
  }

 private:
  static constexpr int64_t guardSize = 4096;
  static constexpr int64_t chunkSize = 1 << 22;

  uint64_t address(int64_t i) const { return reinterpret_cast<uint64_t>(data() + i); }

  template <class Value>
  float element(int64_t i, Value value) const {
    return i < size_ ? value(i) : -1;
  }

  template <class Action>
  void forEachChunk(Action action) const {
    std::vector<float> chunk;
    for (int64_t first = 0; first < size_ + guardSize; first += chunkSize) {
      chunk.resize(std::min(chunkSize, size_ + guardSize - first));
      action(first, chunk);
    }
  }

  int64_t size_;
  cutec::DeviceBuffer<float> buffer_;
};

}  // namespace check
