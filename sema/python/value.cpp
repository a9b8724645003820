#include "sema/python/value.h"

namespace cutec::sema {

uint32_t Table::slotFor(Symbol name) {
  if (const int slot = find(name); slot >= 0) return slot;
  names.push_back(name);
  nameBits_ |= name.bit();
  items.emplace_back();
  if (names.size() > linearLimit)
    for (size_t slot = index_.size(); slot < names.size(); ++slot)
      index_[names[slot]] = static_cast<int>(slot);
  return names.size() - 1;
}

}  // namespace cutec::sema
