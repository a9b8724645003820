#include "codegen/device/second_try.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include "codegen/device/overlap.h"
#include "runtime/gpu_sizes.h"

namespace cutec::codegen {
namespace {

using llvm::StringRef;

// From the line after its parameters to its end.
StringRef codeOf(const ir::Function& kernel, StringRef ptx) {
  const StringRef rest = ptx.split(".entry " + kernel.name + "(").second;
  return rest.split(")\n").second.split(".visible .entry ").first;
}

bool hasLoop(const ir::Function& kernel) {
  bool found = false;
  ir::walk(*kernel.body, [&](const ir::Op& op) {
    found |= op.opcode == ir::Opcode::While ||
             (op.opcode == ir::Opcode::For && !op.get<ir::LoopHints>().full);
  });
  return found;
}

// The most registers that code with no loop holds where its threads meet, as they do to reduce a
// row. ptxas can reorder the work between those places, so the text says nothing of its needs.
unsigned registersHeld(StringRef code) {
  // By register: how many meetings come before its first mention, and before its last.
  llvm::StringMap<std::pair<size_t, size_t>> lives;
  size_t meetings = 0;
  for (const StringRef line : llvm::split(code, '\n')) {
    meetings += line.contains("\tshfl.") || line.contains("\tbar");
    // ptxas reads a parameter where it is used.
    const size_t first = line.starts_with("\tld.param") ? SIZE_MAX : meetings;
    for (const StringRef rest : llvm::drop_begin(llvm::split(line, "%r")))
      lives.try_emplace(rest.take_while(llvm::isAlnum), first, 0).first->second.second = meetings;
  }
  std::vector<unsigned> held(meetings + 1);
  for (const auto& [name, life] : lives)
    for (size_t meeting = life.first; meeting < life.second; ++meeting)
      held[meeting] += name.starts_with("d") ? 2 : 1;
  return std::ranges::max(held);
}

// How many blocks a multiprocessor should have room for, or 0 to leave that to ptxas.
uint64_t blocksToAsk(const KernelResources& used, StringRef code, Target target) {
  const ir::Function& kernel = *used.kernel;
  const auto& block = kernel.requiredBlock ? kernel.requiredBlock : kernel.maxBlock;
  if (!block || code.contains(".minnctapersm") || !kernel.ptxasOptions.empty()) return 0;
  const auto blocksWith = [&](unsigned registers, uint64_t sharedBytes) {
    const uint64_t threads = uint64_t{(*block)[0]} * (*block)[1] * (*block)[2];
    return GpuSizes::of(target.sm).occupancy(threads, sharedBytes, registers).blocks;
  };
  const uint64_t blocks = blocksWith(used.registers, 0);
  constexpr unsigned mostRegisters = 255;
  if (used.spillStoreBytes != 0) {
    // The next unit of registers may cost several small blocks.
    const uint64_t fewer = std::min(blocksWith(used.registers + 8, 0), blocks - 1);
    return used.registers < mostRegisters ? fewer : 0;
  }
  // With more blocks, or a loop that can load ahead, one more block made no difference.
  constexpr uint64_t fewBlocks = 2;
  if (blocks > fewBlocks || blocksWith(0, kernel.sharedBytes) <= blocks || hasLoop(kernel))
    return 0;
  constexpr unsigned fewestForWork = 2;
  const unsigned held = registersHeld(code);
  return held != 0 && blocksWith(held + fewestForWork, 0) > blocks ? blocks + 1 : 0;
}

// What a kernel that spills may do without. CuTe DSL ignores a kernel's counts of registers unless
// its launch asks for a number of blocks, so such counts may never have been tried.
std::string withoutHints(const ir::Function& kernel, StringRef code) {
  std::string left = llvm::join(llvm::split(code, schedulingBarrier), "");
  if (kernel.minBlocksPerMultiprocessor != 0) return left;
  for (size_t at = 0; (at = left.find("\tsetmaxnreg.", at)) != std::string::npos;)
    left.erase(at, left.find(';', at) + 1 - at);
  return left;
}

}  // namespace

SecondTry::SecondTry(const DeviceCode& first, Target target) : first_(first) {
  for (const auto [index, used] : llvm::enumerate(first.resources)) {
    const StringRef code = codeOf(*used.kernel, first.ptx);
    const uint64_t blocks = blocksToAsk(used, code, target);
    if (blocks != 0 || (used.spillStoreBytes != 0 && withoutHints(*used.kernel, code) != code))
      changes_.push_back({index, code, blocks});
  }
}

std::string SecondTry::ptx() const {
  std::string ptx = first_.ptx;
  for (const auto& [index, code, blocks] : llvm::reverse(changes_)) {
    std::string changed = blocks ? fmt::format(".minnctapersm {}\n", blocks) : "";
    changed += first_.resources[index].spillStoreBytes != 0
                   ? withoutHints(*first_.resources[index].kernel, code)
                   : code.str();
    ptx.replace(code.data() - first_.ptx.data(), code.size(), changed);
  }
  return ptx;
}

bool SecondTry::keepGains(llvm::ArrayRef<KernelResources> second) {
  return 0 == std::erase_if(changes_, [&](const Change& change) {
           const unsigned spilled = second[change.index].spillStoreBytes;
           return spilled != 0 && spilled >= first_.resources[change.index].spillStoreBytes;
         });
}

}  // namespace cutec::codegen
