#include "cmd/timing/table.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace cutec::cmd {
namespace {

constexpr char heading[] =
    "# The fastest configurations that `cutec tune` found. Compiling builds them into the "
    "dispatch.\n"
    "# export, GPU, multiprocessors, shape -> configuration";

std::multiset<llvm::StringRef> wordsOf(llvm::StringRef key) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(key, words);
  return {words.begin(), words.end()};
}

bool isSimulated(const TableRow& row) { return row.comment.ends_with(simulatedUnit); }

}  // namespace

std::string updateTable(llvm::StringRef text, const std::vector<TableRow>& rows) {
  text.consume_front("\xEF\xBB\xBF");
  // A line that is no row is all comment.
  std::vector<TableRow> lines;
  for (const llvm::StringRef line :
       llvm::split(text.trim().empty() ? heading : text.rtrim(), '\n')) {
    const auto [code, comment] = line.split('#');
    const auto [key, configuration] = code.split("->");
    lines.push_back(
        key.trim().empty() || !code.contains("->")
            ? TableRow{.comment = line.str()}
            : TableRow{key.trim().str(), configuration.trim().str(), comment.trim().str()});
  }
  for (const TableRow& row : rows) {
    const auto same = llvm::find_if(
        lines, [&](const TableRow& line) { return wordsOf(line.key) == wordsOf(row.key); });
    if (same == lines.end()) {
      lines.push_back(row);
    } else if (!isSimulated(row) || isSimulated(*same)) {
      *same = row;
    }
  }

  size_t keyWidth = 0, configurationWidth = 0;
  for (const TableRow& line : lines) {
    keyWidth = std::max(keyWidth, line.key.size());
    configurationWidth = std::max(configurationWidth, line.configuration.size());
  }
  std::string result;
  for (const TableRow& line : lines) {
    const std::string whole =
        line.key.empty()
            ? line.comment
            : fmt::format("{:{}} -> {:{}}{}{}", line.key, keyWidth, line.configuration,
                          configurationWidth, line.comment.empty() ? "" : "  # ", line.comment);
    result += llvm::StringRef(whole).rtrim().str() + '\n';
  }
  return result;
}

}  // namespace cutec::cmd
