#include "runtime/sim/decode/program.h"

#include <cstring>

#include "runtime/sim/decode/builder.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

std::vector<uint8_t> initialBytes(const ptx::Variable& variable) {
  std::vector<uint8_t> bytes(variable.size);
  uint8_t* next = bytes.data();
  for (const ptx::Operand& item : variable.initializer) {
    const std::optional<uint64_t> bits = literalBits(item, variable.type);
    if (!bits || variable.type.bits > 64)
      throw Report{"unsupported", text("the simulator cannot initialise `", variable.name, "`")};
    std::memcpy(next, &*bits, variable.type.bytes());
    next += variable.type.bytes();
  }
  return bytes;
}

}  // namespace

Program::Program(std::string source, GlobalMemory& memory)
    : source_(std::move(source)), module_(ptx::parse(source_)), memory_(memory) {
  for (const ptx::Variable& variable : module_.variables) {
    if (variable.space != Space::Const && variable.space != Space::Global) continue;
    const std::vector<uint8_t> bytes = initialBytes(variable);
    uint64_t& address = addresses_[&variable];
    if (variable.space == Space::Const) {
      address = alignUp(constMemory_.size(), variable.alignment);
      constMemory_.resize(address);
      constMemory_.insert(constMemory_.end(), bytes.begin(), bytes.end());
    } else {
      address = memory.allocate(bytes.size());
      memory.write(address, bytes.data(), bytes.size());
    }
  }
}

Program::~Program() {
  for (const auto& [variable, address] : addresses_)
    if (variable->space == Space::Global) memory_.free(address);
}

Kernel* Program::findKernel(std::string_view name) {
  const auto found = module_.functions.find(name);
  if (found == module_.functions.end() || !found->second.isEntry) return nullptr;
  const auto [entry, isNew] = kernels_.try_emplace(&found->second);
  Kernel& kernel = entry->second;
  if (isNew) {
    kernel.module = &module_;
    kernel.function = &found->second;
    kernel.constMemory = &constMemory_;
    KernelBuilder(*this, kernel).build();
  }
  return &kernel;
}

}  // namespace cutec::sim
