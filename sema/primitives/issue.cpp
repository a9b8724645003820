// Calls of a declared instruction: its checks, and its op.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "sema/primitives/declaration.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

using llvm::StringRef;
using Parameter = Declaration::Parameter;

struct Instruction final : Record {
  // Its texts are read at its first call, so a compile pays only for the instructions that it uses.
  Declaration::Texts texts;
  std::optional<Declaration> declared;
  // Where its last op is. The next beside it has the same threads.
  const ir::Op* last = nullptr;
  size_t lastIndex = 0;

  Value parts(Evaluator& ev) const override { return makeStr(ev, texts.code); }
  Value withParts(Evaluator&, Value) const override { return const_cast<Instruction*>(this); }
};

// What a call gave a parameter.
struct Argument {
  Value given;
  bool isPresent = false;
  // What conditions test: a modifier's word, an address's space, a list's length or a type.
  StringRef word;
  StringRef text;
  // Its part of the operands or the results.
  unsigned first = 0, count = 0;
};

// LLVM's letter for the register that holds a value.
char registerLetter(ir::Type type) {
  if (type.isPointer())
    return type.space == ir::Space::Global || type.space == ir::Space::Generic ? 'l' : 'r';
  if (type == DType::Bool) return 'b';
  if (type == DType::F32 || type == DType::F64) return type == DType::F32 ? 'f' : 'd';
  const unsigned bits = bitWidth(type.element) * std::max(type.lanes, 1U);
  return bits <= 16 ? 'h' : bits <= 32 ? 'r' : bits <= 64 ? 'l' : 'q';
}

void appendNumber(std::string& text, unsigned number) {
  const fmt::format_int digits(number);
  text.append(digits.data(), digits.size());
}

class Issue {
 public:
  Issue(Evaluator& ev, Instruction& instruction)
      : ev_(ev),
        instruction_(instruction),
        declared_(*instruction.declared),
        arguments_(declared_.parameters.size()) {}

  Value run(Values positional, Keywords keywords) {
    bind(positional, keywords);
    // Each step may depend on those before it. Tied operands come last.
    each([](auto& p) { return p.isOperand() && !p.ties; }, &Issue::takeOperands);
    each([](auto& p) { return p.isOperand() && p.ties; }, &Issue::takeOperands);
    each([](auto& p) { return !p.isOperand() && !p.isResult; }, &Issue::takeModifier);
    each([](auto& p) { return p.isResult; }, &Issue::takeResults);
    const uint16_t ptxVersion = checkTarget();
    checkIssuer();

    const ir::Opcode opcode = declared_.isPtx ? ir::Opcode::Asm : ir::Opcode::Intrinsic;
    ir::Payload payload = declared_.isPtx
                              ? ir::Payload(ir::Asm{code(), constraints(), effects(), ptxVersion})
                              : ir::Payload(intrinsic());
    ValueVector values;
    const llvm::SaveAndRestore array(ev_.builder.origin.array, array_.value_or(0));
    for (ir::Value* result : ev_.builder.add(opcode, operands_, results_, std::move(payload)))
      values.push_back(Value::dynamic(result));
    const std::vector<ir::Op*>& ops = ev_.builder.block()->ops;
    instruction_.last = ops.empty() ? nullptr : ops.back();
    instruction_.lastIndex = ops.size() - 1;
    if (givesTuple_ || values.size() > 1) return makeTuple(ev_, values);
    return values.empty() ? Value::none() : values[0];
  }

 private:
  template <class Test>
  void each(Test test, void (Issue::*take)(const Parameter&, Argument&)) {
    for (size_t i = 0; i < arguments_.size(); ++i)
      if (test(declared_.parameters[i])) (this->*take)(declared_.parameters[i], arguments_[i]);
  }

  // What the user's code called, or else the instruction.
  std::string user() const {
    const Span span = ev_.builder.span;
    StringRef call = span ? ev_.session.workspace.sources.text(span) : StringRef();
    for (int depth = 0; call.ends_with(")") || (depth > 0 && !call.empty());) {
      depth += (call.back() == ')') - (call.back() == '(');
      call = call.drop_back();
      if (depth > 0) continue;
      const size_t start = call.find_last_of(".([ \n");
      if (call.size() != start + 1) return call.substr(start + 1).str();
    }
    return declared_.mnemonic.str();
  }

  void bind(Values positional, Keywords keywords) {
    for (const auto [parameter, argument] : llvm::zip(declared_.parameters, arguments_))
      if (parameter.isPositional() && !positional.empty())
        argument.given = positional.consume_front();
    if (!positional.empty())
      raise(ev_, ev_.types.typeError, "`{}` was given too many positional arguments", user());
    for (const Keyword& keyword : keywords) {
      const auto found = std::ranges::find(declared_.parameters, keyword.name, &Parameter::name);
      if (found == declared_.parameters.end())
        raise(ev_, ev_.types.typeError, "`{}` takes no `{}`", user(), keyword.name);
      if (std::exchange(arguments_[found - declared_.parameters.begin()].given, keyword.value)
              .isBound())
        raise(ev_, ev_.types.typeError, "`{}` was given `{}` twice", user(), keyword.name);
    }
    for (const auto [parameter, argument] : llvm::zip(declared_.parameters, arguments_))
      if (!argument.given.isGiven() &&
          (parameter.isPositional() || parameter.kind == Parameter::Given))
        raise(ev_, ev_.types.typeError, "`{}` needs `{}`", user(), parameter.name);
  }

  bool holds(const Declaration::Conditions& conditions) const {
    for (const Declaration::Condition& condition : conditions) {
      const Argument& argument = arguments_[condition.parameter];
      const bool matches = condition.words.empty() ||
                           llvm::is_contained(condition.words, argument.word) ||
                           llvm::is_contained(condition.words, argument.text);
      if ((argument.isPresent && matches) == condition.isNegated) return false;
    }
    return true;
  }

  StringRef wordFor(int64_t number) {
    const fmt::format_int digits(number);
    return StringRef(digits.data(), digits.size()).copy(ev_.heap.arena());
  }

  void checkRange(const Parameter& parameter, Value given) const {
    const Value value = staticValue(ev_, given);
    if (!parameter.range || !value.isSmallInt()) return;
    const auto [least, greatest, multiple] = *parameter.range;
    const int64_t number = value.asInt();
    if (number >= least && number <= greatest && number % multiple == 0) return;
    raise(ev_, ev_.types.valueError, "`{}` must be {}from {} to {}, not {}", parameter.name,
          multiple == 1 ? "" : fmt::format("a multiple of {} ", multiple), least, greatest, number);
  }

  // A generic address converts to any space and from any, and a block's is also its cluster's.
  ir::Value* address(const Parameter& parameter, Value given) {
    const Value held = given.is(Kind::Instance) ? findAttribute(ev_, given, "address"_sym) : given;
    const ir::Space wanted = parameter.spaces.front();
    if (known(held).isDynamic() && held.asDynamic()->type.isPointer()) {
      ir::Value* value = use(ev_, held);
      const ir::Space space = value->type.space;
      if (!array_ && space != ir::Space::Global) array_ = value->array;
      if (llvm::is_contained(parameter.spaces, space)) return value;
      const bool isLocal = space == ir::Space::Shared && wanted == ir::Space::ClusterShared;
      if (isLocal) value = ev_.builder.cast(value, DType::U32);
      if (isLocal || space == ir::Space::Generic || wanted == ir::Space::Generic)
        return ev_.builder.cast(value, ir::Type::pointer(wanted));
    }
    raise(ev_, ev_.types.typeError, "`{}` needs a pointer to {}, not {}", user(),
          llvm::join(llvm::map_range(parameter.spaces, spaceName), " or "), strOf(ev_, given));
  }

  void takeOperand(const Parameter& parameter, Value given) {
    if (parameter.range) checkRange(parameter, given);
    ir::Value* value = parameter.kind == Parameter::Address ? address(parameter, given)
                       : parameter.kind == Parameter::Any
                           ? operandArgument(ev_, given)
                           : use(ev_, convert(ev_, given, parameter.type));
    operands_.push_back(value);
    letters_.push_back(parameter.kind == Parameter::Any && given.is(Kind::Int)
                           ? 'n'
                           : registerLetter(value->type));
  }

  void takeOperands(const Parameter& parameter, Argument& argument) {
    argument.first = operands_.size();
    int64_t byDefault = 0;
    if (!argument.given.isGiven()) {
      if (parameter.byDefault.getAsInteger(10, byDefault)) return;
      argument.given = Value::integer(byDefault);
    }
    if (parameter.isList) {
      for (const Value item : collect(ev_, argument.given)) takeOperand(parameter, item);
    } else {
      takeOperand(parameter, argument.given);
    }
    describe(parameter, argument, operands_.size() - argument.first,
             operands_.empty() ? ir::Type() : operands_.back()->type);
  }

  void describe(const Parameter& parameter, Argument& argument, unsigned count, ir::Type type) {
    argument.count = count;
    argument.isPresent = count != 0;
    argument.word = parameter.isList   ? wordFor(count)
                    : type.isPointer() ? spaceName(type.space)
                                       : StringRef(info(type.element).shortName);
  }

  // A string, an integer, a numeric type, or a member of an enumeration of those.
  StringRef wordOf(Value given) {
    if (known(given).is(Kind::Instance))
      if (const Value value = findAttribute(ev_, given, "value"_sym); value.isBound())
        given = value;
    given = unwrap(staticValue(ev_, known(given)));
    if (given.is(Kind::Str)) return given.as<Str>()->text;
    if (given.isSmallInt()) return wordFor(given.asInt());
    if (given.is(Kind::Class)) return info(dtypeArgument(ev_, given)).shortName;
    return StringRef(strOf(ev_, given)).copy(ev_.heap.arena());
  }

  void spell(const Parameter& parameter, Argument& argument) const {
    const auto* found =
        std::ranges::find(parameter.spellings, argument.word, &Parameter::Spelling::word);
    if (found != parameter.spellings.end()) {
      argument.text = found->text;
      return;
    }
    const std::string words = llvm::join(
        llvm::map_range(parameter.spellings, [](auto& each) { return each.word; }), ", ");
    if (!parameter.follows)
      raise(ev_, ev_.types.valueError, "`{}` must be one of {}, not {}", parameter.name, words,
            reprOf(ev_, argument.given));
    const Parameter& source = declared_.parameters[*parameter.follows];
    raise(ev_, source.isList ? ev_.types.valueError : ev_.types.typeError,
          "for `{}`, the {} of `{}` must be one of {}, not {}", user(),
          source.isList                       ? "length"
          : source.kind == Parameter::Address ? "space"
                                              : "type",
          source.name, words, argument.word);
  }

  void takeModifier(const Parameter& parameter, Argument& argument) {
    const Value given = argument.given;
    if (parameter.kind == Parameter::Flag) {
      argument.isPresent = given.isGiven() && truth(ev_, given);
      argument.word = parameter.name.str();
    } else if (parameter.follows) {
      const Argument& source = arguments_[*parameter.follows];
      argument.isPresent = source.given.isGiven();
      argument.word = source.word;
    } else if (given.isGiven()) {
      if (parameter.kind == Parameter::Immediate && !unwrap(staticValue(ev_, given)).isSmallInt())
        raise(ev_, ev_.types.typeError, "`{}` must be a static integer, not {}", parameter.name,
              strOf(ev_, given));
      checkRange(parameter, unwrap(given));
      argument.isPresent = true;
      argument.word = wordOf(given);
    } else {
      argument.isPresent = !parameter.byDefault.empty();
      argument.word = parameter.byDefault;
    }
    argument.text = argument.word;
    if (argument.isPresent && parameter.kind == Parameter::Choice) spell(parameter, argument);
  }

  void takeResults(const Parameter& parameter, Argument& argument) {
    argument.first = results_.size();
    if (!holds(parameter.when)) return;
    givesTuple_ |= parameter.isList;
    if (parameter.kind == Parameter::Like) {
      givesTuple_ |= declared_.parameters[*parameter.follows].isList;
      for (const ir::Value* operand : operandsOf(*parameter.follows))
        results_.push_back(operand->type);
    } else if (parameter.kind == Parameter::Given) {
      const auto* several = argument.given.as<List>();
      for (const Value each : several ? Values(several->items) : Values(argument.given))
        results_.push_back(typeArgument(ev_, each));
    } else {
      int64_t count = 1;
      if (parameter.follows) arguments_[*parameter.follows].word.getAsInteger(10, count);
      results_.append(laneCountArgument(ev_, Value::integer(count)),
                      parameter.kind == Parameter::Address ? ir::Type::pointer(parameter.spaces[0])
                                                           : ir::Type(parameter.type));
    }
    describe(parameter, argument, results_.size() - argument.first,
             results_.empty() ? ir::Type() : results_.back());
  }

  llvm::ArrayRef<ir::Value*> operandsOf(unsigned parameter) const {
    if (!declared_.parameters[parameter].isOperand()) return {};
    return llvm::ArrayRef(operands_).slice(arguments_[parameter].first,
                                           arguments_[parameter].count);
  }

  // Returns the version of PTX that this form needs.
  uint16_t checkTarget() const {
    const Target target = ev_.session.options.target;
    uint16_t ptxVersion = 0;
    // A later clause is the more particular, so its complaint is the better one.
    for (const Declaration::Need& need : llvm::reverse(declared_.needs)) {
      if (!holds(need.when)) continue;
      ptxVersion = std::max(ptxVersion, need.ptxVersion);
      if (need.targets.empty() ||
          llvm::any_of(need.targets, [&](Target each) { return target.covers(each); }))
        continue;
      const auto names = llvm::map_range(need.targets, [](Target each) {
        return each.suffix ? Target{each.sm, 'a'}.name() : each.name() + " or newer";
      });
      const std::string name = user();
      reject(ev_,
             {.code = "arch-unsupported",
              .message = fmt::format(
                  "`{}` needs {}{}, not {}", name, llvm::join(llvm::to_vector(names), " or "),
                  name == declared_.mnemonic ? "" : fmt::format(" for `{}`", declared_.mnemonic),
                  target.name()),
              .help = "choose the target with `--arch`"});
    }
    return ptxVersion;
  }

  void checkIssuer() const {
    const std::vector<ir::Op*>& ops = ev_.builder.block()->ops;
    const bool isRepeat = instruction_.lastIndex < ops.size() &&
                          ops[instruction_.lastIndex] == instruction_.last &&
                          instruction_.last->span == ev_.builder.span;
    const auto name = [&] { return user(); };
    for (const Declaration::Issuer& issuer : declared_.issuers) {
      if (!holds(issuer.when)) continue;
      if (issuer.oneThreadFor) {
        for (const ir::Value* operand : operandsOf(*issuer.oneThreadFor))
          checkOneThread(ev_, name, operand);
      } else if (!isRepeat) {
        checkWholeWarp(ev_, name);
      }
    }
  }

  ir::Effects effects() const {
    ir::Effects all;
    for (const Declaration::Effect& effect : declared_.effects) {
      if (!holds(effect.when)) continue;
      all.bits |= effect.effects.bits;
      if (!effect.address) continue;
      for (const ir::Value* operand : operandsOf(*effect.address)) {
        const ir::Space space =
            operand->type.isPointer() ? operand->type.space : ir::Space::Generic;
        all.bits |= ir::accessOf(space, effect.writes).bits;
      }
    }
    for (const Declaration::Issuer& issuer : declared_.issuers)
      if (!issuer.oneThreadFor && holds(issuer.when)) all.bits |= ir::Effects::Converges;
    return all;
  }

  // Several registers go in braces, unless the code has its own.
  void appendRegisters(std::string& text, const Parameter& parameter,
                       const Argument& argument) const {
    const unsigned first = argument.first + (parameter.isResult ? 0 : results_.size());
    const bool addsBraces = argument.count > 1 && !text.ends_with('{');
    if (addsBraces) text += '{';
    for (unsigned i = 0; i < argument.count; ++i) {
      text += i == 0 ? "$" : ", $";
      appendNumber(text, first + i);
    }
    if (addsBraces) text += '}';
  }

  std::string code() const {
    std::string text;
    text.reserve(instruction_.texts.code.size());
    for (const Declaration::Piece& piece : declared_.pieces) {
      if (!holds(piece.when)) continue;
      text += piece.text;
      if (!piece.parameter) continue;
      const Parameter& parameter = declared_.parameters[*piece.parameter];
      const Argument& argument = arguments_[*piece.parameter];
      if (parameter.isOperand() || parameter.isResult) {
        appendRegisters(text, parameter, argument);
      } else if (argument.isPresent) {
        text += argument.text;
      }
    }
    return text;
  }

  std::string constraints() const {
    std::string text;
    for (const ir::Type type : results_) text += {'=', registerLetter(type), ','};
    for (const bool isTied : {false, true}) {
      for (const auto [parameter, argument] : llvm::zip(declared_.parameters, arguments_)) {
        if (!parameter.isOperand() || parameter.ties.has_value() != isTied) continue;
        for (unsigned i = 0; i < argument.count; ++i) {
          if (isTied) {
            appendNumber(text, arguments_[*parameter.ties].first + i);
          } else {
            text += letters_[argument.first + i];
          }
          text += ',';
        }
      }
    }
    if (!text.empty()) text.pop_back();
    return text;
  }

  ir::Intrinsic intrinsic() const {
    ir::Intrinsic made{.name = code(), .effects = effects()};
    for (const auto [parameter, argument] : llvm::zip(declared_.parameters, arguments_)) {
      if (parameter.isOperand() && made.name.starts_with("nvvm."))
        made.groups.push_back({argument.count, parameter.isStruct});
      if (parameter.attribute.empty()) continue;
      ir::Attribute value = argument.isPresent;
      if (parameter.kind != Parameter::Flag) {
        if (!argument.isPresent) continue;
        const auto [before, after] = parameter.attributeText.split('$');
        value = (before + argument.text + after).str();
      }
      if (parameter.kind == Parameter::Immediate && parameter.attributeText.empty())
        argument.text.getAsInteger(10, value.emplace<int64_t>());
      made.attributes.emplace_back(parameter.attribute, std::move(value));
    }
    return made;
  }

  Evaluator& ev_;
  Instruction& instruction_;
  // Of the first address that may be shared: a copy's data comes before its mbarrier.
  std::optional<uint32_t> array_;
  const Declaration& declared_;
  llvm::SmallVector<Argument, 16> arguments_;
  llvm::SmallVector<ir::Value*, 16> operands_;
  llvm::SmallVector<char, 16> letters_;
  llvm::SmallVector<ir::Type, 8> results_;
  bool givesTuple_ = false;
};

Value declare(Evaluator& ev, const Args& args) {
  const auto text = [&](size_t index) {
    return args[index].isGiven() ? toText(ev, args[index]) : "";
  };
  auto* instruction = ev.make<Instruction>();
  instruction->type = args[0].as<Class>();
  instruction->texts = {text(1), text(2), text(3), text(4), text(5)};
  return instruction;
}

Instruction& read(Evaluator& ev, Value self) {
  auto* instruction = static_cast<Instruction*>(self.as<Record>());
  if (!instruction) raise(ev, ev.types.typeError, "expected a declared instruction");
  if (!instruction->declared) instruction->declared.emplace(ev, instruction->texts);
  return *instruction;
}

Value issue(Evaluator& ev, const Args& args) {
  requireKernel(ev, "this GPU operation");
  return Issue(ev, read(ev, args[0])).run(args.rest, args.keywords);
}

// The names of the results whose types a call gives.
Value typedResults(Evaluator& ev, const Args& args) {
  ValueVector names;
  for (const Parameter& parameter : read(ev, args[0]).declared->parameters)
    if (parameter.kind == Parameter::Given) names.push_back(makeStr(ev, parameter.name.str()));
  return makeTuple(ev, names);
}

}  // namespace

Class* makeInstructionClass(Evaluator& ev) {
  Class* type = makeBuiltinClass(ev, "Instruction");
  defineMethods(ev, type,
                {{"__new__", "cls, code, signature=, *, needs=, issuer=, effects", declare},
                 {"__call__", "self, /, *arguments, **keywords", issue, OnUnknown::Report}});
  defineProperties(ev, type, {{"given", "self", typedResults}});
  type->get("__call__"_sym).as<Native>()->isPrimitive = true;
  return type;
}

}  // namespace cutec::sema
