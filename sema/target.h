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
  // The first that has this target, as 90 for PTX 9.0; or 0 if every supported ptxas has it.
  unsigned leastPtxVersion() const;
  // Whether it has what `other` has: every later target does if that has no suffix, the later
  // ones of its family with a suffix if it has `f`, and no other if it has `a`.
  bool covers(Target other) const;
  bool operator==(const Target&) const = default;
};

}  // namespace cutec
