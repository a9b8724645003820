#include "runtime/plan/interpreter.h"

#include <cutec/host_math.h>
#include <cutec/host_memory.h>
#include <cutec/host_ops.h>
#include <cutec/launch.h>
#include <cutec/scalar_bits.h>
#include <cutec/timeline.h>

#include <algorithm>
#include <bit>

namespace cutec::plan {
namespace {

using Operands = std::span<const Operand>;

// An array that lives on the stack unless it is large, so that a usual call allocates nothing.
template <class T, size_t Inline>
class Buffer {
 public:
  explicit Buffer(size_t size) : large_(size > Inline ? size : 0) {
    std::fill_n(data(), size, T{});
  }
  T* data() { return large_.empty() ? small_ : large_.data(); }

 private:
  T small_[Inline];
  std::vector<T> large_;
};

class Interpreter {
 public:
  Interpreter(const Plan& plan, const Entry& entry, uint64_t* slots, std::span<uint64_t> results,
              rt::Program& program, OpenDriver openDriver)
      : plan_(plan),
        slots_(slots),
        openDriver_(openDriver),
        results_(results),
        call_(program, read(entry.stream), openDriver),
        scratch_(entry.scratchBytes, entry.scratchAlignment) {}

  Status run(const Block& block) {
    uint64_t* const slots = slots_;
    for (const Step& step : block.steps) {
      const auto left = static_cast<int64_t>(slots[step.left]);
      const auto right = static_cast<int64_t>(slots[step.right]);
      uint64_t& result = slots[step.result];
      switch (step.kind) {
        case Step::Equal: result = left == right; continue;
        case Step::Unequal: result = left != right; continue;
        case Step::Less: result = left < right; continue;
        case Step::AtMost: result = left <= right; continue;
        case Step::And: result = left & right; continue;
        case Step::Or: result = left | right; continue;
        case Step::ToInt32: result = static_cast<int32_t>(left); continue;
        case Step::Check:
          if (left) continue;
          break;
        case Step::Other: break;
      }
      const Instruction& instruction = block.instructions[&step - block.steps.data()];
      if (isPure(instruction.opcode)) {
        slot(instruction.results[0]) = compute(instruction);
      } else {
        CUTEC_TRY(perform(instruction));
      }
    }
    return {};
  }

 private:
  uint64_t read(const Operand& operand) const {
    return operand.isConstant ? operand.bits : slots_[operand.bits];
  }
  uint64_t& slot(const Operand& operand) { return slots_[operand.bits]; }

  // Reads every source before it writes any target.
  void assign(Operands targets, Operands sources) {
    Buffer<uint64_t, 16> values(sources.size());
    for (size_t i = 0; i < sources.size(); ++i) values.data()[i] = read(sources[i]);
    for (size_t i = 0; i < targets.size(); ++i) slot(targets[i]) = values.data()[i];
  }

  Location location(const Instruction& instruction) const {
    const Place& place = instruction.place;
    return {plan_.paths[place.path].c_str(), place.line, place.column};
  }

  [[gnu::noinline]] uint64_t compute(const Instruction& instruction) const {
    const Operands operands = instruction.operands;
    if (instruction.opcode == Opcode::Allocate) return scratch_.address(instruction.detail);
    const DType from = operands[0].type;
    const DType to = instruction.results[0].type;
    const uint64_t a = read(operands[0]);
    const uint64_t b = operands.size() > 1 ? read(operands[1]) : 0;
    const uint64_t c = operands.size() > 2 ? read(operands[2]) : 0;
    const auto op = static_cast<ScalarOp>(instruction.detail);
    switch (instruction.opcode) {
      case Opcode::Scalar: return applyScalar(op, from, a, b, c);
      case Opcode::ScalarFits: return !scalarOverflows(op, from, a, b);
      case Opcode::Convert: return convertScalar(from, to, a);
      case Opcode::ConvertFits:
        return !convertOverflows(from, static_cast<DType>(instruction.detail), a);
      case Opcode::Bitcast: return wrapBits(to, a);
      case Opcode::Select: return a ? b : c;
      default: return callMath(hostFunctions[instruction.detail], operands, to);
    }
  }

  uint64_t callMath(const HostFunction& function, Operands operands, DType to) const {
    const auto real = [&](size_t i) {
      return fromBits<double>(convertScalar(operands[i].type, DType::F64, read(operands[i])));
    };
    const double result =
        function.unary ? function.unary(real(0)) : function.binary(real(0), real(1));
    return convertScalar(DType::F64, to, toBits(result));
  }

  Status perform(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    switch (instruction.opcode) {
      case Opcode::Load: return load(instruction);
      case Opcode::Store: return store(instruction);
      case Opcode::If: {
        const Block& chosen = instruction.blocks[read(operands[0]) ? 0 : 1];
        CUTEC_TRY(run(chosen));
        assign(instruction.results, chosen.yields);
        return {};
      }
      case Opcode::For: return runFor(instruction);
      case Opcode::While: return runWhile(instruction);
      case Opcode::Print: {
        const std::vector<rt::Printable> arguments = numbers(operands);
        rt::printAll(instruction.text, {arguments.data(), arguments.size()});
        return {};
      }
      case Opcode::Check: return failure(instruction);
      case Opcode::DeviceAttribute: {
        int32_t value = 0;
        CUTEC_TRY(call_.deviceAttribute(static_cast<int>(instruction.detail), value));
        slot(instruction.results[0]) = toBits(value);
        return {};
      }
      case Opcode::Launch: return launch(instruction);
      case Opcode::Expose:
        return rt::expose(scratch_, instruction.text, read(operands[0]),
                          static_cast<int64_t>(read(operands[1])));
      case Opcode::BeginTrace:
        return rt::beginTrace(read(operands[0]), slot(instruction.results[0]), openDriver_);
      case Opcode::EndTrace:
        return rt::endTrace(read(operands[0]), read(operands[1]), instruction.text, openDriver_);
      case Opcode::Switch: return runVariant(instruction);
      case Opcode::Return:
        for (size_t i = 0; i < std::min(operands.size(), results_.size()); ++i)
          results_[i] = read(operands[i]);
        return {};
      default: {
        size_t target = 0;
        CUTEC_TRY(call_.chooseTarget(target));
        return run(instruction.blocks[target]);
      }
    }
  }

  Status load(const Instruction& instruction) {
    return withScalarType(instruction.results[0].type, [&](auto value) {
      Status status = scratch_.load(read(instruction.operands[0]), value, location(instruction));
      slot(instruction.results[0]) = toBits(value);
      return status;
    });
  }

  Status store(const Instruction& instruction) {
    const Operand& value = instruction.operands[1];
    return withScalarType(value.type, [&](auto zero) {
      return scratch_.store(read(instruction.operands[0]), fromBits<decltype(zero)>(read(value)),
                            location(instruction));
    });
  }

  Status runVariant(const Instruction& choice) {
    const auto runAt = [&](uint64_t index) {
      return index < choice.blocks.size() ? run(choice.blocks[index]) : Status();
    };
    const uint64_t index = read(choice.operands.front()), fallback = read(choice.operands.back());
    Status status = runAt(index);
    if (!status && fallback != index && !call_.hasLaunched()) return runAt(fallback);
    return status;
  }

  Status runFor(const Instruction& loop) {
    const Operands operands = loop.operands;
    const Block& body = loop.blocks[0];
    const Operands carried = Operands(body.arguments).subspan(1);
    const uint64_t step = read(operands[2]);
    uint64_t index = read(operands[0]);
    uint64_t left = tripCount(operands[0].type, index, read(operands[1]), step);
    assign(carried, operands.subspan(3));
    for (; left != 0; --left, index += step) {
      slot(body.arguments[0]) = index;
      CUTEC_TRY(run(body));
      assign(carried, body.yields);
    }
    assign(loop.results, carried);
    return {};
  }

  Status runWhile(const Instruction& loop) {
    const Block& test = loop.blocks[0];
    const Block& body = loop.blocks[1];
    const Operands state = Operands(test.yields).subspan(1);
    assign(test.arguments, loop.operands);
    while (true) {
      CUTEC_TRY(run(test));
      if (!read(test.yields[0])) break;
      assign(body.arguments, state);
      CUTEC_TRY(run(body));
      assign(test.arguments, body.yields);
    }
    assign(loop.results, state);
    return {};
  }

  std::vector<rt::Printable> numbers(Operands operands) const {
    std::vector<rt::Printable> result;
    for (const Operand& operand : operands) {
      const uint64_t bits = read(operand);
      const auto typed = [&](auto zero) { return rt::Printable(fromBits<decltype(zero)>(bits)); };
      result.push_back(operand.isPointer ? rt::Address{bits} : withScalarType(operand.type, typed));
    }
    return result;
  }

  Status failure(const Instruction& check) const {
    const std::vector<rt::Printable> arguments = numbers(Operands(check.operands).subspan(1));
    return {static_cast<Status::Code>(check.detail),
            rt::formatMessage(check.text, {arguments.data(), arguments.size()}), location(check)};
  }

  rt::TensorMap tensorMap(const Instruction& instruction, rt::TensorMap::Options& options) const {
    using At = TensorMapOperands;
    const Operands operands = instruction.operands;
    const auto integer = [&](size_t i) { return static_cast<int64_t>(read(operands[i])); };
    const size_t plain = plainOperandCount(instruction);
    rt::TensorMap map{location(instruction), read(operands[At::address]), integer(At::format),
                      integer(At::swizzle), At::rank(plain)};
    for (size_t i = 0; i < map.rank; ++i) {
      const size_t first = At::dimension(i);
      map.dimensions[i] = {integer(first), integer(first + 1), integer(first + 2)};
    }
    if (instruction.detail == rt::TensorMap::Plain) return map;
    options =
        rt::TensorMap::Options::read(static_cast<rt::TensorMap::Form>(instruction.detail), map.rank,
                                     [&](size_t i, int64_t) { return integer(plain + i); });
    map.options = &options;
    return map;
  }

  Status launch(const Instruction& instruction) {
    const std::span<const Instruction> maps = tensorMapsOf(instruction);
    const Operands operands = instruction.operands;
    const auto integer = [&](size_t i) { return static_cast<int64_t>(read(operands[i])); };
    rt::Launch launch{.kernel = instruction.detail,
                      .where = location(instruction),
                      .sharedBytes = integer(LaunchOperands::sharedBytes),
                      .stream = read(operands[LaunchOperands::stream]),
                      .flags = instruction.flags,
                      .tensorMapCount = maps.size()};
    for (size_t i = 0; i < 3; ++i) {
      launch.grid[i] = integer(LaunchOperands::grid + i);
      launch.block[i] = integer(LaunchOperands::block + i);
      launch.cluster[i] = integer(LaunchOperands::cluster + i);
      if (instruction.flags & LaunchOperands::HasFallback)
        launch.fallback[i] = integer(LaunchOperands::fallback + i);
    }

    // A narrow value starts where its 64 bits do.
    static_assert(std::endian::native == std::endian::little);
    const Operands arguments = operands.subspan(LaunchOperands::firstArgument(instruction.flags));
    Buffer<void*, 64> pointers(maps.size() + arguments.size() + 1);
    Buffer<rt::TensorMap, 8> described(maps.size());
    rt::TensorMap::Options options[rt::TensorMap::maxCount];
    for (size_t i = 0; i < maps.size(); ++i) {
      described.data()[i] = tensorMap(maps[i], options[i]);
      pointers.data()[i] = &described.data()[i];
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Operand& argument = arguments[i];
      pointers.data()[maps.size() + i] =
          argument.isConstant ? const_cast<uint64_t*>(&argument.bits) : &slot(argument);
    }
    return call_.launchWith(launch, pointers.data());
  }

  const Plan& plan_;
  uint64_t* slots_;
  OpenDriver openDriver_;
  std::span<uint64_t> results_;
  rt::Call call_;
  rt::Scratch scratch_;
};

}  // namespace

Status interpret(const Plan& plan, const Entry& entry, std::span<const uint64_t> leaves,
                 std::span<uint64_t> results, rt::Program& program, OpenDriver openDriver) {
  const std::vector<Operand>& arguments = entry.body.arguments;
  if (leaves.size() != arguments.size())
    return rt::fail(Status::InvalidArgument, {}, "the entry takes {} values, but was given {}",
                    {arguments.size(), leaves.size()});
  // Every step reads slot 0, whether or not there is one.
  Buffer<uint64_t, 1024> room(entry.slotCount + entry.constants.size() + 1);
  uint64_t* const slots = room.data();
  std::ranges::copy(entry.constants, slots + entry.slotCount);
  for (size_t i = 0; i < leaves.size(); ++i) {
    const DType type = arguments[i].type;
    slots[arguments[i].bits] =
        type == DType::I64 || type == DType::U64 ? leaves[i] : wrapBits(type, leaves[i]);
  }
  return Interpreter(plan, entry, slots, results, program, openDriver).run(entry.body);
}

}  // namespace cutec::plan
