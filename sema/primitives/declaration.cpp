#include "sema/primitives/declaration.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

using llvm::StringRef;
using Parameter = Declaration::Parameter;

StringRef takeName(StringRef& text) {
  const StringRef name = text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
  text = text.drop_front(name.size());
  return name;
}

StringRef takeWord(StringRef& text) {
  const auto [word, rest] = text.ltrim(' ').split(' ');
  text = rest;
  return word;
}

// The first instruction of the code that is more than a declaration or a move.
StringRef mnemonicOf(StringRef code) {
  code.consume_front("llvm.");
  code.consume_front("nvvm.");
  for (StringRef statement : llvm::split(code, ';')) {
    statement = statement.ltrim("{ ");
    if (statement.contains(": ")) statement = statement.split(": ").second;
    if (statement.empty() || !llvm::isAlpha(statement[0]) || statement.starts_with("mov.b"))
      continue;
    return statement.substr(0, statement.find_first_of(" ($")).rtrim(".:");
  }
  return code;
}

class Reader {
 public:
  Reader(Evaluator& ev, Declaration& declared) : ev_(ev), declared_(declared) {}

  void readSignature(StringRef signature) {
    const auto [given, results] = signature.split("->");
    // A parameter may refer to a later one, so all are named first.
    llvm::SmallVector<StringRef, 12> descriptions;
    declared_.parameters.reserve(signature.count(',') + 2);
    for (const bool isResult : {false, true}) {
      for (const StringRef each : llvm::split(isResult ? results : given, ',')) {
        const auto [name, description] = each.split(':');
        if (name.trim().empty()) continue;
        declared_.parameters.push_back({.name = Symbol(name.trim()), .isResult = isResult});
        descriptions.push_back(description.trim());
      }
    }
    for (auto [parameter, description] : llvm::zip(declared_.parameters, descriptions))
      readParameter(parameter, description);
  }

  void readCode(StringRef code) {
    while (!code.empty()) {
      const auto [plain, rest] = code.split('(');
      readPieces(plain, {});
      if (plain.size() == code.size()) return;
      if (!rest.contains(')')) fail("`(` is not closed in", code);
      const auto [group, after] = rest.split(')');
      const auto [text, tests] = group.split('?');
      Declaration::Conditions when = conditions(tests);
      for (const StringRef hole : llvm::drop_begin(llvm::split(text, '$'))) {
        StringRef name = hole.ltrim('{');
        when.push_back({find(takeName(name))});
      }
      if (when.empty()) fail("a group needs a $name or a condition in", code);
      readPieces(text, when);
      code = after;
    }
  }

  // Calls `read` for each clause, "CONDITIONS: TEXT" or "TEXT", between semicolons.
  void readClauses(StringRef clauses,
                   void (Reader::*read)(const Declaration::Conditions&, StringRef)) {
    for (const StringRef clause : llvm::split(clauses, ';')) {
      const auto [first, second] = clause.trim().split(": ");
      if (first.empty()) continue;
      (this->*read)(conditions(second.empty() ? "" : first), second.empty() ? first : second);
    }
  }

  void readNeed(const Declaration::Conditions& when, StringRef text) {
    Declaration::Need& need = declared_.needs.emplace_back(when);
    while (!text.empty()) {
      StringRef word = takeWord(text);
      unsigned number = 0;
      if (word == "ptx") {
        const auto [major, minor] = takeWord(text).split('.');
        need.ptxVersion = 10 * integer(major) + integer(minor);
      } else if (word.consume_front("sm_") && !word.consumeInteger(10, number)) {
        need.targets.push_back({number, word.empty() ? '\0' : word[0]});
      } else if (word != "or") {
        fail("expected a target or `ptx`, not", word);
      }
    }
  }

  void readIssuer(const Declaration::Conditions& when, StringRef text) {
    Declaration::Issuer& issuer = declared_.issuers.emplace_back(when);
    if (text.consume_front("one thread for ")) {
      issuer.oneThreadFor = find(text);
    } else if (text != "warp" && text != "warpgroup") {
      fail("there is no issuer", text);
    }
  }

  void readEffects(const Declaration::Conditions& when, StringRef text) {
    for (StringRef phrase : llvm::split(text, ',')) {
      phrase = phrase.trim();
      if (phrase == "pure") continue;
      Declaration::Effect& effect = declared_.effects.emplace_back(when);
      const auto* named = llvm::find(ir::effectNames, phrase);
      if (named != std::end(ir::effectNames)) {
        effect.effects = 1U << (named - std::begin(ir::effectNames));
        continue;
      }
      effect.writes = phrase.consume_front("writes ");
      if (!effect.writes && !phrase.consume_front("reads ")) fail("there is no effect", phrase);
      effect.address = find(phrase);
    }
  }

 private:
  [[noreturn]] void fail(StringRef problem, StringRef text) const {
    raise(ev_, ev_.types.valueError, "in the declaration of `{}`: {} `{}`", declared_.mnemonic,
          problem, text);
  }

  unsigned find(StringRef name) const {
    for (const auto [index, parameter] : llvm::enumerate(declared_.parameters))
      if (parameter.name.str() == name) return index;
    fail("there is no parameter", name);
  }

  int64_t integer(StringRef text) const {
    int64_t number = 0;
    if (text.getAsInteger(10, number)) fail("expected a number, not", text);
    return number;
  }

  Declaration::Conditions conditions(StringRef text) const {
    Declaration::Conditions all;
    while (!text.empty()) {
      auto [name, words] = takeWord(text).split('=');
      const bool isNegated = name.consume_front("!");
      all.push_back({find(name), isNegated});
      words.split(all.back().words, '|', -1, /*KeepEmpty=*/false);
    }
    return all;
  }

  void readPieces(StringRef text, const Declaration::Conditions& when) {
    while (!text.empty()) {
      auto [literal, rest] = text.split('$');
      Declaration::Piece& piece = declared_.pieces.emplace_back(literal, std::nullopt, when);
      if (literal.size() == text.size()) return;
      const bool isBraced = rest.consume_front("{");
      piece.parameter = find(takeName(rest));
      text = rest.drop_front(isBraced && !rest.empty());
    }
  }

  void readKind(Parameter& parameter, StringRef& text) {
    if (text.consume_front("(")) {
      parameter.kind = Parameter::Choice;
      auto [words, rest] = text.split(')');
      text = rest;
      parameter.spellings.reserve(words.count(' ') + 1);
      while (!words.empty()) {
        const StringRef entry = takeWord(words);
        const auto [word, spelt] = entry.split('=');
        parameter.spellings.push_back({word, word.size() == entry.size() ? word : spelt});
      }
      return;
    }
    const StringRef name = takeName(text);
    const std::optional<DType> type = dtypeOfShortName(name);
    parameter.kind = llvm::StringSwitch<Parameter::Kind>(name)
                         .Case("any", Parameter::Any)
                         .Case("word", Parameter::Word)
                         .Case("imm", Parameter::Immediate)
                         .Case("flag", Parameter::Flag)
                         .Case("given", Parameter::Given)
                         .Case("like", Parameter::Like)
                         .Default(type ? Parameter::Number : Parameter::Address);
    if (type) parameter.type = *type;
    if (parameter.kind == Parameter::Like) parameter.follows = find(takeWord(text));
    if (parameter.kind != Parameter::Address) return;
    for (StringRef word = name; !word.empty();
         word = text.consume_front("|") ? takeName(text) : "") {
      const std::optional<ir::Space> space = findSpace(word);
      if (!space) fail("there is no kind", word);
      parameter.spaces.push_back(*space);
    }
    if (parameter.spaces.empty()) fail("no kind is given for", parameter.name.str());
  }

  void readParameter(Parameter& parameter, StringRef text) {
    readKind(parameter, text);
    if (text.consume_front("[")) {
      parameter.isList = true;
      if (const StringRef length = takeName(text); !length.empty())
        parameter.follows = find(length);
      text.consume_front("]");
    }
    parameter.isOptional = text.consume_front("?");
    while (!text.empty()) {
      const StringRef word = takeWord(text);
      if (word == "=") {
        parameter.byDefault = takeWord(text);
      } else if (word == "of") {
        parameter.follows = find(takeWord(text));
      } else if (word == "ties") {
        parameter.ties = find(takeWord(text));
      } else if (word == "struct") {
        parameter.isStruct = true;
      } else if (word == "if") {
        parameter.when = conditions(std::exchange(text, {}));
      } else if (word == "as") {
        std::tie(parameter.attribute, parameter.attributeText) = std::exchange(text, {}).split('=');
      } else if (word.contains("..")) {
        const auto [bounds, multiple] = word.split('/');
        parameter.range = {integer(bounds.split("..").first), integer(bounds.split("..").second),
                           multiple.empty() ? 1 : std::max<int64_t>(integer(multiple), 1)};
      } else {
        fail("unexpected", word);
      }
    }
  }

  Evaluator& ev_;
  Declaration& declared_;
};

}  // namespace

Declaration::Declaration(Evaluator& ev, const Texts& texts)
    : isPtx(texts.code.contains(';')), mnemonic(mnemonicOf(texts.code)) {
  Reader reader(ev, *this);
  reader.readSignature(texts.signature);
  reader.readCode(texts.code);
  reader.readClauses(texts.needs, &Reader::readNeed);
  reader.readClauses(texts.issuer, &Reader::readIssuer);
  reader.readClauses(texts.effects, &Reader::readEffects);
}

}  // namespace cutec::sema
