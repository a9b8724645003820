// Device memory for programs that have no other CUDA code. Generated functions do not need it.
#pragma once

#include "context.h"

namespace cutec {

// The device that a call with a null stream runs on.
class Device {
 public:
  explicit Device(OpenDriver openDriver = defaultDriver) : openDriver_(openDriver) {}

  // 90 for sm_90. It fails with NoDriver if there is no GPU.
  Status computeCapability(unsigned& sm) const {
    rt::ContextScope scope;
    CUTEC_TRY(scope.enter(openDriver_, nullptr));
    return scope.computeCapability(sm);
  }

  // Aligned to 256 bytes, and never null, even for 0 bytes.
  Status allocate(size_t bytes, uint64_t& address) const {
    CUdeviceptr pointer = 0;
    CUTEC_TRY(run("allocating device memory", &Driver::memAlloc, &pointer, bytes ? bytes : 1));
    address = pointer;
    return {};
  }

  Status free(uint64_t address) const {
    return run("freeing device memory", &Driver::memFree, address);
  }

  Status upload(uint64_t address, const void* source, size_t bytes) const {
    if (bytes == 0) return {};
    return run("copying to the device", &Driver::memcpyHtoD, address, source, bytes);
  }

  Status download(void* destination, uint64_t address, size_t bytes) const {
    if (bytes == 0) return {};
    return run("copying from the device", &Driver::memcpyDtoH, destination, address, bytes);
  }

  // Waits for every kernel, and reports a fault in any of them.
  Status synchronize() const { return run("running the kernels", &Driver::ctxSynchronize); }

 private:
  template <class Call, class... Arguments>
  Status run(const char* doing, Call Driver::* call, Arguments... arguments) const {
    rt::ContextScope scope;
    CUTEC_TRY(scope.enter(openDriver_, nullptr));
    return scope.driver().check((scope.driver().*call)(arguments...), doing);
  }

  OpenDriver openDriver_;
};

// Owns an array on that device.
template <class T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(DeviceBuffer&& other) noexcept { *this = std::move(other); }
  DeviceBuffer& operator=(DeviceBuffer&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~DeviceBuffer() {
    if (address_) (void)Device().free(address_);
  }

  T* data() const { return reinterpret_cast<T*>(address_); }
  size_t size() const { return size_; }

  // Replaces the array with one that is not initialised.
  Status allocate(size_t count) {
    *this = {};
    if (count > SIZE_MAX / sizeof(T)) return {Status::InvalidArgument, "the buffer is too large"};
    CUTEC_TRY(Device().allocate(count * sizeof(T), address_));
    size_ = count;
    return {};
  }

  // Replaces the array with a copy of these elements.
  Status upload(const T* source, size_t count) {
    CUTEC_TRY(allocate(count));
    return Device().upload(address_, source, count * sizeof(T));
  }

  // Waits for every kernel, and copies out all the elements.
  Status download(T* destination) const {
    CUTEC_TRY(Device().synchronize());
    return Device().download(destination, address_, size_ * sizeof(T));
  }

 private:
  uint64_t address_ = 0;
  size_t size_ = 0;
};

}  // namespace cutec
