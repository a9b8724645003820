// How many clusters a device runs at once.
#pragma once

#include "context.h"
#include "format.h"

namespace cutec::rt {

constexpr int maxClusterSize = 16;
constexpr int portableClusterSize = 8;
// Far above every CUdevice_attribute.
constexpr int activeClustersAttribute = 0x10000;

// The driver answers only for a kernel, and a program's own kernels have fixed block sizes.
inline Status countClustersOf(const ContextScope& scope, CUlibrary library, int clusterSize,
                              int& count) {
  const Driver& driver = scope.driver();
  const auto check = [&](CUresult result) { return driver.check(result, "counting clusters"); };
  CUkernel kernel = nullptr;
  CUfunction function = nullptr;
  int sharedBytes = 0;
  CUTEC_TRY(scope.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sharedBytes));
  CUTEC_TRY(check(driver.libraryGetKernel(&kernel, library, "empty")));
  CUTEC_TRY(check(driver.kernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                            sharedBytes, kernel, scope.device())));
  CUTEC_TRY(
      check(driver.kernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                      clusterSize > portableClusterSize, kernel, scope.device())));
  CUTEC_TRY(check(driver.kernelGetFunction(&function, kernel)));

  CUlaunchAttribute cluster{};
  cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
  cluster.value.clusterDim = {static_cast<unsigned>(clusterSize), 1, 1};
  CUlaunchConfig config{};
  config.gridDimX = cluster.value.clusterDim.x;
  config.blockDimX = 128;
  config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
  config.sharedMemBytes = static_cast<unsigned>(sharedBytes);
  config.attrs = &cluster;
  config.numAttrs = 1;
  return check(driver.occupancyMaxActiveClusters(&count, function, &config));
}

// With one block on each multiprocessor. A cluster must fit in one of the device's groups of
// multiprocessors, whose sizes no attribute gives.
[[gnu::cold, gnu::noinline]] inline Status countActiveClusters(const ContextScope& scope,
                                                               int clusterSize, int& count) {
  const Driver& driver = scope.driver();
  int hasClusters = 0;
  count = 0;
  CUTEC_TRY(scope.attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, hasClusters));
  if (hasClusters) {
    const char* ptx =
        ".version 7.8\n.target sm_90\n.address_size 64\n.visible .entry empty() { ret; }\n";
    const RelaxedCapture relaxed(driver);
    CUlibrary library = nullptr;
    CUTEC_TRY(driver.check(
        driver.libraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel to count clusters"));
    // It stays loaded: unloading may wait for the device, which a graph capture forbids.
    CUTEC_TRY(countClustersOf(scope, library, clusterSize, count));
  }
  if (count > 0) return {};
  return fail(Status::UnsupportedDevice, {}, "device {} cannot run a cluster of {} blocks",
              {scope.device(), clusterSize});
}

}  // namespace cutec::rt
