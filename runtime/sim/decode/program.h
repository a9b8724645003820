// A loaded PTX module.
#pragma once

#include <map>
#include <string>

#include "runtime/sim/machine/global_memory.h"
#include "runtime/sim/machine/kernel.h"

namespace cutec::sim {

class Program {
 public:
  // Throws a Report if it cannot read the text.
  Program(std::string source, GlobalMemory& memory);
  Program(const Program&) = delete;
  ~Program();

  // Decodes it on first use. Null if there is none of that name.
  Kernel* findKernel(std::string_view name);

  const ptx::Module& module() const { return module_; }
  // Of a global or constant variable, in its own state space.
  uint64_t addressOf(const ptx::Variable& variable) const { return addresses_.at(&variable); }

 private:
  std::string source_;
  ptx::Module module_;
  GlobalMemory& memory_;
  std::vector<uint8_t> constMemory_;
  std::map<const ptx::Variable*, uint64_t> addresses_;
  std::map<const ptx::Function*, Kernel> kernels_;
};

}  // namespace cutec::sim
