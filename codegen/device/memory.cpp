#include "codegen/device/memory.h"

#include <fmt/args.h>
#include <llvm/ADT/StringExtras.h>

namespace cutec::codegen {
namespace {

using mlir::Value;

constexpr uint64_t sharedAlignment = 1024;
// vprintf ignores any more.
constexpr size_t maxPrintArguments = 32;

Value advance(Emitter& emit, Value pointer, Value index, uint64_t scale) {
  constexpr int32_t dynamicIndex = INT32_MIN;
  constexpr int32_t noSignedWrap = 2;
  // Constant parts are added last, so the address before them may be out of range. Only global
  // memory lies far enough from 0 for that never to wrap.
  const bool isGlobal = pointer.getType() == emit.type(ir::Type::pointer(ir::Space::Global));
  return emit.value("llvm.getelementptr", {pointer, index}, pointer.getType(),
                    {{"elem_type", mlir::TypeAttr::get(emit.bytesType(scale))},
                     {"noWrapFlags", emit.builder.getI32IntegerAttr(isGlobal ? noSignedWrap : 0)},
                     {"rawConstantIndices", emit.builder.getDenseI32ArrayAttr(dynamicIndex)}});
}

Value advance(Emitter& emit, Value pointer, uint64_t bytes) {
  return bytes ? advance(emit, pointer, emit.integer(emit.integerType(64), bytes), 1) : pointer;
}

mlir::NamedAttribute aligned(Emitter& emit, uint64_t alignment) {
  return {"alignment", emit.builder.getI64IntegerAttr(static_cast<int64_t>(alignment))};
}

ir::Type storedType(ir::Type type) {
  return type.element == DType::Bool ? type.withElement(DType::U8) : type;
}

// One access that is part of a load or store.
struct Piece {
  ir::Type type;
  uint32_t firstLane;
  uint64_t offset;
  uint64_t alignment;
};

// Pieces have a power of two of lanes, or LLVM would read past the end to round them up. In a stack
// slot each fills one register, so that LLVM splits the slot into registers and not into vectors.
llvm::SmallVector<Piece> piecesOf(const ir::Value& pointer, ir::Type type) {
  const uint64_t alignment = alignmentOf(pointer.facts);
  if (!type.isVector()) return {{type, 0, 0, alignment}};
  const uint32_t laneBytes = byteWidth(type.element);
  const uint32_t mostLanes =
      pointer.type.space == ir::Space::Register ? std::max(4 / laneBytes, 1U) : type.lanes;
  llvm::SmallVector<Piece> pieces;
  for (uint32_t first = 0; first < type.lanes;) {
    const uint32_t lanes = llvm::bit_floor(std::min(type.lanes - first, mostLanes));
    const uint64_t offset = uint64_t{first} * laneBytes;
    pieces.push_back({ir::Type(type.element, lanes == 1 ? 0 : lanes), first, offset,
                      llvm::MinAlign(alignment, offset)});
    first += lanes;
  }
  return pieces;
}

// How much of a printf format holds whole conversions that take `limit` arguments at most, and how
// many they take.
std::pair<size_t, size_t> formatPrefix(llvm::StringRef format, size_t limit) {
  size_t taken = 0;
  for (size_t start = format.find('%'); start != llvm::StringRef::npos;) {
    const size_t last = format.find_first_not_of("-+ #.*0123456789hl", start + 1);
    if (last == llvm::StringRef::npos) break;
    const size_t count = format.slice(start, last).count('*') + (format[last] == '%' ? 0 : 1);
    if (taken > 0 && taken + count > limit) return {start, taken};
    taken += count;
    start = format.find('%', last + 1);
  }
  return {format.size(), taken};
}

}  // namespace

uint64_t alignmentOf(const ir::Facts& facts) {
  return llvm::MinAlign(facts.divisor, sharedAlignment);
}

Value sharedBase(Emitter& emit) {
  // No kernel can have a `$` in its name.
  const Value symbol = emit.global(
      "cutec$shared", ir::Space::Shared, 0,
      {aligned(emit, sharedAlignment), {"linkage", emit.attribute("#llvm.linkage<external>")}});
  // LLVM would take the address afresh in each block. From sm_90 on, ptxas builds it from a slow
  // special register, and would then do so in every iteration of a main loop.
  return emit.inlinePtx("mov.u32 $0, $1;", "=r,r", symbol, symbol.getType(), /*pure=*/true);
}

Value lowerShared(Emitter& emit, Value base, const ir::Allocation& allocation) {
  return advance(emit, base, allocation.offset);
}

Value lowerOffset(Emitter& emit, const ir::Op& op, Value pointer, Value index) {
  const mlir::Type indexType = emit.integerType(bitsOf(op.operands[0]->type));
  index = emit.resizeInteger(index, indexType, isSigned(op.operands[1]->type.element));
  const int64_t scale = op.get<int64_t>();
  if (scale > 0 && scale <= INT32_MAX) return advance(emit, pointer, index, scale);
  const Value bytes = emit.binary("arith.muli", index, emit.integer(indexType, scale));
  return advance(emit, pointer, bytes, 1);
}

Value lowerLoad(Emitter& emit, const ir::Op& op, Value pointer) {
  const ir::Type type = op.results[0]->type;
  llvm::SmallVector<Value> parts;
  for (const Piece& piece : piecesOf(*op.operands[0], storedType(type))) {
    parts.push_back(emit.value("llvm.load", advance(emit, pointer, piece.offset),
                               emit.type(piece.type), aligned(emit, piece.alignment)));
  }
  const Value stored = type.isVector() ? emit.concat(parts) : parts.front();
  if (type.element != DType::Bool) return stored;
  return emit.compare(IntegerTest::Ne, stored, emit.integer(stored.getType(), 0));
}

void lowerStore(Emitter& emit, const ir::Op& op, Value pointer, Value value) {
  const ir::Type type = op.operands[1]->type;
  if (type.element == DType::Bool)
    value = emit.resizeInteger(value, emit.type(storedType(type)), false);
  for (const Piece& piece : piecesOf(*op.operands[0], storedType(type))) {
    Value part = value;
    if (piece.type.isVector()) {
      part = emit.slice(value, piece.firstLane, piece.type.lanes);
    } else if (type.isVector()) {
      part = emit.lane(value, piece.firstLane);
    }
    emit.create("llvm.store", {part, advance(emit, pointer, piece.offset)}, {},
                aligned(emit, piece.alignment));
  }
}

Value lowerUnwritten(Emitter& emit, const ir::Op& op, bool forSimulator) {
  const ir::Type type = op.results[0]->type;
  const mlir::Type word = emit.integerType(64);
  // The place keeps LLVM from merging those of different tensors.
  const Value bits =
      forSimulator
          ? emit.inlinePtx(fmt::format("{} $0, {};", ir::unwrittenName.str(), op.span.begin), "=l",
                           {}, word, /*pure=*/true)
          : emit.integer(word, 0);
  return emit.bitcast(emit.resizeInteger(bits, emit.integerType(bitsOf(type)), false),
                      emit.type(type));
}

void Printer::lower(const ir::Op& op, Emitter::Values operands) {
  llvm::StringRef format = op.get<std::string>();
  llvm::ArrayRef<ir::Value*> arguments = op.operands;
  while (!format.empty()) {
    const auto [length, count] = formatPrefix(format, maxPrintArguments);
    call("vprintf", format.take_front(length), arguments.take_front(count),
         operands.take_front(count));
    format = format.drop_front(length);
    arguments = arguments.drop_front(count);
    operands = operands.drop_front(count);
  }
}

void Printer::lowerCheck(const ir::Op& op, Emitter::Values operands) {
  const auto arguments = llvm::ArrayRef(op.operands).drop_front();
  fmt::dynamic_format_arg_store<fmt::format_context> conversions;
  for (const ir::Value* argument : arguments) {
    conversions.push_back(fmt::format("%{}{}", bitsOf(argument->type) == 64 ? "ll" : "",
                                      isSigned(argument->type.element) ? 'd' : 'u'));
  }
  const std::string message = llvm::join(llvm::split(op.get<std::string>(), '%'), "%%");
  mlir::Operation* branch = emit_.create("scf.if", operands[0], {}, {}, 2);
  const mlir::OpBuilder::InsertionGuard guard(emit_.builder);
  for (const bool fails : {false, true}) {
    emit_.builder.createBlock(&branch->getRegion(fails));
    if (fails)
      call("cutec_check_failed", fmt::vformat(message, conversions), arguments,
           operands.drop_front());
    emit_.create("scf.yield", {}, {});
  }
}

void Printer::call(llvm::StringRef function, llvm::StringRef format,
                   llvm::ArrayRef<ir::Value*> arguments, Emitter::Values values) {
  if (!buffer_) buffer_ = emit_.stackSlot(maxPrintArguments * 8, 8);
  uint64_t offset = 0;
  for (auto [argument, value] : llvm::zip(arguments, values)) {
    const Value stored = argument->type.isPointer()
                             ? emit_.value("llvm.ptrtoint", value, emit_.integerType(64))
                             : value;
    const uint64_t bytes = byteWidth(argument->type.element);
    offset = llvm::alignTo(offset, bytes);
    emit_.create("llvm.store", {stored, advance(emit_, buffer_, offset)}, {},
                 aligned(emit_, bytes));
    offset += bytes;
  }

  const size_t number = formats_.try_emplace(format, formats_.size()).first->second;
  const Value text =
      emit_.global("cutec$format" + std::to_string(number), ir::Space::Global, format.size() + 1,
                   {{"constant", emit_.builder.getUnitAttr()},
                    {"linkage", emit_.attribute("#llvm.linkage<internal>")},
                    {"value", emit_.builder.getStringAttr(format.str() + '\0')}});
  emit_.callExternal(function,
                     {emit_.value("llvm.addrspacecast", text, buffer_.getType()), buffer_},
                     emit_.integerType(32));
}

}  // namespace cutec::codegen
