#include "sema/ptxas_options.h"

#include <llvm/ADT/StringExtras.h>

namespace cutec {
namespace {

using llvm::StringRef;

struct Known {
  StringRef name;
  StringRef abbreviation;
  // Words between bars, or a range of numbers such as "0..3". A flag has none.
  StringRef values;
  // If not, it only chooses what ptxas says, or restates what it does anyway.
  bool isPassed = true;
};

constexpr Known allowed[] = {
    {"opt-level", "O", "0..3"},
    {"maxrregcount", "maxrregcount", "16..256"},
    {"override-directive-values", "override-directive-values"},
    {"register-usage-level", "regUsageLevel", "0..10"},
    {"minnctapersm", "minnctapersm", "1..32"},
    {"allow-expensive-optimizations", "allow-expensive-optimizations", "true|false"},
    {"Ofast-compile", "Ofc", "0|min|mid|max"},
    {"def-load-cache", "dlcm", "ca|cg|cs|cv"},
    {"def-store-cache", "dscm", "wb|cg|cs|wt"},
    {"disable-optimizer-constants", "disable-optimizer-consts"},
    {"dont-merge-basicblocks", "no-bb-merge"},
    {"return-at-end", "ret-end"},
    {"fmad", "fmad", "true", false},
    {"generate-line-info", "lineinfo", "", false},
    {"verbose", "v", "", false},
    {"disable-warnings", "w", "", false},
    {"warn-on-spills", "warn-spills", "", false},
    {"warn-on-local-memory-usage", "warn-lmem-usage", "", false},
    {"warn-on-double-precision-use", "warn-double-usage", "", false},
};

bool takes(const Known& option, StringRef value) {
  const auto [first, last] = option.values.split("..");
  unsigned least = 0, most = 0, number = 0;
  if (first.getAsInteger(10, least) || last.getAsInteger(10, most))
    return llvm::is_contained(llvm::split(option.values, '|'), value);
  return !value.getAsInteger(10, number) && least <= number && number <= most;
}

llvm::Error refuse(StringRef word) {
  llvm::SmallVector<StringRef> names;
  for (const Known& option : allowed)
    if (option.isPassed) names.push_back(option.name);
  return llvm::createStringError(
      "the ptxas option `" + word +
      "` is not supported: cutec passes only those that touch no file and change no result, which "
      "are --" +
      llvm::join(names, ", --"));
}

}  // namespace

llvm::Error addPtxasOptions(StringRef text, PtxasOptions& options) {
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, " \t\n,");
  for (llvm::ArrayRef<StringRef> rest = words; !rest.empty();) {
    const StringRef word = rest.consume_front();
    auto [name, value] = word.ltrim('-').split('=');
    if (name.size() == 2 && name[0] == 'O') {
      value = name.drop_front();
      name = "O";
    }
    const Known* option = llvm::find_if(
        allowed, [&](const Known& each) { return name == each.name || name == each.abbreviation; });
    if (option == std::end(allowed) || !word.starts_with("-")) return refuse(word);
    if (value.empty() && !option->values.empty() && !rest.empty()) value = rest.consume_front();
    if (!takes(*option, value))
      return llvm::createStringError("the ptxas option `--" + option->name + "` takes " +
                                     (option->values.empty() ? "no value" : option->values) +
                                     " here, not '" + value + "'");
    if (option->isPassed) options[option->name.str()] = value;
  }
  return llvm::Error::success();
}

}  // namespace cutec
