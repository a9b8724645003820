// Slots whose values CPython holds. Each is copied when the program first reads it.
#include "sema/eval/walk.h"

namespace cutec::sema {

Value makeUnread(Evaluator& ev, Cells* owner, uint32_t slot, Value loader, Value key) {
  auto* unread = ev.make<Unread>();
  unread->loader = loader;
  unread->key = key;
  unread->owner = owner;
  unread->slot = slot;
  return unread;
}

Value loadUnread(Evaluator& ev, Unread& unread) {
  if (!unread.loaded)
    runDetached(ev, [&] {
      const Values found = known(call(ev, unread.loader, unread.key)).as<Tuple>()->items;
      unread.loaded = found.empty() ? Value() : found[0];
    });
  const Value value = unread.loaded.value_or(Value());
  // It has held this all along, so the journal has nothing to undo.
  if (unread.owner && unread.owner->items[unread.slot].same(&unread))
    unread.owner->items[unread.slot] = value;
  return value;
}

void fetchFields(Evaluator& ev, Value object) {
  if (auto* instance = object.as<Instance>())
    for (uint32_t slot = 0; slot < instance->items.size(); ++slot)
      fetched(ev, instance->items[slot]);
}

uint32_t globalSlot(Evaluator& ev, Module& module, Symbol name) {
  const size_t count = module.items.size();
  const uint32_t slot = module.slotFor(name);
  if (slot == count && module.loader.isBound())
    module.items[slot] = makeUnread(ev, &module, slot, module.loader, makeStr(ev, name.str()));
  return slot;
}

}  // namespace cutec::sema
