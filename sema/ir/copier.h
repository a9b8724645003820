#pragma once

#include "sema/ir/rebuild.h"
#include "sema/ir/value_table.h"

namespace cutec::ir {

// Copies ops, with their regions and facts, to where a builder stands.
class Copier {
 public:
  // Whether to copy an op other than an If or a For. A While is copied or left out whole. Zeros
  // stand for the results of what is left out.
  using Filter = llvm::function_ref<bool(const Op&)>;
  Copier(Builder& builder, Filter keeps) : builder_(builder), keeps_(keeps) {}

  // What stands for a value: itself, if it is from outside all that was copied.
  Value* get(Value* old) const;
  Values get(llvm::ArrayRef<Value*> olds) const;
  void set(llvm::ArrayRef<Value*> olds, llvm::ArrayRef<Value*> news);

  void copy(const Op& op);
  // Copies the block's ops for these arguments, and returns its yields.
  Values inlineBlock(const Block& block, llvm::ArrayRef<Value*> arguments = {});

 private:
  Block* copyBlock(const Block& old);
  Values copyRegion(const Op& op);

  Builder& builder_;
  Filter keeps_;
  bool isInWhile_ = false;
  ValueTable<Value*> values_;
};

Value* zeroOf(Builder& builder, Type type);

}  // namespace cutec::ir
