#include "runtime/python/placement.h"

#include <cutec/context.h>
#include <cutec/device.h>
#include <cutec/dlpack_check.h>

#include <algorithm>
#include <map>

#include "runtime/operators/target.h"
#include "runtime/sim/simulator.h"

namespace cutec::python {
namespace {

bool simulating = false;
bool usedGpu = false;
thread_local bool reachedDevice = false;

// Of host memory.
using Range = std::pair<uint64_t, uint64_t>;

std::string_view bytesOf(Range range) {
  return {reinterpret_cast<const char*>(range.first), range.second - range.first};
}

Range overlapOf(Range a, Range b) {
  const uint64_t first = std::max(a.first, b.first);
  return {first, std::max(first, std::min(a.second, b.second))};
}

struct Mark {
  std::vector<Range> unwritten;
  // The tensor's bytes after the last call.
  std::string contents;
};
std::map<Range, Mark> marks;

// The range has just been copied to the simulator, `shift` bytes on.
void applyMarks(Range copied, uint64_t shift) {
  for (auto& [bounds, mark] : marks) {
    if (mark.contents != bytesOf(bounds)) mark.unwritten.clear();
    for (const Range& range : mark.unwritten)
      if (const auto [from, to] = overlapOf(range, copied); from < to)
        sim::markUnwritten(from + shift, to - from);
  }
}

// The range has just been copied back.
void updateMarks(Range copied, uint64_t shift) {
  for (auto& [bounds, mark] : marks) {
    std::vector<Range> left;
    for (const Range& range : mark.unwritten) {
      for (const Range& outside : {Range(0, copied.first), Range(copied.second, UINT64_MAX)})
        if (const Range part = overlapOf(range, outside); part.first < part.second)
          left.push_back(part);
      const auto [from, to] = overlapOf(range, copied);
      for (const auto& [first, end] : sim::unwrittenIn(from + shift, to - from))
        left.emplace_back(first - shift, end - shift);
    }
    mark = {std::move(left), std::string(bytesOf(bounds))};
  }
}

void waitForDevice() {
  check(unlocked([] { return Device(ops::driver).synchronize(); }));
}

int currentGpu() {
  const Driver& driver = ops::driver();
  if (!driver.usable()) raise({Status::NoDriver, driver.problem});
  CUdevice current = 0;
  return driver.ctxGetDevice(&current) == CUDA_SUCCESS ? current : 0;
}

// That of the simulator's allocations. A copy keeps its tensor's alignment up to this.
constexpr uint64_t allocationAlignment = 256;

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
  const Range bounds = tensor.bounds();
  marks.erase(bounds);
  if (isMarked) marks[bounds] = {{bounds}, std::string(bytesOf(bounds))};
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

Placement::~Placement() {
  for (const Copy& copy : copies_) *copy.address -= copy.shift;
  for (const uint64_t address : allocations_) (void)Device(ops::driver).free(address);
}

void Placement::add(const Tensor& tensor, uint64_t& address, bool written, std::string_view name) {
  const ops::TensorWrapper& view = tensor.view;
  if (!view.hasData) raise(ops::refuse(name, ": the tensor has no data"));
  if (written) writes_.add(tensor, name);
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
  if (view.numel() == 0) return;
  const auto [begin, end] = tensor.bounds();
  copies_.push_back({begin, end, &address, written});
}

void Placement::add(const Tensor& tensor, uint64_t& address, const plan::Parameter& parameter,
                    std::string_view name) {
  const bool written = !parameter.readOnly;
  if (!parameter.onHost) {
    const size_t count = copies_.size();
    add(tensor, address, written, name);
    if (copies_.size() > count)
      copies_.back().isWorkspace = parameter.traits.role == ParameterTraits::Workspace;
    return;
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

// Tensors that overlap share an allocation, so that they still do.
void Placement::upload() {
  const Device device(ops::driver);
  std::ranges::sort(copies_, {}, &Copy::begin);
  for (auto first = copies_.begin(); first != copies_.end();) {
    const uint64_t begin = first->begin;
    uint64_t end = first->end;
    auto last = first;
    for (; last != copies_.end() && last->begin < end; ++last) end = std::max(end, last->end);

    const uint64_t allocation = sim::allocateMisaligned(end - begin, begin % allocationAlignment);
    if (!allocation) throw std::bad_alloc();
    allocations_.push_back(allocation);
    check(device.upload(allocation, reinterpret_cast<void*>(begin), end - begin));
    applyMarks({begin, end}, allocation - begin);
    for (; first != last; ++first) {
      first->shift = allocation - begin;
      *first->address += first->shift;
      if (first->isWorkspace)
        sim::markUnwritten(first->begin + first->shift, first->end - first->begin);
    }
  }
}

void Placement::start() {
  reachedDevice = false;
  if (simulated_) upload();
  if (streamsDiffer_) waitForDevice();
}

void Placement::finish(const Status& outcome) const {
  if (outcome.code() != Status::InvalidArgument || reachedDevice) writes_.announce();
  check(outcome);
  usedGpu |= first_ || mustWait_ || !others_.empty();
  if (mustWait_ || streamsDiffer_) waitForDevice();
  const Device device(ops::driver);
  for (const Copy& copy : copies_) {
    if (!copy.written) continue;
    check(device.download(reinterpret_cast<void*>(copy.begin), copy.begin + copy.shift,
                          copy.end - copy.begin));
    updateMarks({copy.begin, copy.end}, copy.shift);
  }
}

}  // namespace cutec::python
