#pragma once

#include "runtime/operators/catalogue.h"

namespace cutec::ops {

// An operator for each kernel of the catalogue.
Operators builtinOperators();

// Asks many built-in operators about the same arguments, and makes their common checks only once.
class BuiltinSearch {
 public:
  BuiltinSearch(const RuntimeArguments& args, std::optional<TargetSm> target);

  // False if it is not built in. Otherwise `seconds` is its cost, or empty if it refuses.
  bool ask(const Operator& asked, std::optional<double>& seconds) const;

 private:
  Problem problem_;
  std::optional<TargetSm> target_;
  bool isPossible_ = false;
};

}  // namespace cutec::ops
