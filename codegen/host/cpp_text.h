// Users' names and strings as C++ text that means nothing more.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringSet.h>

#include <string>
#include <vector>

namespace cutec::codegen {

// Hands out distinct identifiers.
class NameScope {
 public:
  // Its names also differ from those of `outer`.
  explicit NameScope(const NameScope* outer = nullptr) : outer_(outer) {}

  // The identifier nearest to `text` that is free.
  std::string claim(llvm::StringRef text);
  // Those that need no change get the first choice.
  std::vector<std::string> claimAll(llvm::ArrayRef<std::string> texts);

 private:
  bool isFree(llvm::StringRef name) const;

  const NameScope* outer_;
  llvm::StringSet<> names_;
};

// An identifier that can name a namespace at global scope.
std::string namespaceName(llvm::StringRef text);

// A literal of exactly these bytes. After every `width` characters or so, `separator` starts
// another.
std::string stringLiteral(llvm::StringRef bytes, size_t width = SIZE_MAX,
                          llvm::StringRef separator = " ");

// An argument for a std::string_view parameter.
std::string stringArgument(llvm::StringRef bytes);

// Each line of the text after `marker`, which starts a line comment.
std::string comment(llvm::StringRef marker, llvm::StringRef text);

// A docstring without its indentation and surrounding blank lines.
std::string trimDocstring(llvm::StringRef text);

}  // namespace cutec::codegen
