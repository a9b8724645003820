// The text of a `.tuned` file, which stdlib/cutec/_table.cute reads.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace cutec::cmd {

struct TableRow {
  std::string key;  // The export, the GPU's architecture and multiprocessors, and the shape.
  std::string configuration;
  std::string comment;
};

// Ends the comment of a row that no GPU has timed.
inline constexpr char simulatedUnit[] = "instructions in the simulator";

// Each row replaces the one with its key, or else is added. All other lines stay. A row from the
// simulator replaces only another such.
std::string updateTable(llvm::StringRef text, const std::vector<TableRow>& rows);

}  // namespace cutec::cmd
