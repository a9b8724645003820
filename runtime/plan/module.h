// Runs the entries of a compiled module by interpreting their launch plans.
#pragma once

#include <cutec/driver.h>

#include <memory>
#include <span>
#include <string_view>

namespace cutec::plan {

// Cubins with their launch plans, as `cutec --emit module` writes them.
class Module {
 public:
  Module();
  Module(Module&&) noexcept;
  Module& operator=(Module&&) noexcept;
  // Unloads its kernels, so wait for them first.
  ~Module();

  // Copies what it needs, and opens no driver. Damaged bytes are an InvalidModule.
  Status load(std::string_view bytes);

  size_t entryCount() const;
  std::string_view entryName(size_t entry) const;

  // Takes a bit pattern for each leaf of the entry's parameters, the stream among them: integers
  // extended to 64 bits by their sign, floats in their own format. It does not wait for kernels,
  // and calls `openDriver` only if the entry needs a device. Threads may call at once.
  Status call(size_t entry, std::span<const uint64_t> leaves, OpenDriver openDriver) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The device that a call with a null stream runs on.
class Device {
 public:
  explicit Device(OpenDriver openDriver) : openDriver_(openDriver) {}

  // 90 for sm_90. It fails with NoDriver if there is no GPU.
  Status computeCapability(unsigned& sm) const;

  // Aligned to 256 bytes, and never null, even for 0 bytes.
  Status allocate(size_t bytes, uint64_t& address) const;
  Status free(uint64_t address) const;
  Status upload(uint64_t address, const void* source, size_t bytes) const;
  Status download(void* destination, uint64_t address, size_t bytes) const;
  // Waits for every kernel, and reports a fault in any of them.
  Status synchronize() const;

 private:
  OpenDriver openDriver_;
};

}  // namespace cutec::plan
