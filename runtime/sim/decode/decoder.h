// Reads one PTX instruction for the function that implements it. Whatever modifier or operand that
// function leaves unread makes the instruction `unsupported`.
#pragma once

#include <initializer_list>

#include "runtime/sim/decode/actions.h"
#include "runtime/sim/text.h"

namespace cutec::sim {

class KernelBuilder;

class Decoder {
 public:
  using Words = std::initializer_list<std::string_view>;

  // The modifiers are what follows `opcode` in the statement's name.
  Decoder(KernelBuilder& builder, const ptx::Statement& statement, std::string_view opcode);

  std::string_view opcode() const { return opcode_; }
  Kernel& kernel() const;
  [[noreturn]] static void unsupported(const std::string& reason);
  void requireAllRead() const;

  // Modifiers. Each call reads the first that matches.

  bool take(std::string_view modifier);
  // Its index in `choices`, or -1.
  int takeOneOf(Words choices);
  int requireOneOf(Words choices);
  // Drops them all. One that ends in `::` stands for any that starts so.
  void ignore(Words modifiers);
  bool hasFloatType() const;
  Type type();
  // Generic if there is none.
  Space space();
  // `.rn`, `.rz`, `.rm`, `.rp` or `.rna`.
  std::optional<Rounding> rounding();
  // 1 if there is no `.v2`, `.v4` or `.v8`.
  unsigned vectorLength();

  // Operands. The plural forms give the parts of `{a, b}`, of `a|b` or of a 128-bit register.

  size_t operandCount() const { return statement_.operands.size(); }
  bool isVector(size_t index) const;
  bool isAddress(size_t index) const;
  bool isPredicate(size_t index);
  Operand source(size_t index, Type type);
  Operands sources(size_t index, Type type);
  // The operands from `first` on, all of one type.
  Operands sourceList(size_t first, size_t count, Type type);
  Operand result(size_t index = 0);
  Operands results(size_t index = 0);
  uint64_t immediate(size_t index);
  Address address(size_t index, Space space);
  // What follows the address in `[address, …]`.
  Operands coordinates(size_t index, Type type);
  void ignoreOperandsFrom(size_t first);
  // Every modifier and operand that is left.
  void ignoreRest();

  Operand constant(uint64_t value, unsigned bits = 64);
  // It holds its value until the end of this PTX instruction.
  Operand temporary(unsigned bits);
  Operand carryFlag();

  // Code. An instruction may be several steps, but writes a result only after its last use of any
  // source: the two may be one register.

  void emit(std::unique_ptr<Action> action);

  // Tells the profile what the step that was last emitted reaches.
  void touches(const Footprint& footprint) const {
    kernel().code.back().footprints.push_back(footprint);
  }

  template <class Function>
  void run(Function function) {
    emit(makeAction(std::move(function)));
  }

  // Returns `result`.
  template <class Function>
  Operand compute(Operand result, const Operands& sources, Spread spread, Function function,
                  Rounding rounding = Rounding::Nearest) {
    emit(makeFormula(result, sources, spread, function, rounding));
    return result;
  }

  Operand move(Operand result, Operand source);
  // The bits from `first` on, as an operand.
  Operand slice(Operand source, unsigned first, unsigned bits);
  // Joins parts of equal width, the lowest first.
  Operand pack(Operand result, const Operands& parts);

  // Calls `scalar(result, sources)` to emit the code for each element of a packed type.
  template <class Function>
  void eachElement(Type type, Operand result, const Operands& sources, Function scalar) {
    if (type.count == 1) return scalar(result, sources);
    Operands parts;
    for (unsigned i = 0; i < type.count; ++i) {
      parts.push_back(temporary(type.bits));
      scalar(parts.back(), elements(sources, i, type.bits));
    }
    pack(result, parts);
  }

  // Lanes wait here for the others of `members`, which may be at any instruction of the same
  // `kind`: by default, of the same opcode and modifiers.
  void meet(Operand members, Operands sources, Operands results,
            std::unique_ptr<Collective> collective, std::string_view kind = "");
  // For an `.aligned` instruction: all the warp's lanes meet at this very instruction.
  void meetAligned(std::unique_ptr<Collective> collective);

 private:
  const ptx::Operand& operand(size_t index);
  Operand resolveSource(const ptx::Operand& operand, Type type);
  Operand resolveResult(const ptx::Operand& operand);
  Operands elements(const Operands& packed, unsigned index, unsigned bits);

  KernelBuilder& builder_;
  const ptx::Statement& statement_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  uint64_t operandsRead_ = 0;
};

}  // namespace cutec::sim
