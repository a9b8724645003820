// What the generated parser runs on.
#pragma once

#include <llvm/Support/Allocator.h>

#include "frontend/limits.h"
#include "frontend/syntax/token.h"

// Last, because it undefines EOF, which fmt needs.
#include "antlr4-runtime.h"

namespace cutec::syntax {

// A line's tokens lie side by side, so `token + 1` is the next one.
struct LineToken final : antlr4::Token {
  LineToken(TokenType type, Span span, llvm::StringRef text) : type(type), span(span), text(text) {}

  std::string getText() const override { return text.str(); }
  std::string toString() const override { return text.str(); }
  size_t getType() const override { return static_cast<size_t>(type); }
  size_t getChannel() const override { return DEFAULT_CHANNEL; }
  size_t getStartIndex() const override { return span.begin; }
  size_t getStopIndex() const override { return span.end - 1; }
  // SourceFile works out positions, and only for diagnostics.
  size_t getLine() const override { return 0; }
  size_t getCharPositionInLine() const override { return INVALID_INDEX; }
  size_t getTokenIndex() const override { return INVALID_INDEX; }
  antlr4::TokenSource* getTokenSource() const override { return nullptr; }
  antlr4::CharStream* getInputStream() const override { return nullptr; }

  TokenType type;
  Span span;
  llvm::StringRef text;
};

class LineStream final : public antlr4::TokenStream {
 public:
  void load(const LogicalLine& line, const SourceFile& file) {
    tokens_.clear();
    for (const auto [type, begin, end] : line.tokens) {
      tokens_.emplace_back(type, Span{file.id(), begin, end}, file.text().slice(begin, end));
    }
    next_ = tokens_.data();
  }

  LineToken* LT(ssize_t k) override { return next_ + (k > 0 ? k - 1 : k); }
  size_t LA(ssize_t k) override { return LT(k)->getType(); }
  void consume() override { ++next_; }
  size_t index() override { return next_ - tokens_.data(); }
  void seek(size_t index) override { next_ = tokens_.data() + index; }
  size_t size() override { return tokens_.size(); }
  LineToken* get(size_t index) const override { return const_cast<LineToken*>(&tokens_[index]); }
  ssize_t mark() override { return 0; }
  void release(ssize_t) override {}

  // Only ANTLR's own messages would use these.
  antlr4::TokenSource* getTokenSource() const override { return nullptr; }
  std::string getSourceName() const override { return {}; }
  std::string getText() override { return {}; }
  std::string getText(const antlr4::misc::Interval&) override { return {}; }
  std::string getText(antlr4::RuleContext*) override { return {}; }
  std::string getText(antlr4::Token*, antlr4::Token*) override { return {}; }

 private:
  std::vector<LineToken> tokens_;
  LineToken* next_ = nullptr;
};

// Holds the rule contexts of one line, in memory that the next line uses again.
class ContextArena {
 public:
  ~ContextArena() { clear(); }

  template <class Context>
  Context* createInstance(antlr4::ParserRuleContext* parent, size_t state) {
    auto* context = new (memory_) Context(parent, state);
    contexts_.push_back(context);
    return context;
  }
  void clear() {
    for (auto* context : contexts_) std::destroy_at(context);
    contexts_.clear();
    memory_.Reset();
  }

 private:
  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 32768> memory_;
  std::vector<antlr4::ParserRuleContext*> contexts_;
};

// Replaces the steps that antlr4::Parser takes for every token and rule with ones that inline.
// There are no listeners and no generic parse tree: the grammar's labels are the tree. The first
// error throws BrokenLine.
class ParserBase : public antlr4::Parser {
 public:
  // `input` is a LineStream.
  explicit ParserBase(antlr4::TokenStream* input)
      : Parser(input), _input(static_cast<LineStream*>(input)) {}

  // Frees the last line's contexts.
  void startLine() { _tracker.clear(); }

  antlr4::Token* consume() final {
    _input->consume();
    return _input->LT(-1);
  }
  antlr4::Token* match(size_t type) final {
    if (_input->LA(1) != type) failToMatch(static_cast<TokenType>(type));
    return consume();
  }
  void enterRule(antlr4::ParserRuleContext* context, size_t, size_t) final {
    context->start = _input->LT(1);
    if (depth_ == limits::expressionDepth) failTooDeep(_input->LT(1)->span);
    ++depth_;
    _ctx = context;
  }
  void exitRule() {
    if (_input->index() > 0) _ctx->stop = _input->LT(-1);
    _ctx = static_cast<antlr4::ParserRuleContext*>(_ctx->parent);
    --depth_;
  }
  void enterOuterAlt(antlr4::ParserRuleContext*, size_t) final {}

 protected:
  struct ErrorHandler {
    void sync(ParserBase*) const {}
    void reportMatch(ParserBase*) const {}
    void recover(ParserBase*, const std::exception_ptr&) const {}
    [[noreturn]] antlr4::Token* recoverInline(ParserBase* parser) const { parser->failInRule(); }
    [[noreturn]] void reportError(ParserBase* parser, const antlr4::RecognitionException&) const {
      parser->failInRule();
    }
    const ErrorHandler* operator->() const { return this; }
  };

  // The generated code uses these names, which hide antlr4::Parser's.
  LineStream* _input;
  ErrorHandler _errHandler;
  ContextArena _tracker;

 private:
  [[noreturn]] void failToMatch(TokenType expected);
  [[noreturn]] void failInRule();

  size_t depth_ = 0;
};

}  // namespace cutec::syntax
