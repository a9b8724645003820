#include "tests/unit/ir/interpreter.h"

#include "sema/ir/traits.h"

#include <cutec/scalar_bits.h>

#include <unordered_map>

#include "sema/ir/facts.h"
#include "sema/ir/print.h"

namespace cutec::ir::test {
namespace {

using Data = std::vector<uint64_t>;
using DataList = std::vector<Data>;

Wide numberOf(DType type, uint64_t bits) {
  return isSigned(type) ? Wide{static_cast<int64_t>(bits)} : Wide{bits};
}

void encode(DType type, const Data& lanes, uint8_t* bytes) {
  for (size_t i = 0; i < lanes.size(); ++i) {
    std::memcpy(bytes + i * byteWidth(type), &lanes[i], byteWidth(type));
  }
}

Data decode(Type type, const uint8_t* bytes) {
  const size_t width = byteWidth(type.element);
  Data lanes(std::max(type.lanes, 1U));
  for (size_t i = 0; i < lanes.size(); ++i) {
    std::memcpy(&lanes[i], bytes + i * width, width);
    lanes[i] = wrapBits(type.element, lanes[i]);
  }
  return lanes;
}

class Interpreter {
 public:
  // Returns what the block yields.
  DataList run(const Block& block, const DataList& arguments) {
    define(block.arguments, arguments);
    for (const Op* op : block.ops) define(op->results, evaluate(*op, get(op->operands)));
    DataList yields = get(block.yields);
    for (const Value* argument : block.arguments) values_.erase(argument);
    for (const Op* op : block.ops) {
      for (const Value* result : op->results) values_.erase(result);
    }
    return yields;
  }

  Data printed;

 private:
  DataList get(llvm::ArrayRef<Value*> values) const {
    DataList list;
    for (const Value* value : values) {
      const auto found = values_.find(value);
      if (!value->isConstant() && found == values_.end()) throw BrokenClaim("use out of scope");
      list.push_back(value->isConstant() ? Data{value->bits} : found->second);
    }
    return list;
  }

  void define(llvm::ArrayRef<Value*> values, const DataList& list) {
    if (values.size() != list.size()) throw BrokenClaim("wrong number of values");
    for (size_t i = 0; i < list.size(); ++i) {
      const Value& value = *values[i];
      if (list[i].size() != std::max(value.type.lanes, 1U)) throw BrokenClaim("wrong lane count");
      values_[&value] = list[i];
      if (value.type.isVector() || isFloat(value.type.element)) continue;
      const Wide number = numberOf(value.type.element, list[i][0]);
      const Facts& facts = value.facts;
      if (number < facts.min || number > facts.max ||
          (facts.divisor ? number % facts.divisor : number) != 0) {
        throw BrokenClaim(std::to_string(static_cast<int64_t>(number)) + " is outside its facts");
      }
    }
  }

  static void overflowed(const Op& op) {
    if (op.overflow == Overflow::Checked) throw Failed("overflow");
    if (op.overflow == Overflow::Never) throw BrokenClaim("an exact op overflowed");
  }

  static uint64_t lane(const Op& op, uint64_t a, uint64_t b, uint64_t c) {
    const DType from = op.operands[0]->type.element;
    const DType to = op.results[0]->type.element;
    if (op.opcode == Opcode::Select) return a ? b : c;
    if (op.opcode == Opcode::Cast) {
      if (isInteger(from) && isInteger(to) && convertOverflows(from, to, a)) overflowed(op);
      return convertScalar(from, to, a);
    }
    const ScalarOp scalarOp = isScalarOp(op.opcode) ? scalarOpOf(op.opcode) : ScalarOp{};
    if (isInteger(from)) {
      if (isDivision(op.opcode) && b == 0) throw Failed("division by zero");
      if (mayOverflow(op.opcode) && scalarOverflows(scalarOp, from, a, b)) overflowed(op);
    }
    return applyScalar(scalarOp, from, a, b, c);
  }

  uint8_t* at(uint64_t address, Type type) {
    const size_t size = byteWidth(type.element) * std::max(type.lanes, 1U);
    if (address > memory_.size() - size) throw BrokenClaim("access out of bounds");
    return &memory_[address];
  }

  DataList loop(const Op& op, const DataList& in) {
    const DType type = op.operands[0]->type.element;
    const Wide stop = numberOf(type, in[1][0]);
    const Wide step = numberOf(type, in[2][0]);
    DataList carried(in.begin() + 3, in.end());
    for (Wide i = numberOf(type, in[0][0]); step > 0 ? i < stop : step < 0 && i > stop; i += step) {
      carried.insert(carried.begin(), Data{static_cast<uint64_t>(i)});
      carried = run(*op.blocks[0], carried);
    }
    return carried;
  }

  DataList repeat(const Op& op, DataList carried) {
    for (;;) {
      DataList state = run(*op.blocks[0], carried);
      const bool goesOn = state[0][0];
      state.erase(state.begin());
      if (!goesOn) return state;
      carried = run(*op.blocks[1], state);
    }
  }

  void print(const Op& op, const DataList& in) {
    for (size_t i = 0; i < in.size(); ++i) {
      const DType type = op.operands[i]->type.element;
      for (const uint64_t bits : in[i]) {
        printed.push_back(applyScalar(ScalarOp::Ne, type, bits, bits) ? ~0ULL : bits);
      }
    }
  }

  DataList evaluate(const Op& op, const DataList& in) {
    const Type type = op.results.empty() ? Type() : op.results[0]->type;
    Data out;
    if (isScalarOp(op.opcode) || op.opcode == Opcode::Select || op.opcode == Opcode::Cast) {
      for (uint32_t i = 0; i < std::max(type.lanes, 1U); ++i) {
        const auto operand = [&](size_t n) { return n < in.size() ? in[n][i % in[n].size()] : 0; };
        out.push_back(lane(op, operand(0), operand(1), operand(2)));
      }
      return {out};
    }
    switch (op.opcode) {
      case Opcode::Bitcast: {
        std::vector<uint8_t> bytes(in[0].size() * 8);
        encode(op.operands[0]->type.element, in[0], bytes.data());
        return {decode(type, bytes.data())};
      }
      case Opcode::Assume: return in;
      case Opcode::Concat:
        for (const Data& part : in) out.insert(out.end(), part.begin(), part.end());
        return {out};
      case Opcode::Splat: return {Data(type.lanes, in[0][0])};
      case Opcode::Extract: return {Data{in[0].at(in[1][0])}};
      case Opcode::Shuffle:
        for (const uint32_t index : op.get<Lanes>().lanes) out.push_back(in[0].at(index));
        return {out};
      case Opcode::StackSlot: {
        const uint64_t address = (memory_.size() | 15) + 1;
        memory_.resize(address + op.get<Allocation>().bytes);
        return {Data{address}};
      }
      case Opcode::Offset: return {Data{in[0][0] + in[1][0] * op.get<int64_t>()}};
      case Opcode::Load: return {decode(type, at(in[0][0], type))};
      case Opcode::Store:
        encode(op.operands[1]->type.element, in[1], at(in[0][0], op.operands[1]->type));
        return {};
      case Opcode::If: return run(*op.blocks[in[0][0] ? 0 : 1], {});
      case Opcode::For: return loop(op, in);
      case Opcode::While: return repeat(op, in);
      case Opcode::Print: print(op, in); return {};
      case Opcode::Check:
        if (!in[0][0]) throw Failed("a check fails");
        return {};
      case Opcode::Launch:
        return run(*op.get<Launch>().kernel->body, {in.begin() + Launch::firstArgument, in.end()});
      default: throw std::logic_error("the interpreter lacks this op");
    }
  }

  std::unordered_map<const Value*, Data> values_;
  std::vector<uint8_t> memory_;
};

}  // namespace

std::vector<uint64_t> interpret(const Function& function, llvm::ArrayRef<uint64_t> arguments) {
  DataList list;
  for (const uint64_t argument : arguments) list.push_back({argument});
  Interpreter interpreter;
  interpreter.run(*function.body, list);
  return interpreter.printed;
}

std::string text(const Function& function) {
  std::string result;
  llvm::raw_string_ostream out(result);
  print(function, out);
  for (const Function* kernel : kernelsOf(&function)) print(*kernel, out);
  return result;
}

size_t count(const Function& function, Opcode opcode) {
  size_t total = 0;
  walk(*function.body, [&](const Op& op) { total += op.opcode == opcode; });
  return total;
}

}  // namespace cutec::ir::test
