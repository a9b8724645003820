// Completion and signature help. The line at the cursor seldom parses, so they read its text.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include "cmd/lsp/requests.h"

namespace cutec::lsp {
namespace {

using sema::Definition;

constexpr const char* keywords[] = {
    "False",    "None", "True",   "and",    "as",   "assert", "break",   "case",     "class",
    "continue", "def",  "del",    "elif",   "else", "except", "finally", "for",      "from",
    "global",   "if",   "import", "in",     "is",   "lambda", "match",   "nonlocal", "not",
    "or",       "pass", "raise",  "return", "try",  "while",  "with",    "yield"};

// The top level, or an open bracket.
struct Level {
  // What is called, if the bracket opens a call.
  llvm::StringRef callee;
  size_t commas = 0;
  size_t argumentStart = 0;
  // Of the last run of names, members, calls and subscripts.
  size_t operandStart = 0;
};

// Where the string or comment at `start` ends; past the text if it does not.
size_t skipText(llvm::StringRef text, size_t start) {
  if (text[start] == '#') return text.find('\n', start);
  const std::string triple(3, text[start]);
  const llvm::StringRef quote = text.substr(start, text.substr(start, 3) == triple ? 3 : 1);
  for (size_t at = start + quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && quote.size() == 1) return at;
  }
  return llvm::StringRef::npos;
}

// Where the field starts that is open at the end of `text`, if the string at `start` is an
// f-string.
size_t openField(llvm::StringRef text, size_t start) {
  llvm::StringRef before = text.take_front(start);
  while (!before.empty() && isNameByte(before.back())) before = before.drop_back();
  if (text[start] == '#' ||
      !llvm::is_contained({"f", "fr", "rf"}, text.slice(before.size(), start).lower()))
    return llvm::StringRef::npos;
  size_t field = llvm::StringRef::npos;
  for (size_t at = start, depth = 0; at < text.size(); ++at) {
    if (depth == 0 && text.substr(at).starts_with("{{"))
      ++at;
    else if (text[at] == '{' && depth++ == 0)
      field = at;
    else if (text[at] == '}' && depth > 0 && --depth == 0)
      field = llvm::StringRef::npos;
  }
  return field;
}

// The levels that are open at the end of `text`; none in a string or comment.
std::vector<Level> openLevels(llvm::StringRef text) {
  std::vector<Level> levels(1);
  for (size_t at = 0; at < text.size();) {
    const char byte = text[at];
    const char before = at ? text[at - 1] : ' ';
    const bool continues = isNameByte(before) || llvm::StringRef(")]}'\".").contains(before);
    Level& level = levels.back();
    if (!continues) level.operandStart = at;
    if (byte == '#' || byte == '"' || byte == '\'') {
      const size_t end = skipText(text, at);
      at = end <= text.size() ? end : openField(text, at);
      if (at > text.size()) return {};
      continue;
    }
    ++at;
    if (byte == '(' || byte == '[' || byte == '{') {
      levels.push_back({byte == '(' ? text.slice(level.operandStart, at - 1) : "", 0, at, at});
    } else if ((byte == ')' || byte == ']' || byte == '}') && levels.size() > 1) {
      levels.pop_back();
    } else if (byte == ',') {
      ++level.commas;
      level.argumentStart = at;
    }
  }
  return levels;
}

void addSubmodules(sema::Members& members) {
  namespace fs = llvm::sys::fs;
  for (const std::string& directory : members.directories) {
    std::error_code error;
    for (fs::directory_iterator entry(directory, error), end; entry != end && !error;
         entry.increment(error)) {
      llvm::StringRef name = llvm::sys::path::filename(entry->path());
      const bool isModule =
          name.consume_back(".cute") || name.consume_back(".py") || fs::is_directory(entry->path());
      if (isModule && !name.empty() && llvm::all_of(name, isNameByte) && !name.starts_with("__") &&
          llvm::none_of(members.known, [&](auto& member) { return member.name == name; }))
        members.known.push_back({.form = Definition::Module, .name = name.str()});
    }
  }
}

sema::Members importable(const sema::Subject& subject, const ImportPlace& place) {
  if (place.takesMembers) return sema::membersOfModule(subject, place.module);
  const llvm::StringRef package = place.module.take_front(place.module.rfind('.') + 1);
  sema::Members members = sema::membersOfModule(subject, package);
  if (!package.empty()) members.known.clear();
  return members;
}

int completionKind(Definition::Form form) {
  enum Kind : uint8_t { Method = 2, Function = 3, Field = 5, Variable = 6, Class = 7, Module = 9 };
  return std::array{Variable, Variable, Field, Function, Method, Class, Module}[form];
}

// One past the last parameter if none takes the argument.
size_t activeParameter(llvm::ArrayRef<std::string> parameters, size_t position,
                       llvm::StringRef argument) {
  const llvm::StringRef word = argument.ltrim().take_while(isNameByte);
  const llvm::StringRef rest = argument.ltrim().drop_front(word.size()).ltrim();
  const bool isNamed = rest.starts_with("=") && !rest.starts_with("==");
  for (size_t index = 0; index < parameters.size(); ++index) {
    const llvm::StringRef parameter = parameters[index];
    if (isNamed) {
      if (parameter.take_while(isNameByte) == word || parameter.starts_with("**")) return index;
    } else if (parameter == "*" || parameter.starts_with("**")) {
      break;
    } else if (index == position || parameter.starts_with("*")) {
      return index;
    }
  }
  return parameters.size();
}

}  // namespace

std::string signatureText(const Definition& definition) {
  if (definition.form < Definition::Function || definition.form > Definition::Class) return "";
  return validText(fmt::format("{}({}){}{}", definition.name,
                               llvm::join(definition.parameters, ", "),
                               definition.result.empty() ? "" : " -> ", definition.result));
}

json::Value completion(const Request& request) {
  const sema::Subject subject = request.document();
  const uint32_t cursor = request.cursor(subject);
  const llvm::StringRef typed = request.source(subject).text().take_front(cursor);
  const std::vector<Level> levels = openLevels(typed);
  json::Array items;
  if (levels.empty()) return items;
  llvm::StringRef before = typed;
  while (!before.empty() && isNameByte(before.back())) before = before.drop_back();
  const bool wantsPrivate = typed.substr(before.size()).starts_with("_");
  const bool isMember = before.consume_back(".");
  const llvm::StringRef object = isMember ? before.substr(levels.back().operandStart) : "";
  // The names of a `from` statement may go on in brackets.
  const auto import =
      importAtEnd(levels.size() > 1 ? typed.take_front(levels[0].operandStart) : typed);
  if (!import && isMember && (object.empty() || llvm::isDigit(object[0]))) return items;

  sema::Members members =
      import ? importable(subject, *import) : sema::membersOf(subject, cursor, object);
  addSubmodules(members);
  for (const Definition& member : members.known) {
    if (llvm::StringRef(member.name).starts_with("_") && !wantsPrivate) continue;
    json::Object item{{"label", validText(member.name)}, {"kind", completionKind(member.form)}};
    if (std::string signature = signatureText(member); !signature.empty())
      item["detail"] = std::move(signature);
    if (!member.documentation.empty()) item["documentation"] = validText(member.documentation);
    items.push_back(std::move(item));
  }
  const Level& call = levels.back();
  if (!isMember && !call.callee.empty() && before.substr(call.argumentStart).trim().empty())
    if (const auto callee = sema::signatureOf(subject, cursor, call.callee))
      for (const llvm::StringRef parameter : callee->parameters)
        if (const llvm::StringRef name = parameter.take_while(isNameByte); !name.empty())
          items.push_back(json::Object{{"label", validText(name) + "="},
                                       {"kind", completionKind(Definition::Parameter)}});
  constexpr int keywordKind = 14;
  if (!isMember && !import)
    for (const char* word : keywords)
      items.push_back(json::Object{{"label", word}, {"kind", keywordKind}});
  // Typing `_` brings more.
  return json::Object{{"isIncomplete", typed.size() == before.size() + isMember},
                      {"items", std::move(items)}};
}

json::Value signatureHelp(const Request& request) {
  const sema::Subject subject = request.document();
  const uint32_t cursor = request.cursor(subject);
  const llvm::StringRef typed = request.source(subject).text().take_front(cursor);
  std::vector<Level> levels = openLevels(typed);
  while (!levels.empty() && levels.back().callee.empty()) levels.pop_back();
  if (levels.empty()) return nullptr;
  const Level& call = levels.back();
  const std::optional<Definition> callee = sema::signatureOf(subject, cursor, call.callee);
  if (!callee) return nullptr;

  json::Array parameters;
  int64_t start = utf16Length(callee->name) + 1;
  for (const std::string& parameter : callee->parameters) {
    const int64_t end = start + utf16Length(parameter);
    parameters.push_back(json::Object{{"label", json::Array{start, end}}});
    start = end + 2;
  }
  json::Array signatures;
  signatures.push_back(json::Object{{"label", signatureText(*callee)},
                                    {"documentation", validText(callee->documentation)},
                                    {"parameters", std::move(parameters)}});
  const size_t active =
      activeParameter(callee->parameters, call.commas, typed.substr(call.argumentStart));
  return json::Object{{"signatures", std::move(signatures)}, {"activeParameter", active}};
}

}  // namespace cutec::lsp
