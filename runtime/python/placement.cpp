#include "runtime/python/placement.h"

#include <cutec/context.h>
#include <cutec/device.h>
#include <cutec/dlpack_check.h>

#include "runtime/operators/target.h"
#include "runtime/sim/simulator.h"

namespace cutec::python {
namespace {

bool simulating = false;
bool usedGpu = false;
thread_local bool reachedDevice = false;

void waitForDevice() {
  check(unlocked([] { return Device(ops::driver).synchronize(); }));
}

int currentGpu() {
  const Driver& driver = ops::driver();
  if (!driver.usable()) raise({Status::NoDriver, driver.problem});
  CUdevice current = 0;
  return driver.ctxGetDevice(&current) == CUDA_SUCCESS ? current : 0;
}

}  // namespace

void useSimulator(const sim::Options& options) {
  if (usedGpu) throw std::runtime_error("choose the simulator before the first call on a GPU");
  sim::configure(options);
  ops::setDriver(sim::driver);
  simulating = true;
}

bool isSimulating() { return simulating; }

void markUnwritten(const Tensor& tensor, bool isMarked) {
  if (!simulating || tensor.device >= 0 || !tensor.view.hasData || tensor.view.numel() == 0) return;
  sim::markUnwrittenOnHost(tensor.runs(), isMarked);
}

DeviceScope::DeviceScope(int device) {
  if (device < 0 || simulating) return;
  const Driver& driver = ops::driver();
  if (!driver.usable()) raise({Status::NoDriver, driver.problem});
  CUdevice current = -1;
  if (driver.ctxGetDevice(&current) == CUDA_SUCCESS && current == device) return;
  CUcontext context = nullptr;
  check(driver.check(driver.devicePrimaryCtxRetain(&context, device), "opening a tensor's GPU"));
  check(driver.check(driver.ctxPushCurrent(context), "entering a tensor's GPU"));
  entered_ = device;
}

DeviceScope::~DeviceScope() {
  if (entered_ < 0) return;
  CUcontext popped = nullptr;
  ops::driver().ctxPopCurrent(&popped);
  ops::driver().devicePrimaryCtxRelease(entered_);
}

void Writes::add(const Tensor& tensor, std::string_view name) {
  if (tensor.view.readOnly) raise(rt::ViewFault{rt::ViewFault::ReadOnly}.report(name));
  if (tensor.framework.kind != Framework::PyTorch) return;
  if (torch::isRecorded(tensor.source))
    raise(ops::refuse(name, ": the tensor requires grad, but autograd cannot follow a write to ",
                      "it; call under `torch.no_grad()`, or in a `torch.autograd.Function`"));
  if (torch::isDual(tensor.source))
    raise(ops::refuse(name, ": the tensor has a forward-mode tangent, which a write would leave ",
                      "wrong; call in a `torch.autograd.Function` that has a `jvp`"));
  if (!versioned_.is_valid()) versioned_ = nb::list();
  nb::borrow<nb::list>(versioned_).append(tensor.source);
}

void Writes::announce() const {
  if (versioned_.is_valid()) torch::bumpVersions(versioned_);
}

Placement::Placement() : simulated_(simulating) {}

void Placement::add(const Tensor& tensor, uint64_t& address, Use use, std::string_view name) {
  const ops::TensorWrapper& view = tensor.view;
  if (!view.hasData) raise(ops::refuse(name, ": the tensor has no data"));
  if (use != Use::Read) writes_.add(tensor, name);
  if (!simulated_) {
    if (!view.onDevice)
      raise(ops::refuse(name, ": the tensor is in host memory; move it to the GPU, or call ",
                        "cutec.use_simulator()"));
    mustWait_ |= tensor.mustWait;
    if (tensor.device < 0) {
      if (!tensor.mustWait) others_.push_back(&tensor);
      return;
    }
    if (!first_) first_ = &tensor;
    if (tensor.device != first_->device)
      raise(ops::refuse(name, ": the tensor is on GPU ", tensor.device,
                        ", but an earlier one is on GPU ", first_->device));
    if (tensor.framework != first_->framework) others_.push_back(&tensor);
    return;
  }

  if (tensor.device >= 0)
    raise(ops::refuse(name, ": the tensor is on a GPU, but the simulator takes host memory"));
  if (view.numel() != 0) copies_.add(tensor.runs(), address, use);
}

void Placement::add(const Tensor& tensor, uint64_t& address, const plan::Parameter& parameter,
                    std::string_view name) {
  const bool written = !parameter.readOnly;
  if (!parameter.onHost) {
    const bool isWorkspace = parameter.traits.role == ParameterTraits::Workspace;
    return add(tensor, address,
               isWorkspace ? Use::Workspace
               : written   ? Use::Written
                           : Use::Read,
               name);
  }
  if (!tensor.view.hasData) raise(ops::refuse(name, ": the tensor has no data"));
  if (tensor.device >= 0)
    raise(ops::refuse(name, ": the tensor is on a GPU, but host code reads or writes it"));
  if (written) writes_.add(tensor, name);
}

CUstream Placement::chooseStream(nb::handle given) {
  if (given.is_none()) {
    if (!first_ && others_.empty()) return nullptr;
    const int gpu = first_ ? first_->device : currentGpu();
    const CUstream current = (first_ ? first_ : others_[0])->currentStream(gpu);
    for (const Tensor* other : others_) streamsDiffer_ |= other->currentStream(gpu) != current;
    return current;
  }
  const CUstream stream = toStream(given);
  if (!stream || stream == CU_STREAM_LEGACY) return stream;
  // A framework with no stream was asked to order its work before the legacy one only.
  streamsDiffer_ |= mustWait_;
  if (!first_ || stream == CU_STREAM_PER_THREAD) return stream;
  rt::ContextScope scope;
  check(scope.enter(ops::driver, stream));
  if (scope.device() != first_->device)
    raise(ops::refuse("the stream is on GPU ", scope.device(), ", but the tensors are on GPU ",
                      first_->device));
  return stream;
}

const Driver& Placement::openDriver() {
  reachedDevice = true;
  return ops::driver();
}

void Placement::start() {
  reachedDevice = false;
  if (simulated_) copies_.upload();
  if (streamsDiffer_) waitForDevice();
}

void Placement::finish(const Status& outcome) const {
  if (outcome.code() != Status::InvalidArgument || reachedDevice) writes_.announce();
  check(outcome);
  usedGpu |= first_ || mustWait_ || !others_.empty();
  if (mustWait_ || streamsDiffer_) waitForDevice();
  if (simulated_) copies_.download();
}

}  // namespace cutec::python
