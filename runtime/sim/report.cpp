#include "runtime/sim/report.h"

#include <fstream>

#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

std::string excerpt(const SourcePlace& place) {
  std::ifstream file(place.path);
  std::string line;
  for (uint32_t number = 0; number < place.line; ++number)
    if (!std::getline(file, line)) return "";
  if (line.ends_with('\r')) line.pop_back();
  if (line.empty()) return "";

  const std::string number = text(place.line);
  std::string margin = line.substr(0, place.column ? place.column - 1 : 0);
  for (char& character : margin)
    if (character != '\t') character = ' ';
  return text(number, " | ", line, "\n", std::string(number.size(), ' '), " | ", margin, "^\n");
}

std::string paragraph(const SourcePlace& place, const std::string& message) {
  if (place.line == 0) return text("cutec: ", message, "\n");
  return text(place.path, ":", place.line, ":", place.column, ": ", message, "\n", excerpt(place));
}

}  // namespace

bool Report::repeats(const Report& other) const {
  const auto second = [](const Report& report) {
    return report.notes.empty() ? SourcePlace() : report.notes[0].place;
  };
  const bool isSame = place == other.place && second(*this) == second(other);
  const bool isSwapped = place == second(other) && second(*this) == other.place;
  return code == other.code && isWarning == other.isWarning && (isSame || isSwapped);
}

std::string render(const Report& report) {
  std::string out = paragraph(
      report.place,
      text(report.isWarning ? "warning: " : "error: ", report.message, " [", report.code, "]"));
  for (const Note& note : report.notes) out += paragraph(note.place, "note: " + note.message);
  return out;
}

void append(std::string& out, Dim3 index) {
  out += text("(", index.x, ", ", index.y, ", ", index.z, ")");
}

void append(std::string& out, const ThreadId& thread) {
  out += text("thread ", thread.thread, " of block ", thread.block);
}

}  // namespace cutec::sim
