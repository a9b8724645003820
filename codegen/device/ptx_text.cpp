#include "codegen/device/ptx_text.h"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>

namespace cutec::codegen {
namespace {

static_assert(LLVM_VERSION_MAJOR == 21, "see which of this file's workarounds are still needed");

// LLVM 21, when it turns a store of four pairs of Float32s into one of eight, prints the width of
// one element divided by eight. No option avoids that but to give up 256-bit stores.
void repairWideStores(std::string& ptx) {
  constexpr std::string_view wrong = ".v8.b4 ";
  for (size_t at = 0; (at = ptx.find(wrong, at)) != std::string::npos;)
    ptx.replace(at, wrong.size(), ".v8.b32 ");
}

// ptxas 13.0 forgets that these wrap at -32768, so a sign extension of the result gives +32768.
// LLVM chooses them for any negation, however it is written.
void repairShortNegations(std::string& ptx) {
  constexpr std::pair<std::string_view, std::string_view> repairs[] = {
      {"\tneg.s16 \t", "\tmul.lo.s16 \t{0}, {1}, -1;"},
      {"\tabs.s16 \t",
       "\t{{ .reg .s16 negated; mul.lo.s16 negated, {1}, -1; max.s16 {0}, {1}, negated; }}"}};
  for (const auto& [wrong, right] : repairs) {
    for (size_t at = 0; (at = ptx.find(wrong, at)) != std::string::npos;) {
      const size_t end = ptx.find(';', at);
      const auto [result, operand] = llvm::StringRef(ptx).slice(at + wrong.size(), end).split(", ");
      ptx.replace(at, end + 1 - at, fmt::format(fmt::runtime(right), result.str(), operand.str()));
    }
  }
}

void setDirective(std::string& ptx, std::string_view name, const std::string& value) {
  const size_t start = ptx.find(name) + name.size();
  ptx.replace(start, ptx.find_first_of(",\n", start) - start, value);
}

}  // namespace

// LLVM 21 knows the targets of PTX 8.8, where sm_110 is called sm_101.
Target knownToLlvm(Target target) {
  switch (target.sm) {
    case 88: return {87, target.suffix};
    case 107: return {103, target.suffix};
    case 110: return {101, target.suffix};
    default: return target;
  }
}

std::string repairPtx(llvm::StringRef ptx, Target target, bool isFirstPart) {
  std::string repaired(isFirstPart ? ptx : ptx.split(".address_size 64\n").second);
  if (target.sm >= 100) repairWideStores(repaired);
  repairShortNegations(repaired);
  return repaired;
}

// LLVM 21 can write neither a later version nor its targets.
void retarget(std::string& ptx, Target target, unsigned version) {
  setDirective(ptx, "\n.version ", fmt::format("{}.{}", version / 10, version % 10));
  setDirective(ptx, "\n.target ", target.name());
}

}  // namespace cutec::codegen
