// Threads, streams, devices and contexts that come and go.
#include <thread>

#include "check.h"
#include "launches.h"
#include "saxpy.h"

using check::Array;

constexpr int n = 20000;

// In another translation unit that includes the same header.
cutec::Status addFromOtherUnit(const float* x, float* y, int count, CUstream stream);

static CUcontext currentContext() {
  CUcontext context = nullptr;
  CUDA(cuCtxGetCurrent, &context);
  return context;
}

static cutec::Status add(const Array& x, const Array& y, CUstream stream) {
  return saxpy::saxpy(1, {x.data(), {n}}, {y.data(), {n}}, stream);
}

// These threads have no context, and race to the program's first launch.
static void testThreads() {
  std::atomic<int> ready = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const Array x(n);
      const Array y(n);
      for (++ready; ready < 8;) std::this_thread::yield();
      for (int i = 0; i < 50; ++i) {
        CHECK_OK(add(x, y, nullptr));
        CHECK_OK(addFromOtherUnit(x.data(), y.data(), n, nullptr));
      }
      CHECK(y.holdsPatternTimes(101));
      CHECK(currentContext() == nullptr);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Works in the current context, through one of its streams, while `caller` is current.
static void testStreamFrom(CUcontext caller) {
  CUcontext owner = currentContext();
  CUstream stream = nullptr;
  CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  const Array x(n);
  const Array y(n);
  CUDA(cuCtxSetCurrent, caller);
  CHECK_OK(add(x, y, stream));
  CHECK_OK(launches::reverse({y.data(), {n}}, stream));
  CHECK(currentContext() == caller);
  CUDA(cuCtxSetCurrent, owner);
  CHECK(y.holds([](int64_t i) { return 2 * check::pattern(n - 1 - i); }));
  CUDA(cuStreamDestroy, stream);
}

static void testDefaultStreams() {
  for (CUstream stream : {CUstream{}, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}) {
    const Array x(n);
    const Array y(n);
    CHECK_OK(add(x, y, stream));
    CHECK(y.holdsPatternTimes(2));
  }
}

static void testNewContext(CUcontext primary) {
  CUcontext context = nullptr;
  const auto create = reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2"));
  CHECK(create(&context, 0, 0) == CUDA_SUCCESS);
  testDefaultStreams();
  testStreamFrom(primary);
  CUDA(cuCtxDestroy, context);
  CUDA(cuCtxSetCurrent, primary);
}

int main() {
  check::needGpu();
  testThreads();

  CUcontext primary = check::enterPrimaryContext();
  testStreamFrom(nullptr);
  for (int i = 0; i < 3; ++i) testNewContext(primary);

  int devices = 0;
  CUDA(cuDeviceGetCount, &devices);
  for (int device = 0; device < devices; ++device) {
    check::enterPrimaryContext(device);
    testStreamFrom(primary);
  }

  CUDA(cuDevicePrimaryCtxReset, 0);
  CUDA(cuCtxSetCurrent, nullptr);
  testDefaultStreams();
  testStreamFrom(check::enterPrimaryContext());
  return check::result();
}
