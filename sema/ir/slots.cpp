#include "sema/ir/slots.h"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

#include "sema/ir/facts.h"
#include "sema/ir/finish.h"

namespace cutec::ir {
namespace {

// Far more than a thread has registers for.
constexpr uint64_t largestSlot = 1 << 16;

uint32_t bytesOf(Type type) { return byteWidth(type.element) * std::max(type.lanes, 1U); }

Type typeOfSize(DType element, uint32_t bytes) {
  const uint32_t lanes = bytes / byteWidth(element);
  return {element, lanes == 1 ? 0 : lanes};
}

// Where a pointer may be: its distance in bytes from the start of a slot of at most `bytes`.
struct Position {
  Wide least, greatest;
  uint64_t bytes;
};

std::optional<Position> positionOf(const Value* pointer, int choices = 4) {
  Wide least = 0, greatest = 0;
  const Op* op = pointer->op;
  for (; op && pointer->type.isPointer(); pointer = op->operands[0], op = pointer->op) {
    if (op->opcode == Opcode::Assume || op->opcode == Opcode::Cast) continue;
    if (op->opcode != Opcode::Offset) break;
    const Value* index = op->operands[1];
    const int64_t scale = op->get<int64_t>();
    // Addresses wrap round, so a huge step may be a small one backwards.
    const Wide exact = static_cast<int64_t>(index->bits * scale);
    const Wide first = index->isConstant() ? exact : multiply(index->facts.min, scale);
    const Wide last = index->isConstant() ? exact : multiply(index->facts.max, scale);
    least += std::min(first, last);
    greatest += std::max(first, last);
    if (least == greatest) least = greatest = static_cast<int64_t>(least);
    if (least < INT64_MIN || greatest > INT64_MAX) return std::nullopt;
  }
  if (!op || !pointer->type.isPointer()) return std::nullopt;
  if (op->opcode == Opcode::StackSlot)
    return Position{least, greatest, op->get<Allocation>().bytes};
  if (choices == 0 || (op->opcode != Opcode::Select && op->opcode != Opcode::If))
    return std::nullopt;
  const auto i = llvm::find(op->results, pointer) - op->results.begin();
  const auto arm = [&](size_t which) {
    return positionOf(op->blocks.empty() ? op->operands[1 + which] : op->blocks[which]->yields[i],
                      choices - 1);
  };
  const std::optional<Position> a = arm(0), b = arm(1);
  if (!a || !b) return std::nullopt;
  return Position{least + std::min(a->least, b->least),
                  greatest + std::max(a->greatest, b->greatest), std::max(a->bytes, b->bytes)};
}

uint32_t accessedBytes(const Op& op) {
  return bytesOf((op.opcode == Opcode::Load ? op.results[0] : op.operands[1])->type);
}

// Where a load or store is, if that is sure to be outside its slot.
std::optional<Position> strayPosition(const Op& op) {
  if (op.opcode != Opcode::Load && op.opcode != Opcode::Store) return std::nullopt;
  const Space space = op.operands[0]->type.space;
  if (space != Space::Register && space != Space::Generic) return std::nullopt;
  const std::optional<Position> at = positionOf(op.operands[0]);
  if (!at || (at->greatest >= 0 && at->least + accessedBytes(op) <= at->bytes)) return std::nullopt;
  return at;
}

void refuseIfStray(const Op& op) {
  const std::optional<Position> at = strayPosition(op);
  if (!at) return;
  throw FinishError{op.span,
                    fmt::format("this {} {} bytes at byte {} of a register tensor that has {}",
                                op.opcode == Opcode::Load ? "reads" : "writes", accessedBytes(op),
                                at->greatest < 0 ? at->greatest : at->least, at->bytes),
                    "invalid-argument"};
}

}  // namespace

void dropStrayCopies(const Function& function, FinishWarnings& warnings) {
  const auto isStrayCopy = [&](const Op* op) {
    const Op* source = op->opcode == Opcode::Store ? op->operands[1]->op : nullptr;
    if (!source || !strayPosition(*source)) return false;
    warnings.push_back({source->span,
                        "in some iterations this reads outside a register tensor, so those store "
                        "nothing",
                        "stray-copy"});
    return true;
  };
  walk(*function.body, [&](const Op& op) {
    if (op.opcode != Opcode::If) return;
    for (Block* arm : op.blocks) llvm::erase_if(arm->ops, isStrayCopy);
  });
}

void refuseStrayAccesses(const Function& function) { walk(*function.body, refuseIfStray); }

void refuseAlwaysStray(const Function& function) {
  // By place in the source: its first access, or null if any may be in range.
  llvm::MapVector<std::pair<FileId, uint32_t>, const Op*> places;
  const auto visit = [&](auto& self, const Block& block) -> void {
    for (const Op* op : block.ops) {
      const Value* condition = op->opcode == Opcode::If ? op->operands[0] : nullptr;
      for (const auto [index, inner] : llvm::enumerate(op->blocks))
        if (!condition || !condition->isConstant() || condition->bits != index) self(self, *inner);
      const bool isAccess = op->opcode == Opcode::Load || op->opcode == Opcode::Store;
      if (!isAccess || op->operands[0]->type.space != Space::Register) continue;
      const Op*& first = places.try_emplace({op->span.file, op->span.begin}, op).first->second;
      if (first && !strayPosition(*op)) first = nullptr;
    }
  };
  visit(visit, *function.body);
  for (const auto& [place, op] : places)
    if (op) refuseIfStray(*op);
}

Slots::Slots(const Function& function, Builder& builder)
    : builder_(builder), isKernel_(function.isKernel), slots_(1) {
  slots_[0].promoted = false;
  survey(*function.body);
  for (Slot& slot : slots_) {
    if (!slot.promoted || !slot.granule) continue;
    slot.promoted = slot.offsetBits % byteWidth(*slot.granule) == 0;
    slot.pieces.resize(slot.bytes / byteWidth(*slot.granule));
  }
}

void Slots::survey(const Block& block) {
  for (const Op* op : block.ops) survey(*op);
  escape(block.yields);
}

void Slots::survey(const Op& op) {
  const bool isRegister = !op.operands.empty() && op.operands[0]->type.space == Space::Register;
  const Address address = isRegister ? addresses_.lookup(op.operands[0]) : Address();
  if (op.opcode == Opcode::StackSlot) {
    addresses_[op.results[0]].slot = slots_.size();
    const uint64_t bytes = op.get<Allocation>().bytes;
    slots_.push_back({.op = &op, .bytes = bytes, .promoted = bytes <= largestSlot});
  } else if (address.slot && op.opcode == Opcode::Assume) {
    addresses_[op.results[0]] = address;
  } else if (address.slot && op.opcode == Opcode::Offset && op.operands[1]->isConstant()) {
    addresses_[op.results[0]] = {address.slot,
                                 address.offset + op.operands[1]->bits * op.get<int64_t>()};
  } else if (address.slot && op.opcode == Opcode::Load) {
    noteAccess(address, op.results[0]->type);
  } else if (address.slot && op.opcode == Opcode::Store) {
    noteAccess(address, op.operands[1]->type);
    noteStore(address, op.operands[1]);
    escape(op.operands[1]);
  } else {
    escape(op.operands);
  }

  if (op.blocks.empty()) return;
  Region region{.firstStore = stores_.size(), .outerSlots = slots_.size()};
  for (const Block* inner : op.blocks) survey(*inner);
  region.endStore = stores_.size();
  if (region.endStore != region.firstStore) regions_[&op] = region;
}

void Slots::escape(llvm::ArrayRef<Value*> values) {
  for (const Value* value : values) {
    if (value->type.space == Space::Register)
      slots_[addresses_.lookup(value).slot].promoted = false;
  }
}

void Slots::noteAccess(Address address, Type type) {
  Slot& slot = slots_[address.slot];
  const DType earlier = slot.granule.value_or(type.element);
  // Reading as another type needs vectors, which an entry lacks.
  const bool canMix = isKernel_ && earlier != DType::Bool && type.element != DType::Bool;
  slot.promoted &= !type.isPointer() && (earlier == type.element || canMix) &&
                   address.offset <= slot.bytes && bytesOf(type) <= slot.bytes - address.offset;
  slot.granule = byteWidth(type.element) < byteWidth(earlier) ? type.element : earlier;
  slot.offsetBits |= address.offset;
}

// A vector that is put together from whole registers is carried as those parts.
void Slots::noteStore(Address address, const Value* value) {
  auto offset = static_cast<uint32_t>(address.offset);
  const auto fillsRegisters = [](const Value* part) { return bytesOf(part->type) % 4 == 0; };
  const Op* op = value->op;
  if (!op || op->opcode != Opcode::Concat || !llvm::all_of(op->operands, fillsRegisters)) {
    stores_.push_back({address.slot, offset, value->type});
    return;
  }
  for (const Value* part : op->operands) {
    stores_.push_back({address.slot, offset, part->type});
    offset += bytesOf(part->type);
  }
}

bool Slots::any() const { return llvm::any_of(slots_, std::mem_fn(&Slot::promoted)); }

bool Slots::owns(const Value* pointer) const {
  return pointer->type.space == Space::Register && slots_[addresses_.lookup(pointer).slot].promoted;
}

Slots::Cell Slots::cell(const Value* pointer, Type type) const {
  const Address address = addresses_.lookup(pointer);
  return {address.slot, static_cast<uint32_t>(address.offset), type};
}

llvm::ArrayRef<Slots::Cell> Slots::writtenBy(const Op& op) {
  const auto found = regions_.find(&op);
  if (found == regions_.end()) return {};
  Region& region = found->second;
  if (region.cells) return *region.cells;

  std::vector<Cell> stores;
  for (size_t i = region.firstStore; i < region.endStore; ++i) {
    const Cell& store = stores_[i];
    if (store.slot < region.outerSlots && slots_[store.slot].promoted) stores.push_back(store);
  }
  const auto key = [](const Cell& cell) {
    return std::tuple(cell.slot, cell.offset, cell.type.element, cell.type.lanes);
  };
  std::ranges::sort(stores, {}, key);
  stores.erase(std::ranges::unique(stores, {}, key).begin(), stores.end());

  region.cells.emplace();
  for (llvm::ArrayRef<Cell> rest = stores; !rest.empty();) {
    const auto same = rest.take_while([&](const Cell& cell) { return cell.slot == rest[0].slot; });
    appendCells(same, *region.cells);
    rest = rest.drop_front(same.size());
  }
  return *region.cells;
}

// Cuts one slot's stores, which are in order, wherever one of them begins or ends.
void Slots::appendCells(llvm::ArrayRef<Cell> stores, std::vector<Cell>& cells) const {
  std::vector<uint32_t> cuts;
  for (const Cell& store : stores) {
    cuts.insert(cuts.end(), {store.offset, store.offset + bytesOf(store.type)});
  }
  std::ranges::sort(cuts);
  auto cut = cuts.begin();
  uint32_t done = 0;
  for (const Cell& store : stores) {
    done = std::max(done, store.offset);
    while (done < store.offset + bytesOf(store.type)) {
      while (*cut <= done) ++cut;
      const uint32_t bytes = *cut - done;
      const bool isWhole = (bytes | (done - store.offset)) % byteWidth(store.type.element) == 0;
      const DType element = isWhole ? store.type.element : *slots_[store.slot].granule;
      cells.push_back({store.slot, done, typeOfSize(element, bytes)});
      done = *cut;
    }
  }
}

llvm::MutableArrayRef<Slots::Piece> Slots::piecesOf(const Cell& cell) {
  Slot& slot = slots_[cell.slot];
  const int width = byteWidth(*slot.granule);
  return llvm::MutableArrayRef(slot.pieces).slice(cell.offset / width, bytesOf(cell.type) / width);
}

void Slots::clear(const Value* slotPointer) {
  std::ranges::fill(slots_[addresses_.lookup(slotPointer).slot].pieces, Piece());
}

Value* Slots::unwritten(DType element, const Slot& slot) {
  if (!isKernel_ || !builder_.module().forSimulator) return builder_.constant(element, 0);
  const llvm::SaveAndRestore span(builder_.span, slot.op->span);
  const llvm::SaveAndRestore origin(builder_.origin, slot.op->origin);
  const Intrinsic marker{unwrittenName.str(), {{"place", int64_t{slot.op->span.begin}}}, Effects()};
  return builder_.add(Opcode::Intrinsic, {}, Type(element), marker)[0];
}

// The element that the pieces make up.
Lane Slots::assemble(llvm::ArrayRef<Piece> pieces, DType element, const Slot& slot) {
  const auto count = static_cast<uint32_t>(pieces.size());
  const auto [source, start] = pieces[0];
  bool isRun = start % count == 0;
  for (uint32_t i = 1; i < count; ++i) isRun &= pieces[i] == Piece{source, source ? start + i : 0};
  if (isRun && !source) return {unwritten(element, slot), 0};
  if (isRun && source->type.element == element) return {source, start / count};
  if (isRun && bytesOf(source->type) % byteWidth(element) == 0) {
    return Lane::of(builder_.bitcast(source, typeOfSize(element, bytesOf(source->type))),
                    start / count);
  }
  llvm::SmallVector<Lane, 8> parts;
  for (const Piece& piece : pieces) parts.push_back(assemble(piece, *slot.granule, slot));
  return Lane::of(builder_.bitcast(builder_.gather(parts), element), 0);
}

Value* Slots::read(const Cell& cell) {
  const DType granule = *slots_[cell.slot].granule;
  const size_t count = byteWidth(cell.type.element) / byteWidth(granule);
  llvm::SmallVector<Lane, 16> lanes;
  for (llvm::ArrayRef<Piece> rest = piecesOf(cell); !rest.empty(); rest = rest.drop_front(count)) {
    lanes.push_back(assemble(rest.take_front(count), cell.type.element, slots_[cell.slot]));
  }
  return cell.type.isVector() ? builder_.gather(lanes) : builder_.scalar(lanes[0]);
}

void Slots::write(const Cell& cell, Value* value) {
  const llvm::MutableArrayRef<Piece> pieces = piecesOf(cell);
  const uint32_t count = pieces.size() / std::max(cell.type.lanes, 1U);
  for (uint32_t first = 0; first < pieces.size(); first += count) {
    const Lane lane = Lane::of(value, first / count);
    for (uint32_t i = 0; i < count; ++i) pieces[first + i] = {lane.source, lane.index * count + i};
  }
}

std::vector<Slots::Piece> Slots::save(llvm::ArrayRef<Cell> cells) {
  std::vector<Piece> saved;
  for (const Cell& cell : cells) llvm::append_range(saved, piecesOf(cell));
  return saved;
}

void Slots::restore(llvm::ArrayRef<Cell> cells, llvm::ArrayRef<Piece> saved) {
  for (const Cell& cell : cells) {
    for (Piece& piece : piecesOf(cell)) piece = saved.consume_front();
  }
}

}  // namespace cutec::ir
