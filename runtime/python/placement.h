// Decides where a call runs, from its tensors.
#pragma once

#include <cutec/driver.h>
#include <cutec/simulator.h>

#include <vector>

#include "runtime/plan/parameter.h"
#include "runtime/python/tensor.h"
#include "runtime/sim/host_copies.h"

namespace cutec::python {

// Every later call of the process runs on the simulator.
void useSimulator(const sim::Options& options);
bool isSimulating();

// As `sim::markUnwrittenOnHost`, if the simulator would take the tensor.
void markUnwritten(const Tensor& tensor, bool isMarked);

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

// The tensors that one call writes.
class Writes {
 public:
  // Refuses a tensor that must not change.
  void add(const Tensor& tensor, std::string_view name);
  // Tells their frameworks that they have changed.
  void announce() const;

 private:
  nb::object versioned_;  // A list of PyTorch's tensors, if there are any.
};

// One call's tensors. The simulator has its own memory, so there they are copied in and out.
class Placement {
 public:
  using Use = sim::HostCopies::Use;

  Placement();
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;

  // `address` is where the call reads the tensor's address. Both must outlive this object.
  void add(const Tensor& tensor, uint64_t& address, Use use, std::string_view name);

  // The same for an entry's parameter, which may be one that only host code uses.
  void add(const Tensor& tensor, uint64_t& address, const plan::Parameter& parameter,
           std::string_view name);

  // Host memory that simulated kernels may reach by its own addresses.
  void addReachable(sim::ByteRange range) { copies_.addReachable(range); }

  // Then the tensors have new addresses in each call.
  bool copiesTensors() const { return simulated_; }

  // The call's stream: the one given, or for None the current one of the first tensor's framework.
  // All the tensors must have been added.
  CUstream chooseStream(nb::handle given);

  // For host code that may refuse its arguments after it has launched a kernel.
  static const Driver& openDriver();

  // Calls `launch`, which gives a Status, and raises its failure.
  template <class Launch>
  void run(const Launch& launch) {
    const DeviceScope scope(first_ ? first_->device : -1);
    start();
    // Other threads must not see the addresses of the copies.
    finish(simulated_ ? launch() : unlocked(launch));
  }

 private:
  void start();
  void finish(const Status& outcome) const;

  bool simulated_;
  bool mustWait_ = false;
  bool streamsDiffer_ = false;
  const Tensor* first_ = nullptr;  // The first on a GPU.
  // Those whose current stream may not be the first's: of another framework, or in pinned memory.
  std::vector<const Tensor*> others_;
  Writes writes_;
  sim::HostCopies copies_;
};

}  // namespace cutec::python
