// The table of driver calls that everything in the runtime goes through.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <string>

#include "status.h"

#if CUDA_VERSION < 12000
#error "cutec needs the <cuda.h> of CUDA 12.0 or newer"
#endif

namespace cutec {

// Each call means what the driver's call of that name, with `cu` in front, does. Every call of a
// usable table is set, and needs no cuInit.
struct Driver {
  // Why the table cannot be used; empty if it can.
  char problem[256] = "";
  // The simulator's `libraryLoadData` takes PTX text, ending in a NUL, where a GPU's takes a cubin.
  // It runs any target, so a build that suits its compute capability is preferred but not needed.
  bool simulated = false;
  int version = 0;  // 13010 for 13.1.
  // Optional. After a call has failed: the full report, or a success if there is no more to say.
  Status (*takeFailure)() = nullptr;

  CUresult (*getErrorName)(CUresult, const char**) = nullptr;
  CUresult (*getErrorString)(CUresult, const char**) = nullptr;

  CUresult (*deviceGetAttribute)(int*, CUdevice_attribute, CUdevice) = nullptr;
  CUresult (*devicePrimaryCtxRetain)(CUcontext*, CUdevice) = nullptr;
  CUresult (*devicePrimaryCtxRelease)(CUdevice) = nullptr;

  CUresult (*ctxGetCurrent)(CUcontext*) = nullptr;
  CUresult (*ctxGetDevice)(CUdevice*) = nullptr;
  CUresult (*ctxPushCurrent)(CUcontext) = nullptr;
  CUresult (*ctxPopCurrent)(CUcontext*) = nullptr;
  CUresult (*ctxSynchronize)() = nullptr;
  CUresult (*streamGetCtx)(CUstream, CUcontext*) = nullptr;
  CUresult (*threadExchangeStreamCaptureMode)(CUstreamCaptureMode*) = nullptr;

  CUresult (*libraryLoadData)(CUlibrary*, const void*, CUjit_option*, void**, unsigned,
                              CUlibraryOption*, void**, unsigned) = nullptr;
  CUresult (*libraryUnload)(CUlibrary) = nullptr;
  CUresult (*libraryGetKernel)(CUkernel*, CUlibrary, const char*) = nullptr;
  CUresult (*kernelSetAttribute)(CUfunction_attribute, int, CUkernel, CUdevice) = nullptr;
  CUresult (*kernelGetFunction)(CUfunction*, CUkernel) = nullptr;
  CUresult (*occupancyMaxActiveClusters)(int*, CUfunction, const CUlaunchConfig*) = nullptr;
  // The function is always a CUkernel, and the arguments always come as `kernelParams`.
  CUresult (*launchKernelEx)(const CUlaunchConfig*, CUfunction, void**, void**) = nullptr;
  CUresult (*tensorMapEncodeTiled)(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*,
                                   const cuuint64_t*, const cuuint64_t*, const cuuint32_t*,
                                   const cuuint32_t*, CUtensorMapInterleave, CUtensorMapSwizzle,
                                   CUtensorMapL2promotion, CUtensorMapFloatOOBfill) = nullptr;

  CUresult (*memAlloc)(CUdeviceptr*, size_t) = nullptr;
  CUresult (*memFree)(CUdeviceptr) = nullptr;
  CUresult (*memcpyHtoD)(CUdeviceptr, const void*, size_t) = nullptr;
  CUresult (*memcpyDtoH)(void*, CUdeviceptr, size_t) = nullptr;

  bool usable() const { return problem[0] == '\0'; }

  // The Status for a call that returned `result` while `doing` something.
  [[gnu::cold, gnu::noinline]] Status failure(CUresult result, const std::string& doing,
                                              Location where = {}) const {
    if (takeFailure) CUTEC_TRY(takeFailure());
    const char* name = nullptr;
    const char* meaning = nullptr;
    getErrorName(result, &name);
    getErrorString(result, &meaning);
    std::string reason = doing + " failed with ";
    reason += name ? name : "error " + std::to_string(result);
    if (meaning) reason += std::string(": ") + meaning;
    return {Status::DriverError, reason, where, result};
  }

  Status check(CUresult result, const char* doing) const {
    return result == CUDA_SUCCESS ? Status() : failure(result, doing);
  }
};

// Gives a table that lives for ever. It is called only when something needs a device.
using OpenDriver = const Driver& (*)();

namespace detail {

inline Driver openCudaDriver() {
  Driver driver;
  auto refuse = [&](const std::string& why) {
    if (driver.usable()) why.copy(driver.problem, sizeof driver.problem - 1);
    return driver;
  };
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) return refuse(std::string("cannot open the CUDA driver: ") + dlerror());

  auto bind = [&](auto*& call, const char* name) {
    call = reinterpret_cast<decltype(+call)>(dlsym(library, name));
    if (!call) refuse(std::string("the CUDA driver is older than 12.0: it has no ") + name);
  };
  CUresult (*init)(unsigned) = nullptr;
  CUresult (*getVersion)(int*) = nullptr;
  bind(init, "cuInit");
  bind(getVersion, "cuDriverGetVersion");
  bind(driver.getErrorName, "cuGetErrorName");
  bind(driver.getErrorString, "cuGetErrorString");
  bind(driver.deviceGetAttribute, "cuDeviceGetAttribute");
  bind(driver.devicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain");
  bind(driver.devicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2");
  bind(driver.ctxGetCurrent, "cuCtxGetCurrent");
  bind(driver.ctxGetDevice, "cuCtxGetDevice");
  bind(driver.ctxPushCurrent, "cuCtxPushCurrent_v2");
  bind(driver.ctxPopCurrent, "cuCtxPopCurrent_v2");
  bind(driver.ctxSynchronize, "cuCtxSynchronize");
  bind(driver.streamGetCtx, "cuStreamGetCtx");
  bind(driver.threadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode");
  bind(driver.libraryLoadData, "cuLibraryLoadData");
  bind(driver.libraryUnload, "cuLibraryUnload");
  bind(driver.libraryGetKernel, "cuLibraryGetKernel");
  bind(driver.kernelSetAttribute, "cuKernelSetAttribute");
  bind(driver.kernelGetFunction, "cuKernelGetFunction");
  bind(driver.occupancyMaxActiveClusters, "cuOccupancyMaxActiveClusters");
  bind(driver.launchKernelEx, "cuLaunchKernelEx");
  bind(driver.tensorMapEncodeTiled, "cuTensorMapEncodeTiled");
  bind(driver.memAlloc, "cuMemAlloc_v2");
  bind(driver.memFree, "cuMemFree_v2");
  bind(driver.memcpyHtoD, "cuMemcpyHtoD_v2");
  bind(driver.memcpyDtoH, "cuMemcpyDtoH_v2");
  if (!driver.usable()) return driver;

  getVersion(&driver.version);
  Status started = driver.check(init(0), "starting the CUDA driver");
  return started ? driver : refuse(started.message());
}

}  // namespace detail

// The installed driver, opened and initialised on first use.
inline const Driver& cudaDriver() {
  static const Driver driver = detail::openCudaDriver();
  return driver;
}

}  // namespace cutec

// A program that defines this function, as linking the simulator does, runs generated headers on
// that table. A weak reference takes nothing from an archive: link the definition as an object.
extern "C" [[gnu::weak, gnu::visibility("default")]] const cutec::Driver* cutec_linked_driver();

namespace cutec {

// The table that generated headers use.
inline const Driver& defaultDriver() {
  return cutec_linked_driver ? *cutec_linked_driver() : cudaDriver();
}

}  // namespace cutec
