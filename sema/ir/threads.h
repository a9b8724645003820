// Works out how a kernel's values differ between the threads of a block, by computing them.
#pragma once

#include <array>
#include <map>

#include "sema/ir/ir.h"

namespace cutec::ir {

inline constexpr unsigned warpSize = 32;

// What the library has said about a value that the IR cannot explain.
struct ThreadRole {
  enum Form : uint8_t { X, Y, Z, Lane, CopyOf } form;
  const Value* source = nullptr;
};
using ThreadRoles = llvm::DenseMap<const Value*, ThreadRole>;

struct Spread {
  enum Form : uint8_t {
    Known,    // `bits` has its value in each thread.
    Uniform,  // The same in every thread.
    ByWarp,   // The same within a warp.
    ByLane,   // It depends on the lane, in a way that run-time values decide.
    Opaque,   // It comes from memory, a region or an instruction.
  } form = Opaque;
  std::vector<uint64_t> bits;

  bool variesByLane() const;
  bool variesByWarp() const;
};

class ThreadAnalysis {
 public:
  ThreadAnalysis(const Function& kernel, std::array<uint32_t, 3> block, const ThreadRoles& roles)
      : kernel_(kernel), block_(block), roles_(roles) {}

  size_t threads() const { return size_t{block_[0]} * block_[1] * block_[2]; }
  const Spread& of(const Value* value, unsigned depth = 0);

 private:
  Spread compute(const Value* value, unsigned depth);
  Spread index(ThreadRole::Form axis) const;

  const Function& kernel_;
  std::array<uint32_t, 3> block_;
  const ThreadRoles& roles_;
  std::map<const Value*, Spread> known_;
};

}  // namespace cutec::ir
