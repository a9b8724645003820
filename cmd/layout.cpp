// `cutec layout`: the library parses and draws the layout, which reaches it as a `-D` value does.
#include "cmd/context.h"

namespace cutec::cmd {

ExitStatus layout(Context& context) {
  const Invocation& call = context.call;
  sema::Options options = context.semaOptions({});
  const ParsedFile* file = context.open(options.libraryDirectory + "/cutec/_layout_command.cute");
  if (!file) return ExitStatus::WrongCall;

  const char* textFormat = llvm::outs().has_colors() ? "ansi" : "text";
  options.defines = {{"layout", call.operands[0]}, {"format", call.svg ? "svg" : textFormat}};
  if (call.tile) options.defines["tile"] = *call.tile;
  options.output = &llvm::outs();
  const auto analysis = sema::analyse(context.workspace, *file, options);
  // The place would be in the library, and the fault is in the argument.
  for (const Diagnostic& diagnostic : analysis->diagnostics) {
    llvm::StringRef message = diagnostic.message;
    message.consume_front("ValueError: ");
    if (diagnostic.severity == Severity::Error) return wrongCall(message);
  }
  return ExitStatus::Success;
}

}  // namespace cutec::cmd
