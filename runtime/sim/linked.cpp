// What a program gets by linking the simulator in place of the CUDA driver: the table for generated
// headers, and the driver's own calls that feed them. The compiler never refers to this file.
#include "runtime/sim/device.h"

using cutec::sim::Device;
using cutec::sim::driver;
using cutec::sim::GlobalMemory;
using cutec::sim::runCopy;
using cutec::sim::Streams;
using cutec::sim::StreamTimes;

namespace {

template <class T>
CUresult fill(CUdeviceptr address, T value, size_t count, CUstream stream = nullptr) {
  return runCopy({stream, address, 0, count * sizeof value}, [&](GlobalMemory& memory) {
    return memory.fill(address, &value, sizeof value, count);
  });
}

CUresult withStreams(auto function) {
  Device::with([&](Device& device) { function(device.streams); });
  return CUDA_SUCCESS;
}

// An event is what had to finish before it was last recorded.
StreamTimes& timesOf(CUevent event) { return *reinterpret_cast<StreamTimes*>(event); }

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

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return withStreams(
      [&](Streams& streams) { *stream = streams.create(!(flags & CU_STREAM_NON_BLOCKING)); });
}
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int) {
  return cuStreamCreate(stream, flags);
}
CUresult cuStreamDestroy(CUstream stream) {
  return withStreams([&](Streams& streams) { streams.destroy(stream); });
}
CUresult cuStreamSynchronize(CUstream stream) {
  return withStreams([&](Streams& streams) { streams.await(streams.start(stream).known); });
}
CUresult cuStreamQuery(CUstream stream) { return cuStreamSynchronize(stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (!event) return CUDA_ERROR_INVALID_HANDLE;
  return withStreams([&](Streams& streams) { streams.start(stream).known.join(timesOf(event)); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  *event = reinterpret_cast<CUevent>(new StreamTimes);
  return CUDA_SUCCESS;
}
CUresult cuEventDestroy(CUevent event) {
  if (!event) return CUDA_ERROR_INVALID_HANDLE;
  delete &timesOf(event);
  return CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  if (!event) return CUDA_ERROR_INVALID_HANDLE;
  return withStreams([&](Streams& streams) { timesOf(event) = streams.start(stream).known; });
}
CUresult cuEventSynchronize(CUevent event) {
  if (!event) return CUDA_ERROR_INVALID_HANDLE;
  return withStreams([&](Streams& streams) { streams.await(timesOf(event)); });
}
CUresult cuEventQuery(CUevent event) { return cuEventSynchronize(event); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) { return driver().memAlloc(address, size); }
CUresult cuMemFree(CUdeviceptr address) { return driver().memFree(address); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return driver().memcpyHtoD(to, from, size);
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return driver().memcpyDtoH(to, from, size);
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return cuMemcpyDtoDAsync(to, from, size, nullptr);
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return runCopy({stream, to, 0, size},
                 [&](GlobalMemory& memory) { return memory.write(to, from, size); });
}
// The host waits, as it does for any memory that is not pinned.
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return runCopy({stream, 0, from, size, true},
                 [&](GlobalMemory& memory) { return memory.read(to, from, size); });
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return runCopy({stream, to, from, size},
                 [&](GlobalMemory& memory) { return memory.copy(to, from, size); });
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
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return fill(to, value, count, stream);
}
CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return fill(to, value, count, stream);
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return fill(to, value, count, stream);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
