// Prints a section of the reference page on errors.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>

#include "cmd/context.h"

namespace cutec::cmd {

ExitStatus explain(Context& context) {
  const std::string path = context.installed("share/cutec/errors.md");
  const auto page = llvm::MemoryBuffer::getFile(path);
  if (!page) return wrongCall("cannot read '" + path + "': " + page.getError().message());
  const auto& operands = context.call.operands;
  const llvm::StringRef wanted = operands.empty() ? "" : llvm::StringRef(operands[0]).trim("[]");

  std::vector<llvm::StringRef> codes;
  for (const llvm::StringRef section :
       llvm::drop_begin(llvm::split((*page)->getBuffer(), "\n## "))) {
    const auto [code, text] = section.split('\n');
    codes.push_back(code);
    if (code != wanted) continue;
    llvm::outs() << code << "\n" << text.rtrim() << "\n";
    return ExitStatus::Success;
  }
  if (!wanted.empty())
    return wrongCall("there is no code '" + wanted + "'; the codes are " + llvm::join(codes, ", "));
  llvm::outs() << llvm::join(codes, "\n") << "\n";
  return ExitStatus::Success;
}

}  // namespace cutec::cmd
