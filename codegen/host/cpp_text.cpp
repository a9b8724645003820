#include "codegen/host/cpp_text.h"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/Unicode.h>

#include "codegen/host/taken_names.h"

namespace cutec::codegen {
namespace {

using llvm::StringRef;

bool isListed(StringRef list, StringRef name) {
  const std::string word = (" " + name + " ").str();
  return list.contains(word) || list.starts_with(StringRef(word).drop_front());
}

struct Character {
  StringRef bytes;
  llvm::UTF32 code;  // The byte itself, if it is not valid UTF-8.
  bool isValid;
};

Character takeCharacter(StringRef& text) {
  const llvm::UTF8* next = text.bytes_begin();
  llvm::UTF32 code = 0;
  const bool isValid = llvm::convertUTF8Sequence(&next, text.bytes_end(), &code,
                                                 llvm::strictConversion) == llvm::conversionOK;
  const size_t length = isValid ? next - text.bytes_begin() : 1;
  const Character character{text.take_front(length), isValid ? code : *text.bytes_begin(), isValid};
  text = text.drop_front(length);
  return character;
}

// ASCII, and outside the names that C++ keeps for compilers.
std::string identifier(StringRef text) {
  std::string name;
  while (!text.empty()) {
    const Character character = takeCharacter(text);
    if (character.code >= 0x80) {
      name += fmt::format("u{:04x}", character.code);
    } else if (llvm::isAlnum(character.bytes[0])) {
      name += character.bytes;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.empty()) return "unnamed";
  if (llvm::isDigit(name[0])) return '_' + name;
  return name[0] == '_' && llvm::isUpper(name[1]) ? name.substr(1) : name;
}

bool isGlobalName(StringRef name) {
  const bool isCuda = name.size() > 2 && ((name.starts_with("cu") && llvm::isUpper(name[2])) ||
                                          name.starts_with("CU"));
  const bool isVariant = name.ends_with("f") || name.ends_with("l");
  return isCuda || isListed(globalNames, name) ||
         (isVariant && isListed(globalNames, name.drop_back()));
}

}  // namespace

bool NameScope::isFree(StringRef name) const {
  if (names_.contains(name)) return false;
  if (outer_) return outer_->isFree(name);
  return !isListed(cppKeywords, name) && !isListed(runtimeNames, name) &&
         !isListed(commonMacros, name);
}

std::string NameScope::claim(StringRef text) {
  std::string name = identifier(text);
  const std::string stem = name.ends_with('_') ? name : name + '_';
  for (unsigned n = 1; !isFree(name); ++n) name = n == 1 ? stem : stem + std::to_string(n);
  names_.insert(name);
  return name;
}

std::vector<std::string> NameScope::claimAll(llvm::ArrayRef<std::string> texts) {
  std::vector<std::string> names(texts.size());
  for (size_t i = 0; i < texts.size(); ++i)
    if (identifier(texts[i]) == texts[i] && isFree(texts[i])) names[i] = claim(texts[i]);
  for (size_t i = 0; i < texts.size(); ++i)
    if (names[i].empty()) names[i] = claim(texts[i]);
  return names;
}

std::string namespaceName(StringRef text) {
  const std::string name = NameScope().claim(text);
  return isGlobalName(name) ? name + '_' : name;
}

std::string stringLiteral(StringRef bytes, size_t width, StringRef separator) {
  std::string text = "\"";
  text.reserve(bytes.size() * 3);
  size_t start = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (text.size() - start >= width) {
      text += ("\"" + separator + "\"").str();
      start = text.size() - 1;
    }
    const unsigned char byte = bytes[i];
    const char next = i + 1 < bytes.size() ? bytes[i + 1] : ' ';
    if (byte == '\n') {
      text += "\\n";
    } else if (llvm::isPrint(static_cast<char>(byte))) {
      const bool inTrigraph = byte == '?' && text.back() == '?';
      if (byte == '"' || byte == '\\' || inTrigraph) text += '\\';
      text += static_cast<char>(byte);
    } else {
      // A short octal escape would swallow a digit that follows it.
      text += '\\';
      if (byte >= 64 || llvm::isDigit(next)) text += static_cast<char>('0' + byte / 64);
      if (byte >= 8 || llvm::isDigit(next)) text += static_cast<char>('0' + byte / 8 % 8);
      text += static_cast<char>('0' + byte % 8);
    }
  }
  return text + '"';
}

std::string stringArgument(StringRef bytes) {
  const std::string literal = stringLiteral(bytes);
  return bytes.contains('\0') ? fmt::format("{{{}, {}}}", literal, bytes.size()) : literal;
}

std::string comment(StringRef marker, StringRef text) {
  std::string result;
  for (StringRef line : llvm::split(text, '\n')) {
    line = line.rtrim();
    result += marker;
    if (!line.empty()) result += ' ';
    // These would join the next line to the comment.
    const bool continues = line.ends_with("\\") || line.ends_with("?\?/");
    while (!line.empty()) {
      const Character character = takeCharacter(line);
      const auto code = static_cast<int>(character.code);
      const bool isPlain = character.isValid && llvm::sys::unicode::isPrintable(code) &&
                           !llvm::sys::unicode::isFormatting(code);
      result += isPlain || code == '\t' ? character.bytes.str() : fmt::format("<U+{:04X}>", code);
    }
    result += continues ? " //\n" : "\n";
  }
  return result;
}

std::string trimDocstring(StringRef text) {
  const auto [first, rest] = text.split('\n');
  size_t indent = StringRef::npos;
  for (const StringRef line : llvm::split(rest, '\n'))
    indent = std::min(indent, line.find_first_not_of(" \t"));
  std::string result = first.str();
  for (const StringRef line : llvm::split(rest, '\n')) result += ("\n" + line.substr(indent)).str();
  return StringRef(result).trim().str();
}

}  // namespace cutec::codegen
