#include "frontend/syntax/literals.h"

#include <llvm/ADT/APInt.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include "frontend/limits.h"
#include "frontend/syntax/token.h"

namespace cutec::syntax {
namespace {

llvm::SmallString<32> withoutUnderscores(llvm::StringRef text) {
  llvm::SmallString<32> digits;
  llvm::copy_if(text, std::back_inserter(digits), [](char c) { return c != '_'; });
  return digits;
}

class EscapeDecoder {
 public:
  EscapeDecoder(llvm::StringRef text, Span span, bool isBytes, std::string& out)
      : rest_(text), span_(span), isBytes_(isBytes), out_(out) {}

  void run() {
    while (!rest_.empty()) {
      out_ += take(rest_.find('\\'));
      escapeBegin_ = offset();
      if (rest_.consume_front("\\") && !decodeEscape()) out_ += '\\';
    }
  }

 private:
  // Python keeps the backslash of an escape that it does not know.
  bool decodeEscape() {
    static constexpr llvm::StringLiteral letters = "\\'\"abfnrtv";
    static constexpr llvm::StringLiteral meanings = "\\'\"\a\b\f\n\r\t\v";
    if (rest_.empty()) return false;
    const size_t octalDigits =
        std::min({rest_.take_front(3).find_first_not_of("01234567"), rest_.size(), size_t{3}});
    if (const size_t letter = letters.find(rest_.front()); letter != llvm::StringRef::npos) {
      take(1);
      out_ += meanings[letter];
    } else if (octalDigits) {
      appendNumber(octalDigits, 8);
    } else if (rest_.consume_front("x")) {
      appendNumber(2, 16);
    } else if (!isBytes_ && rest_.consume_front("u")) {
      appendNumber(4, 16);
    } else if (!isBytes_ && rest_.consume_front("U")) {
      appendNumber(8, 16);
    } else if (!isBytes_ && rest_.consume_front("N")) {
      appendNamed();
    } else {
      return rest_.consume_front("\n");
    }
    return true;
  }

  void appendNumber(size_t count, unsigned radix) {
    const llvm::StringRef digits =
        take(rest_.take_front(count).take_while(llvm::isHexDigit).size());
    llvm::UTF32 code = 0;
    if (digits.size() != count || digits.getAsInteger(radix, code)) {
      failHere(fmt::format("this escape needs {} hexadecimal digits", count));
    }
    append(code);
  }

  void appendNamed() {
    const size_t close = rest_.find('}');
    if (!rest_.starts_with("{") || close == llvm::StringRef::npos) {
      failHere("this escape needs a character's name in braces");
    }
    const auto code =
        llvm::sys::unicode::nameToCodepointStrict(take(close + 1).slice(1, close).upper());
    if (!code) failHere("no Unicode character has this name");
    append(*code);
  }

  void append(llvm::UTF32 code) {
    if (isBytes_) return out_.push_back(static_cast<char>(code));
    std::array<llvm::UTF8, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    const llvm::UTF32* source = &code;
    llvm::UTF8* end = bytes.data();
    // Lenient, because a Python string may hold half of a surrogate pair.
    if (llvm::ConvertUTF32toUTF8(&source, source + 1, &end, end + bytes.size(),
                                 llvm::lenientConversion)) {
      failHere("this escape is beyond the last Unicode character");
    }
    out_.append(bytes.data(), end);
  }

  llvm::StringRef take(size_t count) {
    const llvm::StringRef taken = rest_.take_front(count);
    rest_ = rest_.drop_front(taken.size());
    return taken;
  }
  uint32_t offset() const { return span_.end - rest_.size(); }
  [[noreturn]] void failHere(std::string message) const {
    fail({span_.file, escapeBegin_, offset()}, std::move(message));
  }

  llvm::StringRef rest_;
  Span span_;
  bool isBytes_;
  std::string& out_;
  uint32_t escapeBegin_ = 0;
};

}  // namespace

void decodeInteger(llvm::StringRef text, ast::Integer& node, llvm::BumpPtrAllocator& arena) {
  const auto storage = withoutUnderscores(text);
  llvm::StringRef digits = storage;
  const unsigned radix = digits.consume_front_insensitive("0x")   ? 16
                         : digits.consume_front_insensitive("0o") ? 8
                         : digits.consume_front_insensitive("0b") ? 2
                                                                  : 10;
  if (digits.size() > limits::integerDigits) {
    throw BrokenLine{limitError(
        node.span, fmt::format("this integer has more than {} digits", limits::integerDigits))};
  }
  if (!digits.getAsInteger(radix, node.value)) return;
  llvm::APInt big;
  digits.getAsInteger(radix, big);
  node.bigWords = llvm::ArrayRef(big.getRawData(), big.getActiveWords()).copy(arena);
}

double decodeFloat(llvm::StringRef text) {
  double value = 0;
  llvm::to_float(withoutUnderscores(text.rtrim("jJ")), value);
  return value;
}

void appendDecoded(llvm::StringRef text, Span span, bool isRaw, bool isBytes, std::string& out) {
  if (isBytes && !llvm::isASCII(text)) {
    fail(span, "a bytes literal can hold only ASCII characters");
  }
  if (isRaw) {
    out += text;
  } else {
    EscapeDecoder(text, span, isBytes, out).run();
  }
}

}  // namespace cutec::syntax
