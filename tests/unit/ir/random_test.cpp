// Random programs mean the same as written, as built and as finished.
#include <cutec/scalar_bits.h>

#include <catch2/catch_test_macros.hpp>
#include <random>

#include "sema/ir/rebuild.h"
#include "tests/unit/ir/fixture.h"

namespace cutec::ir::test {
namespace {

using enum Opcode;
using List = std::vector<Value*>;

// Writes a function op by op, with no folding and no facts.
class Generator {
 public:
  Generator(Fixture& fixture, unsigned seed) : f_(fixture), random_(seed) {
    for (DType& type : types_) type = static_cast<DType>(1 + below(8));
    makesClaims_ = below(3) == 0;
    block_ = written.body = &f_.module.blocks.emplace_back();
    for (int i = 0; i < 4; ++i) {
      const DType type = types_[i % 2];
      Value* value = argument(type);
      const auto [low, high] = std::minmax({number(type), number(type)});
      if (below(4)) value->facts = refine(type, value->facts, {low, high, uint64_t(1 + below(4))});
    }
    statements(25);
    for (Value* value : List(pool_.end() - std::min<size_t>(pool_.size(), 8), pool_.end())) {
      print(value);
    }
  }

  std::vector<uint64_t> inputs() {
    std::vector<uint64_t> list;
    for (const Value* value : written.body->arguments) {
      const Facts& facts = value->facts;
      const Wide near = std::clamp(number(value->type.element), facts.min, facts.max);
      const Wide divisor = std::max<uint64_t>(facts.divisor, 1);
      list.push_back(static_cast<uint64_t>(floorDivide(near, divisor) * divisor));
    }
    return list;
  }

  Function written;

 private:
  static constexpr uint32_t slotElements = 8;
  struct Slot {
    Value* pointer;
    DType element;
  };

  uint32_t below(size_t limit) { return random_() % limit; }
  DType anyType() { return types_[below(4) == 0]; }
  Type anyShape() { return {anyType(), below(4) ? 0U : 1U << below(3)}; }

  Wide number(DType type) {
    const Facts all = Facts::of(type);
    Wide value = below(13);
    switch (below(10)) {
      case 0: value = all.min + below(3); break;
      case 1: value = all.max - below(3); break;
      case 2: value = -value; break;
      case 3: value = (Wide{1} << below(bitWidth(type))) - below(2); break;
      case 4: value = random_() >> below(64); break;
      case 5: value = 1 << below(5); break;
      default: break;
    }
    return Builder::integerOf(f_.b.integer(type, value));
  }

  Value* newValue(Type type, Op* op) {
    const auto id = static_cast<uint32_t>(f_.module.values.size());
    return &f_.module.values.emplace_back(type, Facts::of(type), block_, op, 0, id);
  }
  Value* argument(Type type) {
    return pool_.emplace_back(block_->arguments.emplace_back(newValue(type, nullptr)));
  }

  Op* emit(Opcode opcode, const List& operands, const std::vector<Type>& types,
           Payload payload = {}) {
    Op* op = block_->ops.emplace_back(&f_.module.ops.emplace_back(opcode));
    op->operands.assign(operands.begin(), operands.end());
    op->payload = std::move(payload);
    for (const Type type : types) {
      Value* result = op->results.emplace_back(newValue(type, op));
      if (!type.isPointer()) pool_.push_back(result);
    }
    return op;
  }
  Value* value(Opcode opcode, const List& operands, Type type, Payload payload = {}) {
    return emit(opcode, operands, {type}, std::move(payload))->results[0];
  }
  Value* with(Opcode opcode, Value* a, Wide number) {
    return value(opcode, {a, f_.b.integer(a->type.element, number)}, a->type);
  }

  void print(Value* a) {
    List lanes;
    for (uint32_t i = 0; i < a->type.lanes; ++i) {
      lanes.push_back(value(Extract, {a, f_.i32(i)}, a->type.element));
    }
    emit(Print, lanes.empty() ? List{a} : lanes, {}, std::string());
  }

  // Recent values are likelier, which makes long chains.
  Value* pick(Type type) {
    for (auto it = pool_.rbegin(); it != pool_.rend(); ++it) {
      if ((*it)->type == type && below(2)) return *it;
    }
    if (type.isVector()) {
      if (below(3) == 0) return value(Splat, {pick(type.element)}, type);
      List parts;
      while (parts.size() < type.lanes) parts.push_back(operand(type.element));
      return value(Concat, parts, type);
    }
    if (type.element == DType::Bool) return comparison(anyType());
    return below(2) ? constant(type.element) : value(Cast, {pool_[below(4)]}, type);
  }
  Value* constant(DType type) { return f_.b.integer(type, number(type)); }
  Value* operand(Type type) {
    return !type.isVector() && below(2) ? constant(type.element) : pick(type);
  }
  Value* comparison(Type type) {
    const auto opcode = static_cast<Opcode>(static_cast<int>(Eq) + below(4));
    return value(opcode, {pick(type), operand(type)}, type.withElement(DType::Bool));
  }
  // A number from 0 to limit - 1.
  Value* index(uint32_t limit) {
    if (below(3)) return f_.i32(below(limit));
    return with(Mod, indices_.empty() ? pick(anyType()) : indices_.back(), limit);
  }

  // A run in which a claim is false is not compared. A kernel's checks move out of its branches.
  void claim(Value* result) {
    if (!makesClaims_ || below(3)) return;
    result->op->overflow = depth_ == 0 && below(2) ? Overflow::Checked : Overflow::Never;
  }

  void arithmetic() {
    constexpr Opcode opcodes[] = {Add, Add, Add,      Add,      Sub, Sub, Mul,
                                  Mul, Mul, FloorDiv, FloorDiv, Mod, Mod, CeilDiv,
                                  Min, Max, And,      Or,       Xor, Shl, Shr};
    const Opcode opcode = opcodes[below(std::size(opcodes))];
    const Type type = below(8) ? anyType() : anyShape();
    Value* a = below(8) ? pick(type) : operand(type);
    Value* b = operand(type);
    if (isDivision(opcode) && b->isConstant() && b->bits == 0) b = f_.b.constant(type, 4);
    if (isDivision(opcode) && !b->isConstant() && !type.isVector() && below(8)) b = with(Or, b, 1);
    Value* result = value(opcode, {a, b}, type);
    if (mayOverflow(opcode)) claim(result);
  }

  void conversion() {
    const Type from = anyShape();
    Value* a = pick(from);
    const DType to = below(2) ? anyType() : static_cast<DType>(below(13));
    const uint32_t bytes = byteWidth(from.element) * std::max(from.lanes, 1U);
    if (isInteger(to) && bytes % byteWidth(to) == 0 && below(3) == 0) {
      const uint32_t lanes = bytes / byteWidth(to);
      a = value(Bitcast, {a}, Type(to, lanes == 1 ? below(2) : lanes));
      if (below(2))
        a = value(Shuffle, {value(Concat, {a, a}, Type(to, 2 * lanes))}, Type(to, lanes),
                  rotation(lanes));
      value(Bitcast, {a}, from);
      return;
    }
    a = value(Cast, {a}, from.withElement(to));
    if (isInteger(to)) claim(a);
    value(Cast, {a}, from.withElement(anyType()));
  }

  Lanes rotation(uint32_t lanes) {
    Lanes order;
    for (uint32_t lane = below(lanes); order.lanes.size() < lanes;) order.lanes.push_back(lane++);
    return order;
  }

  void vectors() {
    const DType type = anyType();
    Value* wide = value(Concat, {pick({type, 2}), pick(type), pick({type, 1})}, {type, 4});
    value(Extract, {below(2) ? wide : pick({type, 4}), index(4)}, type);
    value(Shuffle, {pick({type, 4})}, {type, 2}, Lanes{{below(4), below(4)}});
  }

  void memory() {
    if (slots_.empty() || below(8) == 0) {
      const DType element = anyType();
      const Allocation size{uint64_t{slotElements} * byteWidth(element), 16};
      slots_.push_back({value(StackSlot, {}, Type::pointer(Space::Register), size), element});
    }
    const Slot slot = slots_[below(slots_.size())];
    Type type(below(6) ? slot.element : anyType(), anyShape().lanes);
    const int64_t width = byteWidth(type.element);
    const uint32_t room = slotElements * byteWidth(slot.element) / width;
    type.lanes = std::min(type.lanes, room);
    Value* position = index(room - std::max(type.lanes, 1U) + 1);
    Value* pointer = value(Offset, {slot.pointer, f_.i32(-1)}, slot.pointer->type, width);
    pointer = value(Offset, {pointer, with(Add, position, 1)}, pointer->type, width);
    if (below(2)) {
      emit(Store, {pointer, operand(type)}, {});
    } else {
      print(value(Load, {pointer}, type));
    }
  }

  // `fill` returns the block's yields.
  Block* region(const std::function<List()>& fill) {
    const size_t values = pool_.size(), slots = slots_.size(), indices = indices_.size();
    Block* outer = std::exchange(block_, &f_.module.blocks.emplace_back());
    ++depth_;
    const List yields = fill();
    block_->yields.assign(yields.begin(), yields.end());
    --depth_;
    pool_.resize(values);
    slots_.resize(slots);
    indices_.resize(indices);
    return std::exchange(block_, outer);
  }

  List picks(const std::vector<Type>& types, List list = {}) {
    for (const Type type : types) list.push_back(operand(type));
    return list;
  }

  List body(const std::vector<Type>& types, bool carries, List yields = {}) {
    List carried;
    for (const Type type : types) carried.push_back(carries ? argument(type) : pick(type));
    statements(below(7));
    for (Value* old : carried) {
      const uint32_t how = below(4);
      yields.push_back(how == 0   ? old
                       : how == 1 ? value(Add, {old, operand(old->type)}, old->type)
                                  : pick(old->type));
    }
    return yields;
  }

  // Few trips, but anywhere in the type's range.
  List bounds(DType type) {
    Value* step = f_.b.integer(type, isSigned(type) ? Wide{below(7)} - 3 : below(4));
    if (below(4) == 0) step = with(Sub, with(Mod, pick(type), 5), isSigned(type) ? 2 : 0);
    if (below(4) == 0)
      return {constant(type), operand(type), f_.b.integer(type, Facts::of(type).max / 3)};
    Value* start = below(2) ? f_.b.integer(type, below(3)) : operand(type);
    Value* length = below(3) ? f_.b.integer(type, below(6)) : with(Mod, pick(type), 6);
    start = with(Min, start, Facts::of(type).max - 5);
    Value* stop = value(Add, {start, length}, type);
    if (step->facts.max < 0 || below(8) == 0) std::swap(start, stop);
    return {start, stop, step};
  }

  void control() {
    std::vector<Type> types(below(3));
    for (Type& type : types) type = anyShape();
    const uint32_t kind = below(6);
    if (kind < 2) {
      Value* condition = pick(DType::Bool);
      const auto arm = [&] { return body(types, false); };
      Block* then = region(arm);
      Block* otherwise = region(arm);
      emit(If, {condition}, types)->blocks = {then, otherwise};
    } else if (kind < 5) {
      const DType type = anyType();
      const List operands = picks(types, bounds(type));
      Block* block = region([&] {
        indices_.push_back(argument(type));
        return body(types, true);
      });
      emit(For, operands, types, LoopHints{.full = below(3) == 0})->blocks = {block};
    } else {
      const List initial = picks(types, {f_.i32(below(4))});
      Block* test = region([&] {
        Value* left = argument(DType::I32);
        return body(types, true, {value(Lt, {f_.i32(0), left}, DType::Bool), left});
      });
      Block* block = region([&] {
        return body(types, true, {with(Sub, indices_.emplace_back(argument(DType::I32)), 1)});
      });
      types.insert(types.begin(), DType::I32);
      emit(While, initial, types)->blocks = {test, block};
    }
  }

  void logic() {
    Value* test = comparison(below(4) ? anyType() : DType::Bool);
    if (below(2)) test = value(Not, {test}, DType::Bool);
    const auto opcode = static_cast<Opcode>(static_cast<int>(And) + below(3));
    if (below(2)) test = value(opcode, {test, operand(DType::Bool)}, DType::Bool);
    const Type type = below(4) ? anyShape() : DType::Bool;
    if (type.isVector() && below(2)) test = comparison(type);
    value(Select, {test, operand(type), operand(type)}, type);
  }

  void statements(uint32_t count) {
    while (count--) {
      const DType type = anyType();
      switch (below(20)) {
        case 0:
          value(static_cast<Opcode>(static_cast<int>(Neg) + below(3)), {pick(type)}, type);
          break;
        case 1:
        case 2: conversion(); break;
        case 3: logic(); break;
        case 4: vectors(); break;
        case 5:
        case 6:
        case 7: memory(); break;
        case 8:
        case 9: depth_ < 3 ? control() : memory(); break;
        case 10: print(pick(type)); break;
        case 11:
          if (makesClaims_) value(Assume, {pick(type)}, type)->facts.min = 0;
          break;
        default: arithmetic();
      }
    }
  }

  Fixture& f_;
  std::mt19937_64 random_;
  std::array<DType, 2> types_;
  bool makesClaims_;
  Block* block_;
  int depth_ = 0;
  List pool_;
  List indices_;
  std::vector<Slot> slots_;
};

// Gives a written function to the builder, as the evaluator would.
class Feeder {
 public:
  Feeder(Fixture& fixture, const Function& written) : b_(fixture.b) {
    for (const Value* old : written.body->arguments) {
      built_[old] = fixture.argument(old->type, old->facts);
    }
  }

  void feed(const Block& block) {
    for (const Op* op : block.ops) {
      const Values results = feed(*op, get(op->operands));
      for (size_t i = 0; i < results.size(); ++i) built_[op->results[i]] = results[i];
    }
  }

 private:
  Values get(llvm::ArrayRef<Value*> olds) const {
    Values list;
    for (Value* old : olds) list.push_back(built_.lookup_or(old, old));
    return list;
  }

  Values feed(const Op& op, const Values& in) {
    std::vector<Block*> blocks;
    for (const Block* old : op.blocks) {
      Block* block = blocks.emplace_back(b_.beginBlock());
      for (const Value* argument : old->arguments) {
        const bool isIndex = op.opcode == For && block->arguments.empty();
        built_[argument] =
            b_.addArgument(block, argument->type,
                           isIndex ? Builder::indexFacts(in[0], in[1], in[2]) : argument->facts);
      }
      feed(*old);
      block->yields = get(old->yields);
      b_.endBlock();
    }
    if (op.opcode == If) return Values(b_.ifOp(in[0], blocks[0], blocks[1]));
    if (op.opcode == While) return Values(b_.whileOp(in, blocks[0], blocks[1]));
    if (op.opcode != For) return rebuild(b_, op, in);
    return Values(b_.forOp(in[0], in[1], in[2], llvm::ArrayRef(in).drop_front(3),
                           op.get<LoopHints>(), blocks[0]));
  }

  Builder& b_;
  llvm::DenseMap<const Value*, Value*> built_;
};

struct Run {
  std::vector<uint64_t> inputs;
  std::vector<uint64_t> printed;
};

void compare(const Function& function, const Function& written, const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    std::string problem;
    try {
      if (interpret(function, run.inputs) != run.printed) problem = "it prints other numbers";
    } catch (const std::exception& error) {
      problem = error.what();
    }
    if (problem.empty()) continue;
    CAPTURE(run.inputs);
    FAIL(problem << "\n" << text(written) << text(function));
  }
}

bool isClosed(const Function& function) {
  bool closed = true;
  walk(*function.body, [&](const Op& op) {
    closed &= !function.isKernel || op.overflow != Overflow::Checked;
    for (const Value* value : op.operands) {
      closed &= value->isConstant() || value->block->function == &function;
      closed &= function.isKernel || !value->type.isVector();
    }
  });
  return closed;
}

}  // namespace

TEST_CASE("random programs keep their meaning and stay within their facts") {
  constexpr unsigned programs = 1000;
  size_t compared = 0;
  for (unsigned seed = 0; seed < programs; ++seed) {
    CAPTURE(seed);
    Fixture f;
    Generator generator(f, seed);
    const Function& written = generator.written;
    std::vector<Run> runs;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const std::vector<uint64_t> inputs = generator.inputs();
      try {
        runs.push_back({inputs, interpret(written, inputs)});
      } catch (const std::runtime_error&) {
        continue;  // The program fails, or its claims are false, for these inputs.
      }
    }
    compared += runs.size();

    Feeder feeder(f, written);
    if (seed % 2) {
      f.launch([&] { feeder.feed(*written.body); });
    } else {
      feeder.feed(*written.body);
    }
    compare(*f.entry, written, runs);
    REQUIRE(f.finish() == "");
    compare(*f.entry, written, runs);
    REQUIRE(isClosed(*f.entry));
    if (seed % 2) REQUIRE(isClosed(f.kernel()));
  }
  CHECK(compared > programs * 2);
}

}  // namespace cutec::ir::test
