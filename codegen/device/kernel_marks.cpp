#include "codegen/device/kernel_marks.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

namespace cutec::codegen {
namespace {

// No kernel's own name has a `$`.
constexpr std::string_view mark = "$cutlass";

}  // namespace

std::string markKernels(llvm::StringRef ptx) {
  std::string marked;
  marked.reserve(ptx.size());
  for (size_t entry = 0; (entry = ptx.find("\n.visible .entry ")) != llvm::StringRef::npos;) {
    const size_t nameEnd = ptx.find('(', entry);
    marked.append(ptx.take_front(nameEnd)).append(mark);
    ptx = ptx.drop_front(nameEnd);
  }
  return marked.append(ptx);
}

void unmarkLog(std::string& log) {
  for (size_t at = 0; (at = log.find(mark, at)) != std::string::npos;) log.erase(at, mark.size());
}

// Each name keeps its place in its table, so no offset in the file changes.
void unmarkCubin(std::string& cubin) {
  const auto file = llvm::expectedToOptional(llvm::object::ELF64LEFile::create(cubin));
  const auto sections = file ? llvm::expectedToOptional(file->sections()) : std::nullopt;
  if (!sections) return;
  for (const auto& section : *sections) {
    if (section.sh_type != llvm::ELF::SHT_STRTAB) continue;
    const size_t end = section.sh_offset + section.sh_size;
    for (size_t at = section.sh_offset; (at = cubin.find(mark, at)) < end;) {
      char* rest = cubin.data() + at + mark.size();
      char* nameEnd = rest + std::strlen(rest);
      std::fill(std::copy(rest, nameEnd, cubin.data() + at), nameEnd, '\0');
    }
  }
}

}  // namespace cutec::codegen
