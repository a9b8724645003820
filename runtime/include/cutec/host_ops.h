// What host code needs beyond the scalar rules: loops, overflow tests and its own memory.
#pragma once

#include <cstdlib>
#include <utility>

#include "format.h"

namespace cutec::rt {

// Python's range.
template <class T>
struct Range {
  T value;
  T step;
  uint64_t left;

  Range(T start, T stop, T by) : value(start), step(by), left(tripCount(start, stop, by)) {}
  Range begin() const { return *this; }
  std::nullptr_t end() const { return nullptr; }
  bool operator!=(std::nullptr_t) const { return left != 0; }
  T operator*() const { return value; }
  void operator++() {
    value = add(value, step);
    --left;
  }
};

template <class T>
bool addFits(T a, T b) {
  return checkedAdd(a, b, a);
}

template <class T>
bool subFits(T a, T b) {
  return checkedSub(a, b, a);
}

template <class T>
bool mulFits(T a, T b) {
  return checkedMul(a, b, a);
}

template <class To, class From>
bool convertFits(From value) {
  To result;
  return checkedConvert(value, result);
}

// Keeps the C++ compiler from fusing a product with a later sum, which would skip a rounding.
template <class T>
T unfused(T product) {
  __asm__("" : "+m"(product));
  return product;
}

// The memory that one call's host code can read and write: its register tensors, which are at first
// all zero, and its host tensors.
class Scratch {
 public:
  Scratch(size_t bytes, size_t alignment) : bytes_(bytes) {
    const size_t padded = bytes + alignment - 1;
    unsigned char* storage = small_;
    if (padded > sizeof small_)
      storage = large_ = static_cast<unsigned char*>(std::calloc(padded, 1));
    if (!storage) {
      bytes_ = 0;
      return;
    }
    start_ = storage + (0 - bitcast<uint64_t>(storage)) % alignment;
    std::memset(start_, 0, bytes);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::free(large_);
    while (lent_) delete std::exchange(lent_, lent_->next);
  }

  void lend(uint64_t start, uint64_t bytes) { lent_ = new Lent{start, bytes, lent_}; }

  uint64_t address(uint64_t offset) const { return bitcast<uint64_t>(start_) + offset; }

  template <class T>
  Status load(uint64_t address, T& value, Location where) const {
    if (!holds(address, sizeof value)) return refuse("reads", where);
    if constexpr (std::is_same_v<T, bool>) {
      value = *at(address) != 0;
    } else {
      std::memcpy(static_cast<void*>(&value), at(address), sizeof value);
    }
    return {};
  }

  template <class T>
  Status store(uint64_t address, T value, Location where) {
    if (!holds(address, sizeof value)) return refuse("writes", where);
    std::memcpy(at(address), &value, sizeof value);
    return {};
  }

 private:
  struct Lent {
    uint64_t start, bytes;
    Lent* next;
  };

  static unsigned char* at(uint64_t pointer) { return bitcast<unsigned char*>(pointer); }
  bool holds(uint64_t pointer, size_t size) const {
    const Lent own{address(0), bytes_, lent_};
    for (const Lent* each = &own; each; each = each->next)
      if (size <= each->bytes && pointer - each->start <= each->bytes - size) return true;
    return false;
  }
  [[gnu::cold, gnu::noinline]] static Status refuse(const char* access, Location where) {
    return fail(Status::InvalidAccess, where,
                "host code {} outside its register tensors and host tensors; only a kernel can "
                "reach device memory",
                {access});
  }

  size_t bytes_;
  unsigned char* start_ = nullptr;
  unsigned char* large_ = nullptr;
  Lent* lent_ = nullptr;
  unsigned char small_[2048];
};

}  // namespace cutec::rt
