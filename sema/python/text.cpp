// The named methods of str and bytes.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>

#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

using llvm::StringRef;

constexpr StringRef whitespace = " \t\n\v\f\r\x1c\x1d\x1e\x1f";
constexpr size_t npos = StringRef::npos;

bool startsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

StringRef selfText(Evaluator& ev, const Args& args) {
  const StringRef text = selfAs<Str>(ev, args)->text;
  scan(ev, text.size() * 4);
  return text;
}

// Case and character classes are known only for ASCII.
StringRef selfAscii(Evaluator& ev, const Args& args) {
  const StringRef text = selfText(ev, args);
  if (!llvm::isASCII(text)) rejectUnsupported(ev, "the case or class of a character outside ASCII");
  return text;
}

// Also pays for the worst case of searching `text` for it.
StringRef needle(Evaluator& ev, StringRef text, Value value) {
  const StringRef part = toText(ev, value);
  scan(ev, text.size() * (part.size() / 16));
  return part;
}

// `self[start:end]` from arguments 2 and 3, or nothing if `start` is past `end`.
std::optional<StringRef> window(Evaluator& ev, const Args& args) {
  const StringRef text = selfText(ev, args);
  if (!args[2].isGiven() && !args[3].isGiven()) return text;
  const auto size = static_cast<int64_t>(characterCount(text));
  const Slice slice{{}, args[2], args[3], {}};
  const Bounds bounds = boundsOf(ev, &slice, size);
  if (bounds.start > bounds.stop || (args[2].isGiven() && toClampedIndex(ev, args[2]) > size))
    return {};
  return takeCharacters(text, bounds.stop).substr(takeCharacters(text, bounds.start).size());
}

size_t locate(StringRef text, StringRef part, bool fromRight) {
  return fromRight ? std::string_view(text).rfind(part) : text.find(part);
}

template <bool FromRight, bool Required>
Value find(Evaluator& ev, const Args& args) {
  const StringRef text = selfText(ev, args), part = needle(ev, text, args[1]);
  const std::optional<StringRef> searched = window(ev, args);
  const size_t at = searched ? locate(*searched, part, FromRight) : npos;
  if (at != npos)
    return makeSize(characterCount(text.take_front(searched->data() - text.data() + at)));
  if (Required) raiseMessage(ev, ev.types.valueError, "substring not found");
  return Value::integer(-1);
}

Value count(Evaluator& ev, const Args& args) {
  const std::optional<StringRef> text = window(ev, args);
  if (!text) return Value::integer(0);
  const StringRef part = needle(ev, *text, args[1]);
  return makeSize(part.empty() ? characterCount(*text) + 1 : text->count(part));
}

template <bool AtEnd>
Value hasAffix(Evaluator& ev, const Args& args) {
  const std::optional<StringRef> text = window(ev, args);
  const Value choices = unwrap(args[1]);
  return Value::boolean(
      llvm::any_of(choices.is(Kind::Tuple) ? itemsOf(choices) : choices, [&](Value choice) {
        const StringRef affix = toText(ev, choice);
        return text && (AtEnd ? text->ends_with(affix) : text->starts_with(affix));
      }));
}

template <bool AtEnd>
Value removeAffix(Evaluator& ev, const Args& args) {
  StringRef text = selfText(ev, args);
  AtEnd ? text.consume_back(toText(ev, args[1])) : text.consume_front(toText(ev, args[1]));
  return viewStr(ev, text);
}

template <bool Left, bool Right>
Value strip(Evaluator& ev, const Args& args) {
  StringRef text = selfText(ev, args);
  const StringRef unwanted = args[1].isGiven() ? needle(ev, text, args[1]) : whitespace;
  while (Left && !text.empty() && unwanted.contains(takeCharacters(text, 1)))
    text = text.substr(takeCharacters(text, 1).size());
  while (Right && !text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && !startsCharacter(text[last])) --last;
    if (!unwanted.contains(text.substr(last))) break;
    text = text.take_front(last);
  }
  return viewStr(ev, text);
}

StringRef separator(Evaluator& ev, StringRef text, Value value) {
  const StringRef result = needle(ev, text, value);
  if (result.empty()) raiseMessage(ev, ev.types.valueError, "empty separator");
  return result;
}

template <bool FromRight>
Value split(Evaluator& ev, const Args& args) {
  StringRef rest = selfText(ev, args);
  const bool onSpace = !args[1].isGiven();
  const StringRef mark = onSpace ? " " : separator(ev, rest, args[1]);
  ValueVector parts;
  for (int64_t left = toIndex(ev, orElse(args[2], Value::integer(-1)));; left -= left > 0) {
    ev.step();
    if (onSpace) rest = FromRight ? rest.rtrim(whitespace) : rest.ltrim(whitespace);
    if (onSpace && rest.empty()) break;
    const size_t at = !onSpace    ? locate(rest, mark, FromRight)
                      : FromRight ? rest.find_last_of(whitespace)
                                  : rest.find_first_of(whitespace);
    if (at == npos || left == 0) {
      parts.push_back(viewStr(ev, rest));
      break;
    }
    const StringRef before = rest.take_front(at), after = rest.substr(at + mark.size());
    parts.push_back(viewStr(ev, FromRight ? after : before));
    rest = FromRight ? before : after;
  }
  if (FromRight) std::ranges::reverse(parts);
  return makeList(ev, parts);
}

Value splitLines(Evaluator& ev, const Args& args) {
  const bool keepEnds = flag(ev, args[1]);
  ValueVector lines;
  for (StringRef rest = selfText(ev, args); !rest.empty(); ev.step()) {
    const size_t end = std::min(rest.find_first_of("\n\v\f\r\x1c\x1d\x1e"), rest.size());
    const size_t next = end + (rest.substr(end).starts_with("\r\n") ? 2 : 1);
    lines.push_back(viewStr(ev, rest.take_front(keepEnds ? next : end)));
    rest = rest.substr(next);
  }
  return makeList(ev, lines);
}

template <bool FromRight>
Value partition(Evaluator& ev, const Args& args) {
  const StringRef text = selfText(ev, args);
  StringRef mark = separator(ev, text, args[1]);
  size_t at = locate(text, mark, FromRight);
  if (at == npos) {
    at = FromRight ? 0 : text.size();
    mark = "";
  }
  return makeTuple(ev, {viewStr(ev, text.take_front(at)), viewStr(ev, mark),
                        viewStr(ev, text.substr(at + mark.size()))});
}

Value join(Evaluator& ev, const Args& args) {
  const StringRef glue = selfText(ev, args);
  const ValueVector items = collect(ev, args[1]);
  std::string out;
  for (const auto [index, item] : llvm::enumerate(items)) {
    if (!unwrap(known(item)).is(Kind::Str))
      raise(ev, ev.types.typeError, "sequence item {}: expected str instance, {} found", index,
            typeName(ev, item));
    if (index > 0) appendText(ev, out, glue);
    appendText(ev, out, toText(ev, item));
  }
  return makeStr(ev, out);
}

Value replace(Evaluator& ev, const Args& args) {
  StringRef rest = selfText(ev, args);
  const StringRef old = needle(ev, rest, args[1]), replacement = toText(ev, args[2]);
  std::string out;
  // An empty string is found before each character, and at the end.
  size_t from = 0;
  for (int64_t left = toIndex(ev, orElse(args[3], Value::integer(-1))); left != 0;
       left -= left > 0) {
    const size_t at = rest.find(old, from);
    if (at == npos) break;
    out += rest.take_front(at);
    appendText(ev, out, replacement);
    rest = rest.substr(at + old.size());
    if (old.empty()) from = std::max<size_t>(takeCharacters(rest, 1).size(), 1);
  }
  return makeStr(ev, out.append(rest));
}

template <char Align>
Value justify(Evaluator& ev, const Args& args) {
  const StringRef text = selfText(ev, args), fill = args[2].isBound() ? toText(ev, args[2]) : " ";
  if (characterCount(fill) != 1)
    raiseMessage(ev, ev.types.typeError, "The fill character must be exactly one character long");
  const int64_t width = std::max<int64_t>(toIndex(ev, args[1]), 0);
  // Unlike '^', `center` puts the odd character on the left of an odd width.
  const bool leansRight = Align == '^' && width % 2 == 1 && width > length(ev, args[0]);
  const Value padded = makeStr(ev, leansRight ? fill.str().append(text) : text.str());
  return makeStr(ev, plainFormat(ev, padded, fmt::format("{}{}{}", fill, Align, width)));
}

Value zeroFill(Evaluator& ev, const Args& args) {
  std::string text = selfText(ev, args).str();
  const int64_t size = length(ev, args[0]), zeros = std::max(toIndex(ev, args[1]), size) - size;
  allocate(ev, zeros, 1);
  return makeStr(ev, text.insert(text.starts_with('+') || text.starts_with('-'), zeros, '0'));
}

// Says whether the character at an index becomes a capital.
using CaseRule = bool (*)(StringRef, size_t);
bool lowerRule(StringRef, size_t) { return false; }
bool upperRule(StringRef, size_t) { return true; }
bool capitalRule(StringRef, size_t index) { return index == 0; }
bool swapRule(StringRef text, size_t index) { return llvm::isLower(text[index]); }
bool titleRule(StringRef text, size_t index) {
  return index == 0 || !llvm::isAlpha(text[index - 1]);
}

template <CaseRule Rule>
Value recase(Evaluator& ev, const Args& args) {
  const StringRef text = selfAscii(ev, args);
  std::string out = text.str();
  for (size_t i = 0; i < out.size(); ++i)
    out[i] = Rule(text, i) ? llvm::toUpper(out[i]) : llvm::toLower(out[i]);
  return makeStr(ev, out);
}

template <CaseRule Rule>
Value hasCase(Evaluator& ev, const Args& args) {
  const StringRef text = selfAscii(ev, args);
  return Value::boolean(llvm::any_of(text, llvm::isAlpha) &&
                        toText(ev, recase<Rule>(ev, args)) == text);
}

bool isWhitespace(char c) { return whitespace.contains(c); }

template <bool (*Test)(char)>
Value consistsOf(Evaluator& ev, const Args& args) {
  const StringRef text = selfAscii(ev, args);
  return Value::boolean(!text.empty() && llvm::all_of(text, Test));
}

Value isIdentifier(Evaluator& ev, const Args& args) {
  const StringRef text = selfAscii(ev, args);
  return Value::boolean(!text.empty() && !llvm::isDigit(text[0]) &&
                        llvm::all_of(text, [](char c) { return c == '_' || llvm::isAlnum(c); }));
}

Value format(Evaluator& ev, const Args& args) {
  Dict* named = makeDict(ev);
  updateDict(ev, named, {}, args.keywords);
  return makeStr(ev, braceFormat(ev, selfText(ev, args), args.rest, named));
}

// Text and bytes are alike in the encodings that are supported.
void checkEncoding(Evaluator& ev, StringRef data, Value encoding) {
  const std::string name = encoding.isBound() ? toText(ev, encoding).lower() : "utf-8";
  if (name != "utf-8" && name != "utf8" && name != "ascii")
    rejectUnsupported(ev, fmt::format("the encoding `{}`", name));
  scan(ev, data.size());
  const auto* start = data.bytes_begin();
  if (name == "ascii" ? !llvm::isASCII(data) : !llvm::isLegalUTF8String(&start, data.bytes_end()))
    raise(ev, ev.types.valueError, "the text is not valid {}", name);
}

Value encode(Evaluator& ev, Value text, Value encoding) {
  checkEncoding(ev, toText(ev, text), encoding);
  return makeBytes(ev, toText(ev, text));
}

Value decode(Evaluator& ev, const Bytes* bytes, Value encoding) {
  checkEncoding(ev, bytes->data, encoding);
  return viewStr(ev, bytes->data);
}

Value newStr(Evaluator& ev, const Args& args) {
  if (!args[1].isBound()) return viewStr(ev, "");
  if (args[1].is(Kind::Bytes) && args[2].isBound()) return decode(ev, args[1].as<Bytes>(), args[2]);
  return args[1].is(Kind::Str) ? args[1] : makeStr(ev, strOf(ev, args[1]));
}

Value newBytes(Evaluator& ev, const Args& args) {
  const Value source = orElse(args[1], Value::integer(0));
  if (args[2].isBound()) return encode(ev, source, args[2]);
  if (source.isSmallInt()) {
    if (source.asInt() < 0) raiseMessage(ev, ev.types.valueError, "negative count");
    allocate(ev, source.asInt(), 1);
    return makeBytes(ev, std::string(source.asInt(), '\0'));
  }
  std::string data;
  for (const Value item : collect(ev, source)) {
    const int64_t byte = toIndex(ev, item);
    if (byte < 0 || byte > 0xff)
      raiseMessage(ev, ev.types.valueError, "bytes must be in range(0, 256)");
    data += static_cast<char>(byte);
  }
  return makeBytes(ev, data);
}

Value fromHex(Evaluator& ev, const Args& args) {
  const StringRef text = toText(ev, args[1]);
  scan(ev, text.size());
  std::string data;
  for (StringRef rest = text.ltrim(); !rest.empty(); rest = rest.drop_front(2).ltrim()) {
    const size_t digits = rest.take_front(2).take_while(llvm::isHexDigit).size();
    if (digits < 2)
      raise(ev, ev.types.valueError, "non-hexadecimal number found in fromhex() arg at position {}",
            text.size() - rest.size() + digits);
    data += static_cast<char>(llvm::hexFromNibbles(rest[0], rest[1]));
  }
  return makeBytes(ev, data);
}

constexpr NativeSpec strMethods[] = {
    {"__new__", "cls, object=, encoding=", newStr},
    {"find", "self, sub, start=, end=", find<false, false>},
    {"rfind", "self, sub, start=, end=", find<true, false>},
    {"index", "self, sub, start=, end=", find<false, true>},
    {"rindex", "self, sub, start=, end=", find<true, true>},
    {"count", "self, sub, start=, end=", count},
    {"startswith", "self, prefix, start=, end=", hasAffix<false>},
    {"endswith", "self, suffix, start=, end=", hasAffix<true>},
    {"removeprefix", "self, prefix", removeAffix<false>},
    {"removesuffix", "self, suffix", removeAffix<true>},
    {"strip", "self, chars=", strip<true, true>},
    {"lstrip", "self, chars=", strip<true, false>},
    {"rstrip", "self, chars=", strip<false, true>},
    {"split", "self, sep=, maxsplit=", split<false>},
    {"rsplit", "self, sep=, maxsplit=", split<true>},
    {"splitlines", "self, keepends=", splitLines},
    {"partition", "self, sep", partition<false>},
    {"rpartition", "self, sep", partition<true>},
    {"join", "self, iterable", join},
    {"replace", "self, old, new, count=", replace},
    {"ljust", "self, width, fillchar=", justify<'<'>},
    {"rjust", "self, width, fillchar=", justify<'>'>},
    {"center", "self, width, fillchar=", justify<'^'>},
    {"zfill", "self, width", zeroFill},
    {"lower", "self", recase<lowerRule>},
    {"casefold", "self", recase<lowerRule>},
    {"upper", "self", recase<upperRule>},
    {"capitalize", "self", recase<capitalRule>},
    {"swapcase", "self", recase<swapRule>},
    {"title", "self", recase<titleRule>},
    {"islower", "self", hasCase<lowerRule>},
    {"isupper", "self", hasCase<upperRule>},
    {"istitle", "self", hasCase<titleRule>},
    {"isalpha", "self", consistsOf<llvm::isAlpha>},
    {"isalnum", "self", consistsOf<llvm::isAlnum>},
    {"isdigit", "self", consistsOf<llvm::isDigit>},
    {"isdecimal", "self", consistsOf<llvm::isDigit>},
    {"isnumeric", "self", consistsOf<llvm::isDigit>},
    {"isspace", "self", consistsOf<isWhitespace>},
    {"isidentifier", "self", isIdentifier},
    {"format", "self, /, *args, **keywords", format},
    {"format_map", "self, mapping",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, braceFormat(ev, selfText(ev, args), {}, args[1]));
     }},
    {"isascii", "self",
     [](Evaluator& ev, const Args& args) {
       return Value::boolean(llvm::isASCII(selfText(ev, args)));
     }},
    {"encode", "self, encoding=",
     [](Evaluator& ev, const Args& args) { return encode(ev, args[0], args[1]); }},
    {"__str__", "self",
     [](Evaluator& ev, const Args& args) { return Value(selfAs<Str>(ev, args)); }},
};

Value joinBytes(Evaluator& ev, const Args& args) {
  Value joined = makeBytes(ev, ""), separator = joined;
  for (const Value part : collect(ev, args[1])) {
    joined = binary(ev, BinaryOp::Add, joined, binary(ev, BinaryOp::Add, separator, known(part)));
    separator = unwrap(args[0]);
  }
  return joined;
}

constexpr NativeSpec bytesMethods[] = {
    {"join", "self, parts, /", joinBytes},
    {"__new__", "cls, source=, encoding=", newBytes},
    {"decode", "self, encoding=",
     [](Evaluator& ev, const Args& args) { return decode(ev, selfAs<Bytes>(ev, args), args[1]); }},
    {"hex", "self",
     [](Evaluator& ev, const Args& args) {
       return makeStr(ev, llvm::toHex(selfAs<Bytes>(ev, args)->data, true));
     }},
};

}  // namespace

size_t characterCount(StringRef text) { return llvm::count_if(text, startsCharacter); }

StringRef takeCharacters(StringRef text, size_t count) {
  return text.take_while([&](char byte) { return !startsCharacter(byte) || count-- > 0; });
}

uint32_t firstCodePoint(StringRef text) {
  llvm::UTF32 code = 0;
  const auto* start = text.bytes_begin();
  llvm::convertUTF8Sequence(&start, text.bytes_end(), &code, llvm::lenientConversion);
  return code;
}

std::string encodeCodePoint(Evaluator& ev, int64_t code) {
  if (code < 0 || code > 0x10ffff)
    raiseMessage(ev, ev.types.valueError, "chr() arg not in range(0x110000)");
  char buffer[UNI_MAX_UTF8_BYTES_PER_CODE_POINT];
  char* end = buffer;
  if (!llvm::ConvertCodePointToUTF8(code, end)) rejectUnsupported(ev, "a surrogate code point");
  return {buffer, end};
}

void appendText(Evaluator& ev, std::string& out, StringRef text) {
  scan(ev, text.size());
  if (out.size() + text.size() > out.capacity()) allocate(ev, out.size() + text.size(), 1);
  out += text;
}

void defineTextMethods(Evaluator& ev) {
  defineMethods(ev, ev.types.str, strMethods);
  defineMethods(ev, ev.types.bytes, bytesMethods);
  defineClassMethods(ev, ev.types.bytes, {{"fromhex", "cls, string", fromHex}});
}

}  // namespace cutec::sema::python
