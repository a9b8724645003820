// Undoes heap writes, so that a loop can be evaluated again and each arm of a branch starts alike.
#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "sema/python/value.h"

namespace cutec::sema {

class Journal {
 public:
  // The birth of an object whose changes are never undone, such as a cache.
  static constexpr uint32_t untracked = std::numeric_limits<uint32_t>::max();

  struct Entry {
    enum Change : uint8_t { Write, Resize, Link };
    Cells* owner;
    Change change;
    bool isLoopTarget = false;
    uint32_t index = 0;
    Value old;
    Span span;
    // The whole container, before its first Resize.
    std::unique_ptr<HashedCells> saved;
    // The owner's aliases, before a Link.
    const Alias* aliases = nullptr;
  };

  struct Mark {
    size_t entries;
    uint32_t floor;
  };

  // `span` follows the user's code as it runs.
  explicit Journal(const Span& span) : span_(span) {}

  // Writes to objects born below the floor are recorded. It is 0 outside any transaction.
  uint32_t floor() const { return floor_; }

  void write(Cells* owner, uint32_t index, Value value, bool isLoopTarget = false) {
    replay(owner, index, value, isLoopTarget);
    if (owner->aliases) [[unlikely]]
      staleAliases(*owner, index, value);
  }
  // For the outcome of writes that were undone, among which their effect on aliases is already.
  void replay(Cells* owner, uint32_t index, Value value, bool isLoopTarget = false) {
    if (owner->birth < floor_)
      entries_.push_back({owner, Entry::Write, isLoopTarget, index, owner->slot(index), span_});
    owner->slot(index) = value;
  }
  // Call it ahead of a change to the container's size or order.
  void resize(Cells* container);
  // Puts `alias` at the head of the owner's list.
  void link(Cells* owner, Alias* alias);

  Mark begin();
  // Starts a stretch, such as loading a module, that no open transaction undoes.
  Mark suspend();
  llvm::ArrayRef<Entry> since(Mark mark) const {
    return llvm::ArrayRef(entries_).drop_front(mark.entries);
  }
  void rollBack(Mark mark);
  void commit(Mark mark);

 private:
  void staleAliases(const Cells& written, uint32_t index, Value value);

  const Span& span_;
  std::vector<Entry> entries_;
  uint32_t floor_ = 0;
  uint32_t lastFloor_ = 0;
};

}  // namespace cutec::sema
