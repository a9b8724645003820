#include "runtime/sim/decode/decoder.h"

#include <algorithm>

#include "runtime/sim/decode/builder.h"
#include "runtime/sim/decode/special_registers.h"

namespace cutec::sim {
namespace {

// Removes the first modifier that `parse` knows, and gives its meaning.
template <class Parse>
auto takeParsed(std::vector<std::string_view>& modifiers, Parse parse) -> decltype(parse("")) {
  for (auto modifier = modifiers.begin(); modifier != modifiers.end(); ++modifier) {
    if (auto parsed = parse(*modifier)) {
      modifiers.erase(modifier);
      return parsed;
    }
  }
  return std::nullopt;
}

void addParts(Operands& parts, Operand operand) {
  parts.push_back({operand.index, std::min(operand.bits, 64U)});
  if (operand.bits > 64) parts.push_back({operand.index + 1, 64});
}

// Empty unless the operand names a whole vector register.
Operands registersOf(KernelBuilder& builder, const ptx::Operand& operand) {
  const Symbol* symbol = operand.name.empty() ? nullptr : builder.find(operand.name);
  Operands registers;
  if (!symbol || symbol->kind != Symbol::Registers) return registers;
  for (Operand next = symbol->operand; registers.size() < symbol->value; ++next.index)
    registers.push_back(next);
  return registers;
}

}  // namespace

Decoder::Decoder(KernelBuilder& builder, const ptx::Statement& statement, std::string_view opcode)
    : builder_(builder), statement_(statement), opcode_(opcode) {
  for (std::string_view rest = statement.name.substr(opcode.size()); !rest.empty();) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers_.back().size() + 1);
  }
}

Kernel& Decoder::kernel() const { return builder_.kernel; }

void Decoder::unsupported(const std::string& reason) { throw Unsupported{reason}; }

void Decoder::requireAllRead() const {
  if (!modifiers_.empty()) unsupported(text("it lacks the form with `.", modifiers_[0], "`"));
  if (operandsRead_ != lowBits(operandCount()))
    unsupported(text("it lacks the form with ", counted(operandCount(), "operand")));
}

bool Decoder::take(std::string_view modifier) { return takeOneOf({modifier}) == 0; }

int Decoder::takeOneOf(Words choices) {
  auto parse = [&](std::string_view modifier) -> std::optional<int> {
    const auto* choice = std::ranges::find(choices, modifier);
    return choice == choices.end() ? std::nullopt : std::optional<int>(choice - choices.begin());
  };
  return takeParsed(modifiers_, parse).value_or(-1);
}

int Decoder::requireOneOf(Words choices) {
  const int index = takeOneOf(choices);
  if (index < 0) unsupported(text("it needs a modifier such as `.", *choices.begin(), "`"));
  return index;
}

void Decoder::ignore(Words modifiers) {
  for (std::string_view ignored : modifiers) {
    std::erase_if(modifiers_, [&](std::string_view modifier) {
      return ignored.ends_with("::") ? modifier.starts_with(ignored) : modifier == ignored;
    });
  }
}

bool Decoder::hasFloatType() const {
  return std::ranges::any_of(modifiers_, [](std::string_view modifier) {
    return parseType(modifier).value_or(Type{}).isFloat();
  });
}

Type Decoder::type() {
  const std::optional<Type> type = takeParsed(modifiers_, parseType);
  if (!type) unsupported("it lacks that type");
  return *type;
}

Space Decoder::space() { return takeParsed(modifiers_, parseSpace).value_or(Space::Generic); }

std::optional<Rounding> Decoder::rounding() {
  const int index = takeOneOf({"rn", "rz", "rm", "rp", "rna"});
  return index < 0 ? std::nullopt : std::optional(static_cast<Rounding>(index));
}

unsigned Decoder::vectorLength() { return 1U << (takeOneOf({"v2", "v4", "v8"}) + 1); }

const ptx::Operand& Decoder::operand(size_t index) {
  if (index >= operandCount()) unsupported("it needs more operands");
  operandsRead_ |= uint64_t{1} << index;
  return statement_.operands[index];
}

void Decoder::ignoreOperandsFrom(size_t first) {
  operandsRead_ |= lowBits(operandCount()) & ~lowBits(first);
}

void Decoder::ignoreRest() {
  modifiers_.clear();
  ignoreOperandsFrom(0);
}

bool Decoder::isVector(size_t index) const {
  if (index >= operandCount()) return false;
  const ptx::Operand& whole = statement_.operands[index];
  return whole.kind == ptx::Operand::Vector || !registersOf(builder_, whole).empty();
}

bool Decoder::isAddress(size_t index) const {
  return index < operandCount() && statement_.operands[index].kind == ptx::Operand::Address;
}

bool Decoder::isPredicate(size_t index) {
  const Symbol* symbol = builder_.find(operand(index).name);
  return symbol && symbol->operand.bits == 1;
}

Operand Decoder::resolveSource(const ptx::Operand& operand, Type type) {
  const unsigned bits = type.width();
  if (const auto literal = literalBits(operand, type))
    return constant(*literal, std::min(bits, 64U));
  if (operand.kind != ptx::Operand::Name) unsupported("it needs a single value as an operand");

  const Symbol* symbol = builder_.find(operand.name);
  if (symbol && symbol->kind == Symbol::Variable && bits <= 64)
    return {builder_.addressOf(*symbol, operand.value).index, bits};

  Operand value;
  if (symbol && symbol->kind == Symbol::Register && operand.value == 0 &&
      (bits > 64) == (symbol->operand.bits > 64)) {
    value = {symbol->operand.index, bits};
  } else if (const auto special = findSpecialRegister(operand.name); !special || bits > 64) {
    unsupported(text("it cannot read `", operand.name, "`"));
  } else if (special->varies) {
    value = temporary(bits);
    run([value, read = special->read](Warp& warp, Mask lanes) {
      for (unsigned lane : LanesOf(lanes)) warp.define(value, lanes)[lane] = read(warp, lane);
    });
  } else {
    value = {builder_.preset(special->read).index, bits};
  }
  if (!operand.negated) return value;
  return compute(temporary(1), {value}, Spread::Bitwise, [](uint64_t a) { return ~a; });
}

Operand Decoder::source(size_t index, Type type) {
  if (type.width() > 64) unsupported("it lacks that type");
  return resolveSource(operand(index), type);
}

Operands Decoder::sources(size_t index, Type type) {
  const ptx::Operand& whole = operand(index);
  Operands parts = registersOf(builder_, whole);
  for (Operand& part : parts) part.bits = std::min(type.width(), 64U);
  if (!parts.empty()) return parts;
  if (whole.kind != ptx::Operand::Vector) addParts(parts, resolveSource(whole, type));
  for (const ptx::Operand& item : whole.items) addParts(parts, resolveSource(item, type));
  return parts;
}

Operands Decoder::sourceList(size_t first, size_t count, Type type) {
  Operands list;
  for (size_t index = first; index < first + count; ++index) list.push_back(source(index, type));
  return list;
}

Operand Decoder::resolveResult(const ptx::Operand& operand) {
  if (operand.name == "_") return temporary(64);
  const Symbol* symbol = builder_.find(operand.name);
  if (!symbol || symbol->kind != Symbol::Register) unsupported("its result must be a register");
  return symbol->operand;
}

Operand Decoder::result(size_t index) {
  const Operands parts = results(index);
  if (parts.size() != 1) unsupported("its result must be one register");
  return parts[0];
}

Operands Decoder::results(size_t index) {
  const ptx::Operand& whole = operand(index);
  Operands parts = registersOf(builder_, whole);
  if (!parts.empty()) return parts;
  if (whole.items.empty() || whole.kind == ptx::Operand::Address)
    addParts(parts, resolveResult(whole));
  for (const ptx::Operand& item : whole.items) addParts(parts, resolveResult(item));
  return parts;
}

uint64_t Decoder::immediate(size_t index) {
  const ptx::Operand& literal = operand(index);
  if (literal.kind != ptx::Operand::Integer)
    unsupported(text("operand ", index + 1, " must be a constant"));
  return literal.value;
}

Address Decoder::address(size_t index, Space space) {
  const ptx::Operand& brackets = operand(index);
  if (brackets.kind != ptx::Operand::Address || brackets.items.empty())
    unsupported(text("operand ", index + 1, " must be an address"));
  const ptx::Operand& term = brackets.items[0];
  if (term.kind == ptx::Operand::Integer) return {constant(term.value), 0, space};

  const Symbol* symbol = builder_.find(term.name);
  if (symbol && symbol->kind == Symbol::Register) return {symbol->operand, term.value, space};
  if (!symbol || symbol->kind != Symbol::Variable)
    unsupported(text("it cannot read `", term.name, "`"));
  return {builder_.addressOf(*symbol, 0), term.value, symbol->space};
}

Operands Decoder::coordinates(size_t index, Type type) {
  const ptx::Operand& brackets = operand(index);
  if (brackets.items.size() != 2) unsupported(text("operand ", index + 1, " needs coordinates"));
  Operands list;
  for (const ptx::Operand& item : brackets.items[1].items)
    list.push_back(resolveSource(item, type));
  return list;
}

Operand Decoder::constant(uint64_t value, unsigned bits) {
  return {builder_.constant(value).index, bits};
}
Operand Decoder::temporary(unsigned bits) { return builder_.temporary(bits); }
Operand Decoder::carryFlag() { return builder_.carryFlag(); }
void Decoder::emit(std::unique_ptr<Action> action) { builder_.emit(std::move(action)); }

Operand Decoder::move(Operand result, Operand source) {
  return compute(result, {source}, Spread::Bitwise, [](uint64_t a) { return a; });
}

Operand Decoder::slice(Operand source, unsigned first, unsigned bits) {
  if (first == 0) return {source.index, bits};
  return compute(temporary(bits), {source}, Spread::Bitwise,
                 [=](uint64_t a) { return a >> first; });
}

Operand Decoder::pack(Operand result, const Operands& parts) {
  if (parts.size() == 1) return move(result, parts[0]);
  const unsigned bits = parts[0].bits;
  if (parts.size() == 4)
    return pack(result, {pack(temporary(2 * bits), {parts[0], parts[1]}),
                         pack(temporary(2 * bits), {parts[2], parts[3]})});
  if (parts.size() != 2 || bits > 32) unsupported("it cannot pack these operands");
  return compute(
      result, parts, Spread::Bitwise,
      [bits, low = lowBits(bits)](uint64_t a, uint64_t b) { return (a & low) | b << bits; });
}

Operands Decoder::elements(const Operands& packed, unsigned index, unsigned bits) {
  Operands list;
  for (Operand whole : packed) list.push_back(slice(whole, index * bits, bits));
  return list;
}

void Decoder::meet(Operand members, Operands sources, Operands results,
                   std::unique_ptr<Collective> collective, std::string_view kind) {
  collective->members = members;
  collective->kind = std::hash<std::string_view>()(kind.empty() ? statement_.name : kind);
  collective->sources = std::move(sources);
  collective->results = std::move(results);
  emit(std::move(collective));
}

void Decoder::meetAligned(std::unique_ptr<Collective> collective) {
  meet(constant(allLanes, 32), {}, {}, std::move(collective), text(kernel().code.size()));
}

}  // namespace cutec::sim
