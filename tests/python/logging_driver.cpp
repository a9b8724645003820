// Loaded before the package, this stands in for a GPU, and prints each launch and each wait.
#include <cstdio>

#include "../gpu/idle_driver.h"

extern "C" const cutec::Driver* cutec_linked_driver() {
  static const cutec::Driver driver = [] {
    cutec::Driver logging = idle::makeDriver();
    logging.streamGetCtx = [](CUstream, CUcontext* context) {
      return idle::makeDriver().ctxGetCurrent(context);
    };
    logging.ctxSynchronize = [] {
      std::puts("wait");
      return CUDA_SUCCESS;
    };
    logging.launchKernelEx = [](const CUlaunchConfig* launch, CUfunction, void**, void**) {
      std::printf("launch on %zu\n", reinterpret_cast<size_t>(launch->hStream));
      return CUDA_SUCCESS;
    };
    return logging;
  }();
  return &driver;
}
