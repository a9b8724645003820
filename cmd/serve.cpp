// `cutec serve`: compiles for a program in CPython, and stays warm between its requests.
//
// Every message is a line of JSON. The first says who this is. For each request it then writes
// questions, which are arrays, and reads their answers. Last comes an object, followed by the
// module.
#include <llvm/Support/JSON.h>
#include <unistd.h>

#include <iostream>

#include "cmd/context.h"
#include "codegen/host.h"

namespace cutec::cmd {
namespace {

namespace json = llvm::json;

// Python has gone once its pipe ends.
std::string readLine() {
  std::string line;
  if (!std::getline(std::cin, line)) _exit(0);
  return line;
}

void writeLine(llvm::StringRef line, llvm::StringRef bytes = "") {
  llvm::outs() << line << '\n' << bytes;
  llvm::outs().flush();
}

void writeResult(json::Object result, llvm::StringRef module) {
  result["size"] = module.size();
  writeLine(llvm::formatv("{0}", json::Value(std::move(result))).str(), module);
}

json::Array rendered(const Diagnostics& diagnostics, const Sources& sources) {
  json::Array all;
  for (const Diagnostic& diagnostic : diagnostics) {
    std::string text;
    llvm::raw_string_ostream out(text);
    renderText(diagnostic, sources, out);
    all.push_back(json::Array{diagnostic.severity == Severity::Error, json::fixUTF8(text)});
  }
  return all;
}

std::string makeModule(Context& context, Target target, const json::Object& request,
                       sema::Analysis& analysis) {
  const Sources& sources = context.workspace.sources;
  codegen::DeviceOptions options = context.deviceOptions(target);
  options.lineInfo = request.getBoolean("line_info").value_or(false);
  const codegen::DeviceCode code = compileKernelsOf(
      analysis.exports, sources, options, request.getBoolean("simulated").value_or(false));
  llvm::append_range(analysis.diagnostics, code.diagnostics);
  if (hasErrors(analysis.diagnostics)) return "";
  const codegen::TargetBuild build{target, analysis.exports, code.cubin, code.ptx};
  return codegen::writeModule(build, sources);
}

void answer(Context& context, const json::Object& request) {
  const llvm::StringRef name = request.getString("target").value_or("");
  const std::optional<Target> target = Target::parse(name);
  if (!target) {
    const Diagnostic error{.code = "invalid-argument",
                           .message = fmt::format("unknown target '{}'", name)};
    json::Object result{{"diagnostics", rendered({error}, context.workspace.sources)}};
    return writeResult(std::move(result), "");
  }
  std::string printed, module;
  llvm::raw_string_ostream output(printed);
  sema::Options options = context.semaOptions(*target);
  options.output = &output;
  options.forSimulator = request.getBoolean("simulated").value_or(false);
  options.askPython = [](llvm::StringRef question) {
    writeLine(question);
    return readLine();
  };
  const ParsedFile* nothing = context.workspace.parseForeign("<python>", "", [] { return ""; });
  const auto analysis = sema::analyse(context.workspace, *nothing, options);
  json::Object result{{"printed", json::fixUTF8(printed)}};
  if (!hasErrors(analysis->diagnostics) && !analysis->exports.empty()) {
    if (request.getBoolean("ir").value_or(false))
      result["ir"] = json::fixUTF8(printIr(analysis->exports));
    module = makeModule(context, *target, request, *analysis);
  }
  result["diagnostics"] = rendered(analysis->diagnostics, context.workspace.sources);
  writeResult(std::move(result), module);
}

}  // namespace

ExitStatus serve(Context& context) {
  std::ios::sync_with_stdio(false);
  writeLine(fmt::format("\"{}\"", llvm::StringRef(fingerprintOf(context)).trim()));
  while (true) {
    llvm::Expected<json::Value> request = json::parse(readLine());
    if (!request) return wrongCall("cannot read the request: " + toString(request.takeError()));
    if (!request->getAsObject()) return wrongCall("a request is a JSON object");
    answer(context, *request->getAsObject());
  }
}

}  // namespace cutec::cmd
