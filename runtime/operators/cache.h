// Files that hold what the compiler has made. A reader sees a whole entry or none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/operators/compiler.h"

namespace cutec::ops {

struct CacheEntry {
  std::string fingerprint;  // Of the compiler that made it.
  std::string result;
  CompilerMessages messages;
  // Each path that the compiler looked for, and what was there.
  std::vector<std::pair<std::string, std::string>> sources;
};

// Nothing if the entry is absent, damaged, or of another key or version.
std::optional<CacheEntry> readEntry(std::string_view key);
// A cache that cannot be written only costs time, so this does not fail.
void writeEntry(std::string_view key, const CacheEntry& entry);

// Appends text with its length, so that no two lists of fields are the same text.
void appendField(std::string& to, std::string_view field);
std::string digest(std::string_view bytes);
std::optional<std::string> readFile(const std::string& path);
bool writeFile(const std::string& path, std::string_view bytes);

}  // namespace cutec::ops
