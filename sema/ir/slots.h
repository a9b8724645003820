// Turns stack slots into values while a function is replayed.
#pragma once

#include "sema/ir/finish.h"
#include "sema/ir/value_table.h"

namespace cutec::ir {

// A slot is promoted if it is only loaded and stored, within its bounds and at constant offsets.
// Its contents are tracked in granules, each as wide as the narrowest element that is accessed.
// What has not been stored reads as zero, or for the simulator as a value that it knows to be
// unwritten.
class Slots {
 public:
  // A part of a slot that a region carries as one value.
  struct Cell {
    uint32_t slot;
    uint32_t offset;  // In bytes.
    Type type;
  };
  // A granule: its position among those of a value, or of no value.
  using Piece = Lane;

  Slots(const Function& function, Builder& builder);

  bool any() const;
  // Whether the value points into a promoted slot.
  bool owns(const Value* pointer) const;
  // The place that an access of this type through an owned pointer reaches.
  Cell cell(const Value* pointer, Type type) const;
  // What the region writes, of the slots made outside it.
  llvm::ArrayRef<Cell> writtenBy(const Op& region);

  void clear(const Value* slotPointer);
  Value* read(const Cell& cell);
  void write(const Cell& cell, Value* value);
  std::vector<Piece> save(llvm::ArrayRef<Cell> cells);
  void restore(llvm::ArrayRef<Cell> cells, llvm::ArrayRef<Piece> saved);

 private:
  struct Slot {
    const Op* op = nullptr;
    uint64_t bytes = 0;
    bool promoted = true;
    std::optional<DType> granule;
    uint64_t offsetBits = 0;  // The union of the bits of every access's offset.
    std::vector<Piece> pieces;
  };
  struct Address {
    uint32_t slot = 0;  // 0 is no slot.
    uint64_t offset = 0;
  };
  struct Region {
    size_t firstStore;
    size_t endStore;
    size_t outerSlots;
    std::optional<std::vector<Cell>> cells;
  };

  void survey(const Block& block);
  void survey(const Op& op);
  void escape(llvm::ArrayRef<Value*> values);
  void noteAccess(Address address, Type type);
  void noteStore(Address address, const Value* value);
  void appendCells(llvm::ArrayRef<Cell> stores, std::vector<Cell>& cells) const;
  llvm::MutableArrayRef<Piece> piecesOf(const Cell& cell);
  Lane assemble(llvm::ArrayRef<Piece> pieces, DType element, const Slot& slot);
  Value* unwritten(DType element, const Slot& slot);

  Builder& builder_;
  bool isKernel_;
  std::vector<Slot> slots_;
  ValueTable<Address> addresses_;
  std::vector<Cell> stores_;
  llvm::DenseMap<const Op*, Region> regions_;
};

// Drops each store, in a branch, of what was read outside a slot. CuTe DSL's kernels store nothing
// there, and some loop too far and rely on it. The value is undefined, so the old one serves as
// well.
void dropStrayCopies(const Function& function, FinishWarnings& warnings);

// Throws FinishError for a load or store that is sure to lie outside its slot. LLVM would take the
// code around it for dead.
void refuseStrayAccesses(const Function& function);

// The same under any branch, for a place in the source whose every access is outside its slot. No
// run-time guard makes that right.
void refuseAlwaysStray(const Function& function);

}  // namespace cutec::ir
