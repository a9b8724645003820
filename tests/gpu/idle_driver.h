// An sm_90 device that does nothing.
#pragma once

#include <cutec/driver.h>

namespace idle {

template <class... Parameters>
void ignore(CUresult (*&call)(Parameters...)) {
  call = [](Parameters...) { return CUDA_SUCCESS; };
}

// Gives `value` through the call's first parameter.
template <int value, class Result, class... Parameters>
void answer(CUresult (*&call)(Result*, Parameters...)) {
  call = [](Result* result, Parameters...) {
    *result = Result(value);
    return CUDA_SUCCESS;
  };
}

inline CUresult attribute(int* value, CUdevice_attribute which, CUdevice) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 9; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 0; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = 227 * 1024; break;
    default: *value = 132;
  }
  return CUDA_SUCCESS;
}

inline cutec::Driver makeDriver() {
  cutec::Driver driver;
  driver.deviceGetAttribute = attribute;
  answer<1>(driver.ctxGetCurrent);
  answer<0>(driver.ctxGetDevice);
  ignore(driver.threadExchangeStreamCaptureMode);
  answer<1>(driver.libraryLoadData);
  ignore(driver.libraryUnload);
  answer<1>(driver.libraryGetKernel);
  ignore(driver.kernelSetAttribute);
  answer<1>(driver.kernelGetFunction);
  answer<66>(driver.occupancyMaxActiveClusters);
  ignore(driver.launchKernelEx);
  ignore(driver.tensorMapEncodeTiled);
  ignore(driver.tensorMapEncodeIm2col);
  return driver;
}

}  // namespace idle
