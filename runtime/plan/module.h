// Runs the entries of a compiled module by interpreting their launch plans.
#pragma once

#include <cutec/device.h>

#include <memory>
#include <span>
#include <string_view>

#include "runtime/plan/parameter.h"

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
  std::span<const Parameter> parameters(size_t entry) const;
  // At most one, of Scalars and Structs.
  std::span<const Parameter> results(size_t entry) const;
  std::string_view documentation(size_t entry) const;
  // For its first target. Both are empty if it has no kernel.
  std::string_view cubin() const;
  std::string_view ptx() const;

  // Takes a bit pattern for each leaf of the entry's parameters, the stream among them: integers
  // extended to 64 bits by their sign, floats in their own format. It does not wait for kernels,
  // and calls `openDriver` only if the entry needs a device. Threads may call at once.
  // `results` gets the leaves of the result, as far as it has room.
  Status call(size_t entry, std::span<const uint64_t> leaves, OpenDriver openDriver,
              std::span<uint64_t> results = {}) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

using cutec::Device;

}  // namespace cutec::plan
