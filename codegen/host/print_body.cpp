#include "codegen/host/print_body.h"

#include <cutec/host_math.h>
#include <cutec/scalar_bits.h>
#include <cutec/status.h>
#include <cutec/tensor_map.h>
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "sema/target.h"

namespace cutec::codegen {
namespace {

using plan::Instruction;
using plan::Opcode;
using plan::Operand;
using Operands = llvm::ArrayRef<Operand>;

const char* cppType(DType type) { return info(type).cppName; }

const char* codeName(uint64_t code) {
  if (code == Status::InvalidArgument) return "InvalidArgument";
  if (code == Status::UnsupportedDevice) return "UnsupportedDevice";
  return code == Status::ArithmeticError ? "ArithmeticError" : "InvalidAccess";
}

// The function of scalar.h for each ScalarOp, or its operator.
constexpr const char* scalarSpellings[] = {
    "add", "sub", "mul", "/",  "floorDiv", "mod", "ceilDiv", "pow", "min", "max", "&",  "|",
    "^",   "shl", "shr", "==", "!=",       "<",   "<=",      "neg", "~",   "abs", "fma"};

struct Expression {
  std::string text;
  bool needsBrackets = false;  // As the operand of an operator.
};

class BodyPrinter {
 public:
  BodyPrinter(const plan::Plan& plan, const plan::Entry& entry, const Surroundings& around,
              NameScope& scope)
      : plan_(plan), entry_(entry), around_(around), scope_(scope), slots_(entry.slotCount) {}

  std::string print() {
    for (const auto [argument, leaf] : llvm::zip_equal(entry_.body.arguments, around_.leaves))
      slot(argument).expression = {leaf};
    survey(entry_.body);
    if (needsCall_) {
      call_ = scope_.claim("call");
      line("cutec::rt::Call {}({}, {});", call_, around_.program, value(entry_.stream));
      for (const std::string& device : around_.devices) line("{}.expectDevice({});", call_, device);
    }
    if (needsScratch_) {
      scratch_ = scope_.claim("scratch");
      line("cutec::rt::Scratch {}({}, {});", scratch_, entry_.scratchBytes,
           entry_.scratchAlignment);
    }
    print(entry_.body);
    return std::move(text_);
  }

 private:
  // A short expression with one use, in its own block, stands there in place of a variable.
  static constexpr size_t maxInlineLength = 72;

  struct Slot {
    Expression expression;
    unsigned uses = 0;
    const plan::Block* usedIn = nullptr;
  };

  Slot& slot(const Operand& operand) { return slots_[operand.bits]; }

  void survey(const plan::Block& block) {
    const auto count = [&](Operands operands) {
      for (const Operand& operand : operands) {
        if (operand.isConstant) continue;
        ++slot(operand).uses;
        slot(operand).usedIn = &block;
      }
    };
    for (const Instruction& instruction : block.instructions) {
      const Opcode opcode = instruction.opcode;
      needsCall_ |= plan::usesDevice(opcode);
      needsScratch_ |= plan::usesScratch(opcode);
      count(instruction.operands);
      for (const plan::Block& inner : instruction.blocks) survey(inner);
    }
    count(block.yields);
  }

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::vformat(format.get(), fmt::make_format_args(arguments...)) + '\n';
  }

  std::string value(const Operand& operand) {
    return operand.isConstant ? literal(operand) : slot(operand).expression.text;
  }

  std::string bracketed(const Operand& operand) {
    const bool needed = !operand.isConstant && slot(operand).expression.needsBrackets;
    return needed ? '(' + value(operand) + ')' : value(operand);
  }

  // Of exactly the operand's type.
  std::string typed(const Operand& operand) {
    if (!operand.isConstant || !isInteger(operand.type)) return value(operand);
    return fmt::format("{}{{{}}}", cppType(operand.type), literal(operand));
  }

  std::string number(const Operand& operand) {
    return operand.isPointer ? "cutec::rt::Address{" + value(operand) + '}' : value(operand);
  }

  std::string list(Operands operands,
                   std::string (BodyPrinter::*spell)(const Operand&) = &BodyPrinter::value) {
    std::string text;
    for (const Operand& operand : operands)
      text += (text.empty() ? "" : ", ") + (this->*spell)(operand);
    return text;
  }

  std::string message(const Instruction& instruction, Operands arguments) {
    const std::string format = stringArgument(instruction.text);
    return arguments.empty() ? format
                             : format + ", {" + list(arguments, &BodyPrinter::number) + '}';
  }

  // Only the file's name, so that the header does not depend on where it was built.
  std::string location(const Instruction& instruction) const {
    const plan::Place& place = instruction.place;
    if (place.line == 0) return "{}";
    return fmt::format("{{{}, {}, {}}}",
                       stringLiteral(llvm::sys::path::filename(plan_.paths[place.path])),
                       place.line, place.column);
  }

  std::string newVariable() { return scope_.claim(fmt::format("v{}", variableCount_++)); }

  std::string name(const Operand& result) {
    slot(result).expression = {newVariable()};
    return value(result);
  }

  void declare(Operands variables, Operands initial = {}) {
    for (size_t i = 0; i < variables.size(); ++i) {
      const std::string start = initial.empty() ? "{}" : " = " + value(initial[i]);
      line("[[maybe_unused]] {} {}{};", cppType(variables[i].type), name(variables[i]), start);
    }
  }

  void alias(Operands targets, Operands sources) {
    for (const auto [target, source] : llvm::zip_equal(targets, sources))
      slot(target).expression = slot(source).expression;
  }

  // No source reads a target, except its own.
  void assign(Operands targets, Operands sources) {
    for (const auto [target, source] : llvm::zip_equal(targets, sources))
      if (value(target) != value(source)) line("{} = {};", value(target), value(source));
  }

  void print(const plan::Block& block) {
    for (const Instruction& instruction : block.instructions) {
      if (!plan::isPure(instruction.opcode)) {
        printStatement(instruction);
        continue;
      }
      const Operand& result = instruction.results[0];
      Expression expression = compute(instruction);
      Slot& state = slot(result);
      if (state.uses == 1 && state.usedIn == &block && expression.text.size() <= maxInlineLength) {
        state.expression = std::move(expression);
      } else {
        line("{}const {} {} = {};", state.uses == 0 ? "[[maybe_unused]] " : "",
             cppType(result.type), name(result), expression.text);
      }
    }
  }

  void printNested(const plan::Block& block, Operands results = {}) {
    ++depth_;
    print(block);
    assign(results, block.yields);
    --depth_;
  }

  Expression compute(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    const char* to = cppType(instruction.results[0].type);
    switch (instruction.opcode) {
      case Opcode::Scalar: return computeScalar(instruction);
      case Opcode::ScalarFits:
        return {fmt::format("cutec::rt::{}Fits<{}>({})", scalarSpellings[instruction.detail],
                            cppType(operands[0].type), list(operands))};
      case Opcode::Convert: return {fmt::format("cutec::convert<{}>({})", to, typed(operands[0]))};
      case Opcode::ConvertFits:
        return {fmt::format("cutec::rt::convertFits<{}>({})",
                            cppType(static_cast<DType>(instruction.detail)), typed(operands[0]))};
      case Opcode::Bitcast: return {fmt::format("cutec::bitcast<{}>({})", to, typed(operands[0]))};
      case Opcode::Select: {
        const auto arm = [&](const Operand& x) { return x.isConstant ? typed(x) : bracketed(x); };
        return {
            fmt::format("{} ? {} : {}", bracketed(operands[0]), arm(operands[1]), arm(operands[2])),
            true};
      }
      case Opcode::Math:
        return {fmt::format("cutec::convert<{}>(std::{}({}))", to,
                            hostFunctions[instruction.detail].name,
                            list(operands, &BodyPrinter::asDouble))};
      default: return {fmt::format("{}.address({})", scratch_, instruction.detail)};
    }
  }

  std::string asDouble(const Operand& operand) {
    return "static_cast<double>(" + value(operand) + ')';
  }

  Expression computeScalar(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    const auto op = static_cast<ScalarOp>(instruction.detail);
    const DType type = operands[0].type;
    std::string spelling = scalarSpellings[instruction.detail];
    if (llvm::isAlpha(spelling[0])) {
      const std::string call =
          fmt::format("cutec::{}<{}>({})", spelling, cppType(type), list(operands));
      return {op == ScalarOp::Mul && isFloat(type) ? "cutec::rt::unfused(" + call + ')' : call};
    }

    const bool isBitwise =
        op == ScalarOp::Not || op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor;
    if (isBitwise && type == DType::Bool)
      spelling = op == ScalarOp::Not ? "!" : op == ScalarOp::Xor ? "!=" : spelling + spelling;
    const std::string first = bracketed(operands[0]);
    const std::string text = op == ScalarOp::Not
                                 ? spelling + first
                                 : fmt::format("{} {} {}", first, spelling, bracketed(operands[1]));
    if (isBitwise && type != DType::Bool)
      return {fmt::format("static_cast<{}>({})", cppType(type), text)};
    return {text, true};
  }

  void printStatement(const Instruction& instruction) {
    const Operands operands = instruction.operands;
    const Operands results = instruction.results;
    switch (instruction.opcode) {
      case Opcode::Load:
        declare(results);
        return line("CUTEC_TRY({}.load({}, {}, {}));", scratch_, value(operands[0]),
                    value(results[0]), location(instruction));
      case Opcode::Store:
        return line("CUTEC_TRY({}.store({}, {}));", scratch_, list(operands, &BodyPrinter::typed),
                    location(instruction));
      case Opcode::If: return printIf(instruction);
      case Opcode::For: return printFor(instruction);
      case Opcode::While: return printWhile(instruction);
      case Opcode::Print: return line("cutec::rt::print({});", message(instruction, operands));
      case Opcode::Check:
        line("if (!{})", bracketed(operands[0]));
        line("  return cutec::rt::fail(cutec::Status::{}, {},", codeName(instruction.detail),
             location(instruction));
        return line("      {});", message(instruction, operands.drop_front()));
      case Opcode::DeviceAttribute:
        declare(results);
        return line("CUTEC_TRY({}.deviceAttribute({}, {}));", call_, instruction.detail,
                    value(results[0]));
      case Opcode::Launch: return printLaunch(instruction);
      case Opcode::Expose:
        return line("CUTEC_TRY(cutec::rt::expose({}, {}, {}));", scratch_,
                    stringArgument(instruction.text), list(operands));
      case Opcode::BeginTrace:
        declare(results);
        return line("CUTEC_TRY(cutec::rt::beginTrace({}, {}));", list(operands), value(results[0]));
      case Opcode::EndTrace:
        return line("CUTEC_TRY(cutec::rt::endTrace({}, {}));", list(operands),
                    stringArgument(instruction.text));
      case Opcode::Switch: return printSwitch(instruction);
      case Opcode::Return:
        for (const auto [result, operand] : llvm::zip_equal(around_.results, operands))
          line("{} = {};", result, value(operand));
        return;
      default: return printDispatch(instruction);
    }
  }

  void printIf(const Instruction& branch) {
    declare(branch.results);
    line("if ({}) {{", value(branch.operands[0]));
    printNested(branch.blocks[0], branch.results);
    if (!branch.blocks[1].instructions.empty() || !branch.results.empty()) {
      line("}} else {{");
      printNested(branch.blocks[1], branch.results);
    }
    line("}}");
  }

  void printFor(const Instruction& loop) {
    const Operands operands = loop.operands;
    const plan::Block& body = loop.blocks[0];
    const Operand& index = body.arguments[0];
    declare(loop.results, operands.drop_front(3));
    alias(Operands(body.arguments).drop_front(), loop.results);
    line("for ({0}const {1} {2} : cutec::rt::Range<{1}>({3})) {{",
         slot(index).uses == 0 ? "[[maybe_unused]] " : "", cppType(index.type), name(index),
         list(operands.take_front(3)));
    if (loop.results.size() <= 1) {
      printNested(body, loop.results);
    } else {
      // The next values may read the carried ones, so all are computed before any is stored.
      ++depth_;
      print(body);
      std::vector<std::string> next;
      for (const Operand& yield : body.yields)
        line("const {} {} = {};", cppType(yield.type), next.emplace_back(newVariable()),
             value(yield));
      for (size_t i = 0; i < next.size(); ++i) line("{} = {};", value(loop.results[i]), next[i]);
      --depth_;
    }
    line("}}");
  }

  void printWhile(const Instruction& loop) {
    const plan::Block& test = loop.blocks[0];
    const plan::Block& body = loop.blocks[1];
    declare(test.arguments, loop.operands);
    declare(loop.results);
    alias(body.arguments, loop.results);
    line("while (true) {{");
    ++depth_;
    print(test);
    assign(loop.results, Operands(test.yields).drop_front());
    line("if (!{}) break;", bracketed(test.yields[0]));
    --depth_;
    printNested(body, test.arguments);
    line("}}");
  }

  // Ends a tensor map or its options.
  void printDimensions(Operands operands, const std::string& last) {
    using At = plan::TensorMapOperands;
    const size_t rank = At::rank(operands.size());
    for (size_t i = 0; i < rank; ++i)
      line("    {}{{{}}}{}", i == 0 ? '{' : ' ', list(operands.slice(At::dimension(i), 3)),
           i + 1 == rank ? "}" + last + "};" : ",");
  }

  // Gives their variable.
  std::string printMapOptions(uint64_t form, Operands operands) {
    const std::string variable = newVariable();
    line("const cutec::rt::TensorMap::Options {}{{", variable);
    line("    cutec::rt::TensorMap::{}, /*promotion*/ {}, /*fill*/ {}, /*interleave*/ {},",
         rt::TensorMap::formNames[form], value(operands[0]), value(operands[1]),
         value(operands[2]));
    printDimensions(operands, "");
    return variable;
  }

  // Gives its variable.
  std::string printTensorMap(const Instruction& map) {
    using At = plan::TensorMapOperands;
    const Operands operands = map.operands;
    const size_t plain = plan::plainOperandCount(map), rank = At::rank(plain);
    const std::string options =
        map.detail ? ", &" + printMapOptions(map.detail, operands.drop_front(plain)) : "";
    const std::string variable = newVariable();
    line("const cutec::rt::TensorMap {}{{", variable);
    line("    {}, {}, /*format*/ {}, /*swizzle*/ {}, /*rank*/ {},", location(map),
         value(operands[At::address]), value(operands[At::format]), value(operands[At::swizzle]),
         rank);
    printDimensions(operands.take_front(plain), options);
    return variable;
  }

  void printLaunch(const Instruction& launch) {
    using At = plan::LaunchOperands;
    const Operands operands = launch.operands;
    std::vector<std::string> arguments;
    for (const Instruction& map : plan::tensorMapsOf(launch))
      arguments.push_back(printTensorMap(map));
    const bool hasFallback = launch.flags & At::HasFallback;
    std::string rest;
    if (hasFallback || !arguments.empty())
      rest = fmt::format(", /*tensorMapCount*/ {}", arguments.size());
    if (hasFallback)
      rest += fmt::format(", /*fallback*/ {{{}}}", list(operands.slice(At::fallback, 3)));
    for (const Operand& operand : operands.drop_front(At::firstArgument(launch.flags)))
      arguments.push_back(typed(operand));
    line("CUTEC_TRY({}.launch(", call_);
    line("    {{/*{}*/ {}, {},", plan_.kernels[launch.detail], launch.detail, location(launch));
    line("     /*grid*/ {{{}}},", list(operands.slice(At::grid, 3)));
    line("     /*block*/ {{{}}}, /*cluster*/ {{{}}},", list(operands.slice(At::block, 3)),
         list(operands.slice(At::cluster, 3)));
    line("     /*sharedBytes*/ {}, {}, /*flags*/ {}{}}}{}", value(operands[At::sharedBytes]),
         value(operands[At::stream]), launch.flags & ~At::HasFallback, rest,
         arguments.empty() ? "));" : ",");
    if (!arguments.empty()) line("    {}));", llvm::join(arguments, ", "));
  }

  // C++ compilers are slow on one huge function, so each variant gets its own.
  void printSwitch(const Instruction& choice) {
    const std::string run = newVariable(), index = newVariable(), outcome = newVariable();
    line("const auto {} = [&](int32_t {}) -> cutec::Status {{", run, index);
    ++depth_;
    for (const auto [position, variant] : llvm::enumerate(choice.blocks)) {
      line("if ({} == {}) return [&]() __attribute__((noinline)) -> cutec::Status {{", index,
           position);
      printNested(variant);
      line("  return {{}};");
      line("}}();");
    }
    line("return {{}};");
    --depth_;
    line("}};");
    line("cutec::Status {} = {}({});", outcome, run, value(choice.operands[0]));
    if (choice.operands.size() == 2)
      line("if (!{0}{1}) {0} = {2}({3});", outcome,
           needsCall_ ? fmt::format(" && !{}.hasLaunched()", call_) : "", run,
           value(choice.operands[1]));
    line("if (!{0}) return {0};", outcome);
  }

  void printDispatch(const Instruction& dispatch) {
    const std::string target = scope_.claim("target");
    line("size_t {} = 0;", target);
    line("CUTEC_TRY({}.chooseTarget({}));", call_, target);
    for (size_t i = 0; i < dispatch.blocks.size(); ++i) {
      line("{}if ({} == {}) {{  // {}", i ? "} else " : "", target, i, targetName(plan_.images[i]));
      printNested(dispatch.blocks[i]);
    }
    line("}}");
  }

  const plan::Plan& plan_;
  const plan::Entry& entry_;
  const Surroundings& around_;
  NameScope& scope_;
  std::vector<Slot> slots_;
  bool needsCall_ = false;
  bool needsScratch_ = false;
  std::string call_;
  std::string scratch_;
  std::string text_;
  size_t depth_ = 1;
  unsigned variableCount_ = 0;
};

}  // namespace

std::string printBody(const plan::Plan& plan, const plan::Entry& entry, const Surroundings& around,
                      NameScope& scope) {
  return BodyPrinter(plan, entry, around, scope).print();
}

std::string literal(const Operand& constant) {
  const DType type = constant.type;
  const uint64_t bits = constant.bits;
  if (type == DType::Bool) return bits ? "true" : "false";
  if (isUnsigned(type)) return fmt::format("{}u", bits);
  if (isSigned(type))
    return bits == uint64_t{1} << 63 ? "(-9223372036854775807 - 1)"
                                     : std::to_string(static_cast<int64_t>(bits));

  const auto value = fromBits<double>(convertScalar(type, DType::F64, bits));
  if (!std::isfinite(value) || isStorage(type))
    return fmt::format("cutec::bitcast<{}>(uint{}_t{{{:#x}}})", cppType(type), bitWidth(type),
                       bits);
  std::string digits =
      type == DType::F32 ? fmt::to_string(fromBits<float>(bits)) : fmt::to_string(value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  if (type == DType::F32) return digits + 'f';
  return type == DType::F64 ? digits : fmt::format("{}({})", cppType(type), digits);
}

std::string targetName(const plan::Image& image) {
  return Target{image.sm, static_cast<char>(image.suffix)}.name();
}

}  // namespace cutec::codegen
