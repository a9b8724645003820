#include "cmd/context.h"

namespace cutec::cmd {

ExitStatus check(Context& context) {
  bool allRead = true;
  for (const std::string& path : context.call.operands) {
    const ParsedFile* file = context.open(path);
    allRead &= file != nullptr;
    if (!file) continue;
    if (context.call.targets.empty())
      context.report(sema::checkForAnyTarget(context.workspace, *file, context.semaOptions({})));
    for (const Target target : context.call.targets)
      context.report(
          sema::analyse(context.workspace, *file, context.semaOptions(target))->diagnostics);
  }
  return allRead ? context.status() : ExitStatus::WrongCall;
}

}  // namespace cutec::cmd
