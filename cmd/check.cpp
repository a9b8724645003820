#include "cmd/context.h"
#include "cmd/project_file.h"
#include "sema/inspect/inspect.h"

namespace cutec::cmd {

ExitStatus check(Context& context) {
  bool allRead = true;
  for (const std::string& path : context.call.operands) {
    const ParsedFile* file = context.open(path);
    allRead &= file != nullptr;
    if (!file) continue;
    Invocation call = context.call;
    const Diagnostics mistakes = applyProjectFile(context.workspace, path, call);
    sema::Subject subject{context.workspace, *file, context.semaOptions({}), call.targets};
    subject.options.includeDirectories = call.includeDirectories;
    subject.options.defines = call.defines;
    context.report(mistakes.empty() ? subject.check() : mistakes);
  }
  return allRead ? context.status() : ExitStatus::WrongCall;
}

}  // namespace cutec::cmd
