#pragma once

#include <llvm/ADT/DenseSet.h>

#include "frontend/syntax/token.h"

namespace cutec::syntax {

// Cuts a file into logical lines, with the table made from CuteLexer.g4.
class Tokenizer {
 public:
  // Errors in a line stay with that line; `diagnostics` gets those between lines.
  Tokenizer(const SourceFile& file, Span lines, Diagnostics& diagnostics);

  const LogicalLine& line() const { return line_; }
  void nextLine();
  // Moves past this line and those after it that are deeper than `outerColumns`, and returns them.
  // At anything odd, it stays on this line and returns no span.
  Span skimBlock(int outerColumns);

 private:
  enum class Mode : uint8_t { Code, Format };

  // A bracket, f-string or replacement field that is not closed yet.
  struct Opening {
    enum Form : uint8_t { Bracket, FormatString, Field, Specification } form;
    Lexeme token;
    // How the f-string began.
    llvm::StringRef quote;
    bool isRaw = false;
  };

  // Where the next statement most likely starts, should a bracket turn out never to close.
  struct Restart {
    uint32_t offset;
    size_t tokenCount;
    Opening innermost;
  };

  void readLine();
  Lexeme scan(Mode mode) const;
  Indent indentAt(uint32_t& offset) const;
  // These return false at the end of the logical line.
  bool readCode();
  bool readFormatText();
  bool continueAfterNewline();
  bool close(Lexeme closer);
  bool closeMismatched(Lexeme closer);
  void abandonOpenings();

  // skimmer.cpp. These return false at anything odd.
  bool skimLines(int outerColumns, uint32_t& end);
  bool skimLine(int outerColumns);
  bool skimString();

  void open(Opening opening);
  void addText(Lexeme text);
  void checkName(Lexeme name);
  void checkNumber(Lexeme number);
  void checkEncoding(uint32_t begin);
  void reportStray(Lexeme stray);
  void report(Diagnostic error);

  bool inField() const { return !open_.empty() && open_.back().form == Opening::Field; }
  Span span(Lexeme token) const { return {file_, token.begin, token.end}; }
  llvm::StringRef spelling(Lexeme token) const { return text_.slice(token.begin, token.end); }

  FileId file_;
  llvm::StringRef text_;
  Diagnostics& diagnostics_;
  bool isAscii_;
  bool isWellEncoded_;
  uint32_t offset_;
  uint32_t lineBegin_ = 0;
  LogicalLine line_;
  std::vector<Opening> open_;
  std::optional<Restart> restart_;
  // Where the openings are that a search found no match for. None is searched for again, so time
  // stays linear.
  llvm::DenseSet<uint32_t> unmatched_;
};

// Gives `match`, `case`, `type` and the `(` after `with` their own types where they are syntax.
void markSoftKeywords(std::vector<Lexeme>& tokens, llvm::StringRef text);

}  // namespace cutec::syntax
