// Joins inline PTX that updates the same registers again and again, as wgmma does along K.
// LLVM's time for one statement is quadratic in its tied registers, of which there can be 256.
#pragma once

#include "sema/ir/ir.h"

namespace cutec::codegen {

class AsmChains {
 public:
  explicit AsmChains(const ir::Function& kernel);

  // The op to lower in its place, or null if a later op does its work.
  const ir::Op* replacement(const ir::Op* op) const { return replacements_.lookup_or(op, op); }

 private:
  void joinIn(const ir::Block& block);
  bool feedsOnly(const ir::Op& first, const ir::Op& second) const;

  llvm::DenseMap<const ir::Value*, unsigned> uses_;
  llvm::DenseMap<const ir::Op*, const ir::Op*> replacements_;
  std::deque<ir::Op> joined_;
};

}  // namespace cutec::codegen
