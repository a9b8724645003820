#include "frontend/syntax/line_reader.h"

#include <llvm/Support/SaveAndRestore.h>

namespace cutec::syntax {
namespace {

bool isLaterClause(TokenType type) {
  using enum TokenType;
  return type == Elif || type == Else || type == Except || type == Finally;
}

}  // namespace

LineReader::LineReader(const SourceFile& file, Span lines, Diagnostics& diagnostics)
    : file_(file), diagnostics_(diagnostics), tokenizer_(file, lines, diagnostics) {
  tokenizer_.nextLine();
}

void LineReader::readTopLevel(Indent indent, Read read) {
  readLines(indent, -1, read);
  if (missing_) diagnostics_.push_back(*missing_);
}

void LineReader::readBlock(Indent outer, Span header, Read read) {
  if (!isDeeperThan(outer.columns)) {
    return reportMissing({header.file, header.end - 1, header.end},
                         "expected an indented block after this `:`");
  }
  if (blockDepth_ == limits::blockDepth) {
    report(limitError(firstSpan(), fmt::format("blocks nest more than {} deep", blockDepth_)));
    return skipBlock(outer);
  }
  const llvm::SaveAndRestore depth(blockDepth_, blockDepth_ + 1);
  const Indent indent = line().indent;
  if (indent.characters <= outer.characters) reportIndent(outer);
  readLines(indent, outer.columns, read);
}

void LineReader::skipBlock(Indent outer) {
  while (isDeeperThan(outer.columns)) advance();
}

Span LineReader::skimBlock(Indent outer) {
  if (!isDeeperThan(outer.columns) || line().indent.characters <= outer.characters) return {};
  const int columns = line().indent.columns;
  const Span lines = tokenizer_.skimBlock(outer.columns);
  if (lines) previous_ = {lines.end, columns};
  return lines;
}

// Reads until a line is no deeper than `outerColumns`. The lines should all be at `indent`.
void LineReader::readLines(Indent indent, int outerColumns, Read read) {
  const bool wasInDoubt = isNestingInDoubt_;
  while (isDeeperThan(outerColumns)) {
    if (line().indent != indent) {
      reportIndent(indent);
    } else if (!isLaterClause(keyword())) {
      isNestingInDoubt_ = wasInDoubt;
    }
    read();
  }
}

void LineReader::reportIndent(Indent expected) {
  const Indent found = line().indent;
  const bool stepsIn = found.columns > previous_.columns;
  // A broken line may have been meant to open a block.
  if (std::exchange(isNestingInDoubt_, true) || (previous_.isBroken && stepsIn)) return;
  const bool dependsOnTabWidth =
      (found.columns <=> expected.columns) != (found.characters <=> expected.characters);
  report(syntaxError(firstSpan(), dependsOnTabWidth
                                      ? "the indentation mixes tabs and spaces inconsistently"
                                  : stepsIn ? "unexpected indentation"
                                            : "the indentation matches no enclosing block"));
}

void LineReader::advance() {
  if (missing_) {
    diagnostics_.push_back(*std::exchange(missing_, std::nullopt));
    isBroken_ = true;
  }
  if (isBroken_ || isNestingInDoubt_) suspectLines_.push_back(lineSpan());
  previous_ = {line().tokens.back().end, line().indent.columns, std::exchange(isBroken_, false)};
  tokenizer_.nextLine();
}

bool LineReader::parseLine(llvm::function_ref<void(const Rule::LineContext&)> build, bool isCase) {
  if (line().error) {
    report(*line().error);
    return false;
  }
  stream_.load(line(), file_);
  if (isCase) stream_.get(0)->type = TokenType::Case;
  parser_.startLine();
  try {
    build(*parser_.line());
    return true;
  } catch (BrokenLine& broken) {
    report(std::move(broken.error));
    return false;
  }
}

void LineReader::report(Diagnostic error) {
  if (std::exchange(isBroken_, true)) return;
  if (error.span.begin == firstSpan().begin) missing_.reset();
  diagnostics_.push_back(std::move(error));
}

void LineReader::reportOutOfPlace(std::string message) {
  if (std::exchange(isNestingInDoubt_, true) || previous_.isBroken || missing_) return;
  report(syntaxError(firstSpan(), std::move(message)));
}

void LineReader::reportMissing(Span span, std::string message) {
  if (isNestingInDoubt_ || previous_.isBroken || missing_) return;
  missing_ = syntaxError(span, std::move(message));
}

}  // namespace cutec::syntax
