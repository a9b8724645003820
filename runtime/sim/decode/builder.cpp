#include "runtime/sim/decode/builder.h"

#include <algorithm>
#include <charconv>

#include "runtime/sim/decode/decoder.h"
#include "runtime/sim/decode/survey.h"
#include "runtime/sim/instructions/instructions.h"
#include "runtime/sim/machine/cluster.h"

namespace cutec::sim {
namespace {

uint64_t sharedBase(const Warp& warp, unsigned /*lane*/) { return warp.block.rank << rankShift; }

}  // namespace

std::optional<uint64_t> literalBits(const ptx::Operand& operand, Type type) {
  if (operand.kind == ptx::Operand::Integer)
    return type.kind == Type::Predicate ? operand.value != 0 : operand.value;
  if (operand.kind == ptx::Operand::Float32)
    return type.format == &f64Format ? bitsOf(double{asFloat(operand.value)}) : operand.value;
  if (operand.kind == ptx::Operand::Float64)
    return type.width() == 64 ? operand.value : encodeFloat(f32Format, asDouble(operand.value));
  return std::nullopt;
}

void KernelBuilder::build() {
  Scope& parameters = scopes_.emplace_back();
  for (const ptx::Variable& parameter : kernel.function->parameters) {
    const uint32_t offset = alignUp(kernel.parameterBytes, parameter.alignment);
    kernel.parameters.push_back({offset, static_cast<uint32_t>(parameter.size)});
    kernel.parameterBytes = offset + parameter.size;
    parameters.symbols[parameter.name] = {
        .kind = Symbol::Variable, .space = Space::Param, .value = offset};
  }
  frames_.push_back({kernel.function, 0, 0});
  loc_ = kernel.function->firstLoc;
  loc_.isExact = false;
  buildScope(kernel.function->body);

  // The second is never run: a warp may look at the instruction after its last.
  guard_ = Instruction::Always;
  buildExit();
  buildExit();

  std::ranges::reverse(kernel.constants);
  finishSharedMemory();
  rankInstructions(kernel, jumps_);
  findDetours(kernel, jumps_);
  for (const Jump& jump : jumps_) kernel.code[jump.pc].isBranch = !jump.labels.empty();
  kernel.survey = surveyKernel(*kernel.module, *kernel.function);
}

void KernelBuilder::finishSharedMemory() {
  const uint32_t start =
      alignUp(reservedSharedBytes + kernel.staticSharedBytes, dynamicSharedAlignment_);
  kernel.staticSharedBytes = start - reservedSharedBytes;
  for (size_t preset : dynamicSharedPresets_) kernel.presets[preset].addend += start;
}

Operand KernelBuilder::newRegister(unsigned bits) {
  const Operand operand{static_cast<int32_t>(kernel.registerCount), bits};
  kernel.registerCount += bits > 64 ? 2 : 1;
  return operand;
}

Operand KernelBuilder::constant(uint64_t value) {
  const auto [entry, isNew] = constants_.try_emplace(value);
  if (isNew) {
    std::ranges::fill(kernel.constants.emplace_back().values, value);
    entry->second = {-static_cast<int32_t>(kernel.constants.size()), 64};
  }
  return entry->second;
}

Operand KernelBuilder::temporary(unsigned bits) {
  if (temporariesInUse_ == temporaries_.size()) temporaries_.push_back(newRegister(64));
  return {temporaries_[temporariesInUse_++].index, bits};
}

Operand KernelBuilder::carryFlag() {
  if (!carryFlag_) carryFlag_ = newRegister(1);
  return *carryFlag_;
}

Operand KernelBuilder::preset(uint64_t (*value)(const Warp&, unsigned)) {
  for (const Preset& preset : kernel.presets)
    if (preset.value == value) return preset.target;
  return kernel.presets.emplace_back(newRegister(64), value).target;
}

Operand KernelBuilder::addressOf(const Symbol& variable, uint64_t offset) {
  if (variable.space != Space::Shared) return constant(variable.value + offset);
  if (offset == 0) return variable.operand;
  const Operand sum = temporary(64);
  emit(makeFormula(sum, {variable.operand}, Spread::Whole, [=](uint64_t a) { return a + offset; }));
  return sum;
}

uint32_t KernelBuilder::newLabel() {
  kernel.labels.push_back(0);
  return kernel.labels.size() - 1;
}

Symbol KernelBuilder::allocate(const ptx::Variable& variable) {
  Symbol symbol{.kind = Symbol::Variable, .space = variable.space};
  switch (variable.space) {
    case Space::Reg:
      symbol = {.operand = newRegister(variable.type.width()), .value = 1};
      for (; symbol.value * variable.type.bytes() < variable.size; ++symbol.value) {
        symbol.kind = Symbol::Registers;
        newRegister(variable.type.width());
      }
      return symbol;
    case Space::Shared:
      symbol.operand = newRegister(64);
      if (variable.external) {
        dynamicSharedAlignment_ = std::max(dynamicSharedAlignment_, variable.alignment);
        dynamicSharedPresets_.push_back(kernel.presets.size());
      } else {
        symbol.value = alignUp(reservedSharedBytes + kernel.staticSharedBytes, variable.alignment);
        kernel.staticSharedBytes = symbol.value + variable.size - reservedSharedBytes;
      }
      kernel.presets.push_back({symbol.operand, sharedBase, symbol.value});
      return symbol;
    default:
      // A call's parameters are in local memory too.
      symbol.space = Space::Local;
      symbol.value = alignUp(localTop_, variable.alignment);
      localTop_ = symbol.value + variable.size;
      kernel.localBytes = std::max(kernel.localBytes, localTop_);
      return symbol;
  }
}

// A register of a range gets its place on first use, which keeps a block's registers together.
const Symbol* KernelBuilder::findInRanges(Scope& scope, std::string_view name) {
  for (const ptx::Variable* range : scope.ranges) {
    if (!name.starts_with(range->name)) continue;
    uint32_t number = 0;
    const auto [end, error] =
        std::from_chars(name.begin() + range->name.size(), name.end(), number);
    if (error == std::errc() && end == name.end() && number < range->range)
      return &(scope.symbols[name] = allocate(*range));
  }
  return nullptr;
}

// Such as `v.x`, of a vector register.
const Symbol* KernelBuilder::findElement(std::string_view name) {
  const Symbol* vector = find(name.substr(0, name.size() - 2));
  const size_t letter = std::string_view("xyzwrgba").find(name.back());
  if (!vector || vector->kind != Symbol::Registers || letter == name.npos ||
      letter % 4 >= vector->value)
    return nullptr;
  Operand element = vector->operand;
  element.index += static_cast<int32_t>(letter % 4);
  return &(scopes_.back().symbols[name] = {.operand = element});
}

const Symbol* KernelBuilder::find(std::string_view name) {
  if (name.size() > 2 && name[name.size() - 2] == '.') return findElement(name);
  for (size_t depth = scopes_.size(); depth-- > frames_.back().firstScope;) {
    Scope& scope = scopes_[depth];
    if (const auto found = scope.symbols.find(name); found != scope.symbols.end())
      return &found->second;
    if (const Symbol* symbol = findInRanges(scope, name)) return symbol;
  }
  if (const auto found = moduleScope_.symbols.find(name); found != moduleScope_.symbols.end())
    return &found->second;
  for (const ptx::Variable& variable : program_.module().variables) {
    if (variable.name != name) continue;
    const bool loaded = variable.space == Space::Global || variable.space == Space::Const;
    return &(moduleScope_.symbols[name] = loaded ? Symbol{.kind = Symbol::Variable,
                                                          .space = variable.space,
                                                          .value = program_.addressOf(variable)}
                                                 : allocate(variable));
  }
  return nullptr;
}

uint32_t KernelBuilder::labelOf(const ptx::Operand& operand) {
  const Symbol* symbol = find(operand.name);
  if (!symbol || symbol->kind != Symbol::Label)
    throw Unsupported{text("`", operand.name, "` is no label")};
  return symbol->value;
}

void KernelBuilder::emit(std::unique_ptr<Action> action) {
  kernel.code.push_back({.action = std::move(action),
                         .predicate = predicate_,
                         .guard = guard_,
                         .startsPtxInstruction = !started_,
                         .loc = loc_,
                         .arrays = arrays_});
  started_ = true;
}

void KernelBuilder::buildScope(const ptx::Statement& syntax) {
  const uint32_t localBottom = localTop_;
  Scope& scope = scopes_.emplace_back();
  for (const ptx::Statement& label : syntax.body) {
    if (label.kind != ptx::Statement::Label) continue;
    scope.symbols[label.name] = {.kind = label.operands.empty() ? Symbol::Label : Symbol::Labels,
                                 .value = newLabel(),
                                 .statement = &label};
  }
  for (const ptx::Statement& statement : syntax.body) {
    switch (statement.kind) {
      case ptx::Statement::Instruction: buildInstruction(statement); break;
      case ptx::Statement::Scope: buildScope(statement); break;
      case ptx::Statement::Label:
        kernel.labels[scope.symbols[statement.name].value] = kernel.code.size();
        break;
      case ptx::Statement::Declaration:
        for (const ptx::Variable& variable : statement.variables) {
          if (variable.range) {
            scope.ranges.push_back(&variable);
          } else {
            scope.symbols[variable.name] = allocate(variable);
          }
        }
    }
  }
  scopes_.pop_back();
  localTop_ = localBottom;
}

void KernelBuilder::setGuard(const ptx::Statement& statement) {
  guard_ = Instruction::Always;
  if (!statement.guard) return;
  const Symbol* symbol = find(statement.guard->name);
  if (!symbol || symbol->kind != Symbol::Register) throw Unsupported{"its guard is no register"};
  predicate_ = symbol->operand;

  // An instruction with two results may take two steps, and the first must not change the guard.
  if (!statement.operands.empty() && statement.operands[0].kind == ptx::Operand::Pair) {
    predicate_ = temporary(1);
    emit(makeFormula(predicate_, {symbol->operand}, Spread::Whole, [](uint64_t a) { return a; }));
  }
  guard_ = statement.guard->negated ? Instruction::IfFalse : Instruction::IfTrue;
}

void KernelBuilder::buildInstruction(const ptx::Statement& statement) {
  // A library function has no lines, and takes its caller's.
  if (statement.loc.line != 0 && statement.loc != loc_) {
    loc_ = statement.loc;
    arrays_ = kernel.module->arraysOf(loc_);
  }
  temporariesInUse_ = 0;
  started_ = false;
  const std::string_view opcode = statement.name.substr(0, statement.name.find('.'));
  try {
    setGuard(statement);
    if (opcode == "bra" && statement.operands.size() == 1) {
      buildBranch(labelOf(statement.operands[0]));
    } else if (opcode == "brx" && statement.operands.size() == 2) {
      buildIndexedBranch(statement);
    } else if (opcode == "call") {
      buildCall(statement);
    } else if (opcode == "ret" && frames_.size() > 1) {
      buildBranch(frames_.back().returnLabel);
    } else if (opcode == "ret" || opcode == "exit") {
      buildExit();
    } else {
      decodeInstruction(*this, statement);
    }
  } catch (const Unsupported& unsupported) {
    const std::string message =
        text("the simulator cannot run `", statement.name, "`: ", unsupported.reason);
    emit(makeAction(
        [=](Warp& warp, Mask lanes) { warp.fail(firstLane(lanes), "unsupported", message); }));
  }
}

void KernelBuilder::buildBranch(uint32_t label) {
  jumps_.push_back({static_cast<uint32_t>(kernel.code.size()), {label}});
  emit(makeAction([=](Warp& warp, Mask lanes) { warp.jump(lanes, warp.kernel.labels[label]); }));
}

void KernelBuilder::buildIndexedBranch(const ptx::Statement& statement) {
  const Operand index = Decoder(*this, statement, "brx").source(0, b32Type);
  const Symbol* list = find(statement.operands[1].name);
  if (!list || list->kind != Symbol::Labels) throw Unsupported{"it names no list of labels"};
  std::vector<uint32_t> labels;
  for (const ptx::Operand& name : list->statement->operands) labels.push_back(labelOf(name));

  jumps_.push_back({static_cast<uint32_t>(kernel.code.size()), labels});
  emit(makeAction([=](Warp& warp, Mask lanes) {
    warp.requireDefined(index, lanes, "a branch");
    for (unsigned lane : LanesOf(lanes)) {
      const uint64_t chosen = warp.value(index, lane);
      if (chosen >= labels.size())
        warp.fail(lane, "out-of-bounds", text("there is no branch target ", chosen));
      warp.jump(laneBit(lane), warp.kernel.labels[labels[chosen]]);
    }
  }));
}

void KernelBuilder::buildExit() {
  jumps_.push_back({static_cast<uint32_t>(kernel.code.size()), {}});
  emit(makeAction([](Warp& warp, Mask lanes) { warp.exit(lanes); }));
}

void KernelBuilder::buildCall(const ptx::Statement& statement) {
  std::string_view name;
  std::vector<ptx::Operand> arguments;  // The results come first.
  for (const ptx::Operand& operand : statement.operands) {
    if (name.empty()) name = operand.name;
    arguments.insert(arguments.end(), operand.items.begin(), operand.items.end());
  }
  const auto& functions = program_.module().functions;
  if (const auto callee = functions.find(name); callee != functions.end())
    return inlineCall(callee->second, arguments);

  // A system call is decoded as the instruction `call.NAME [result], [argument], …`.
  const std::string opcode = text("call.", name);
  ptx::Statement call{.name = opcode};
  for (const ptx::Operand& argument : arguments)
    call.operands.push_back({.kind = ptx::Operand::Address, .items = {argument}});
  if (!isInstruction(opcode)) throw Unsupported{text("it has no function `", name, "`")};
  decodeInstruction(*this, call);
}

void KernelBuilder::inlineCall(const ptx::Function& callee,
                               const std::vector<ptx::Operand>& arguments) {
  if (std::ranges::count(frames_, &callee, &Frame::function))
    throw Unsupported{text("`", callee.name, "` is recursive")};
  if (arguments.size() != callee.results.size() + callee.parameters.size())
    throw Unsupported{text("its arguments do not match `", callee.name, "`")};

  Scope parameters;
  auto argument = arguments.begin();
  for (const auto* variables : {&callee.results, &callee.parameters}) {
    for (const ptx::Variable& variable : *variables) {
      const Symbol* symbol = find(argument++->name);
      if (!symbol || symbol->space != Space::Local || variable.space != Space::Param)
        throw Unsupported{"its arguments must be `.param` variables"};
      parameters.symbols[variable.name] = *symbol;
    }
  }

  const uint32_t returnLabel = newLabel();
  if (guard_ != Instruction::Always) {
    guard_ = guard_ == Instruction::IfTrue ? Instruction::IfFalse : Instruction::IfTrue;
    buildBranch(returnLabel);
  }
  frames_.push_back({&callee, scopes_.size(), returnLabel});
  scopes_.push_back(std::move(parameters));
  buildScope(callee.body);
  scopes_.pop_back();
  frames_.pop_back();
  kernel.labels[returnLabel] = kernel.code.size();
}

}  // namespace cutec::sim
