// Follows the addresses of shared arrays through integers, matrix descriptors and the variables of
// regions, where sema loses them, so that the simulator can see an overrun.
#pragma once

#include "sema/ir/ir.h"

namespace cutec::codegen {

// The arrays that an op is meant to stay within, as `Origin` counts them. Only an MMA has two.
struct Bounds {
  std::array<uint32_t, 2> arrays = {};
  // The program computed the address itself, so it may mean to reach the next field of a struct.
  bool isTraced = false;
  auto operator<=>(const Bounds&) const = default;
};

class ArrayTracer {
 public:
  explicit ArrayTracer(const ir::Function& kernel);

  Bounds boundsOf(const ir::Op& op) const;

 private:
  static constexpr uint32_t unknownArray = ~uint32_t{0};

  // What a value is made from: no address, one in an array, or one in an unknown place.
  struct Source {
    uint32_t array = 0;
    // The sum of the constants that have been added to it.
    uint64_t added = 0;
  };

  Source sourceOf(const ir::Value* value) const;
  uint32_t arrayOf(const ir::Value* value) const;
  uint32_t either(uint32_t a, uint32_t b) const;
  Source sum(Source a, Source b) const;
  Source resultOf(const ir::Op& op) const;
  void flow(llvm::ArrayRef<ir::Value*> from, llvm::ArrayRef<ir::Value*> to);
  void trace(const ir::Block& block);
  const ir::Value* addressIn(const ir::Op& op) const;

  const ir::Function& kernel_;
  llvm::DenseMap<const ir::Value*, Source> sources_;
  bool hasChanged_ = false;
};

}  // namespace cutec::codegen
