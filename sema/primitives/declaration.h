// An instruction's declaration, read from its texts. docs/architecture.md gives their syntax.
#pragma once

#include "sema/ir/ir.h"
#include "sema/python/value.h"
#include "sema/target.h"

namespace cutec::sema {

struct Declaration {
  // It holds if the parameter is present, and has one of the words if there are any.
  struct Condition {
    unsigned parameter = 0;
    bool isNegated = false;
    llvm::SmallVector<llvm::StringRef, 2> words;
  };
  using Conditions = llvm::SmallVector<Condition, 1>;

  // An operand, a modifier or a result.
  struct Parameter {
    enum Kind : uint8_t { Number, Address, Any, Choice, Word, Immediate, Flag, Given, Like };
    struct Spelling {
      llvm::StringRef word, text;
    };
    struct Range {
      int64_t least = 0, greatest = 0, multiple = 1;
    };

    bool isOperand() const {
      return !isResult && (kind == Number || kind == Address || kind == Any);
    }
    bool isPositional() const {
      return !isResult && !isOptional && kind != Flag && byDefault.empty() && !follows;
    }

    Symbol name;
    Kind kind = Any;
    bool isResult = false, isList = false, isOptional = false, isStruct = false;
    DType type = DType::Bool;
    llvm::SmallVector<ir::Space, 4> spaces;
    llvm::SmallVector<Spelling, 0> spellings;
    llvm::StringRef byDefault;
    std::optional<Range> range;
    // The parameter that decides a Choice's word, a Like's types or the length of a result.
    std::optional<unsigned> follows;
    // The result whose registers an operand starts in.
    std::optional<unsigned> ties;
    // Of an NVVM operation: its name, and its text with `$` for the word.
    llvm::StringRef attribute, attributeText;
    // When a result exists.
    Conditions when;
  };

  // Literal text, and then perhaps a parameter.
  struct Piece {
    llvm::StringRef text;
    std::optional<unsigned> parameter;
    Conditions when;
  };

  struct Need {
    Conditions when;
    // It must cover one of them.
    llvm::SmallVector<Target, 4> targets;
    uint16_t ptxVersion = 0;
  };

  struct Issuer {
    Conditions when;
    // One thread for each value of this operand; or else whole warps.
    std::optional<unsigned> oneThreadFor;
  };

  struct Effect {
    Conditions when;
    ir::Effects effects;
    // It reads or writes the memory of this operand.
    std::optional<unsigned> address;
    bool writes = false;
  };

  struct Texts {
    llvm::StringRef code, signature, needs, issuer, effects;
  };
  // Raises ValueError for a fault in them.
  Declaration(Evaluator& ev, const Texts& texts);

  bool isPtx = false;
  // As messages name it.
  llvm::StringRef mnemonic;
  std::vector<Parameter> parameters;
  std::vector<Piece> pieces;
  llvm::SmallVector<Need, 1> needs;
  llvm::SmallVector<Issuer, 1> issuers;
  llvm::SmallVector<Effect, 2> effects;
};

// The class `_cutec.Instruction`, whose instances are declarations that a kernel calls.
Class* makeInstructionClass(Evaluator& ev);

}  // namespace cutec::sema
