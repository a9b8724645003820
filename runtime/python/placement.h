// Decides where a call runs, from its tensors.
#pragma once

#include <vector>

#include "runtime/python/tensor.h"

namespace cutec::python {

// Every later call of the process runs on the simulator.
void useSimulator(unsigned sm, unsigned multiprocessors);

// Makes a GPU current while it lives, as a null stream names none. -1 leaves things as they are.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  int entered_ = -1;
};

// One call's tensors. The simulator has its own memory, so there they are copied in and out.
class Placement {
 public:
  Placement();
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;
  ~Placement();

  // `address` is where the call reads the tensor's address. Both must outlive this object.
  void add(const Tensor& tensor, uint64_t& address, bool written, std::string_view name);

  // Then the tensors have new addresses in each call.
  bool copiesTensors() const { return simulated_; }

  // That of the first tensor's framework.
  CUstream currentStream() const { return first_ ? first_->currentStream() : nullptr; }

  // Calls `launch`, which gives a Status, and raises its failure.
  template <class Launch>
  void run(const Launch& launch) {
    const DeviceScope scope(first_ ? first_->device : -1);
    if (simulated_) upload();
    // Other threads must not see the addresses of the copies.
    check(simulated_ ? launch() : unlocked(launch));
    finish();
  }

 private:
  struct Copy {
    uint64_t begin = 0, end = 0;  // In host memory.
    uint64_t* address = nullptr;
    bool written = false;
    uint64_t shift = 0;  // From host memory to the simulator's.
  };

  void upload();
  void finish() const;

  bool simulated_;
  bool mustWait_ = false;
  const Tensor* first_ = nullptr;  // The first on a GPU.
  std::vector<Copy> copies_;
  std::vector<uint64_t> allocations_;
};

}  // namespace cutec::python
