// The table of driver calls that everything in the runtime goes through.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "format.h"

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
  CUresult (*tensorMapEncodeIm2col)(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*,
                                    const cuuint64_t*, const cuuint64_t*, const int*, const int*,
                                    cuuint32_t, cuuint32_t, const cuuint32_t*,
                                    CUtensorMapInterleave, CUtensorMapSwizzle,
                                    CUtensorMapL2promotion, CUtensorMapFloatOOBfill) = nullptr;
  // Null before CUDA 12.8. The `int` after the interleave is a CUtensorMapIm2ColWideMode.
  CUresult (*tensorMapEncodeIm2colWide)(CUtensorMap*, CUtensorMapDataType, cuuint32_t, void*,
                                        const cuuint64_t*, const cuuint64_t*, int, int, cuuint32_t,
                                        cuuint32_t, const cuuint32_t*, CUtensorMapInterleave, int,
                                        CUtensorMapSwizzle, CUtensorMapL2promotion,
                                        CUtensorMapFloatOOBfill) = nullptr;

  CUresult (*memAlloc)(CUdeviceptr*, size_t) = nullptr;
  CUresult (*memFree)(CUdeviceptr) = nullptr;
  CUresult (*memcpyHtoD)(CUdeviceptr, const void*, size_t) = nullptr;
  CUresult (*memcpyDtoH)(void*, CUdeviceptr, size_t) = nullptr;

  bool usable() const { return problem[0] == '\0'; }

  // The Status for a call that returned `result` while `doing` something, perhaps to `what`.
  [[gnu::cold, gnu::noinline]] Status failure(CUresult result, const char* doing,
                                              Location where = {}, const char* what = "") const {
    if (takeFailure) CUTEC_TRY(takeFailure());
    const char* name = nullptr;
    const char* meaning = nullptr;
    getErrorName(result, &name);
    getErrorString(result, &meaning);
    const std::string reason =
        rt::formatted(name ? "{}{} failed with {}{}{}" : "{}{} failed with error {}{}{}",
                      {doing, what, name ? rt::Printable(name) : static_cast<int>(result),
                       meaning ? ": " : "", meaning ? meaning : ""});
    return {Status::DriverError, reason, where, result};
  }

  Status check(CUresult result, const char* doing) const {
    return result == CUDA_SUCCESS ? Status() : failure(result, doing);
  }
};

// Gives a table that lives for ever. It is called only when something needs a device.
using OpenDriver = const Driver& (*)();

namespace detail {

[[gnu::cold, gnu::noinline]] inline Driver openCudaDriver() {
  Driver driver;
  const auto refuse = [&](const char* why, const char* what) {
    std::snprintf(driver.problem, sizeof driver.problem, "%s%s", why, what);
    return driver;
  };
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) return refuse("cannot open the CUDA driver: ", dlerror());

  CUresult (*init)(unsigned) = nullptr;
  CUresult (*getVersion)(int*) = nullptr;
  const struct {
    void* call;
    const char* name;
  } bindings[] = {
      {&init, "cuInit"},
      {&getVersion, "cuDriverGetVersion"},
      {&driver.getErrorName, "cuGetErrorName"},
      {&driver.getErrorString, "cuGetErrorString"},
      {&driver.deviceGetAttribute, "cuDeviceGetAttribute"},
      {&driver.devicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain"},
      {&driver.devicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2"},
      {&driver.ctxGetCurrent, "cuCtxGetCurrent"},
      {&driver.ctxGetDevice, "cuCtxGetDevice"},
      {&driver.ctxPushCurrent, "cuCtxPushCurrent_v2"},
      {&driver.ctxPopCurrent, "cuCtxPopCurrent_v2"},
      {&driver.ctxSynchronize, "cuCtxSynchronize"},
      {&driver.streamGetCtx, "cuStreamGetCtx"},
      {&driver.threadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode"},
      {&driver.libraryLoadData, "cuLibraryLoadData"},
      {&driver.libraryUnload, "cuLibraryUnload"},
      {&driver.libraryGetKernel, "cuLibraryGetKernel"},
      {&driver.kernelSetAttribute, "cuKernelSetAttribute"},
      {&driver.kernelGetFunction, "cuKernelGetFunction"},
      {&driver.occupancyMaxActiveClusters, "cuOccupancyMaxActiveClusters"},
      {&driver.launchKernelEx, "cuLaunchKernelEx"},
      {&driver.tensorMapEncodeTiled, "cuTensorMapEncodeTiled"},
      {&driver.tensorMapEncodeIm2col, "cuTensorMapEncodeIm2col"},
      {&driver.memAlloc, "cuMemAlloc_v2"},
      {&driver.memFree, "cuMemFree_v2"},
      {&driver.memcpyHtoD, "cuMemcpyHtoD_v2"},
      {&driver.memcpyDtoH, "cuMemcpyDtoH_v2"},
  };
  for (const auto& [call, name] : bindings) {
    const void* const found = dlsym(library, name);
    if (!found) return refuse("the CUDA driver is older than 12.0: it has no ", name);
    std::memcpy(call, &found, sizeof found);
  }
  const void* const wide = dlsym(library, "cuTensorMapEncodeIm2colWide");
  std::memcpy(&driver.tensorMapEncodeIm2colWide, &wide, sizeof wide);

  getVersion(&driver.version);
  Status started = driver.check(init(0), "starting the CUDA driver");
  return started ? driver : refuse(started.message().c_str(), "");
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
