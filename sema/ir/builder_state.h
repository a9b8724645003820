// What the builder's source files share: its open blocks and its table of numbered ops.
#pragma once

#include "sema/ir/builder.h"
#include "sema/ir/facts.h"

namespace cutec::ir {

// The pure ops of the open blocks, as a hash table that forgets its newest entries first.
class Numbering {
 public:
  size_t size() const { return entries_.size(); }
  void insert(uint32_t hash, Op* op);
  void truncate(size_t size);

  // The newest op that matches, among those inserted since the table had size `floor`.
  template <class Matches>
  Op* find(uint32_t hash, size_t floor, const Matches& matches) const {
    for (uint32_t link = heads_[hash & (heads_.size() - 1)]; link > floor;) {
      const Entry& entry = entries_[link - 1];
      if (entry.hash == hash && matches(*entry.op)) return entry.op;
      link = entry.next;
    }
    return nullptr;
  }

 private:
  // A link is an entry's position plus one, or 0 at the end of a chain.
  struct Entry {
    Op* op;
    uint32_t hash;
    uint32_t next;
  };
  uint32_t& head(uint32_t hash) { return heads_[hash & (heads_.size() - 1)]; }

  std::vector<Entry> entries_;
  std::vector<uint32_t> heads_ = std::vector<uint32_t>(256);
};

struct Builder::State {
  struct Scope {
    Block* block;
    // The table's size when the block was opened.
    size_t numbered;
    // Entries before this are out of reach.
    size_t floor;
  };

  explicit State(Builder& builder) : builder(builder) {}

  void open(Block* block, bool reusesOuterOps);
  Block* current();
  Value* newValue(Type type, const Facts& facts, Block* block, Op* op);
  // Adds the op as it is.
  Op* append(Opcode opcode, llvm::ArrayRef<Value*> operands, Payload&& payload = {});
  Value* addResult(Op* op, Type type, const Facts& facts);
  // Adds a pure op, unless an equal one is in reach.
  Op* number(Opcode opcode, llvm::ArrayRef<Value*> operands, llvm::ArrayRef<Type> results,
             const Facts* facts, Overflow overflow, Payload&& payload);
  Value* pure(Opcode opcode, llvm::ArrayRef<Value*> operands, Type type, Payload&& payload = {}) {
    return number(opcode, operands, type, nullptr, Overflow::Wrap, std::move(payload))->results[0];
  }
  // The same, but a value whose range is one number is a constant.
  Value* pure(Opcode opcode, llvm::ArrayRef<Value*> operands, Type type, const Facts& facts,
              Overflow overflow = Overflow::Wrap, Payload&& payload = {});
  // A result of a region op: the constant that its facts allow, if there is just one.
  Value* regionResult(Op* op, Type type, const Facts& facts);
  // A copy that lasts as long as the builder.
  llvm::ArrayRef<Value*> keep(llvm::ArrayRef<Value*> values);

  // For a lane-wise op on vectors whose lanes are all alike, or all constant: the vector of what
  // `scalarOp` gives. Otherwise null.
  Value* foldLanes(llvm::ArrayRef<Value*> operands,
                   llvm::function_ref<Value*(llvm::ArrayRef<Value*>)> scalarOp);

  Builder& builder;
  std::vector<Scope> scopes;
  Numbering numbering;
  // Takes the ops that are built outside every function. It is never open.
  Block* nowhere = nullptr;
  std::deque<llvm::SmallVector<Value*, 2>> kept;
};

}  // namespace cutec::ir
