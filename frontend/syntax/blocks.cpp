// Nests logical lines into compound statements, and recovers from the lines that are broken.
#include "frontend/syntax/blocks.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/syntax/builder.h"
#include "frontend/syntax/tokenizer.h"

namespace cutec::syntax {
namespace {

using Header = Rule::HeaderContext;
using Statements = llvm::SmallVector<const ast::Stmt*, 8>;

constexpr Allowed inCondition{.walrus = true};

class BlockReader {
 public:
  BlockReader(const SourceFile& file, ast::Module& module, Diagnostics& diagnostics)
      : file_(file), diagnostics_(diagnostics), tokenizer_(file, diagnostics), builder_(module) {}

  ast::Body readFile() {
    tokenizer_.nextLine();
    Statements body;
    readLines({}, -1, [&] { readStatement(body); });
    return builder_.keep(body);
  }

  bool isNestingCertain() const { return isNestingCertain_; }

 private:
  // The current line

  const LogicalLine& line() const { return tokenizer_.line(); }
  bool atEnd() const { return line().tokens.empty(); }
  bool isDeeperThan(int columns) const { return !atEnd() && line().indent.columns > columns; }
  Span span(const Lexeme& token) const { return {file_.id(), token.begin, token.end}; }
  Span lineSpan() const { return join(span(line().tokens.front()), span(line().tokens.back())); }
  Span firstSpan() const { return span(line().tokens.front()); }
  llvm::StringRef text(const Lexeme& token) const {
    return file_.text().slice(token.begin, token.end);
  }
  bool isAsync() const { return line().tokens[0].type == TokenType::Async; }
  TokenType keyword() const { return line().tokens[isAsync() ? 1 : 0].type; }
  // Whether the line is a `type` clause of the statement that began at `indent`.
  bool continues(Indent indent, TokenType type) const {
    return !atEnd() && line().indent == indent && line().tokens[0].type == type;
  }
  // From `first` to the end of the last line read.
  Span from(Span first) const { return {first.file, first.begin, readUpTo_}; }

  void advance() {
    readUpTo_ = line().tokens.back().end;
    lastColumns_ = line().indent.columns;
    wasBroken_ = std::exchange(isBroken_, false);
    tokenizer_.nextLine();
  }

  // A line has at most one error.
  void report(Diagnostic error) {
    if (!std::exchange(isBroken_, true)) diagnostics_.push_back(std::move(error));
  }

  // Parses the line and hands it to `build`. Returns whether both went well.
  bool parseLine(llvm::function_ref<void(const Rule::LineContext&)> build, bool isCase = false) {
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

  // Indentation

  // Calls `read` until a line is no deeper than `outer`. The lines should all be at `indent`.
  void readLines(Indent indent, int outer, llvm::function_ref<void()> read) {
    Indent reported = indent;
    while (isDeeperThan(outer)) {
      const Indent found = line().indent;
      if (found != indent && found != reported) {
        reported = found;
        isNestingCertain_ = false;
        // A broken line may have been meant to open a block.
        if (!wasBroken_ || found.columns <= lastColumns_) reportIndent(indent);
      }
      read();
    }
  }

  void reportIndent(Indent expected) {
    const Indent found = line().indent;
    if ((found.columns <=> expected.columns) != (found.characters <=> expected.characters)) {
      report(syntaxError(firstSpan(), "the indentation mixes tabs and spaces inconsistently"));
    } else if (found.columns > expected.columns && found.columns > lastColumns_) {
      report(syntaxError(firstSpan(), "unexpected indentation"));
    } else {
      report(syntaxError(firstSpan(), "the indentation matches no enclosing block"));
    }
  }

  // Reads the block under a header that has been passed.
  void readBlock(Indent outer, Span header, llvm::function_ref<void()> read) {
    if (!isDeeperThan(outer.columns)) {
      if (wasBroken_) return;
      diagnostics_.push_back(syntaxError({header.file, header.end - 1, header.end},
                                         "expected an indented block after this `:`"));
      return;
    }
    const llvm::SaveAndRestore blocks(blockDepth_, blockDepth_ + 1);
    const llvm::SaveAndRestore statements(statementDepth_, statementDepth_ + 1);
    if (blockDepth_ > limits::blockDepth) {
      report(limitError(firstSpan(),
                        fmt::format("blocks nest more than {} deep", limits::blockDepth)));
      return skipBlock(outer);
    }
    const Indent indent = line().indent;
    if (indent.characters <= outer.characters) reportIndent(outer);
    readLines(indent, outer.columns, read);
  }

  void skipBlock(Indent outer) {
    while (isDeeperThan(outer.columns)) advance();
  }

  // Statements

  const ast::Expr* invalid(Span at) { return builder_.make<ast::Invalid>(at); }
  const ast::Stmt* invalidStatement(Span at) {
    return builder_.make<ast::ExprStatement>(at, invalid(at));
  }
  // Binds the name that a broken statement was to define, so that its uses are not errors too.
  const ast::Stmt* invalidDefinition(Lexeme name, Span at) {
    if (name.type != TokenType::Name) return invalidStatement(at);
    const ast::Expr* target = builder_.name(text(name), span(name));
    return builder_.make<ast::Assign>(at, builder_.single(target), invalid(at));
  }

  void readStatement(Statements& body) {
    switch (keyword()) {
      case TokenType::If: return body.push_back(readIf());
      case TokenType::While: return body.push_back(readWhile());
      case TokenType::For: return body.push_back(readFor());
      case TokenType::With: return body.push_back(readWith());
      case TokenType::Try: return body.push_back(readTry());
      case TokenType::Match: return body.push_back(readMatch());
      case TokenType::Def: return body.push_back(readFunction({}));
      case TokenType::Class: return body.push_back(readClass({}));
      case TokenType::At: return readDecorated(body);
      case TokenType::Elif: return body.push_back(readStrayClause("`if`"));
      case TokenType::Else: return body.push_back(readStrayClause("`if`, loop or `except`"));
      case TokenType::Except:
      case TokenType::Finally: return body.push_back(readStrayClause("`try`"));
      case TokenType::Case: return body.push_back(readStrayClause("`match`"));
      default: return readSimple(body);
    }
  }

  void readSimple(Statements& body) {
    const size_t count = body.size();
    if (!parseLine([&](const auto& rule) { buildSimple(*rule.body, body); })) {
      body.resize(count);
      recoverBindings(body);
    }
    advance();
  }

  void buildSimple(const Rule::StatementsContext& rule, Statements& body) {
    for (const auto* item : rule.items) body.push_back(builder_.statement(*item));
  }

  // Stands in for a broken line. That of `a, b = …` or `a: …` still binds its names.
  void recoverBindings(Statements& body) {
    const std::vector<Lexeme>& tokens = line().tokens;
    const auto end = std::ranges::find_if(tokens, [](const Lexeme& token) {
      return token.type != TokenType::Name && token.type != TokenType::Comma;
    });
    const size_t count = body.size();
    if (end->type == TokenType::Assign || end->type == TokenType::Colon) {
      for (const Lexeme& token : llvm::make_range(tokens.begin(), end)) {
        if (token.type == TokenType::Name) body.push_back(invalidDefinition(token, lineSpan()));
      }
    }
    if (body.size() == count) body.push_back(invalidStatement(lineSpan()));
  }

  // Reads a header and its body. `build` is called only for a header that parses.
  ast::Body readClause(llvm::function_ref<void(const Header&)> build = nullptr,
                       bool isCase = false) {
    const Indent indent = line().indent;
    const Span header = lineSpan();
    Statements body;
    const bool parsed = parseLine(
        [&](const auto& rule) {
          if (build) build(*rule.head);
          if (rule.body) buildSimple(*rule.body, body);
        },
        isCase);
    advance();
    if (!parsed) body.clear();
    if (body.empty()) readBlock(indent, header, [&] { readStatement(body); });
    if (body.empty()) body.push_back(invalidStatement(header));
    return builder_.keep(body);
  }

  ast::Body readOptionalClause(Indent indent, TokenType type) {
    return continues(indent, type) ? readClause() : ast::Body();
  }

  // The clause runs under a condition that is not known.
  const ast::Stmt* readStrayClause(llvm::StringRef owner) {
    const Span first = firstSpan();
    if (line().error) report(*line().error);
    // Otherwise an earlier error has already parted it from its owner.
    if (isNestingCertain_ && !wasBroken_) {
      report(syntaxError(first,
                         fmt::format("this `{}` belongs to no {}", text(line().tokens[0]), owner)));
    }
    const ast::Body body = readClause();
    return builder_.make<ast::If>(from(first), invalid(first), body);
  }

  template <class Node>
  Node* readConditionalClause() {
    auto* node = builder_.make<Node>(firstSpan());
    const Span header = lineSpan();
    node->body = readClause([&](const Header& rule) {
      node->condition = builder_.element(rule.condition, inCondition);
    });
    if (!node->condition) node->condition = invalid(header);
    return node;
  }

  template <class Node>
  const Node* finish(Node* node) {
    node->span = from(node->span);
    return node;
  }

  const ast::Stmt* readIf() {
    const Indent indent = line().indent;
    auto* node = readConditionalClause<ast::If>();
    if (!continues(indent, TokenType::Elif)) {
      node->otherwise = readOptionalClause(indent, TokenType::Else);
    } else if (statementDepth_ < limits::statementDepth) {
      const llvm::SaveAndRestore depth(statementDepth_, statementDepth_ + 1);
      node->otherwise = builder_.single(readIf());
    } else {
      report(limitError(firstSpan(), fmt::format("more than {} `elif` clauses follow one another",
                                                 limits::statementDepth)));
      node->otherwise = builder_.single(invalidStatement(lineSpan()));
      while (continues(indent, TokenType::Elif) || continues(indent, TokenType::Else)) {
        advance();
        skipBlock(indent);
      }
    }
    return finish(node);
  }

  const ast::Stmt* readWhile() {
    const Indent indent = line().indent;
    auto* node = readConditionalClause<ast::While>();
    node->otherwise = readOptionalClause(indent, TokenType::Else);
    return finish(node);
  }

  const ast::Stmt* readFor() {
    const Indent indent = line().indent;
    const Span header = lineSpan();
    auto* node = builder_.make<ast::For>(header);
    node->isAsync = isAsync();
    const Lexeme variable = line().tokens[isAsync() ? 2 : 1];
    node->body = readClause([&](const Header& rule) {
      node->target = builder_.targets(*rule.loop->variables);
      node->iterable = builder_.elements(rule.loop->iterable);
    });
    if (!node->target) {
      node->target = variable.type == TokenType::Name
                         ? builder_.name(text(variable), span(variable))
                         : invalid(header);
    }
    if (!node->iterable) node->iterable = invalid(header);
    node->otherwise = readOptionalClause(indent, TokenType::Else);
    return finish(node);
  }

  const ast::Stmt* readWith() {
    const Span header = lineSpan();
    auto* node = builder_.make<ast::With>(header);
    node->isAsync = isAsync();
    node->body = readClause([&](const Header& rule) {
      // Each item runs inside the one before it.
      if (rule.managers->items.size() + statementDepth_ > limits::statementDepth) {
        failTooDeep(header);
      }
      node->items = builder_.each(rule.managers->items, [&](const auto& item) {
        return ast::WithItem{
            builder_.expression(item.manager),
            item.variable ? Builder::checkAssignable(builder_.target(*item.variable)) : nullptr};
      });
    });
    if (node->items.empty()) node->items = builder_.single(ast::WithItem{invalid(header)});
    return finish(node);
  }

  const ast::Stmt* readTry() {
    const Indent indent = line().indent;
    const Span first = firstSpan();
    auto* node = builder_.make<ast::Try>(first);
    const size_t errorCount = diagnostics_.size();
    node->body = readClause();
    llvm::SmallVector<ast::Handler, 2> handlers;
    while (continues(indent, TokenType::Except)) handlers.push_back(readHandler(*node, handlers));
    node->handlers = builder_.keep(handlers);
    if (!handlers.empty()) node->otherwise = readOptionalClause(indent, TokenType::Else);
    node->finally = readOptionalClause(indent, TokenType::Finally);
    // After an error in the body, the clause may only be out of place.
    if (handlers.empty() && node->finally.empty() && diagnostics_.size() == errorCount) {
      diagnostics_.push_back(syntaxError(first, "this `try` has no `except` or `finally`"));
      isNestingCertain_ = false;
    }
    return finish(node);
  }

  ast::Handler readHandler(ast::Try& node, llvm::ArrayRef<ast::Handler> earlier) {
    const Span header = lineSpan();
    if (!earlier.empty() && !earlier.back().type) {
      report(syntaxError(firstSpan(), "this follows an `except` that catches everything"));
    }
    ast::Handler handler{invalid(header)};
    handler.body = readClause([&](const Header& rule) {
      if (earlier.empty()) node.isStar = rule.star != nullptr;
      if (node.isStar != (rule.star != nullptr)) {
        fail(spanOf(rule), "one `try` cannot have both `except` and `except*`");
      }
      handler.type = builder_.expression(rule.exceptionType);
      handler.target = builder_.name(rule.name);
    });
    return handler;
  }

  const ast::Stmt* readMatch() {
    const Indent indent = line().indent;
    const Span header = lineSpan();
    auto* node = builder_.make<ast::Match>(header, invalid(header));
    parseLine([&](const auto& rule) {
      node->subject = builder_.elements(rule.head->subject, inCondition);
      if (rule.body) fail(spanOf(*rule.body), "each `case` goes on a line of its own");
    });
    advance();
    llvm::SmallVector<ast::Case, 4> cases;
    readBlock(indent, header, [&] {
      if (text(line().tokens[0]) == "case") return cases.push_back(readCase());
      report(syntaxError(firstSpan(), "expected `case`"));
      Statements ignored;
      readStatement(ignored);
    });
    node->cases = builder_.keep(cases);
    return finish(node);
  }

  ast::Case readCase() {
    const Span header = lineSpan();
    ast::Case result{};
    result.body = readClause(
        [&](const Header& rule) {
          result.pattern = builder_.patterns(*rule.cases);
          result.guard = builder_.element(rule.condition, inCondition);
        },
        true);
    if (!result.pattern) result.pattern = builder_.make<ast::ValuePattern>(header, invalid(header));
    return result;
  }

  void readDecorated(Statements& body) {
    const Indent indent = line().indent;
    llvm::SmallVector<const ast::Expr*, 2> decorators;
    while (continues(indent, TokenType::At) || decorators.empty()) {
      const ast::Expr* decorator = nullptr;
      parseLine(
          [&](const auto& rule) { decorator = builder_.element(rule.decorator, inCondition); });
      decorators.push_back(decorator ? decorator : invalid(lineSpan()));
      advance();
    }
    if (!atEnd() && line().indent == indent) {
      if (keyword() == TokenType::Def)
        return body.push_back(readFunction(builder_.keep(decorators)));
      if (keyword() == TokenType::Class)
        return body.push_back(readClass(builder_.keep(decorators)));
    }
    // A line that is indented further gets its own error.
    if (wasBroken_ || isDeeperThan(indent.columns)) return;
    if (!atEnd() && line().indent == indent) {
      report(syntaxError(firstSpan(), "expected `def` or `class` after a decorator"));
    } else {
      diagnostics_.push_back(
          syntaxError(decorators.back()->span, "expected `def` or `class` after this decorator"));
    }
  }

  // A definition with a broken header is left out, since nothing about it can be trusted.
  const ast::Stmt* readFunction(ast::Exprs decorators) {
    auto* node = builder_.make<ast::FunctionDef>(firstSpan(), decorators);
    const Lexeme name = line().tokens[isAsync() ? 2 : 1];
    node->code.isAsync = isAsync();
    node->code.body = readClause([&](const Header& header) {
      const Rule::FunctionHeaderContext& rule = *header.function;
      node->typeParameters = builder_.typeParameters(rule.generics);
      node->code.name = Symbol(text(name));
      node->code.nameSpan = span(name);
      node->code.parameters = builder_.parameters(rule);
      node->code.returns = builder_.expression(rule.result);
      node->code.scope = builder_.newScope();
      node->target = builder_.name(rule.name);
    });
    return node->target ? finish(node) : invalidDefinition(name, from(node->span));
  }

  const ast::Stmt* readClass(ast::Exprs decorators) {
    auto* node = builder_.make<ast::ClassDef>(firstSpan(), decorators);
    const Lexeme name = line().tokens[isAsync() ? 2 : 1];
    const llvm::StringRef outerClass = builder_.className;
    node->body = readClause([&](const Header& rule) {
      node->typeParameters = builder_.typeParameters(rule.generics);
      if (rule.bases) node->arguments = builder_.arguments(*rule.bases);
      node->scope = builder_.newScope();
      node->target = builder_.name(rule.name);
      builder_.className = text(name);
    });
    builder_.className = outerClass;
    return node->target ? finish(node) : invalidDefinition(name, from(node->span));
  }

  const SourceFile& file_;
  Diagnostics& diagnostics_;
  Tokenizer tokenizer_;
  LineStream stream_;
  CuteParser parser_{&stream_};
  Builder builder_;

  uint32_t readUpTo_ = 0;
  bool isBroken_ = false;   // The current line has had its error.
  bool wasBroken_ = false;  // So had the line before.
  bool isNestingCertain_ = true;
  int lastColumns_ = 0;  // The indentation of the line before.
  size_t blockDepth_ = 0;
  size_t statementDepth_ = 0;
};

}  // namespace

bool readModule(const SourceFile& file, ast::Module& module, Diagnostics& diagnostics) {
  BlockReader reader(file, module, diagnostics);
  module.body = reader.readFile();
  return reader.isNestingCertain();
}

}  // namespace cutec::syntax
