// Launching kernels, for generated headers and the plan interpreter alike.
#pragma once

#include "program.h"
#include "tensor_map.h"

namespace cutec::rt {

struct Launch {
  enum Flags : unsigned { Cooperative = 1, Dependent = 2 };

  size_t kernel;
  Location where;
  int64_t grid[3];
  int64_t block[3];
  int64_t cluster[3];  // All 0 for none.
  int64_t sharedBytes;
  uint64_t stream;
  unsigned flags;
  // This many of the first arguments are TensorMaps, which the kernel gets encoded.
  size_t tensorMapCount = 0;
  // Unless all 0, the device may use this in place of `cluster`, for any of the blocks.
  int64_t fallback[3] = {};

  bool isEmpty() const {
    return grid[0] >= 0 && grid[1] >= 0 && grid[2] >= 0 && !(grid[0] && grid[1] && grid[2]);
  }
  bool hasCluster() const { return cluster[0] || cluster[1] || cluster[2]; }
  bool hasFallback() const { return fallback[0] || fallback[1] || fallback[2]; }
  int64_t clusterSize() const { return cluster[0] * cluster[1] * cluster[2]; }
};

// One call of an entry. Each method opens the driver only if it cannot answer without it.
// The context of the last stream that it used stays current until it ends.
class Call {
 public:
  Call(Program& program, uint64_t stream, OpenDriver openDriver = defaultDriver)
      : program_(program), stream_(bitcast<CUstream>(stream)), openDriver_(openDriver) {}

  // Makes a launch on any other device fail. A negative `device` allows all.
  void expectDevice(std::string_view tensor, int device) {
    if (device < 0 || device == owners_[0].device) return;
    owners_[owners_[0].device < 0 ? 0 : 1] = {tensor, device};
  }

  // Which of the program's images runs on the call's device.
  Status chooseTarget(size_t& image) {
    Program::Device* device = nullptr;
    CUTEC_TRY(scope_.enter(openDriver_, stream_));
    CUTEC_TRY(program_.findDevice(scope_, device));
    chosen_ = device;
    image = device->image;
    return {};
  }

  // A CUdevice_attribute, or `activeClustersAttribute` plus a cluster's size.
  Status deviceAttribute(int attribute, int32_t& value) {
    CUTEC_TRY(scope_.enter(openDriver_, stream_));
    const int clusterSize = attribute - activeClustersAttribute;
    if (clusterSize < 1 || clusterSize > maxClusterSize)
      return scope_.attribute(static_cast<CUdevice_attribute>(attribute), value);

    Program::Device* device = nullptr;
    CUTEC_TRY(program_.findDevice(scope_, device));
    std::atomic<int>& known = device->activeClusters[clusterSize - 1];
    value = known;
    if (value != 0) return {};
    CUTEC_TRY(countActiveClusters(scope_, clusterSize, value));
    known = value;
    return {};
  }

  bool hasLaunched() const { return hasLaunched_; }

  template <class... Arguments>
  Status launch(const Launch& launch, Arguments... arguments) {
    void* pointers[] = {&arguments..., nullptr};
    return launchWith(launch, pointers);
  }

  [[gnu::noinline]] Status launchWith(const Launch& launch, void** arguments) {
    if (launch.isEmpty()) return {};
    CUTEC_TRY(checkSizes(launch));
    const auto map = [&](size_t i) { return static_cast<const TensorMap*>(arguments[i]); };
    for (size_t i = 0; i < launch.tensorMapCount; ++i) CUTEC_TRY(map(i)->check());

    Program::Device* device = nullptr;
    CUTEC_TRY(scope_.enter(openDriver_, bitcast<CUstream>(launch.stream)));
    for (const Owner& owner : owners_) {
      if (owner.device >= 0 && owner.device != scope_.device())
        return wrongDevice(owner, scope_.device());
    }
    CUTEC_TRY(program_.findDevice(scope_, device));
    if (chosen_ && chosen_->image != device->image)
      return refuse(launch, "its stream is on an sm_{} device, but the call's is on an sm_{}",
                    {device->sm, chosen_->sm});

    CUkernel kernel = nullptr;
    const KernelNeeds needs{static_cast<int>(launch.sharedBytes),
                            launch.clusterSize() > portableClusterSize};
    CUTEC_TRY(program_.findKernel(scope_, *device, launch.kernel, needs, launch.where, kernel));

    CUtensorMap encoded[TensorMap::maxCount];
    for (size_t i = 0; i < launch.tensorMapCount; ++i) {
      CUTEC_TRY(map(i)->encode(scope_.driver(), encoded[i]));
      arguments[i] = &encoded[i];
    }

    CUlaunchAttribute attributes[4];
    const CUlaunchConfig config = configure(launch, device->sm, attributes);
    const CUresult result = scope_.driver().launchKernelEx(
        &config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr);
    hasLaunched_ |= result != CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS) return {};
    return scope_.driver().failure(result, "launching ", launch.where,
                                   program_.kernelName(launch.kernel));
  }

 private:
  struct Owner {
    std::string_view tensor;
    int device = -1;
  };

  // An older <cuda.h> has no name for it. Its value is laid out as `clusterDim` is.
  static constexpr auto preferredCluster = static_cast<CUlaunchAttributeID>(11);
  static constexpr int64_t maxGrid[] = {INT32_MAX, 65535, 65535};
  static constexpr int64_t maxBlock[] = {1024, 1024, 64};
  static constexpr int64_t maxBlockSize = 1024;
  static constexpr int64_t maxCluster[] = {16, 16, 16};

  Status checkSizes(const Launch& launch) const {
    CUTEC_TRY(checkExtents(launch, "grid", launch.grid, maxGrid, INT64_MAX));
    CUTEC_TRY(checkExtents(launch, "block", launch.block, maxBlock, maxBlockSize));
    if (launch.sharedBytes < 0 || launch.sharedBytes > INT32_MAX)
      return refuse(launch, "{} bytes of shared memory is out of range", {launch.sharedBytes});
    if (!launch.hasCluster() && !launch.hasFallback()) return {};

    CUTEC_TRY(checkExtents(launch, "cluster", launch.cluster, maxCluster, maxClusterSize));
    for (int i = 0; i < 3; ++i) {
      if (launch.grid[i] % launch.cluster[i] != 0)
        return refuse(launch, "grid extent {} is {}, which is not a multiple of the cluster's {}",
                      {i, launch.grid[i], launch.cluster[i]});
      if (launch.hasFallback() &&
          (launch.fallback[i] < 1 || launch.cluster[i] % launch.fallback[i] != 0))
        return refuse(launch,
                      "cluster extent {} is {}, which is not a multiple of the fallback's {}",
                      {i, launch.cluster[i], launch.fallback[i]});
    }
    return {};
  }

  Status checkExtents(const Launch& launch, const char* what, const int64_t* extents,
                      const int64_t* most, int64_t mostInAll) const {
    for (int i = 0; i < 3; ++i) {
      if (extents[i] < 1 || extents[i] > most[i])
        return refuse(launch, "{} extent {} is {}, but must be from {} to {}",
                      {what, i, extents[i], most == maxGrid ? 0 : 1, most[i]});
    }
    if (extents[0] * extents[1] * extents[2] <= mostInAll) return {};
    return refuse(launch, "{} ({}, {}, {}) is over the limit of {} in all",
                  {what, extents[0], extents[1], extents[2], mostInAll});
  }

  static CUlaunchConfig configure(const Launch& launch, unsigned sm,
                                  CUlaunchAttribute* attributes) {
    const auto narrow = [](int64_t value) { return static_cast<unsigned>(value); };
    CUlaunchConfig config{};
    config.gridDimX = narrow(launch.grid[0]);
    config.gridDimY = narrow(launch.grid[1]);
    config.gridDimZ = narrow(launch.grid[2]);
    config.blockDimX = narrow(launch.block[0]);
    config.blockDimY = narrow(launch.block[1]);
    config.blockDimZ = narrow(launch.block[2]);
    config.sharedMemBytes = narrow(launch.sharedBytes);
    config.hStream = bitcast<CUstream>(launch.stream);
    config.attrs = attributes;

    const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
      CUlaunchAttribute& attribute = attributes[config.numAttrs++];
      attribute = {};
      attribute.id = id;
      return attribute.value;
    };
    const auto addCluster = [&](CUlaunchAttributeID id, const int64_t* extents) {
      add(id).clusterDim = {narrow(extents[0]), narrow(extents[1]), narrow(extents[2])};
    };
    // Before sm_90 there are no clusters, and a launch already waits for the one before it.
    if (launch.clusterSize() > (sm < 90 ? 1 : 0))
      addCluster(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                 launch.hasFallback() ? launch.fallback : launch.cluster);
    // Before sm_100 a launch has only one size, so every cluster falls back.
    if (launch.hasFallback() && sm >= 100) addCluster(preferredCluster, launch.cluster);
    if (launch.flags & Launch::Cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (launch.flags & Launch::Dependent && sm >= 90)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    return config;
  }

  [[gnu::cold, gnu::noinline]] Status refuse(const Launch& launch, const char* format,
                                             std::initializer_list<Printable> arguments) const {
    return fail(Status::InvalidLaunch, launch.where, "{}: {}",
                {program_.kernelName(launch.kernel), formatted(format, arguments).c_str()});
  }

  [[gnu::cold, gnu::noinline]] static Status wrongDevice(const Owner& owner, CUdevice used) {
    return failArgument(owner.tensor, "the tensor is on device {}, but the stream is on device {}",
                        {owner.device, used});
  }

  Program& program_;
  CUstream stream_;
  OpenDriver openDriver_;
  ContextScope scope_;
  const Program::Device* chosen_ = nullptr;
  bool hasLaunched_ = false;
  // Tensors of two different devices are enough to refuse every launch.
  Owner owners_[2];
};

}  // namespace cutec::rt
