// The insertion-ordered table behind dict and set.
#include "sema/python/internal.h"

namespace cutec::sema {
using namespace python;

namespace {

// Up to this many entries a table has no buckets. A bucket holds an entry's index plus one.
constexpr size_t linearLimit = 8;
// Of every key that is or holds an unknown.
constexpr uint64_t unknownHash = 0x8000'0000'0000'0001;
constexpr int64_t absent = -1;

uint64_t hashKey(Evaluator& ev, Value key) {
  if (key.isUnknown()) return unknownHash;
  try {
    return hashOf(ev, key);
  } catch (const UnknownOperand&) {
    return unknownHash;
  }
}

size_t firstBucket(const HashedCells* table, uint64_t hash) {
  return (hash * 0x9e3779b97f4a7c15 >> 32) & (table->buckets.size() - 1);
}

// The first live entry with this hash that `accepts` takes. That may change the table, so nothing
// about it is kept between tests.
template <class Test>
int64_t probe(Evaluator& ev, const HashedCells* table, uint64_t hash, Test accepts) {
  for (size_t tried = 0;; ++tried) {
    size_t index = tried;
    if (!table->buckets.empty()) {
      ev.step();
      index =
          size_t{table->buckets[(firstBucket(table, hash) + tried) & (table->buckets.size() - 1)]} -
          1;
    }
    if (index >= table->keys.size()) return absent;
    const Value key = table->keys[index];
    if (table->hashes[index] == hash && key.isBound() && accepts(key) &&
        index < table->keys.size() && table->keys[index].same(key))
      return static_cast<int64_t>(index);
  }
}

int64_t findEntry(Evaluator& ev, const HashedCells* table, Value key, uint64_t hash) {
  // One unknown stands for all that is computed from it, so it does not even equal itself.
  if (hash == unknownHash) return absent;
  return probe(ev, table, hash, [&](Value other) { return equal(ev, other, key); });
}

// As findEntry, but a miss that an unknown could overturn throws that unknown.
int64_t findSurely(Evaluator& ev, const HashedCells* table, Value key) {
  const uint64_t hash = hashKey(ev, key);
  const int64_t index = findEntry(ev, table, key, hash);
  if (index != absent) return index;
  if (hash == unknownHash) hashOf(ev, key);
  return probe(ev, table, unknownHash, [&](Value other) {
    hashOf(ev, other);
    return false;
  });
}

// A key that is or holds an unknown may be any of the earlier ones.
void doubtItems(Evaluator& ev, HashedCells* table, Value key) {
  try {
    hashOf(ev, key);
  } catch (const UnknownOperand& operand) {
    for (uint32_t index = 0; index < table->keys.size(); ++index) {
      ev.step();
      if (table->keys[index].isBound() && table->hashes[index] != unknownHash)
        ev.journal.write(table, index, reaching(ev, operand.unknown, table->items[index]));
    }
  }
}

void link(HashedCells* table, size_t index) {
  size_t bucket = firstBucket(table, table->hashes[index]);
  while (table->buckets[bucket] != 0) bucket = (bucket + 1) & (table->buckets.size() - 1);
  table->buckets[bucket] = index + 1;
}

// Drops removed entries and sizes the buckets.
void rebuild(Evaluator& ev, HashedCells* table) {
  allocate(ev, table->size, 4 * sizeof(Value));
  size_t kept = 0;
  for (size_t i = 0; i < table->keys.size(); ++i) {
    if (!table->keys[i].isBound()) continue;
    table->keys[kept] = table->keys[i];
    table->hashes[kept] = table->hashes[i];
    table->items[kept++] = table->items[i];
  }
  table->keys.truncate(kept);
  table->hashes.truncate(kept);
  table->items.truncate(kept);
  table->buckets.assign(kept > linearLimit ? std::bit_ceil(kept * 3) : 0, 0);
  if (table->buckets.empty()) return;
  for (size_t i = 0; i < kept; ++i) link(table, i);
}

void removeEntry(Evaluator& ev, HashedCells* table, size_t index) {
  ev.beforeResize(table);
  table->keys[index] = Value();
  table->items[index] = Value::none();
  if (--table->size * 2 + linearLimit < table->keys.size()) rebuild(ev, table);
}

// For a small set of integers: its entries in the order of CPython's table, had they been added one
// by one. Programs lean on small ones coming out sorted. Empty for any other table.
std::vector<uint32_t> orderInPython(Evaluator& ev, const HashedCells* table) {
  const auto isOther = [](Value key) { return key.isBound() && !key.isSmallInt(); };
  // Each `pop` works it out again.
  constexpr uint32_t maxSize = 256;
  if (table->kind != Kind::Set || static_cast<const Set*>(table)->isInOrder ||
      table->size > maxSize || llvm::any_of(table->keys, isOther))
    return {};
  constexpr uint32_t vacant = UINT32_MAX;
  constexpr size_t linearProbes = 9, perturbShift = 5;
  std::vector<uint32_t> slots(8, vacant);
  const auto place = [&](uint32_t entry) {
    const size_t mask = slots.size() - 1;
    uint64_t perturb = table->hashes[entry];
    for (size_t at = perturb & mask;; at = (at * 5 + 1 + (perturb >>= perturbShift)) & mask) {
      ev.step();
      const size_t last = at + linearProbes <= mask ? at + linearProbes : at;
      for (size_t slot = at; slot <= last; ++slot)
        if (slots[slot] == vacant) return void(slots[slot] = entry);
    }
  };
  size_t used = 0;
  for (uint32_t entry = 0; entry < table->keys.size(); ++entry) {
    if (!table->keys[entry].isBound()) continue;
    place(entry);
    if (++used * 5 < (slots.size() - 1) * 3) continue;
    const size_t grown = std::bit_ceil(used * 4 + 1);
    for (const uint32_t moved : std::exchange(slots, std::vector(grown, vacant)))
      if (moved != vacant) place(moved);
  }
  std::erase(slots, vacant);
  return slots;
}

// Walks the live entries.
struct Cursor {
  const HashedCells* table;
  // If not empty, the entries to visit.
  std::vector<uint32_t> order;
  uint32_t size = table->size;
  size_t next = 0;

  int64_t advance(Evaluator& ev) {
    if (table->size != size)
      raise(ev, ev.types.runtimeError, "{} changed size during iteration",
            table->kind == Kind::Dict ? "dictionary" : "Set");
    while (next < (order.empty() ? table->keys.size() : order.size())) {
      ev.step();
      const size_t index = order.empty() ? next++ : order[next++];
      if (index < table->keys.size() && table->keys[index].isBound())
        return static_cast<int64_t>(index);
    }
    return absent;
  }
};

}  // namespace

Value findItem(Evaluator& ev, const HashedCells* table, Value key) {
  const int64_t index = findSurely(ev, table, key);
  return index == absent ? Value() : table->items[index];
}

void insertItem(Evaluator& ev, HashedCells* table, Value key, Value item) {
  const uint64_t hash = hashKey(ev, key);
  if (const int64_t index = findEntry(ev, table, key, hash); index != absent) {
    if (table->kind == Kind::Dict) ev.journal.write(table, index, item);
    return;
  }
  if (hash == unknownHash && table->kind == Kind::Dict) doubtItems(ev, table, key);
  ev.beforeResize(table);
  table->keys.push_back(key);
  table->hashes.push_back(hash);
  table->items.push_back(item);
  ++table->size;
  if (table->keys.size() > std::max(linearLimit, table->buckets.size() * 2 / 3)) {
    rebuild(ev, table);
  } else if (!table->buckets.empty()) {
    link(table, table->keys.size() - 1);
  }
}

bool removeItem(Evaluator& ev, HashedCells* table, Value key) {
  const int64_t index = findSurely(ev, table, key);
  if (index != absent) removeEntry(ev, table, index);
  return index != absent;
}

std::pair<Value, Value> python::popEntry(Evaluator& ev, HashedCells* table, bool last) {
  size_t index = last ? table->keys.size() - 1 : 0;
  if (const std::vector<uint32_t> order = orderInPython(ev, table); !order.empty())
    index = order[0];
  for (; !table->keys[index].isBound(); index += last ? -1 : 1) ev.step();
  const std::pair entry(table->keys[index], table->items[index]);
  removeEntry(ev, table, index);
  return entry;
}

void python::clearTable(Evaluator& ev, HashedCells* table) {
  if (table->size == 0) return;
  ev.beforeResize(table);
  table->keys.clear();
  table->size = 0;
  rebuild(ev, table);
}

void python::copyTable(Evaluator& ev, const HashedCells* source, HashedCells* target) {
  allocate(ev, source->keys.size(), 4 * sizeof(Value));
  target->keys = source->keys;
  target->hashes = source->hashes;
  target->items = source->items;
  target->buckets = source->buckets;
  target->size = source->size;
}

void python::forEachEntry(Evaluator& ev, const HashedCells* table,
                          llvm::function_ref<bool(Value, Value)> visit) {
  Cursor cursor{table, orderInPython(ev, table)};
  for (int64_t index = cursor.advance(ev); index != absent; index = cursor.advance(ev))
    if (!visit(table->keys[index], table->items[index])) return;
}

Value python::iterateEntries(Evaluator& ev, const HashedCells* table, EntryPart part) {
  return makeIterator(
      ev, [cursor = Cursor{table, orderInPython(ev, table)}, part](Evaluator& ev) mutable {
        const int64_t index = cursor.advance(ev);
        if (index == absent) return Value();
        const Value key = cursor.table->keys[index], item = cursor.table->items[index];
        if (part == EntryPart::Both) return makeTuple(ev, {key, item});
        return part == EntryPart::Key ? key : item;
      });
}

}  // namespace cutec::sema
