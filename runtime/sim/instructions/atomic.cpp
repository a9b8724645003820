// `atom` and `red`. A kernel that has them for global memory runs on one core, so they need no
// lock.
#include "runtime/sim/instructions/atomic.h"

#include "runtime/sim/instructions/bulk_store.h"
#include "runtime/sim/instructions/float.h"
#include "runtime/sim/instructions/load_store.h"
#include "runtime/sim/instructions/mbarrier.h"

namespace cutec::sim {
namespace {

using enum Combination;

U64 combineFloats(Combination operation, const FloatFormat& format, bool flushes, U64 old,
                  U64 operand) {
  if (operation != Add) return floatExtreme(format, old, operand, operation == Max, false);
  if (&format == &f64Format) return withF64NaN(asDouble(old) + asDouble(operand), old, operand);
  auto flush = [&](U64 bits) {
    return &format == &f32Format && flushes ? format.flush(bits) : bits;
  };
  return flush(
      encodeFloat(format, decodeFloat(format, flush(old)) + decodeFloat(format, flush(operand))));
}

struct Atomic {
  Combination operation;
  Type type;
  unsigned size;  // Of each register's part of the memory.
  Ordering ordering;
  Address address;
  Request request;
  Operands results;
  Operands expected;
  Operands operands;

  void operator()(Warp& warp, Mask lanes) const {
    constexpr size_t mostParts = 8;
    Lanes old[mostParts];
    Lanes undefined[mostParts];
    const uint64_t changes = warp.cluster.changes;
    uint64_t sight = 0;
    warp.requireDefined(address.base, lanes, "an address");
    // Sums of floats are data, of which there is too much to keep a clock for each.
    const bool signals = !type.isFloat() || ordering.acquires || ordering.releases;
    if (signals && !results.empty()) acquireThrough(warp, lanes, address, ordering);
    GlobalAccess global(warp, accessBy(warp, firstLane(lanes), Access::AtomicWrite));
    global.setScope(ordering.scope);
    for (unsigned lane : LanesOf(lanes)) {
      const Place place = locate(warp, lane, address, request);
      if (place.space == Space::Global) global.add(lane, place.address, request.size);
      if (place.block) {
        checkOverrun(warp, lane, place, request.size, true);
        checkRace(warp, place, request.size, accessBy(warp, lane, Access::AtomicWrite));
      }
      bool matches = true;
      for (size_t i = 0; i < operands.size(); ++i) {
        old[i][lane] = place.load(i * size, size);
        undefined[i][lane] = place.undefinedBits(i * size, size);
        sight = mixHash(mixHash(sight, effectiveAddress(warp, address, lane)), old[i][lane]);
        if (expected.empty()) continue;
        warp.requireDefined(expected[i], laneBit(lane), "a compare-and-swap");
        matches &= old[i][lane] == warp.value(expected[i], lane);
      }
      for (size_t i = 0; matches && i < operands.size(); ++i)
        if (update(warp, lane, place, i)) global.changed(lane);
    }
    global.finish();
    if (signals) releaseThrough(warp, lanes, address, ordering);

    for (size_t i = 0; i < results.size(); ++i) {
      warp.write(results[i], lanes, old[i]);
      for (unsigned lane : LanesOf(lanes))
        warp.undefine(results[i], lane, undefined[i][lane], warp.pcOf(lane));
    }
    if (warp.cluster.changes == changes && !results.empty()) warp.polled(lanes, sight);
  }

  // Whether it changes the memory.
  bool update(Warp& warp, unsigned lane, const Place& place, size_t part) const {
    const Operand operand = operands[part];
    const U64 old = place.load(part * size, size);
    const U64 given = warp.value(operand, lane);
    const U64 undefined = place.undefinedBits(part * size, size);
    // `and` and `or` can set some bits of a word and leave the rest unwritten.
    const bool isBitwise = operation == And || operation == Or;
    const U64 kept = isBitwise ? undefined & (operation == And ? given : ~given) : 0;
    const bool unwritten = operation != Exchange && !isBitwise && undefined;
    if (place.space == Space::Global) {
      warp.requireDefined(operand, laneBit(lane), globalStoreUse);
      if (unwritten) warp.failUndefined(lane, warp.pcOf(lane), globalStoreUse);
    }
    const U64 value =
        combine(operation, type, place.space == Space::Global, old, given) & lowBits(8 * size);
    place.store(part * size, size, value,
                unwritten || warp.undefinedBits(operand, lane) ? ~U64{0} : kept);
    warp.cluster.changes += value != old;
    return value != old;
  }
};

void decodeAsyncReduction(Decoder& d) {
  takeOrdering(d);
  const Reduction reduction{takeCombination(d), d.type(), false};
  const Space space = d.space();
  const Address to = d.address(0, space), signal = d.address(2, space);
  d.run([=, source = d.source(1, reduction.type)](Warp& warp, Mask lanes) {
    warp.requireDefined(source, lanes, "an asynchronous reduction");
    const uint32_t bytes = reduction.type.bytes();
    for (unsigned lane : LanesOf(lanes)) {
      const Place place = locateShared(warp, lane, to, {bytes, bytes, true});
      const auto finish = [=, &warp, pc = warp.pcOf(lane), value = warp.value(source, lane)] {
        reduceInto(warp, pc, lane, reduction, place,
                   {reinterpret_cast<const uint8_t*>(&value), bytes});
      };
      checkRace(warp, place, bytes,
                MBarrier::find(warp, lane, signal)
                    .startAsync(warp, lane, Access::AtomicWrite, bytes, finish));
    }
  });
}

void decodeAtomic(Decoder& d) {
  if (d.take("mbarrier::complete_tx::bytes") && d.take("async")) return decodeAsyncReduction(d);
  Atomic atomic{
      .operation = takeCombination(d),
      .type = d.type(),
      .ordering = takeOrdering(d),
  };
  atomic.size = std::min(atomic.type.bytes(), 8U);
  d.take("noftz");
  // With no mbarrier to tell, nothing shows that `red.async` finishes later.
  if (d.operandCount() == 2) d.take("async");
  ignoreCacheHints(d);
  size_t next = 0;
  if (d.opcode() == "atom") atomic.results = d.results(next++);
  atomic.address = d.address(next++, d.space());
  if (atomic.operation == CompareAndSwap) atomic.expected = d.sources(next++, atomic.type);
  atomic.operands = d.sources(next, atomic.type);

  const uint32_t bytes = atomic.type.bytes() * d.vectorLength();
  atomic.request = {bytes, bytes, true};
  for (const Operands* registers : {&atomic.results, &atomic.expected, &atomic.operands})
    if (!registers->empty() && registers->size() * atomic.size != bytes)
      d.unsupported("its registers do not match its type");
  noteAtomicAccess(d, atomic.address.space);
  d.run(atomic);
  d.touches({Footprint::Atomic, atomic.address, bytes});
}

}  // namespace

Combination takeCombination(Decoder& d) {
  return static_cast<Combination>(
      d.requireOneOf({"and", "or", "xor", "add", "inc", "dec", "min", "max", "exch", "cas"}));
}

U64 combine(Combination operation, Type type, bool flushes, U64 old, U64 operand) {
  if (type.isFloat() && operation < Exchange) {
    U64 result = 0;
    for (unsigned shift = 0; shift < type.width(); shift += type.bits)
      result |= (combineFloats(operation, *type.format, flushes, old >> shift, operand >> shift) &
                 lowBits(type.bits))
                << shift;
    return result;
  }
  switch (operation) {
    case And: return old & operand;
    case Or: return old | operand;
    case Xor: return old ^ operand;
    case Add: return old + operand;
    case Inc: return old >= operand ? 0 : old + 1;
    case Dec: return old == 0 || old > operand ? operand : old - 1;
    case Min: return type.less(operand, old) ? operand : old;
    case Max: return type.less(old, operand) ? operand : old;
    default: return operand;
  }
}

void addAtomicInstructions(InstructionSet& set) { set.add({"atom", "red"}, decodeAtomic); }

}  // namespace cutec::sim
