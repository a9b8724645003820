#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include "sema/ir/finish.h"
#include "sema/ir/print.h"

namespace cutec::ir {
namespace {

// No PTX keyword and no function of libdevice or the C library has "kernel" in its name.
std::string identifierFor(llvm::StringRef name) {
  const std::string identifier = identifierCharacters(name);
  if (identifier.empty() || llvm::isDigit(identifier[0]) || identifier.starts_with("__")) {
    return "kernel_" + identifier;
  }
  return llvm::StringRef(identifier).contains_insensitive("kernel") ? identifier
                                                                    : identifier + "_kernel";
}

// The kernel's own name stays first, as the user may have chosen a prefix to find it by.
std::string withExport(std::string identifier, const Function& entry) {
  const std::string name = '_' + identifierCharacters(entry.name);
  if (!llvm::StringRef('_' + identifier + '_').contains(name + '_')) identifier += name;
  if (!entry.constants.empty()) identifier += '_' + identifierCharacters(entry.constants);
  return identifier;
}

}  // namespace

std::string identifierCharacters(llvm::StringRef text) {
  std::string identifier;
  for (const char byte : text) {
    const bool continuesCharacter = (byte & 0xc0) == 0x80;
    if (!continuesCharacter) identifier += llvm::isAlnum(byte) ? byte : '_';
  }
  return identifier;
}

void linkKernels(llvm::ArrayRef<Function*> entries, bool areExports) {
  llvm::DenseMap<const Function*, const Function*> firstLauncher;
  std::vector<Launch*> launches;
  llvm::MapVector<Function*, Function*> survivors;
  llvm::StringMap<unsigned> namesakes;
  for (const Function* entry : entries) {
    walk(*entry->body, [&](Op& op) {
      if (op.opcode != Opcode::Launch) return;
      Function* kernel = launches.emplace_back(&std::get<Launch>(op.payload))->kernel;
      firstLauncher.try_emplace(kernel, entry);
      if (survivors.insert({kernel, kernel}).second) ++namesakes[kernel->name];
    });
  }

  llvm::StringMap<Function*> byText;
  for (auto& [kernel, survivor] : survivors) {
    if (namesakes[kernel->name] == 1) continue;
    std::string text;
    llvm::raw_string_ostream out(text);
    print(*kernel, out);
    survivor = byText.try_emplace(text, kernel).first->second;
  }
  for (Launch* launch : launches) launch->kernel = survivors[launch->kernel];

  // For each name that is taken, the last number that has been put after it.
  llvm::StringMap<unsigned> taken;
  for (const auto& [kernel, survivor] : survivors) {
    if (kernel != survivor) continue;
    std::string wanted = identifierFor(kernel->name);
    if (areExports) wanted = withExport(wanted, *firstLauncher[kernel]);
    kernel->name = wanted;
    while (!taken.try_emplace(kernel->name, 1).second) {
      kernel->name = fmt::format("{}_{}", wanted, ++taken[wanted]);
    }
  }
}

}  // namespace cutec::ir
