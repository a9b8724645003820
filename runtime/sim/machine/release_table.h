// What has been released at each place of a memory.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

namespace cutec::sim {

// Scattered atomics would give every word a clock that knows of every thread. So the places can be
// pooled, and then share one entry. That may hide a race, but never makes one up.
template <class Entry>
class ReleaseTable {
 public:
  Entry& at(const uint8_t* place) { return pool_ ? *pool_ : entries_[place]; }
  const Entry* find(const uint8_t* place) const {
    if (pool_) return &*pool_;
    const auto found = entries_.find(place);
    return found == entries_.end() ? nullptr : &found->second;
  }

  bool isPooled() const { return pool_.has_value(); }
  // An instruction is about to release at several places. After `budget` such, they are pooled.
  void scatter(unsigned budget) {
    if (pool_ || scatterings_++ < budget) return;
    pool_.emplace();
    for (const auto& [place, entry] : entries_) pool_->join(entry);
    entries_.clear();
  }

 private:
  std::unordered_map<const uint8_t*, Entry> entries_;
  std::optional<Entry> pool_;
  unsigned scatterings_ = 0;
};

}  // namespace cutec::sim
