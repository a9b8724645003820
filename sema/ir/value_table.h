#pragma once

#include <memory>

#include "sema/ir/ir.h"

namespace cutec::ir {

// A T for every value, at first T{}. Its cost follows the values that are set, not the module's
// size, and a reference to an entry stays valid.
template <class T>
class ValueTable {
 public:
  T& operator[](const Value* value) {
    const size_t page = value->id / pageSize;
    if (page >= pages_.size()) pages_.resize(page + 1);
    if (!pages_[page]) pages_[page] = std::make_unique<Page>();
    return (*pages_[page])[value->id % pageSize];
  }

  T lookup(const Value* value) const {
    const size_t page = value->id / pageSize;
    return page < pages_.size() && pages_[page] ? (*pages_[page])[value->id % pageSize] : T{};
  }

 private:
  static constexpr size_t pageSize = 512;
  using Page = std::array<T, pageSize>;
  std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace cutec::ir
