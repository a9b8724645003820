// Writes out the whole DFA of CuteLexer.g4. ANTLR would build it piece by piece while lexing, which
// in a fresh process costs more than the lexing does.
//
// usage: tabulate_lexer TOKENS.h TABLES.h
#include <fstream>
#include <map>
#include <vector>

#include "CuteLexer.h"

namespace {

using antlr4::atn::ATN;
using antlr4::dfa::DFAState;

// ASCII, and one column for every other byte.
constexpr size_t columnCount = 129;

// Asks ANTLR's own simulator for each edge.
class Explorer : antlr4::atn::LexerATNSimulator {
 public:
  Explorer(const ATN& atn, std::vector<antlr4::dfa::DFA>& dfas,
           antlr4::atn::PredictionContextCache& cache)
      : LexerATNSimulator(atn, dfas, cache) {}

  void write(std::ostream& out) {
    out << "constexpr uint16_t startStates[] = {";
    for (size_t mode = 0; mode < atn.modeToStartState.size(); ++mode) {
      match(&noInput_, mode);
      out << number(getDFA(mode).s0) << ",";
    }
    out << "};\n// State 0 is the dead end.\n"
        << "constexpr uint16_t nextStates[][" << columnCount << "] = {\n{},\n";
    for (size_t state = 1; state < states_.size(); ++state) {
      out << "{";
      for (size_t c = 0; c < columnCount; ++c) {
        out << number(computeTargetState(&noInput_, states_[state], c)) << ",";
      }
      out << "},\n";
    }
    out << "};\n// The token that ends in each state, or 0.\nconstexpr uint8_t acceptedTokens[] = "
           "{";
    for (const DFAState* state : states_)
      out << (state->isAcceptState ? state->prediction : 0) << ",";
    out << "};\n";
  }

 private:
  size_t number(DFAState* state) {
    auto [entry, isNew] = numbers_.emplace(state, states_.size());
    if (isNew) states_.push_back(state);
    return entry->second;
  }

  antlr4::ANTLRInputStream noInput_;
  std::vector<DFAState*> states_{ERROR.get()};
  std::map<DFAState*, size_t> numbers_{{ERROR.get(), 0}};
};

// Writes the characters of a rule that is one set.
void writeRanges(std::ostream& out, cutec::syntax::CuteLexer& lexer, const std::string& rule) {
  const antlr4::atn::ATNState* state =
      lexer.getATN().ruleToStartState[lexer.getRuleIndexMap().at(rule)];
  while (state->transitions[0]->isEpsilon()) state = state->transitions[0]->target;
  const antlr4::misc::IntervalSet characters = state->transitions[0]->label();
  out << "constexpr llvm::sys::UnicodeCharRange rangesOf" << rule << "[] = {";
  for (const auto& range : characters.getIntervals())
    out << "{" << range.a << "," << range.b << "},";
  out << "};\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  antlr4::ANTLRInputStream noInput;
  cutec::syntax::CuteLexer lexer(&noInput);
  const ATN& atn = lexer.getATN();

  std::ofstream tokens(argv[1]);
  tokens << "#pragma once\n#include <cstdint>\nnamespace cutec::syntax {\n"
         << "enum class TokenType : uint8_t {\n";
  for (size_t type = 1; type <= atn.maxTokenType; ++type) {
    tokens << lexer.getVocabulary().getSymbolicName(type) << " = " << type << ",\n";
  }
  tokens << "};\n}\n";

  std::ofstream tables(argv[2]);
  tables << "#pragma once\n#include <llvm/Support/UnicodeCharRanges.h>\n#include <cstdint>\n"
         << "namespace cutec::syntax {\n";
  std::vector<antlr4::dfa::DFA> dfas;
  for (auto* start : atn.modeToStartState) dfas.emplace_back(start, dfas.size());
  antlr4::atn::PredictionContextCache cache;
  Explorer(atn, dfas, cache).write(tables);
  writeRanges(tables, lexer, "NameStart");
  writeRanges(tables, lexer, "NameContinue");
  tables << "}\n";
  return tokens.flush() && tables.flush() ? 0 : 1;
}
