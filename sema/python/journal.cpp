#include "sema/python/journal.h"

namespace cutec::sema {
namespace {

void copyContents(const Cells& from, Cells& to, bool isHashed) {
  to.items = from.items;
  if (!isHashed) return;
  const auto& source = static_cast<const HashedCells&>(from);
  auto& target = static_cast<HashedCells&>(to);
  target.keys = source.keys;
  target.hashes = source.hashes;
  target.buckets = source.buckets;
  target.size = source.size;
}

}  // namespace

void Journal::resize(Cells* container) {
  for (const Alias* alias = container->aliases; alias; alias = alias->next)
    if (!alias->other->poison.isBound()) replay(alias->other, Cells::whole, alias->stale);
  if (container->birth >= floor_ || container->savedAt == floor_) return;
  auto saved = std::make_unique<HashedCells>();
  copyContents(*container, *saved, HashedCells::holds(container->kind));
  entries_.push_back(
      {.owner = container, .change = Entry::Resize, .span = span_, .saved = std::move(saved)});
  container->savedAt = floor_;
}

void Journal::link(Cells* owner, Alias* alias) {
  if (owner->birth < floor_)
    entries_.push_back({.owner = owner, .change = Entry::Link, .aliases = owner->aliases});
  alias->next = std::exchange(owner->aliases, alias);
}

void Journal::staleAliases(const Cells& written, uint32_t index, Value value) {
  for (const Alias* alias = written.aliases; alias; alias = alias->next) {
    Cells* other = alias->other;
    if (other->poison.isBound()) continue;
    uint32_t slot = index;
    if (index != Cells::whole && Table::holds(written.kind))
      slot = static_cast<Table*>(other)->slotFor(static_cast<const Table&>(written).names[index]);
    if (index != Cells::whole && slot >= other->items.size()) continue;
    const Value held = other->slot(slot);
    const bool isStale = held.isUnknown() && held.as<Unknown>()->origin == Unknown::Stale;
    if (isStale || held.is(Kind::Escaped) || held.same(value)) continue;
    replay(other, slot, index == Cells::whole ? value : alias->stale);
  }
}

Journal::Mark Journal::begin() { return {entries_.size(), std::exchange(floor_, ++lastFloor_)}; }

Journal::Mark Journal::suspend() { return {entries_.size(), std::exchange(floor_, 0)}; }

void Journal::rollBack(Mark mark) {
  for (; entries_.size() > mark.entries; entries_.pop_back()) {
    const Entry& entry = entries_.back();
    if (entry.change == Entry::Resize) {
      copyContents(*entry.saved, *entry.owner, HashedCells::holds(entry.owner->kind));
    } else if (entry.change == Entry::Link) {
      entry.owner->aliases = entry.aliases;
    } else if (entry.index == Cells::whole || entry.index < entry.owner->items.size()) {
      // A slot past the end went in a resize, and the saved container restores it.
      entry.owner->slot(entry.index) = entry.old;
    }
  }
  floor_ = mark.floor;
}

void Journal::commit(Mark mark) {
  floor_ = mark.floor;
  const auto isYoung = [&](const Entry& entry) { return entry.owner->birth >= floor_; };
  const auto first = entries_.begin() + static_cast<ptrdiff_t>(mark.entries);
  entries_.erase(std::remove_if(first, entries_.end(), isYoung), entries_.end());
}

}  // namespace cutec::sema
