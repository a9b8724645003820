#include "runtime/sim/device_limits.h"

#include <algorithm>

#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

constexpr unsigned kibibyte = 1024;
constexpr unsigned mostThreads = 1024;
constexpr Dim3 largestBlock{1024, 1024, 64};
constexpr Dim3 largestGrid{INT32_MAX, 65535, 65535};
constexpr unsigned defaultSharedBytes = 48 * kibibyte;
constexpr unsigned firstWithClusters = 90;

bool within(Dim3 size, Dim3 largest) {
  return size.x && size.y && size.z && size.x <= largest.x && size.y <= largest.y &&
         size.z <= largest.z;
}

std::string blockProblem(const Launch& launch) {
  const Dim3 block = launch.block;
  if (!within(block, largestBlock) || block.volume() > mostThreads)
    return text("a block of ", block, " threads must be within ", largestBlock,
                " and have from 1 to ", mostThreads, " in all");
  const auto& directives = launch.kernel.function->directives;
  if (const auto most = directives.find(".maxntid");
      most != directives.end() && block.volume() > most->second.volume())
    return text("a block of ", block, " threads is more than the kernel's limit of ",
                most->second.volume());
  if (const auto exact = directives.find(".reqntid");
      exact != directives.end() && block != exact->second)
    return text("a block of ", block, " threads is not the ", exact->second,
                " that the kernel requires");
  return "";
}

std::string clusterProblem(const Launch& launch, const DeviceLimits& limits, bool large) {
  const Dim3 cluster = launch.preferredCluster.value_or(launch.cluster);
  const unsigned most = limits.sm < firstWithClusters ? 1 : large ? 16 : 8;
  if (!within(cluster, {most, most, most}) || cluster.volume() > most)
    return text("a cluster of ", cluster, " blocks is beyond this kernel's limit of ", most,
                " on sm_", limits.sm);
  if (launch.grid.x % cluster.x || launch.grid.y % cluster.y || launch.grid.z % cluster.z)
    return text("a grid of ", launch.grid, " blocks does not divide into clusters of ", cluster);
  return "";
}

}  // namespace

std::optional<int> DeviceLimits::attribute(CUdevice_attribute attribute) const {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return sm / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return sm % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return multiprocessors;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return warpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return mostThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return largestBlock.x;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return largestBlock.y;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return largestBlock.z;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return largestGrid.x;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return largestGrid.y;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return largestGrid.z;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return threadsPerMultiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return blocksPerMultiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return defaultSharedBytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return sharedBytesPerBlock;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return sharedBytesPerBlock + reservedSharedBytes;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return reservedSharedBytes;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 50 * kibibyte * kibibyte;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return 1;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return sm >= firstWithClusters;
    default: return std::nullopt;
  }
}

uint64_t DeviceLimits::residentClusters(const Launch& launch) const {
  const uint64_t blocks = occupancy(launch.block.volume(), launch.sharedBytes(), 0).blocks;
  return std::max<uint64_t>(blocks * multiprocessors / launch.cluster.volume(), 1);
}

std::string launchProblem(const Launch& launch, bool cooperative, const DeviceLimits& limits,
                          const KernelAllowances& allowances) {
  if (!within(launch.grid, largestGrid))
    return text("a grid of ", launch.grid, " blocks must be within ", largestGrid);
  for (const std::string& problem :
       {blockProblem(launch), clusterProblem(launch, limits, allowances.largeClusters)})
    if (!problem.empty()) return problem;

  if (launch.sharedBytes() > limits.sharedBytesPerBlock)
    return text("a block needs ", launch.sharedBytes(), " bytes of shared memory, and sm_",
                limits.sm, " has ", limits.sharedBytesPerBlock);
  const uint64_t allowed = allowances.dynamicSharedBytes
                               ? *allowances.dynamicSharedBytes + launch.kernel.staticSharedBytes
                               : defaultSharedBytes;
  if (launch.sharedBytes() > allowed)
    return text("a block needs ", launch.sharedBytes(),
                " bytes of shared memory, and the kernel's attribute allows ", allowed);

  const uint64_t resident = limits.residentClusters(launch) * launch.cluster.volume();
  if (cooperative && launch.grid.volume() > resident)
    return text("a cooperative launch has ", launch.grid.volume(), " blocks, and the device holds ",
                resident, " at once");
  return "";
}

}  // namespace cutec::sim
