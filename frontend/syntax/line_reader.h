#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "frontend/syntax/builder.h"
#include "frontend/syntax/tokenizer.h"

namespace cutec::syntax {

// Steps through a file's logical lines and their indentation. It gives each line at most one error,
// and holds back the errors that only follow from another.
class LineReader {
 public:
  // Reads one statement, and so advances by at least a line.
  using Read = llvm::function_ref<void()>;

  LineReader(const SourceFile& file, Span lines, Diagnostics& diagnostics);

  void readTopLevel(Indent indent, Read read);
  // Reads the block under `header`, which has been passed.
  void readBlock(Indent outer, Span header, Read read);
  void skipBlock(Indent outer);
  // Passes over the block without reading its tokens, and returns its lines. If its end is in
  // doubt, this stays where it is and returns no span.
  Span skimBlock(Indent outer);
  void advance();
  // Parses the line and hands it to `build`. Returns whether both went well.
  bool parseLine(llvm::function_ref<void(const Rule::LineContext&)> build, bool isCase = false);

  void report(Diagnostic error);
  // Reports that this line does not belong where it is.
  void reportOutOfPlace(std::string message);
  // Reports that this line is not what an earlier one needs. If it turns out to start wrongly, that
  // is the better explanation, and replaces this one.
  void reportMissing(Span span, std::string message);
  std::vector<Span> takeSuspectLines() { return std::move(suspectLines_); }

  const LogicalLine& line() const { return tokenizer_.line(); }
  bool atEnd() const { return line().tokens.empty(); }
  bool isAsync() const { return line().tokens[0].type == TokenType::Async; }
  TokenType keyword() const { return line().tokens[isAsync() ? 1 : 0].type; }
  Lexeme afterKeyword() const { return line().tokens[isAsync() ? 2 : 1]; }
  // Whether the line is a `type` clause of the statement that began at `indent`.
  bool continues(Indent indent, TokenType type) const {
    return !atEnd() && line().indent == indent && keyword() == type;
  }

  llvm::StringRef text(Lexeme token) const { return file_.text().slice(token.begin, token.end); }
  Span span(Lexeme token) const { return {file_.id(), token.begin, token.end}; }
  Span firstSpan() const { return span(line().tokens.front()); }
  Span lineSpan() const { return join(firstSpan(), span(line().tokens.back())); }
  // From `first` to the end of the last line passed.
  Span from(Span first) const { return {first.file, first.begin, previous_.end}; }

 private:
  bool isDeeperThan(int columns) const { return !atEnd() && line().indent.columns > columns; }
  void readLines(Indent indent, int outerColumns, Read read);
  void reportIndent(Indent expected);

  const SourceFile& file_;
  Diagnostics& diagnostics_;
  Tokenizer tokenizer_;
  LineStream stream_;
  CuteParser parser_{&stream_};

  struct {
    uint32_t end = 0;
    int columns = 0;
    bool isBroken = false;
  } previous_;
  bool isBroken_ = false;
  // From a line that is out of place to the next statement that is rightly indented.
  bool isNestingInDoubt_ = false;
  std::optional<Diagnostic> missing_;
  std::vector<Span> suspectLines_;
  size_t blockDepth_ = 0;
};

}  // namespace cutec::syntax
