// The libraries behind `re` and `hashlib`.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MD5.h>
#include <llvm/Support/SHA1.h>
#include <llvm/Support/SHA256.h>
#include <pcre2.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

llvm::ArrayRef<uint8_t> bytesArgument(Evaluator& ev, Value value) {
  const auto* bytes = unwrap(value).as<Bytes>();
  if (!bytes) raise(ev, ev.types.typeError, "expected bytes, but got a '{}'", typeName(ev, value));
  ev.step(static_cast<int64_t>(bytes->data.size() / 16));
  // PCRE2 takes no null pointer.
  return llvm::arrayRefFromStringRef(bytes->data.empty() ? "" : bytes->data);
}

Value digest(Evaluator& ev, const Args& args) {
  const llvm::StringRef name = toText(ev, args[0]);
  const llvm::ArrayRef<uint8_t> data = bytesArgument(ev, args[1]);
  const auto result = [&](llvm::ArrayRef<uint8_t> hash) {
    return makeBytes(ev, llvm::toStringRef(hash));
  };
  if (name == "md5") return result(llvm::MD5::hash(data));
  if (name == "sha1") return result(llvm::SHA1::hash(data));
  return result(llvm::SHA256::hash(data));
}

std::string describePcre(int error) {
  std::array<uint8_t, 256> text{};
  const int length = pcre2_get_error_message(error, text.data(), text.size());
  return {text.begin(), text.begin() + std::max(length, 0)};
}

int noteLastGroup(pcre2_callout_block* block, void* lastGroup) {
  *static_cast<uint32_t*>(lastGroup) = block->capture_last;
  return 0;
}

// A pattern compiles in microseconds, so none is kept.
Value search(Evaluator& ev, const Args& args) {
  const llvm::ArrayRef<uint8_t> pattern = bytesArgument(ev, args[0]);
  const llvm::ArrayRef<uint8_t> text = bytesArgument(ev, args[1]);
  const int64_t start = toIndex(ev, args[2]);
  const uint32_t options = (flagArgument(ev, args[3]) ? PCRE2_ANCHORED : 0) |
                           (flagArgument(ev, args[4]) ? PCRE2_NOTEMPTY_ATSTART : 0);
  ev.step(static_cast<int64_t>(10 * pattern.size()));
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code =
      pcre2_compile(pattern.data(), pattern.size(), PCRE2_ALT_CIRCUMFLEX, &error, &place, nullptr);
  if (!code) return makeStr(ev, describePcre(error));
  pcre2_match_data* match = pcre2_match_data_create_from_pattern(code, nullptr);
  pcre2_match_context* context = pcre2_match_context_create(nullptr);
  const auto release = llvm::make_scope_exit([&] {
    pcre2_match_context_free(context);
    pcre2_match_data_free(match);
    pcre2_code_free(code);
  });
  uint32_t lastGroup = 0;
  pcre2_set_callout(context, noteLastGroup, &lastGroup);
  pcre2_set_heap_limit(context, /*kibibytes=*/1 << 18);
  const int status = pcre2_match(code, text.data(), text.size(), start, options, match, context);
  if (status == PCRE2_ERROR_NOMATCH) return Value::none();
  if (status < 0)
    stopAtLimit(ev, "this regular expression cannot be matched: " + describePcre(status), "");

  ValueVector found = {Value::integer(lastGroup)};
  const size_t groups = pcre2_get_ovector_count(match);
  for (const PCRE2_SIZE offset : llvm::ArrayRef(pcre2_get_ovector_pointer(match), 2 * groups))
    found.push_back(Value::integer(static_cast<int64_t>(offset)));
  return makeTuple(ev, found);
}

constexpr NativeSpec specs[] = {
    {"digest", "name, data", digest},
    {"search", "pattern, text, start, anchored=, advances=", search},
};

}  // namespace

llvm::ArrayRef<NativeSpec> bytesPrimitives() { return specs; }

}  // namespace cutec::sema
