#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>

namespace cutec {

// A GPU architecture, such as sm_90a.
struct Target {
  unsigned sm = 90;
  char suffix = 'a';  // 'a' for this architecture only, 'f' for its family, or 0.

  // Null unless it is one of `all()`.
  static std::optional<Target> parse(llvm::StringRef name);
  static llvm::ArrayRef<Target> all();
  std::string name() const;
  bool operator==(const Target&) const = default;
};

}  // namespace cutec
