// The kernels of one compiled file, and what has been loaded of them for each device.
#pragma once

#include <pthread.h>

#include <atomic>

#include "context.h"
#include "format.h"
#include "occupancy.h"

namespace cutec::rt {

// The code for one target.
struct Image {
  unsigned sm;        // 90 for sm_90a.
  char suffix;        // 'a', 'f' or 0.
  const void* cubin;  // Either may be null.
  const char* ptx;

  bool runsOn(unsigned deviceSm) const {
    // sm_87 is an embedded GPU, and shares no code with the later ones of its generation.
    if (suffix == 'a' || sm == 87) return deviceSm == sm;
    return deviceSm / 10 == sm / 10 && deviceSm >= sm;
  }
  // Of those that run on a device, the highest makes the most of it.
  unsigned rank() const { return sm * 3 + (suffix == 'a' ? 2 : suffix == 'f' ? 1 : 0); }
  std::string name() const {
    const char letter[] = {suffix, '\0'};
    return formatted("sm_{}{}", {sm, letter});
  }
};

// The code of some kernels that are loaded apart from their target's image: one variant's.
struct Part {
  size_t firstKernel;
  size_t kernelCount;
  const void* cubin;
  const char* ptx;
};

// What a launch needs a kernel to allow, beyond the driver's defaults.
struct KernelNeeds {
  int sharedBytes;
  bool largeCluster;
};

// Kernels are loaded as libraries, which belong to no context, so nothing here goes stale when a
// context is destroyed. Finding a loaded kernel takes no lock. The constructor is constant and the
// destructor trivial, so that calls are safe during static initialisation and exit.
class Program {
 public:
  struct Kernel {
    std::atomic<CUkernel> handle{nullptr};
    std::atomic<int> sharedBytes{0};
    std::atomic<bool> largeCluster{false};
  };

  struct Device {
    const Driver* driver;
    CUdevice device;
    unsigned sm;
    size_t image;
    CUlibrary* libraries;  // Those of the parts, and then the image's.
    Kernel* kernels;
    Device* next;
    // By cluster size, from 1; 0 until it is asked for.
    std::atomic<int> activeClusters[maxClusterSize] = {};
  };

  constexpr Program(const Image* images, size_t imageCount, const char* const* kernelNames,
                    size_t kernelCount, const Part* parts = nullptr, size_t partCount = 0)
      : images_(images),
        imageCount_(imageCount),
        kernelNames_(kernelNames),
        kernelCount_(kernelCount),
        parts_(parts),
        partCount_(partCount) {}

  const char* kernelName(size_t kernel) const { return kernelNames_[kernel]; }

  Status findDevice(const ContextScope& scope, Device*& device) {
    device = knownDevice(scope);
    return device ? Status() : addDevice(scope, device);
  }

  Status findKernel(const ContextScope& scope, Device& device, size_t index, KernelNeeds needs,
                    Location where, CUkernel& handle) {
    const Kernel& kernel = device.kernels[index];
    if (!kernel.handle || needs.sharedBytes > kernel.sharedBytes ||
        (needs.largeCluster && !kernel.largeCluster))
      CUTEC_TRY(prepareKernel(scope, device, index, needs, where));
    handle = kernel.handle;
    return {};
  }

  // No call may be in progress.
  void unload() {
    for (Device* device = devices_.exchange(nullptr); device;) {
      for (size_t i = 0; i <= partCount_; ++i)
        if (device->libraries[i]) device->driver->libraryUnload(device->libraries[i]);
      delete[] device->libraries;
      delete[] device->kernels;
      delete std::exchange(device, device->next);
    }
  }

 private:
  class Lock {
   public:
    explicit Lock(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() { pthread_mutex_unlock(&mutex_); }

   private:
    pthread_mutex_t& mutex_;
  };

  Device* knownDevice(const ContextScope& scope) const {
    Device* device = devices_;
    while (device && (device->driver != &scope.driver() || device->device != scope.device()))
      device = device->next;
    return device;
  }

  [[gnu::cold, gnu::noinline]] Status addDevice(const ContextScope& scope, Device*& device) {
    const Lock lock(mutex_);
    device = knownDevice(scope);
    if (device) return {};
    unsigned sm = 0;
    size_t image = 0;
    CUTEC_TRY(scope.computeCapability(sm));
    if (!chooseImage(sm, image) && !scope.driver().simulated) return refuseDevice(scope, sm);
    device = new Device{
        &scope.driver(),          scope.device(), sm, image, new CUlibrary[partCount_ + 1](),
        new Kernel[kernelCount_], devices_};
    devices_ = device;
    return {};
  }

  bool chooseImage(unsigned sm, size_t& best) const {
    bool found = false;
    for (size_t i = 0; i < imageCount_; ++i) {
      if (!images_[i].runsOn(sm) || (found && images_[i].rank() <= images_[best].rank())) continue;
      best = i;
      found = true;
    }
    return found;
  }

  Status refuseDevice(const ContextScope& scope, unsigned sm) const {
    std::string built;
    for (size_t i = 0; i < imageCount_; ++i) built.append(i ? "," : "").append(images_[i].name());
    const char* advice = sm < 80 ? "cutec needs sm_80 or newer" : "compile with --arch {},sm_{}{}";
    return fail(Status::UnsupportedDevice, {},
                "device {} is sm_{}, but the kernels were built for {}; {}",
                {scope.device(), sm, built.c_str(),
                 formatted(advice, {built.c_str(), sm, sm >= 90 ? "a" : ""}).c_str()});
  }

  // `partCount_` for a kernel of the image.
  size_t partOf(size_t kernel) const {
    size_t part = 0;
    while (part < partCount_ && kernel - parts_[part].firstKernel >= parts_[part].kernelCount)
      ++part;
    return part;
  }

  Status loadLibrary(Device& device, size_t part) const {
    const Driver& driver = *device.driver;
    const Image& image = images_[device.image];
    const Part own = part < partCount_ ? parts_[part] : Part{0, 0, image.cubin, image.ptx};
    const void* code = driver.simulated ? own.ptx : own.cubin;
    if (!code)
      return fail(Status::UnsupportedDevice, {}, "the kernels were {} for the simulator",
                  {driver.simulated ? "not built" : "built only"});
    CUlibrary library = nullptr;
    const CUresult result =
        driver.libraryLoadData(&library, code, nullptr, nullptr, 0, nullptr, nullptr, 0);
    if (result != CUDA_SUCCESS) {
      // The usual cause is a driver that is older than the toolkit.
      const std::string doing = formatted("loading the code for {} into a CUDA {} driver",
                                          {image.name().c_str(), driver.version / 1000});
      return driver.failure(result, doing.c_str());
    }
    device.libraries[part] = library;
    return {};
  }

  [[gnu::cold, gnu::noinline]] Status prepareKernel(const ContextScope& scope, Device& device,
                                                    size_t index, KernelNeeds needs,
                                                    Location where) {
    const Driver& driver = scope.driver();
    const Lock lock(mutex_);
    const RelaxedCapture relaxed(driver);
    const char* name = kernelNames_[index];
    const auto check = [&](CUresult result, const char* doing) {
      return result == CUDA_SUCCESS ? Status() : driver.failure(result, doing, where, name);
    };

    Kernel& kernel = device.kernels[index];
    const size_t part = partOf(index);
    if (!device.libraries[part]) CUTEC_TRY(loadLibrary(device, part));
    if (!kernel.handle) {
      CUkernel handle = nullptr;
      CUTEC_TRY(check(driver.libraryGetKernel(&handle, device.libraries[part], name), "loading "));
      kernel.handle = handle;
    }
    // The allowance only grows, so that it never shrinks under another thread's launch.
    if (needs.sharedBytes > kernel.sharedBytes) {
      int most = 0;
      CUTEC_TRY(scope.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, most));
      if (needs.sharedBytes > most)
        return fail(Status::InvalidLaunch, where,
                    "{}: it needs {} bytes of shared memory, but device {} allows {}",
                    {name, needs.sharedBytes, device.device, most});
      CUTEC_TRY(check(driver.kernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                needs.sharedBytes, kernel.handle, device.device),
                      "reserving shared memory for "));
      kernel.sharedBytes = needs.sharedBytes;
    }
    if (needs.largeCluster && !kernel.largeCluster) {
      CUTEC_TRY(check(driver.kernelSetAttribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                                1, kernel.handle, device.device),
                      "allowing large clusters for "));
      kernel.largeCluster = true;
    }
    return {};
  }

  const Image* images_;
  size_t imageCount_;
  const char* const* kernelNames_;
  size_t kernelCount_;
  const Part* parts_;
  size_t partCount_;
  std::atomic<Device*> devices_{nullptr};
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

}  // namespace cutec::rt
