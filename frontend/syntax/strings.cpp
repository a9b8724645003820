// Strings, f-strings and the joining of neighbours.
#include "frontend/syntax/builder.h"
#include "frontend/syntax/literals.h"

namespace cutec::syntax {

// Collects text and fields, with each run of text as one String.
class Builder::StringJoiner {
 public:
  explicit StringJoiner(Builder& builder) : builder_(builder) {}

  void addText(llvm::StringRef text, Span span, bool isRaw, bool isBytes = false) {
    appendDecoded(text, span, isRaw, isBytes, text_);
    textSpan_ = textSpan_ ? join(textSpan_, span) : span;
  }

  void addParts(const std::vector<Rule::FormatPartContext*>& parts, bool isRaw) {
    for (const auto* part : parts) {
      if (part->value) {
        addField(*part, isRaw);
      } else {
        addText(token(part->start).text, spanOf(part->start), isRaw);
      }
    }
  }

  llvm::StringRef text() const { return llvm::StringRef(text_).copy(builder_.module_.arena); }

  const ast::FormatString* formatString(Span span) {
    endText();
    return builder_.make<ast::FormatString>(span, builder_.keep(parts_));
  }

 private:
  void endText() {
    if (!text_.empty()) parts_.push_back(builder_.make<ast::String>(textSpan_, text()));
    text_.clear();
    textSpan_ = {};
  }

  void addField(const Rule::FormatPartContext& rule, bool isRaw) {
    const Nesting nesting(builder_, 2, spanOf(rule.start));
    const ast::Expr* value = builder_.yieldOrElements(rule.value);
    if (value->kind == ast::Kind::Lambda && value->span == spanOf(*rule.value)) {
      fail(value->span, "a lambda in an f-string needs parentheses");
    }
    char conversion = rule.echo && !rule.colon ? 'r' : 0;
    if (rule.echo) addEcho(token(rule.start), (&token(rule.echo))[1]);
    if (rule.conversion) {
      const LineToken& letter = token(rule.conversion);
      const Span bang = (&letter)[-1].span;
      if (bang.end != letter.span.begin || !llvm::is_contained({"r", "s", "a"}, letter.text)) {
        fail(join(bang, letter.span), "expected the conversion `!r`, `!s` or `!a`");
      }
      conversion = letter.text.front();
    }
    const ast::FormatString* specification = nullptr;
    if (rule.colon) {
      StringJoiner inner(builder_);
      inner.addParts(rule.parts, isRaw);
      specification = inner.formatString(join(spanOf(rule.colon), (&token(rule.stop))[-1].span));
    }
    endText();
    parts_.push_back(
        builder_.make<ast::FormatField>(spanOf(rule), value, conversion, specification));
  }

  // `{x = }` prints its own source, from after `open` up to `end`, without comments.
  void addEcho(const LineToken& open, const LineToken& end) {
    for (const LineToken* at = &open; at != &end; ++at) {
      if (at != &open) addText(at->text, at->span, true);
      llvm::StringRef gap(at->text.end(), at[1].text.begin() - at->text.end());
      const Span span{at->span.file, at->span.end, at[1].span.begin};
      while (!gap.empty()) {
        const size_t comment = gap.find('#');
        addText(gap.take_front(comment), span, true);
        gap = gap.substr(gap.find('\n', comment));
      }
    }
  }

  Builder& builder_;
  llvm::SmallVector<const ast::Expr*, 4> parts_;
  std::string text_;
  Span textSpan_;
};

const ast::Expr* Builder::strings(const Rule::StringsContext& rule) {
  StringJoiner joiner(*this);
  const bool isBytes = Quoting(token(rule.start).text).isBytes();
  bool isFormat = false;
  for (const auto* piece : rule.pieces) {
    const LineToken& first = token(piece->start);
    const Quoting quoting(first.text);
    if (quoting.isBytes() != isBytes) fail(spanOf(*piece), "cannot join bytes and a string");
    if (first.type == TokenType::FormatStart) {
      isFormat = true;
      joiner.addParts(piece->parts, quoting.isRaw());
      continue;
    }
    const uint32_t closing = quoting.quote.size();
    const uint32_t opening = quoting.prefix.size() + closing;
    joiner.addText(first.text.drop_front(opening).drop_back(closing),
                   {first.span.file, first.span.begin + opening, first.span.end - closing},
                   quoting.isRaw(), isBytes);
  }
  if (isFormat) return joiner.formatString(spanOf(rule));
  if (isBytes) return make<ast::Bytes>(spanOf(rule), joiner.text());
  return make<ast::String>(spanOf(rule), joiner.text());
}

}  // namespace cutec::syntax
