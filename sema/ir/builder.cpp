// The builder's blocks, constants, value numbering, memory and regions.
#include "sema/ir/builder.h"

#include <cutec/scalar_bits.h>
#include <llvm/ADT/STLExtras.h>

#include <bit>

#include "sema/ir/builder_state.h"

namespace cutec::ir {
namespace {

uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 32);
}

uint32_t hashOf(Opcode opcode, llvm::ArrayRef<Value*> operands, const Payload& payload) {
  uint64_t hash = mix(1, static_cast<uint64_t>(opcode));
  if (isCommutative(opcode)) {
    const auto [low, high] = std::minmax(operands[0]->id, operands[1]->id);
    return mix(mix(hash, low), high);
  }
  for (const Value* operand : operands) hash = mix(hash, operand->id);
  if (const auto* number = std::get_if<int64_t>(&payload)) return mix(hash, *number);
  if (const auto* code = std::get_if<Asm>(&payload)) {
    return mix(hash, std::hash<std::string>()(code->text));
  }
  if (const auto* shuffle = std::get_if<Lanes>(&payload)) {
    for (const uint32_t lane : shuffle->lanes) hash = mix(hash, lane);
  }
  return hash;
}

bool sameOperands(const Op& op, llvm::ArrayRef<Value*> operands) {
  return llvm::ArrayRef(op.operands) == operands ||
         (isCommutative(op.opcode) && op.operands[0] == operands[1] &&
          op.operands[1] == operands[0]);
}

bool isPure(Opcode opcode, const Payload& payload) {
  if (const auto* intrinsic = std::get_if<Intrinsic>(&payload)) return intrinsic->effects.isPure();
  if (const auto* code = std::get_if<Asm>(&payload)) return code->effects.isPure();
  return opcode == Opcode::DeviceAttribute || opcode == Opcode::TensorMap;
}

// The op, if the index is `x ^ constant` and the XOR can be done on the shared address in its
// place. A swizzled tile then needs one live address, and not one for each constant.
const Op* flipWithinAlignment(const Value* pointer, const Value* index, int64_t scale,
                              const Function* function) {
  const Op* flip = definedBy(index, Opcode::Xor, function);
  if (!flip || pointer->type.space != Space::Shared || !flip->operands[1]->isConstant() ||
      scale <= 0 || !std::has_single_bit(static_cast<uint64_t>(scale))) {
    return nullptr;
  }
  const uint64_t bits = possibleBits(flip->operands[0]) | flip->operands[1]->bits;
  return bits < pointer->facts.divisor / scale ? flip : nullptr;
}

}  // namespace

void Numbering::insert(uint32_t hash, Op* op) {
  if (entries_.size() * 2 >= heads_.size()) {
    heads_.assign(heads_.size() * 4, 0);
    uint32_t link = 0;
    for (Entry& entry : entries_) entry.next = std::exchange(head(entry.hash), ++link);
  }
  entries_.push_back({op, hash, head(hash)});
  head(hash) = entries_.size();
}

void Numbering::truncate(size_t size) {
  for (; entries_.size() > size; entries_.pop_back()) {
    head(entries_.back().hash) = entries_.back().next;
  }
}

void Builder::State::open(Block* block, bool reusesOuterOps) {
  const size_t floor = reusesOuterOps && !scopes.empty() ? scopes.back().floor : numbering.size();
  scopes.push_back({block, numbering.size(), floor});
  block->open = true;
}

Block* Builder::State::current() {
  if (!scopes.empty()) return scopes.back().block;
  if (!nowhere) nowhere = &builder.module().blocks.emplace_back();
  return nowhere;
}

Value* Builder::State::newValue(Type type, const Facts& facts, Block* block, Op* op) {
  std::deque<Value>& values = builder.module().values;
  const auto id = static_cast<uint32_t>(values.size());
  return &values.emplace_back(type, facts, block, op, 0, id);
}

Op* Builder::State::append(Opcode opcode, llvm::ArrayRef<Value*> operands, Payload&& payload) {
  Op& op = builder.module().ops.emplace_back(opcode);
  op.span = builder.span;
  op.origin = builder.origin;
  if ((opcode == Opcode::Load || opcode == Opcode::Store) && !op.origin.array)
    op.origin.array = operands[0]->array;
  op.operands.append(operands.begin(), operands.end());
  if (payload.index() != 0) op.payload = std::move(payload);
  current()->ops.push_back(&op);
  return &op;
}

Value* Builder::State::addResult(Op* op, Type type, const Facts& facts) {
  return op->results.emplace_back(newValue(type, facts, current(), op));
}

Op* Builder::State::number(Opcode opcode, llvm::ArrayRef<Value*> operands,
                           llvm::ArrayRef<Type> results, const Facts* facts, Overflow overflow,
                           Payload&& payload) {
  const uint32_t hash = hashOf(opcode, operands, payload);
  const auto matches = [&](const Op& op) {
    return op.opcode == opcode && op.overflow == overflow && sameOperands(op, operands) &&
           std::ranges::equal(op.results, results, {}, &Value::type) && op.payload == payload &&
           (opcode != Opcode::Assume || op.results[0]->facts == *facts);
  };
  if (Op* op = numbering.find(hash, scopes.empty() ? 0 : scopes.back().floor, matches)) return op;
  Op* op = append(opcode, operands, std::move(payload));
  op->overflow = overflow;
  for (const Type type : results) addResult(op, type, facts ? *facts : Facts::of(type));
  numbering.insert(hash, op);
  return op;
}

Value* Builder::State::pure(Opcode opcode, llvm::ArrayRef<Value*> operands, Type type,
                            const Facts& facts, Overflow overflow, Payload&& payload) {
  if (facts.min == facts.max && hasRange(type)) {
    const bool mayFail =
        overflow == Overflow::Checked || (isDivision(opcode) && mayBeZero(operands[1]));
    if (!mayFail) return builder.integer(type.element, facts.min);
  }
  return number(opcode, operands, type, &facts, overflow, std::move(payload))->results[0];
}

Value* Builder::State::regionResult(Op* op, Type type, const Facts& facts) {
  Value* result = addResult(op, type, facts);
  return facts.min == facts.max && hasRange(type) ? builder.integer(type.element, facts.min)
                                                  : result;
}

llvm::ArrayRef<Value*> Builder::State::keep(llvm::ArrayRef<Value*> values) {
  return values.empty() ? llvm::ArrayRef<Value*>() : kept.emplace_back(values);
}

Builder::Builder(Module& module) : module_(module), state_(std::make_unique<State>(*this)) {}
Builder::~Builder() = default;

Function* Builder::beginFunction(bool isKernel) {
  Function* function = &module_.functions.emplace_back();
  function->isKernel = isKernel;
  function->span = span;
  function->body = &module_.blocks.emplace_back(function);
  state_->open(function->body, false);
  return function;
}

void Builder::endFunction() {
  const Block* body = function()->body;
  while (endBlock() != body) {
  }
}

Function* Builder::function() const { return block() ? block()->function : nullptr; }

Block* Builder::beginBlock() {
  state_->open(&module_.blocks.emplace_back(function()), true);
  return block();
}

void Builder::resumeBlock(Block* block) { state_->open(block, false); }

Block* Builder::endBlock() {
  const State::Scope scope = state_->scopes.back();
  state_->scopes.pop_back();
  state_->numbering.truncate(scope.numbered);
  scope.block->open = false;
  return scope.block;
}

Block* Builder::block() const {
  return state_->scopes.empty() ? nullptr : state_->scopes.back().block;
}

Value* Builder::addArgument(Block* block, Type type, const Facts& facts) {
  return block->arguments.emplace_back(
      state_->newValue(type, refine(type, Facts::of(type), facts), block, nullptr));
}

Builder::Mark Builder::mark() const {
  return {state_->current()->ops.size(), state_->numbering.size()};
}

void Builder::rewind(Mark mark) {
  std::vector<Op*>& ops = state_->current()->ops;
  assert(mark.ops <= ops.size());
  ops.resize(mark.ops);
  state_->numbering.truncate(mark.numbered);
}

Value* Builder::constant(Type type, uint64_t bits) {
  assert(!type.isVector());
  bits = wrapBits(type.element, bits);
  const uint32_t kind =
      static_cast<uint32_t>(type.space) << 8 | static_cast<uint32_t>(type.element);
  Value*& value = module_.constants[{kind, bits}];
  if (value) return value;
  value = state_->newValue(type, type.isPointer() ? alignedTo(bits) : Facts(), nullptr, nullptr);
  value->bits = bits;
  if (hasRange(type)) value->facts = exactly(integerOf(value));
  return value;
}

Value* Builder::integer(DType type, Wide value) {
  assert(!isFloat(type));
  return constant(type, static_cast<uint64_t>(value));
}

Value* Builder::real(DType type, double value) {
  assert(isFloat(type));
  return constant(type, convertScalar(DType::F64, type, toBits(value)));
}

Wide Builder::integerOf(const Value* constant) {
  if (isSigned(constant->type.element)) return static_cast<int64_t>(constant->bits);
  return constant->bits;
}

double Builder::realOf(const Value* constant) {
  return fromBits<double>(convertScalar(constant->type.element, DType::F64, constant->bits));
}

Value* Builder::assume(Value* a, const Facts& facts) {
  if (a->isConstant()) return a;
  const Facts both = refine(a->type, a->facts, facts);
  if (both == a->facts) return a;
  if (const Op* weaker = definedBy(a, Opcode::Assume, function())) a = weaker->operands[0];
  return state_->pure(Opcode::Assume, a, a->type, both);
}

Value* Builder::stackSlot(const Allocation& allocation) {
  return state_->addResult(state_->append(Opcode::StackSlot, {}, allocation),
                           Type::pointer(Space::Register), alignedTo(allocation.alignment));
}

Value* Builder::shared(const Allocation& allocation) {
  return state_->addResult(state_->append(Opcode::Shared, {}, allocation),
                           Type::pointer(Space::Shared), alignedTo(allocation.alignment));
}

// Every constant part ends up in one outermost Offset of an I64 count of bytes.
Value* Builder::offset(Value* pointer, Value* index, int64_t scale) {
  assert(pointer->type.isPointer() && index->type.isScalarInteger());
  const Function* here = function();
  uint64_t bytes = 0;
  if (const Op* inner = definedBy(pointer, Opcode::Offset, here);
      inner && inner->operands[1]->isConstant()) {
    pointer = inner->operands[0];
    bytes = inner->operands[1]->bits;
  }

  while (index) {
    const Term term = Term::of(index, here);
    const Op* widened = definedBy(index, Opcode::Cast, here);
    if (term.exact && term.base != index) {
      bytes += static_cast<uint64_t>(term.offset) * scale;
      index = term.base;
    } else if (widened && widened->operands[0]->type.isScalarInteger() &&
               widened->operands[0]->facts.fits(index->type.element)) {
      index = widened->operands[0];
    } else {
      break;
    }
  }

  const auto advance = [&](Value* count, int64_t size) {
    const Facts facts = alignedTo(pointer->facts.divisor | count->facts.divisor * size);
    pointer =
        state_->pure(Opcode::Offset, {pointer, count}, pointer->type, facts, Overflow::Wrap, size);
  };
  if (const Op* flip = index ? flipWithinAlignment(pointer, index, scale, here) : nullptr) {
    Value* bits = cast(offset(pointer, flip->operands[0], scale), DType::U32);
    Value* flipped =
        binary(Opcode::Xor, bits, constant(DType::U32, flip->operands[1]->bits * scale));
    pointer = cast(flipped, pointer->type);
  } else if (index && scale != 0) {
    advance(index, scale);
  }
  if (pointer->isConstant()) return constant(pointer->type, pointer->bits + bytes);
  if (bytes != 0) advance(constant(DType::I64, bytes), 1);
  return pointer;
}

Value* Builder::load(Value* pointer, Type type) {
  assert(pointer->type.isPointer());
  return state_->addResult(state_->append(Opcode::Load, pointer), type, Facts::of(type));
}

void Builder::store(Value* pointer, Value* value) {
  assert(pointer->type.isPointer());
  state_->append(Opcode::Store, {pointer, value});
}

llvm::ArrayRef<Value*> Builder::ifOp(Value* condition, Block* then, Block* otherwise) {
  llvm::SmallVector<Value*> results;
  Op* op = nullptr;
  if (!then->ops.empty() || !otherwise->ops.empty()) {
    op = state_->append(Opcode::If, condition);
    op->blocks = {then, otherwise};
  }
  for (const auto [a, b] : llvm::zip_equal(then->yields, otherwise->yields)) {
    assert(a->type == b->type);
    Value* result = op ? state_->regionResult(op, a->type, Facts::join(a->facts, b->facts))
                       : select(condition, a, b);
    results.push_back(a == b ? a : result);
  }
  return state_->keep(results);
}

llvm::ArrayRef<Value*> Builder::forOp(Value* start, Value* stop, Value* step,
                                      llvm::ArrayRef<Value*> initial, LoopHints unroll,
                                      Block* body) {
  assert(start->type == stop->type && start->type == step->type);
  Op* op = state_->append(Opcode::For, {start, stop, step}, unroll);
  op->operands.append(initial.begin(), initial.end());
  op->blocks = {body};
  llvm::SmallVector<Value*> results;
  for (const auto [first, next] : llvm::zip_equal(initial, body->yields)) {
    assert(first->type == next->type);
    results.push_back(state_->regionResult(op, next->type, Facts::join(first->facts, next->facts)));
  }
  return state_->keep(results);
}

llvm::ArrayRef<Value*> Builder::whileOp(llvm::ArrayRef<Value*> initial, Block* test, Block* body) {
  assert(initial.size() == body->yields.size());
  Op* op = state_->append(Opcode::While, initial);
  op->blocks = {test, body};
  llvm::SmallVector<Value*> results;
  for (const Value* last : llvm::drop_begin(test->yields)) {
    results.push_back(state_->regionResult(op, last->type, last->facts));
  }
  return state_->keep(results);
}

llvm::ArrayRef<Value*> Builder::add(Opcode opcode, llvm::ArrayRef<Value*> operands,
                                    llvm::ArrayRef<Type> results, Payload payload) {
  if (opcode == Opcode::Check && operands[0]->isConstant() && operands[0]->bits) return {};
  if (isPure(opcode, payload)) {
    return state_->number(opcode, operands, results, nullptr, Overflow::Wrap, std::move(payload))
        ->results;
  }
  Op* op = state_->append(opcode, operands, std::move(payload));
  for (const Type type : results) state_->addResult(op, type, Facts::of(type));
  return op->results;
}

}  // namespace cutec::ir
