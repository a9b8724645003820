#pragma once

#include "sema/ir/value_table.h"

namespace cutec::ir {

// A set of a function's values that holds all that its members are computed from. What a region
// carries depends on all that flows into it, and on what steers the region.
class Dependencies {
 public:
  // The results of other ops, regions apart, depend on nothing.
  using Follows = bool (*)(const Op&);
  Dependencies(const Function& function, Follows follows);

  void add(llvm::ArrayRef<Value*> values);
  bool contains(const Value* value) const { return members_.lookup(value); }

  // The operands of a plain op; the condition or bounds of a region.
  static llvm::ArrayRef<Value*> inputsOf(const Op& op);

 private:
  // Where a region's result or a block's argument is in its list.
  struct Place {
    const Op* region = nullptr;
    uint32_t position = 0;
  };

  void push(llvm::ArrayRef<Value*> values);
  void pushSources(const Value* value, Place place);

  const Function& function_;
  Follows follows_;
  ValueTable<Place> places_;
  ValueTable<bool> members_;
  std::vector<const Value*> pending_;
};

}  // namespace cutec::ir
