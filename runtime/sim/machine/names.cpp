#include "runtime/sim/machine/names.h"

#include "runtime/sim/text.h"

namespace cutec::sim {

// Of several arguments in one allocation, it is the last that starts before the address.
std::string nameArgument(const Launch& launch, uint64_t address) {
  std::string found;
  uint64_t nearest = 0;
  for (const auto& [index, name] : launch.kernel.function->parameterNames) {
    for (const uint64_t word : launch.wordsOf(index)) {
      const uint64_t start = launch.memory.resolve(word);
      if (start >> windowShift != address >> windowShift) continue;
      if (!found.empty() && address - start >= nearest) continue;
      found = text("`", name, "`");
      nearest = address - start;
    }
  }
  return found;
}

std::string nameGlobal(const GlobalMemory& memory, uint64_t address) {
  return text("global memory at byte ",
              GlobalMemory::offsetOf(address) - memory.near(address)->start);
}

std::string nameGlobal(const Launch& launch, uint64_t address) {
  const std::string name = nameArgument(launch, address);
  return nameGlobal(launch.memory, address) + (name.empty() ? "" : text(" (in ", name, ")"));
}

std::string nameShared(const Kernel& kernel, uint32_t offset) {
  offset -= reservedSharedBytes;
  const ptx::Array* found = nullptr;
  for (const auto& [id, array] : kernel.module->arrays)
    if (array.kernel == kernel.function->name && !array.name.empty() &&
        offset - array.offset < array.bytes && (!found || array.bytes < found->bytes))
      found = &array;
  return text("shared memory at byte ", offset, found ? text(" (in `", found->name, "`)") : "");
}

const char* whyUnordered(const Conflict& conflict) {
  if (conflict.order == Order::Hardware)
    return "which the manual does not order before this: an acquire is missing, or a fence in the "
           "thread that signals";
  if (conflict.order == Order::Timing)
    return "which is not released to this thread: a fence is missing, or a scope is too narrow";
  return conflict.earlier.agent != conflict.earlier.warp ? "which may not have finished"
                                                         : "with no barrier after it";
}

}  // namespace cutec::sim
