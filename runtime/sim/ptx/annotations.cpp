// What cutec says of its PTX in pragmas. codegen/device/line_table.h has their forms.
#include <cstdlib>

#include "runtime/sim/ptx/syntax.h"
#include "runtime/sim/text.h"

namespace cutec::sim::ptx {

std::string Array::describe() const {
  return text("the ", counted(bytes, "byte"), " of ",
              name.empty() ? "its shared array" : text("`", name, "`"));
}

void Module::annotate(const std::vector<std::string>& words) {
  const auto is = [&](std::string_view kind, size_t count) {
    return words.size() == count && words[0] == kind;
  };
  const auto number = [&](size_t index) -> uint32_t {
    return std::strtoul(words[index].c_str(), nullptr, 10);
  };
  if (is("cutec.path", 3)) paths[number(1)] = words[2];
  if (is("cutec.scope", 9))
    scopes["@" + words[1]] = {number(2), words[3],  "@" + words[4],
                              number(5), number(6), {number(7), number(8)}};
  if (is("cutec.array", 12))
    arrays[number(1)] = {
        words[2],  words[3],       number(4),       number(5),
        number(6), number(7) != 0, number(11) != 0, {paths[number(8)], number(9), number(10)}};
  const auto kernel = words.size() == 4 ? functions.find(words[1]) : functions.end();
  if (kernel == functions.end()) return;
  if (is("cutec.parameter", 4)) kernel->second.parameterNames[number(2)] = words[3];
  if (is("cutec.alignment", 4)) kernel->second.parameterAlignments[number(2)] = number(3);
}

const Scope* Module::scopeOf(Loc loc) const {
  const auto file = files.find(loc.file);
  const auto scope = file == files.end() ? scopes.end() : scopes.find(file->second);
  return scope == scopes.end() ? nullptr : &scope->second;
}

SourcePlace Module::placeIn(const Scope& scope, uint32_t line, uint32_t column) const {
  const auto path = paths.find(scope.path);
  return path == paths.end() ? SourcePlace() : SourcePlace{path->second, line, column};
}

SourcePlace Module::place(Loc loc) const {
  const auto file = files.find(loc.file);
  if (file == files.end() || loc.line == 0) return {};
  const uint32_t column = std::max(loc.column, 1U);
  const Scope* scope = scopeOf(loc);
  return scope ? placeIn(*scope, loc.line, column) : SourcePlace{file->second, loc.line, column};
}

std::vector<Call> Module::callsOf(Loc loc) const {
  std::vector<Call> calls;
  for (const Scope* scope = scopeOf(loc); scope && calls.size() < scopes.size();) {
    const auto caller = scopes.find(scope->caller);
    if (caller == scopes.end()) break;
    calls.push_back({scope->function, placeIn(caller->second, scope->line, scope->column)});
    scope = &caller->second;
  }
  return calls;
}

Arrays Module::arraysOf(Loc loc) const {
  const Scope* scope = loc.isExact ? scopeOf(loc) : nullptr;
  Arrays found = {};
  for (size_t i = 0; scope && i < found.size(); ++i)
    if (const auto array = arrays.find(scope->arrays[i]); array != arrays.end())
      found[i] = &array->second;
  return found;
}

}  // namespace cutec::sim::ptx
