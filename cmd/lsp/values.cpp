// Hover and inlay hints: what the compiler worked out.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

using sema::Sighting;

constexpr size_t maxHoverValues = 8;
constexpr size_t maxHoverBytes = 600;
constexpr size_t maxHintBytes = 100;

std::string shortened(llvm::StringRef text, size_t most) {
  if (text.size() <= most) return text.str();
  while ((text[most] & 0xC0) == 0x80) --most;
  return text.take_front(most).str() + "…";
}

// Its fence is longer than any run of backticks inside.
std::string codeBlock(const std::string& code) {
  std::string fence = "```";
  while (llvm::StringRef(code).contains(fence)) fence += '`';
  return fmt::format("{0}python\n{1}\n{0}", fence, code);
}

std::string declarationOf(llvm::StringRef name, const Sighting& value) {
  constexpr const char* stagings[] = {"static", "has run-time parts", "run-time"};
  return fmt::format("{}: {}{}{}  # {}", name, value.type, value.text.empty() ? "" : " = ",
                     shortened(value.text, maxHoverBytes), stagings[value.staging]);
}

std::string originOf(const Sources& sources, const Sighting& value, bool withTarget) {
  std::vector<std::string> steps;
  if (withTarget) steps.push_back(value.target.name());
  for (const Label& call : value.calls) {
    steps.push_back(call.text);
    if (!call.span) continue;
    const SourceFile& file = sources[call.span.file];
    steps.back() += fmt::format(" ({}:{})", llvm::sys::path::filename(file.path()),
                                file.position(call.span.begin).line);
  }
  return llvm::join(steps, " > ");
}

// Each different value, under the calls that first gave it if those differ too.
std::string valuesText(const Sources& sources, llvm::StringRef name,
                       llvm::ArrayRef<Sighting> sightings) {
  const bool targetsDiffer =
      llvm::any_of(sightings, [&](auto& other) { return other.target != sightings[0].target; });
  std::vector<std::string> values, origins;
  for (const Sighting& sighting : sightings) {
    std::string value = declarationOf(name, sighting);
    if (llvm::is_contained(values, value)) continue;
    values.push_back(std::move(value));
    origins.push_back(originOf(sources, sighting, targetsDiffer));
    if (values.size() > maxHoverValues) break;
  }
  std::vector<std::string> lines;
  for (size_t i = 0; i < std::min(values.size(), maxHoverValues); ++i) {
    if (!llvm::all_equal(origins) && !origins[i].empty() &&
        (i == 0 || origins[i] != origins[i - 1]))
      lines.push_back("# " + origins[i]);
    lines.push_back(values[i]);
  }
  if (values.size() > maxHoverValues) lines.emplace_back("# and more");
  return llvm::join(lines, "\n");
}

// Whether a hint could say more than the code does.
bool deservesHint(const sema::Occurrence& name) {
  if (name.form != sema::Occurrence::Variable || !name.binds) return false;
  if (name.parameter) return !name.parameter->annotation && name.name != "self"_sym;
  const auto* assignment = name.statement->dynCast<ast::Assign>();
  if (!assignment) return name.statement->kind == ast::Kind::For;
  const ast::Kind source = assignment->value->kind;
  return source < ast::Kind::Constant || source > ast::Kind::Bytes;
}

std::string hintFor(const Sighting& value) {
  if (value.text.empty() || llvm::StringRef(value.text).contains('\n')) return value.type;
  return value.staging == Sighting::Dynamic ? value.type + " " + value.text : value.text;
}

}  // namespace

json::Value hover(const Request& request) {
  const sema::Subject subject = request.document();
  const sema::Index index(subject.file);
  const sema::Occurrence* name = index.at(request.cursor(subject));
  if (!name) return nullptr;
  const Sources& sources = request.project.sources();
  std::vector<std::string> code, prose;
  for (const sema::Definition& definition : definitionsOf(subject, index, *name, true)) {
    using enum sema::Definition::Form;
    if (definition.form == Module) code.push_back("module " + definition.name);
    if (const std::string signature = signatureText(definition); !signature.empty())
      code.push_back((definition.form == Class ? "class " : "def ") + signature);
    if (!definition.documentation.empty()) prose.push_back(definition.documentation);
  }
  if (code.empty() && name->form != sema::Occurrence::Argument)
    if (const auto sightings = sema::watch(subject, name->node); !sightings.empty())
      code.push_back(valuesText(sources, sources.text(name->span), sightings));
  if (!code.empty()) prose.insert(prose.begin(), codeBlock(llvm::join(code, "\n")));
  if (prose.empty()) return nullptr;
  return json::Object{{"contents", json::Object{{"kind", "markdown"},
                                                {"value", validText(llvm::join(prose, "\n\n"))}}},
                      {"range", request.project.range(name->span)}};
}

json::Value inlayHints(const Request& request) {
  const sema::Subject subject = request.document();
  const SourceFile& source = request.source(subject);
  const json::Object& range = objectAt(request.parameters, "range");
  const uint32_t begin = request.project.offsetOf(source, objectAt(range, "start"));
  const uint32_t end = request.project.offsetOf(source, objectAt(range, "end"));
  llvm::MapVector<const ast::Expr*, std::vector<std::string>> labels;
  std::vector<const ast::Expr*> names;
  for (const sema::Index index(subject.file); const sema::Occurrence& name : index.occurrences)
    if (name.span.end >= begin && name.span.end <= end && deservesHint(name))
      names.push_back(name.node);
  for (const Sighting& value : sema::watch(subject, names))
    if (std::string label = hintFor(value); !llvm::is_contained(labels[value.node], label))
      labels[value.node].push_back(std::move(label));

  json::Array hints = profileHints(request, source, begin, end);
  for (const ast::Expr* name : names) {
    if (labels[name].empty()) continue;
    const std::string label = shortened(llvm::join(labels[name], " | "), maxHintBytes);
    constexpr int typeHint = 1;
    hints.push_back(json::Object{{"position", request.project.positionOf(source, name->span.end)},
                                 {"label", validText(": " + label)},
                                 {"kind", typeHint}});
  }
  return hints;
}

}  // namespace cutec::lsp
