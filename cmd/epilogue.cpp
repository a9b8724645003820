// `cutec epilogue FILE`: prints the name of the file's epilogue function, and then its outputs'.
#include <llvm/ADT/StringExtras.h>

#include "cmd/context.h"
#include "frontend/epilogue_form.h"

namespace cutec::cmd {

ExitStatus epilogue(Context& context) {
  const ParsedFile* file = context.open(context.call.operands[0]);
  if (!file) return ExitStatus::WrongCall;
  context.report(file->diagnostics);
  if (context.failed()) return context.status();
  const EpilogueForm form = checkEpilogueForm(file->module);
  context.report(form.diagnostics);
  if (!context.failed()) llvm::outs() << form.name << ' ' << llvm::join(form.outputs, " ") << '\n';
  return context.status();
}

}  // namespace cutec::cmd
