#include "frontend/diagnostic.h"

#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Unicode.h>

namespace cutec {
namespace {

using Color = llvm::raw_ostream::Colors;

constexpr int tabWidth = 4;
// A longer line is cut down to a window around the span.
constexpr size_t excerptBytes = 160;
constexpr size_t contextBytes = 60;

llvm::StringRef nameOf(Severity severity) {
  return severity == Severity::Error ? "error" : "warning";
}

void printColored(llvm::raw_ostream& out, Color color, const llvm::Twine& text) {
  if (out.has_colors()) out.changeColor(color, true);
  out << text;
  if (out.has_colors()) out.resetColor();
}

// Text as a terminal shows it. Nothing in it can move the cursor or reorder the line.
struct Display {
  void append(llvm::StringRef source) {
    while (!source.empty()) {
      llvm::StringRef character = source.take_front(llvm::getNumBytesForUTF8(source.front()));
      const int columns = llvm::sys::unicode::columnWidthUTF8(character);
      if (character == "\t") {
        const int spaces = tabWidth - width % tabWidth;
        text.append(spaces, ' ');
        width += spaces;
      } else if (columns >= 0) {
        text += character;
        width += columns;
      } else {
        if (columns == llvm::sys::unicode::ErrorInvalidUTF8) character = source.take_front();
        text += "\uFFFD";
        ++width;
      }
      source = source.drop_front(character.size());
    }
  }

  std::string text;
  int width = 0;
};

size_t startOfCharacter(llvm::StringRef line, size_t offset) {
  if (offset >= line.size()) return line.size();
  for (int steps = 0; steps < 3 && offset > 0 && (line[offset] & 0xC0) == 0x80; ++steps) --offset;
  return offset;
}

// Shows the first line of `span`, and underlines the part of the span on it.
void printExcerpt(Span span, const SourceFile& file, char mark, Color color,
                  llvm::raw_ostream& out) {
  const uint32_t number = file.position(span.begin).line;
  const llvm::StringRef line = file.line(number);
  const size_t lineStart = line.data() - file.text().data();
  const size_t begin = std::min(span.begin - lineStart, line.size());
  const bool clipsFront = line.size() > excerptBytes && begin > contextBytes;
  const size_t from = clipsFront ? startOfCharacter(line, begin - contextBytes) : 0;
  const size_t to = startOfCharacter(line, from + excerptBytes);
  const size_t end = std::max(begin, std::min(span.end - lineStart, to));

  Display display;
  if (clipsFront) display.append("...");
  display.append(line.slice(from, begin));
  const int indent = display.width;
  display.append(line.slice(begin, end));
  const int marks = std::max(display.width - indent, 1);
  display.append(line.slice(end, to));
  if (to < line.size()) display.append("...");

  const std::string label = std::to_string(number);
  printColored(out, Color::BLUE, label + " |");
  out << ' ' << display.text << '\n';
  printColored(out, Color::BLUE, std::string(label.size(), ' ') + " |");
  out.indent(indent + 1);
  printColored(out, color, std::string(marks, mark));
  out << '\n';
}

void printEntry(Span span, llvm::StringRef kind, Color color, char mark, const llvm::Twine& text,
                const Sources& sources, llvm::raw_ostream& out) {
  std::string place = "cutec";
  if (span) {
    const auto [line, column] = sources[span.file].position(span.begin);
    place = fmt::format("{}:{}:{}", sources[span.file].path(), line, column);
  }
  printColored(out, Color::SAVEDCOLOR, place + ": ");
  printColored(out, color, kind + ": ");
  out << text << '\n';
  if (span) printExcerpt(span, sources[span.file], mark, color, out);
}

llvm::json::Value jsonText(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

void writePlace(Span span, const Sources& sources, llvm::json::OStream& json) {
  if (!span) return;
  const SourceFile& file = sources[span.file];
  const LineColumn begin = file.position(span.begin);
  const LineColumn end = file.position(span.end);
  json.attribute("path", jsonText(file.path()));
  json.attribute("line", begin.line);
  json.attribute("column", begin.column);
  json.attribute("endLine", end.line);
  json.attribute("endColumn", end.column);
}

}  // namespace

void renderText(const Diagnostic& diagnostic, const Sources& sources, llvm::raw_ostream& out) {
  const Color color = diagnostic.severity == Severity::Error ? Color::RED : Color::MAGENTA;
  // The code stays on the first line, where tools look for it.
  const auto [headline, details] = llvm::StringRef(diagnostic.message).split('\n');
  std::string text = headline.str();
  if (diagnostic.code != DiagnosticCode()) text += fmt::format(" [{}]", diagnostic.code.name());
  if (!details.empty()) text += fmt::format("\n{}", details.rtrim('\n'));
  printEntry(diagnostic.span, nameOf(diagnostic.severity), color, '^', text, sources, out);
  if (!diagnostic.help.empty()) {
    const Span span = diagnostic.span;
    const uint32_t line = span ? sources[span.file].position(span.begin).line : 0;
    out.indent(std::to_string(line).size() + 1);
    printColored(out, Color::CYAN, "= help: ");
    out << diagnostic.help << '\n';
  }
  for (const Label& note : diagnostic.notes) {
    printEntry(note.span, "note", Color::CYAN, '-', note.text, sources, out);
  }
}

void renderJson(const Diagnostic& diagnostic, const Sources& sources, llvm::raw_ostream& out) {
  llvm::json::OStream json(out);
  json.object([&] {
    json.attribute("severity", nameOf(diagnostic.severity));
    json.attribute("code", llvm::StringRef(diagnostic.code.name()));
    json.attribute("message", jsonText(diagnostic.message));
    writePlace(diagnostic.span, sources, json);
    if (!diagnostic.help.empty()) json.attribute("help", jsonText(diagnostic.help));
    json.attributeArray("notes", [&] {
      for (const Label& note : diagnostic.notes) {
        json.object([&] {
          json.attribute("message", jsonText(note.text));
          writePlace(note.span, sources, json);
        });
      }
    });
  });
  out << '\n';
}

}  // namespace cutec
