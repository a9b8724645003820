#include "codegen/device/array_tracer.h"

#include <llvm/ADT/StringExtras.h>

namespace cutec::codegen {
namespace {

using ir::Opcode;

llvm::StringRef codeOf(const ir::Op& op) {
  if (op.opcode == Opcode::Asm) return op.get<ir::Asm>().text;
  return op.opcode == Opcode::Intrinsic ? llvm::StringRef(op.get<ir::Intrinsic>().name) : "";
}

// Whether its result is its first operand, as another kind of address.
bool convertsAddress(const ir::Op& op) {
  const llvm::StringRef code = codeOf(op).trim();
  return op.results.size() == 1 && !op.operands.empty() && code.count(';') <= 1 &&
         (code.contains("mapa") || code.starts_with("cvta.") || code.starts_with("mov.b64"));
}

// The user's own PTX may take its descriptors in any order.
bool takesDescriptors(const ir::Op& op) {
  const llvm::StringRef code = codeOf(op);
  return (code.contains("wgmma.mma_async") || code.contains("tcgen05.mma.") ||
          code.contains("tcgen05.cp")) &&
         !ir::effectsOf(op).any(ir::Effects::Undeclared);
}

// What each `[…]` of inline PTX starts with, or null if that is no operand.
llvm::SmallVector<const ir::Value*> bracketed(const ir::Op& op) {
  llvm::SmallVector<const ir::Value*> found;
  for (llvm::StringRef rest : llvm::drop_begin(llvm::split(codeOf(op), '['))) {
    size_t number = 0;
    const bool isOperand = rest.consume_front("$") && !rest.consumeInteger(10, number) &&
                           number - op.results.size() < op.operands.size();
    found.push_back(isOperand ? op.operands[number - op.results.size()] : nullptr);
  }
  return found;
}

}  // namespace

ArrayTracer::ArrayTracer(const ir::Function& kernel) : kernel_(kernel) {
  for (hasChanged_ = !kernel.arrays.empty(); std::exchange(hasChanged_, false);)
    trace(*kernel.body);
}

ArrayTracer::Source ArrayTracer::sourceOf(const ir::Value* value) const {
  if (value->isConstant()) return {0, value->bits};
  if (value->array) return {value->array};
  const Source source = sources_.lookup(value);
  return !source.array && value->type.isPointer() ? Source{unknownArray} : source;
}

uint32_t ArrayTracer::arrayOf(const ir::Value* value) const {
  const uint32_t array = value ? sourceOf(value).array : 0;
  return array == unknownArray ? 0 : array;
}

uint32_t ArrayTracer::either(uint32_t a, uint32_t b) const {
  if (a == b) return a;
  const auto wholeOf = [&](uint32_t array) {
    return array == 0 || array == unknownArray ? unknownArray : kernel_.arrays[array - 1].whole;
  };
  return wholeOf(a) == wholeOf(b) ? wholeOf(a) : unknownArray;
}

ArrayTracer::Source ArrayTracer::sum(Source a, Source b) const {
  Source sum{a.array && b.array ? either(a.array, b.array) : a.array | b.array, a.added + b.added};
  if (sum.array == 0 || sum.array == unknownArray) return sum;
  // A struct's first field starts where the struct does, and programs add offsets to that.
  const ir::SharedArray& array = kernel_.arrays[sum.array - 1];
  if (array.start == 0 && sum.added >= array.bytes) sum.array = array.whole;
  return sum;
}

ArrayTracer::Source ArrayTracer::resultOf(const ir::Op& op) const {
  // A mask below this leaves only an address's low bits.
  constexpr uint64_t leastWideMask = 1 << 13;
  if (op.operands.empty()) return {};
  const Source first = sourceOf(op.operands[0]);
  const Source last = sourceOf(op.operands.back());
  const bool hasConstant = op.operands.back()->isConstant();
  switch (op.opcode) {
    case Opcode::Cast:
    case Opcode::Bitcast:
    case Opcode::Assume: return first;
    case Opcode::Add: return sum(first, last);
    case Opcode::Offset:
      return sum(first, {first.array ? 0 : last.array, last.added * op.get<int64_t>()});
    case Opcode::Sub: return last.array ? Source() : sum(first, {0, -last.added});
    case Opcode::Or:
    case Opcode::Xor: return sum(first, {last.array, hasConstant ? 0 : last.added});
    case Opcode::And: return hasConstant && last.added >= leastWideMask ? first : Source();
    case Opcode::Mul: return hasConstant ? Source{first.array, first.added * last.added} : Source();
    case Opcode::Shl:
      return hasConstant ? Source{first.array, first.added << last.added % 64} : Source();
    case Opcode::Shr:
    case Opcode::FloorDiv: return {hasConstant ? first.array : 0};
    case Opcode::Select: return {either(sourceOf(op.operands[1]).array, last.array)};
    default: return convertsAddress(op) ? first : Source();
  }
}

void ArrayTracer::flow(llvm::ArrayRef<ir::Value*> from, llvm::ArrayRef<ir::Value*> to) {
  for (const auto [given, variable] : llvm::zip(from, to)) {
    const Source source = sourceOf(given);
    uint32_t& array = sources_.try_emplace(variable, source).first->second.array;
    const uint32_t joined = either(array, source.array);
    hasChanged_ |= std::exchange(array, joined) != joined;
  }
}

void ArrayTracer::trace(const ir::Block& block) {
  for (const ir::Op* op : block.ops) {
    if (op->opcode == Opcode::If) {
      for (const ir::Block* arm : op->blocks) {
        trace(*arm);
        flow(arm->yields, op->results);
      }
    } else if (op->opcode == Opcode::For) {
      const ir::Block& body = *op->blocks[0];
      const auto carried = llvm::ArrayRef(body.arguments).drop_front();
      flow(op->operands[0], body.arguments[0]);
      flow(llvm::ArrayRef(op->operands).take_back(carried.size()), carried);
      trace(body);
      flow(body.yields, carried);
      flow(carried, op->results);
    } else if (op->opcode == Opcode::While) {
      const ir::Block &test = *op->blocks[0], &body = *op->blocks[1];
      flow(op->operands, test.arguments);
      trace(test);
      flow(llvm::ArrayRef(test.yields).drop_front(), body.arguments);
      trace(body);
      flow(body.yields, test.arguments);
      flow(body.arguments, op->results);
    } else if (op->results.size() == 1 && !isFloat(op->results[0]->type.element)) {
      const Source source = resultOf(*op);
      sources_[op->results[0]] = source;
    }
  }
}

// The operand that is its only address in shared memory, or that of a copy's data.
const ir::Value* ArrayTracer::addressIn(const ir::Op& op) const {
  if (op.opcode == Opcode::Load || op.opcode == Opcode::Store) return op.operands[0];
  if (op.opcode == Opcode::Intrinsic) {
    const auto mayBeShared = [](const ir::Value* value) {
      return value->type.isPointer() && value->type.space != ir::Space::Global;
    };
    return llvm::count_if(op.operands, mayBeShared) == 1 ? *llvm::find_if(op.operands, mayBeShared)
                                                         : nullptr;
  }
  if (op.opcode != Opcode::Asm) return nullptr;
  const llvm::SmallVector<const ir::Value*> addresses = bracketed(op);
  const llvm::StringRef code = codeOf(op);
  if (addresses.empty()) return nullptr;
  if (!code.slice(code.find('['), code.rfind('[')).contains(';'))
    return code.contains("bulk_group") ? addresses.back() : addresses[0];
  return llvm::all_equal(addresses) ? addresses[0] : nullptr;
}

Bounds ArrayTracer::boundsOf(const ir::Op& op) const {
  if (op.origin.array || kernel_.arrays.empty()) return {{op.origin.array}};
  if (!takesDescriptors(op)) {
    const ir::Value* address = addressIn(op);
    return arrayOf(address) ? Bounds{{arrayOf(address)}, address->array == 0} : Bounds();
  }
  llvm::SmallVector<uint32_t> arrays;
  for (const ir::Value* operand : op.operands)
    if (arrayOf(operand)) arrays.push_back(arrayOf(operand));
  // A chain of MMAs has bounds only if they all have the same.
  const size_t products = std::max<size_t>(codeOf(op).count("wgmma.mma_async"), 1);
  const size_t each = arrays.size() / products;
  Bounds bounds{.isTraced = true};
  if (arrays.size() % products || each > bounds.arrays.size() ||
      !std::equal(arrays.begin() + each, arrays.end(), arrays.begin()))
    return {};
  std::copy_n(arrays.begin(), each, bounds.arrays.begin());
  return bounds;
}

}  // namespace cutec::codegen
