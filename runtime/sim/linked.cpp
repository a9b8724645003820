// What a program gets by linking the simulator in place of the CUDA driver: the table for generated
// headers, and the driver's own calls that feed them. The compiler never refers to this file.
#include "runtime/sim/device.h"

using cutec::sim::Device;
using cutec::sim::driver;
using cutec::sim::validIf;

namespace {

template <class T>
CUresult fill(CUdeviceptr address, T value, size_t count) {
  return Device::whenIdle([&](Device& device) {
    return validIf(!count || device.memory.fill(address, &value, sizeof value, count));
  });
}

}  // namespace

const cutec::Driver* cutec_linked_driver() { return &driver(); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult result, const char** name) {
  return driver().getErrorName(result, name);
}
CUresult cuGetErrorString(CUresult result, const char** meaning) {
  return driver().getErrorString(result, meaning);
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = 0;
  return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return driver().deviceGetAttribute(value, attribute, device);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return driver().devicePrimaryCtxRetain(context, device);
}
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return driver().devicePrimaryCtxRelease(device);
}

CUresult cuCtxGetCurrent(CUcontext* context) { return driver().ctxGetCurrent(context); }
CUresult cuCtxPushCurrent(CUcontext context) { return driver().ctxPushCurrent(context); }
CUresult cuCtxPopCurrent(CUcontext* context) { return driver().ctxPopCurrent(context); }
CUresult cuCtxSetCurrent(CUcontext context) {
  cuCtxPopCurrent(nullptr);
  return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}
CUresult cuCtxSynchronize() { return driver().ctxSynchronize(); }

// All work is done when its call returns, so every stream can be the same one.
CUresult cuStreamCreate(CUstream* stream, unsigned) {
  static char only;
  *stream = reinterpret_cast<CUstream>(&only);
  return CUDA_SUCCESS;
}
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return cuCtxSynchronize(); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return driver().memAlloc(address, size); }
CUresult cuMemFree(CUdeviceptr address) { return driver().memFree(address); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return driver().memcpyHtoD(to, from, size);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return driver().memcpyDtoH(to, from, size);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return Device::whenIdle(
      [&](Device& device) { return validIf(!size || device.memory.copy(to, from, size)); });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
  return cuMemcpyHtoD(to, from, size);
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
  return cuMemcpyDtoH(to, from, size);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream) {
  return cuMemcpyDtoD(to, from, size);
}
CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return fill(to, value, count);
}
CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return fill(to, value, count);
}
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return fill(to, value, count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
