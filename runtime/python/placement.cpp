#include "runtime/python/placement.h"

#include <cutec/device.h>
#include <cutec/dlpack_check.h>

#include <algorithm>

#include "runtime/operators/target.h"
#include "runtime/sim/simulator.h"

namespace cutec::python {
namespace {

bool simulating = false;
bool usedGpu = false;

// That of the simulator's allocations. A copy keeps its tensor's alignment up to this.
constexpr uint64_t allocationAlignment = 256;

}  // namespace

void useSimulator(unsigned sm, unsigned multiprocessors) {
  if (usedGpu) throw std::runtime_error("choose the simulator before the first call on a GPU");
  sim::configure({.sm = sm, .multiprocessors = multiprocessors});
  ops::setDriver(sim::driver);
  simulating = true;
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

Placement::Placement() : simulated_(simulating) {}

Placement::~Placement() {
  for (const Copy& copy : copies_) *copy.address -= copy.shift;
  for (const uint64_t address : allocations_) (void)Device(ops::driver).free(address);
}

void Placement::add(const Tensor& tensor, uint64_t& address, bool written, std::string_view name) {
  const ops::TensorWrapper& view = tensor.view;
  if (!view.hasData) raise(ops::refuse(name, ": the tensor has no data"));
  if (written && view.readOnly) raise(rt::ViewFault{rt::ViewFault::ReadOnly}.report(name));
  if (!simulated_) {
    if (!view.onDevice)
      raise(ops::refuse(name, ": the tensor is in host memory; move it to the GPU, or call ",
                        "cutec.use_simulator()"));
    if (tensor.device < 0) return;
    if (!first_) first_ = &tensor;
    if (tensor.device != first_->device)
      raise(ops::refuse(name, ": the tensor is on GPU ", tensor.device,
                        ", but an earlier one is on GPU ", first_->device));
    mustWait_ |= tensor.mustWait;
    return;
  }

  if (tensor.device >= 0)
    raise(ops::refuse(name, ": the tensor is on a GPU, but the simulator takes host memory"));
  if (view.numel() == 0) return;
  int64_t lowest = 0;
  int64_t highest = 0;
  for (int mode = 0; mode < view.rank; ++mode)
    (view.strides[mode] < 0 ? lowest : highest) += (view.shape[mode] - 1) * view.strides[mode];
  const int bits = elementBits(view.dtype);
  copies_.push_back({view.address + (lowest * bits >> 3),
                     view.address + ((highest + 1) * bits + 7) / 8, &address, written});
}

// Tensors that overlap share an allocation, so that they still do.
void Placement::upload() {
  const Device device(ops::driver);
  std::ranges::sort(copies_, {}, &Copy::begin);
  for (auto first = copies_.begin(); first != copies_.end();) {
    const uint64_t begin = first->begin;
    uint64_t end = first->end;
    auto last = first;
    for (; last != copies_.end() && last->begin < end; ++last) end = std::max(end, last->end);

    const uint64_t skipped = begin % allocationAlignment;
    uint64_t allocation = 0;
    check(device.allocate(skipped + end - begin, allocation));
    allocations_.push_back(allocation);
    check(device.upload(allocation + skipped, reinterpret_cast<void*>(begin), end - begin));
    for (; first != last; ++first) {
      first->shift = allocation + skipped - begin;
      *first->address += first->shift;
    }
  }
}

void Placement::finish() const {
  usedGpu |= first_ != nullptr;
  const Device device(ops::driver);
  if (mustWait_) check(unlocked([&] { return device.synchronize(); }));
  for (const Copy& copy : copies_)
    if (copy.written)
      check(device.download(reinterpret_cast<void*>(copy.begin), copy.begin + copy.shift,
                            copy.end - copy.begin));
}

}  // namespace cutec::python
