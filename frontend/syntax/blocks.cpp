// Builds compound statements from their lines, and stand-ins for the lines that are broken.
#include "frontend/syntax/blocks.h"

#include <llvm/Support/SaveAndRestore.h>

#include "frontend/syntax/builder.h"
#include "frontend/syntax/line_reader.h"

namespace cutec::syntax {
namespace {

using Header = Rule::HeaderContext;
using Statements = llvm::SmallVector<const ast::Stmt*, 8>;

constexpr Allowed inCondition{.walrus = true};

class BlockReader : LineReader {
 public:
  BlockReader(const SourceFile& file, Span lines, ParsedFile& parsed, bool skims)
      : LineReader(file, lines, parsed.diagnostics),
        builder_(parsed.module),
        skimmed_(skims ? &parsed.skimmed : nullptr) {}

  ast::Body readAllAt(Indent indent) {
    Statements body;
    readTopLevel(indent, [&] { readStatement(body); });
    return builder_.keep(body);
  }

  ast::Body readAllAsBodyOf(const ast::Code& header, llvm::StringRef className) {
    const Span at = header.nameSpan;
    builder_.className = className;
    llvm::SmallVector<ast::Parameter, 8> parameters;
    for (const ast::Parameter& each : header.parameters)
      parameters.push_back({each.form, builder_.name(each.name->symbol.str(), each.name->span)});
    auto* function = builder_.make<ast::FunctionDef>(at);
    function->target = builder_.name(header.name.str(), at);
    function->code = {.parameters = builder_.keep(parameters),
                      .body = readAllAt(line().indent),
                      .scope = builder_.newScope(),
                      .isAsync = header.isAsync};
    const ast::Body definition = builder_.single<const ast::Stmt*>(function);
    if (className.empty()) return definition;
    auto* owner = builder_.make<ast::ClassDef>(at);
    owner->target = builder_.name(className, at);
    owner->body = definition;
    owner->scope = builder_.newScope();
    return builder_.single<const ast::Stmt*>(owner);
  }

  using LineReader::takeSuspectLines;

 private:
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

  // Reads a header and its body. `build` is called only for a header that parses. The body is
  // empty only if `skips` has passed over it.
  ast::Body readClause(llvm::function_ref<void(const Header&)> build = nullptr, bool isCase = false,
                       llvm::function_ref<bool(Indent)> skips = nullptr) {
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
    if (parsed && body.empty() && skips && skips(indent)) return {};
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
    reportOutOfPlace(fmt::format("this `{}` belongs to no {}", text(line().tokens[0]), owner));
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
    } else if (elifDepth_ < limits::elifDepth) {
      const llvm::SaveAndRestore depth(elifDepth_, elifDepth_ + 1);
      node->otherwise = builder_.single(readIf());
    } else {
      report(limitError(firstSpan(), fmt::format("more than {} `elif` clauses follow one another",
                                                 limits::elifDepth)));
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
    const Lexeme variable = afterKeyword();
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
      if (rule.managers->items.size() > limits::withItems) {
        throw BrokenLine{limitError(header, "this `with` has too many items")};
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

    node->body = readClause();
    llvm::SmallVector<ast::Handler, 2> handlers;
    while (continues(indent, TokenType::Except)) handlers.push_back(readHandler(*node, handlers));
    node->handlers = builder_.keep(handlers);
    if (!handlers.empty()) node->otherwise = readOptionalClause(indent, TokenType::Else);
    node->finally = readOptionalClause(indent, TokenType::Finally);
    if (handlers.empty() && node->finally.empty()) {
      reportMissing(first, "this `try` has no `except` or `finally`");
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
      reportOutOfPlace("expected `case`");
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
    const ast::Exprs all = builder_.keep(decorators);
    if (continues(indent, TokenType::Def)) return body.push_back(readFunction(all));
    if (continues(indent, TokenType::Class)) return body.push_back(readClass(all));
    reportMissing(decorators.back()->span, "expected `def` or `class` after this decorator");
  }

  // A definition with a broken header is left out, since nothing about it can be trusted.
  const ast::Stmt* readFunction(ast::Exprs decorators) {
    auto* node = builder_.make<ast::FunctionDef>(firstSpan(), decorators);
    const Lexeme name = afterKeyword();
    node->code.isAsync = isAsync();
    // A function inside this one shares its variables, so it is resolved with it.
    SkimmedBodies* const skimmed = skimmed_;
    const llvm::SaveAndRestore<SkimmedBodies*> inside(skimmed_, nullptr);
    const auto skips = [&](Indent indent) {
      if (!skimmed || atEnd()) return false;
      const uint32_t firstEnd = lineSpan().end;
      const Span lines = skimBlock(indent);
      if (lines) skimmed->try_emplace(&node->code, lines, firstEnd, builder_.className);
      return static_cast<bool>(lines);
    };
    const auto build = [&](const Header& header) {
      const Rule::FunctionHeaderContext& rule = *header.function;
      node->typeParameters = builder_.typeParameters(rule.generics);
      node->code.name = Symbol(text(name));
      node->code.nameSpan = span(name);
      node->code.parameters = builder_.parameters(rule);
      node->code.returns = builder_.expression(rule.result);
      node->code.scope = builder_.newScope();
      node->target = builder_.name(rule.name);
    };
    node->code.body = readClause(build, /*isCase=*/false, skips);
    return node->target ? finish(node) : invalidDefinition(name, from(node->span));
  }

  const ast::Stmt* readClass(ast::Exprs decorators) {
    auto* node = builder_.make<ast::ClassDef>(firstSpan(), decorators);
    const Lexeme name = afterKeyword();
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

  Builder builder_;
  // Null where every body is parsed.
  SkimmedBodies* skimmed_;
  size_t elifDepth_ = 0;
};

}  // namespace

std::vector<Span> readModule(const SourceFile& file, bool skims, ParsedFile& parsed) {
  const Span all{file.id(), 0, static_cast<uint32_t>(file.text().size())};
  BlockReader reader(file, all, parsed, skims);
  parsed.module.body = reader.readAllAt({});
  return reader.takeSuspectLines();
}

std::vector<Span> readBody(const SourceFile& file, Span lines, const ast::Code& header,
                           llvm::StringRef className, ParsedFile& parsed) {
  BlockReader reader(file, lines, parsed, /*skims=*/false);
  parsed.module.body = reader.readAllAsBodyOf(header, className);
  return reader.takeSuspectLines();
}

}  // namespace cutec::syntax
