#include "runtime/plan/module.h"

#include <optional>

#include "runtime/plan/encoding.h"
#include "runtime/plan/interpreter.h"

namespace cutec::plan {

struct Module::State {
  Plan plan;
  std::vector<rt::Image> images;
  std::vector<const char*> kernelNames;
  std::optional<rt::Program> program;

  ~State() {
    if (program) program->unload();
  }
};

Module::Module() = default;
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

Status Module::load(std::string_view bytes) {
  auto state = std::make_unique<State>();
  CUTEC_TRY(decode(bytes, state->plan));
  const auto code = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
  for (const Image& image : state->plan.images)
    state->images.push_back(
        {image.sm, static_cast<char>(image.suffix), code(image.cubin), code(image.ptx)});
  for (const std::string& name : state->plan.kernels) state->kernelNames.push_back(name.c_str());
  state->program.emplace(state->images.data(), state->images.size(), state->kernelNames.data(),
                         state->kernelNames.size());
  state_ = std::move(state);
  return {};
}

size_t Module::entryCount() const { return state_ ? state_->plan.entries.size() : 0; }

std::string_view Module::entryName(size_t entry) const { return state_->plan.entries[entry].name; }

Status Module::call(size_t entry, std::span<const uint64_t> leaves, OpenDriver openDriver) const {
  if (entry >= entryCount())
    return rt::fail(Status::InvalidArgument, {}, "the module has no entry {}", {entry});
  return interpret(state_->plan, state_->plan.entries[entry], leaves, *state_->program, openDriver);
}

namespace {

// Makes one driver call in the context of the null stream.
Status inContext(OpenDriver openDriver, const char* doing, auto call) {
  rt::ContextScope scope;
  CUTEC_TRY(scope.enter(openDriver, nullptr));
  return scope.driver().check(call(scope.driver()), doing);
}

}  // namespace

Status Device::computeCapability(unsigned& sm) const {
  rt::ContextScope scope;
  CUTEC_TRY(scope.enter(openDriver_, nullptr));
  return scope.computeCapability(sm);
}

Status Device::allocate(size_t bytes, uint64_t& address) const {
  CUdeviceptr pointer = 0;
  CUTEC_TRY(inContext(openDriver_, "allocating device memory", [&](const Driver& driver) {
    return driver.memAlloc(&pointer, bytes ? bytes : 1);
  }));
  address = pointer;
  return {};
}

Status Device::free(uint64_t address) const {
  return inContext(openDriver_, "freeing device memory",
                   [&](const Driver& driver) { return driver.memFree(address); });
}

Status Device::upload(uint64_t address, const void* source, size_t bytes) const {
  if (bytes == 0) return {};
  return inContext(openDriver_, "copying to the device",
                   [&](const Driver& driver) { return driver.memcpyHtoD(address, source, bytes); });
}

Status Device::download(void* destination, uint64_t address, size_t bytes) const {
  if (bytes == 0) return {};
  return inContext(openDriver_, "copying from the device", [&](const Driver& driver) {
    return driver.memcpyDtoH(destination, address, bytes);
  });
}

Status Device::synchronize() const {
  return inContext(openDriver_, "running the kernels",
                   [](const Driver& driver) { return driver.ctxSynchronize(); });
}

}  // namespace cutec::plan
