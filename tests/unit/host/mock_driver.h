// A driver table that only records what it is asked. Programs that the tests compile include it
// too.
#pragma once

#include <cutec/driver.h>

#include <atomic>
#include <cstring>
#include <string>
#include <vector>

namespace mock {

// A context's handle, and its stream's, are both 0x100 + the device's number.
inline CUcontext contextOf(int device) { return reinterpret_cast<CUcontext>(0x100L + device); }
inline uint64_t streamOf(int device) { return 0x100 + device; }

struct State {
  std::vector<int> devices = {90, 80};  // Their compute capabilities.
  int primaryReferences = 0;
  CUresult launchResult = CUDA_SUCCESS;
  std::string setUp;  // Each load and attribute.
  std::atomic<int> opens{0};
};

inline State state;
inline thread_local std::vector<CUcontext> contexts;
inline thread_local std::string launches;

inline void reset(std::vector<int> devices = {90, 80}) {
  state.devices = std::move(devices);
  state.primaryReferences = state.opens = 0;
  state.launchResult = CUDA_SUCCESS;
  state.setUp = launches = "";
  contexts.clear();
}

inline int currentDevice() {
  return static_cast<int>(reinterpret_cast<long>(contexts.back()) - 0x100);
}

inline std::string triple(unsigned x, unsigned y, unsigned z) {
  return std::to_string(x) + ',' + std::to_string(y) + ',' + std::to_string(z);
}

// A kernel's handle is its name, in which each digit is the size of a parameter.
inline CUresult launch(const CUlaunchConfig* config, CUfunction kernel, void** arguments, void**) {
  const std::string name = reinterpret_cast<const char*>(kernel);
  launches += name + " on " + std::to_string(currentDevice()) + " grid " +
              triple(config->gridDimX, config->gridDimY, config->gridDimZ) + " block " +
              triple(config->blockDimX, config->blockDimY, config->blockDimZ) + " shared " +
              std::to_string(config->sharedMemBytes);
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const CUlaunchAttribute& attribute = config->attrs[i];
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      launches += " cluster " + triple(cluster.x, cluster.y, cluster.z);
    } else {
      launches += attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE ? " cooperative" : " dependent";
    }
  }
  for (const char letter : name) {
    if (letter < '1' || letter > '8') continue;
    uint64_t bits = 0;
    std::memcpy(&bits, *arguments++, letter - '0');
    launches += ' ' + std::to_string(bits);
  }
  launches += '\n';
  return state.launchResult;
}

template <class T, class U>
CUresult give(T* result, U value) {
  *result = value;
  return CUDA_SUCCESS;
}

inline CUresult note(const std::string& event) {
  state.setUp += event + ';';
  return CUDA_SUCCESS;
}

inline CUresult attribute(int* value, CUdevice_attribute which, CUdevice device) {
  const int sm = state.devices[device];
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, sm / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, sm % 10);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(value, 200000);
    default: return give(value, 132 + device);
  }
}

inline cutec::Driver makeDriver() {
  cutec::Driver driver;
  driver.getErrorName = [](CUresult, const char** text) { return give(text, "MOCK_ERROR"); };
  driver.getErrorString = [](CUresult, const char** text) { return give(text, "it broke"); };
  driver.deviceGetAttribute = attribute;
  driver.devicePrimaryCtxRetain = [](CUcontext* context, CUdevice device) {
    ++state.primaryReferences;
    return give(context, contextOf(device));
  };
  driver.devicePrimaryCtxRelease = [](CUdevice) {
    --state.primaryReferences;
    return CUDA_SUCCESS;
  };
  driver.ctxGetCurrent = [](CUcontext* context) {
    return give(context, contexts.empty() ? nullptr : contexts.back());
  };
  driver.ctxGetDevice = [](CUdevice* device) { return give(device, currentDevice()); };
  driver.ctxPushCurrent = [](CUcontext context) { return give(&contexts.emplace_back(), context); };
  driver.ctxPopCurrent = [](CUcontext*) {
    contexts.pop_back();
    return CUDA_SUCCESS;
  };
  driver.streamGetCtx = [](CUstream stream, CUcontext* context) {
    return give(context, reinterpret_cast<CUcontext>(stream));
  };
  driver.threadExchangeStreamCaptureMode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
  driver.libraryLoadData = [](CUlibrary* library, const void* code, CUjit_option*, void**, unsigned,
                              CUlibraryOption*, void**, unsigned) {
    *library = reinterpret_cast<CUlibrary>(1);
    return note(std::string("load ") + static_cast<const char*>(code));
  };
  driver.libraryUnload = [](CUlibrary) { return note("unload"); };
  driver.libraryGetKernel = [](CUkernel* kernel, CUlibrary, const char* name) {
    return give(kernel, reinterpret_cast<CUkernel>(strdup(name)));
  };
  driver.kernelSetAttribute = [](CUfunction_attribute which, int value, CUkernel, CUdevice device) {
    const bool isShared = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    return note((isShared ? "shared " + std::to_string(value) : "large clusters") + " on " +
                std::to_string(device));
  };
  driver.launchKernelEx = launch;
  return driver;
}

inline const cutec::Driver& open() {
  static const cutec::Driver driver = makeDriver();
  ++state.opens;
  return driver;
}

}  // namespace mock
