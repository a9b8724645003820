#pragma once

#include <llvm/ADT/DenseMapInfo.h>
#include <llvm/ADT/StringMapEntry.h>
#include <llvm/ADT/StringRef.h>

#include <bit>

namespace cutec {

// An interned name. Two symbols are equal exactly when their texts are.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(llvm::StringRef text);

  llvm::StringRef str() const { return entry_ ? entry_->getKey() : llvm::StringRef(); }
  // One of 64 bits, for a quick test of whether a set can hold it.
  uint64_t bit() const {
    return uint64_t{1} << (std::bit_cast<uintptr_t>(entry_) * 0x9e3779b97f4a7c15 >> 58);
  }
  explicit operator bool() const { return entry_ != nullptr; }
  bool operator==(const Symbol&) const = default;

 private:
  friend struct llvm::DenseMapInfo<Symbol>;
  using Entry = llvm::StringMapEntry<std::nullopt_t>;
  explicit Symbol(const Entry* entry) : entry_(entry) {}

  const Entry* entry_ = nullptr;
};

inline std::string_view format_as(Symbol symbol) { return symbol.str(); }

template <size_t N>
struct SymbolText {
  consteval SymbolText(const char (&literal)[N]) { std::copy_n(literal, N, text); }
  char text[N]{};
};

// "name"_sym interns its text once.
template <SymbolText Text>
Symbol operator""_sym() {
  static const Symbol symbol(Text.text);
  return symbol;
}

}  // namespace cutec

template <>
struct llvm::DenseMapInfo<cutec::Symbol> {
  using Pointer = DenseMapInfo<const cutec::Symbol::Entry*>;
  static cutec::Symbol getEmptyKey() { return cutec::Symbol(Pointer::getEmptyKey()); }
  static cutec::Symbol getTombstoneKey() { return cutec::Symbol(Pointer::getTombstoneKey()); }
  static unsigned getHashValue(cutec::Symbol symbol) {
    return Pointer::getHashValue(symbol.entry_);
  }
  static bool isEqual(cutec::Symbol a, cutec::Symbol b) { return a == b; }
};
