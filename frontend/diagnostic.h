#pragma once

#include <fmt/format.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <string>
#include <vector>

#include "frontend/diagnostic_code.h"
#include "frontend/source.h"

namespace cutec {

enum class Severity : uint8_t { Error, Warning };

struct Label {
  Span span;
  std::string text;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  DiagnosticCode code;
  Span span;
  std::string message;
  // Other places that explain it; each is printed as a `note:` line with its excerpt.
  std::vector<Label> notes;
  // What to write instead.
  std::string help;
};

using Diagnostics = std::vector<Diagnostic>;

inline bool hasErrors(const Diagnostics& diagnostics) {
  return std::ranges::any_of(diagnostics, [](auto& d) { return d.severity == Severity::Error; });
}

// `path:line:col: error: message [code]`, the excerpt, the help, then the notes. It is in colour
// if the stream has colours.
void renderText(const Diagnostic& diagnostic, const Sources& sources, llvm::raw_ostream& out);

// The same data as one line of JSON.
void renderJson(const Diagnostic& diagnostic, const Sources& sources, llvm::raw_ostream& out);

}  // namespace cutec

template <>
struct fmt::formatter<llvm::StringRef> : formatter<std::string_view> {};
