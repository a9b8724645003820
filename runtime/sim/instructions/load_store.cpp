// `ld` and `st`.
#include "runtime/sim/instructions/load_store.h"

#include <algorithm>

namespace cutec::sim {
namespace {

constexpr size_t mostElements = 8;

struct Transfer {
  Address address;
  Request request;
  Ordering ordering;
  Type type;  // Of each register, so of at most 64 bits.
  Operands registers;
  GlobalAccess::Path path = GlobalAccess::Generic;
};

// Where the undefined bits that the lane loads came from.
uint32_t originAt(const Warp& warp, unsigned lane, const Place& place, uint32_t at) {
  if (place.space == Space::Global &&
      warp.cluster.launch.memory.near(place.address)->reachesGap(place.address + at, 1))
    return warp.pcOf(lane) | Warp::gapFlag;
  if (!place.block) return warp.pcOf(lane);
  const auto stored = place.block->storedOrigins.find((place.offset + at) / 4);
  return stored == place.block->storedOrigins.end() ? warp.pcOf(lane) : stored->second;
}

// The lane, and those after it that read the same address and know as much.
Mask broadcastFrom(const Warp& warp, const Address& address, Mask lanes, unsigned lane) {
  const Lanes& bases = warp.values(address.base);
  unsigned end = lane + 1;
  while (end < warpSize && bases[end] == bases[lane] && warp.clocks().areAlike()) ++end;
  return lanes & lowBits(end) & ~lowBits(lane);
}

template <unsigned size>
void load(const Transfer& transfer, Warp& warp, Mask lanes) {
  const Address address = transfer.address;
  const Request request = transfer.request;
  const Type type = transfer.type;
  const bool atomic = transfer.ordering.atomic;
  const size_t count = transfer.registers.size();
  warp.requireDefined(address.base, lanes, "an address");
  if (atomic) acquireThrough(warp, lanes, address, transfer.ordering);

  Lanes* results[mostElements];
  for (size_t i = 0; i < count; ++i) results[i] = &warp.define(transfer.registers[i], lanes);

  Access access = accessBy(warp, firstLane(lanes), atomic ? Access::AtomicRead : Access::Read);
  GlobalAccess global(warp, access, transfer.path);
  global.setScope(transfer.ordering.scope);
  const ptx::Array* array = arrayOf(warp, firstLane(lanes));
  uint64_t sight = 0;
  Mask recorded = 0;
  for (unsigned lane : LanesOf(lanes)) {
    const uint64_t at = effectiveAddress(warp, address, lane);
    const Place place = locate(warp, lane, address.space, at, request);
    if (place.block && misses(array, place, request.size)) [[unlikely]] {
      if (const auto origin = checkOverrun(warp, lane, place, request.size, false)) {
        for (Operand result : transfer.registers) warp.undefine(result, lane, ~U64{0}, *origin);
        continue;
      }
    }
    if (place.block) {
      if (!(recorded & laneBit(lane))) {
        access.lanes = broadcastFrom(warp, address, lanes, lane);
        if (place.block->races.recordOrderedRead(place.offset, request.size, access,
                                                 warp.clocks().of(lane))) {
          recorded = access.lanes;
        } else {
          checkRace(warp, place, request.size, access.narrowed(laneBit(lane)));
        }
      }
    } else if (place.space == Space::Global) {
      global.add(lane, place.address, request.size);
    }
    for (size_t i = 0; i < count; ++i) {
      const uint64_t value = place.load(i * size, size);
      (*results[i])[lane] = type.isSigned() ? signExtend(value, 8 * size) : value;
      if (const uint64_t undefined = place.undefinedBits(i * size, size))
        warp.undefine(transfer.registers[i], lane, type.extend(undefined),
                      originAt(warp, lane, place, i * size));
      if (atomic) sight = mixHash(mixHash(sight, at), value);
    }
  }
  global.finish();
  if (atomic) warp.polled(lanes, sight);
}

// Every lane reads the same bytes, which are always defined.
void loadParameter(const Transfer& transfer, Warp& warp, Mask lanes) {
  const Place place = locate(warp, firstLane(lanes), transfer.address, transfer.request);
  const unsigned size = transfer.type.bytes();
  for (size_t i = 0; i < transfer.registers.size(); ++i) {
    Lanes values;
    std::ranges::fill(values.values, transfer.type.extend(place.load(i * size, size)));
    warp.write(transfer.registers[i], lanes, values);
  }
}

template <unsigned size>
void store(const Transfer& transfer, Warp& warp, Mask lanes) {
  const Address address = transfer.address;
  const Request request = transfer.request;
  const bool atomic = transfer.ordering.atomic;
  const size_t count = transfer.registers.size();
  warp.requireDefined(address.base, lanes, "an address");

  const Lanes* sources[mostElements];
  Mask doubtful = 0;
  for (size_t i = 0; i < count; ++i) {
    sources[i] = &warp.values(transfer.registers[i]);
    doubtful |= warp.doubtful(transfer.registers[i]);
  }

  const Access access =
      accessBy(warp, firstLane(lanes), atomic ? Access::AtomicWrite : Access::Write);
  GlobalAccess global(warp, access);
  global.setScope(transfer.ordering.scope);
  const ptx::Array* array = arrayOf(warp, firstLane(lanes));
  for (unsigned lane : LanesOf(lanes)) {
    const Place place =
        locate(warp, lane, address.space, effectiveAddress(warp, address, lane), request);
    if (place.space == Space::Global) global.add(lane, place.address, request.size);
    if (place.block && misses(array, place, request.size))
      checkOverrun(warp, lane, place, request.size, true);
    bool sameValue = true;
    for (size_t i = 0; i < count; ++i) {
      const uint64_t value = (*sources[i])[lane] & lowBits(8 * size);
      const uint64_t undefined = doubtful ? warp.undefinedBits(transfer.registers[i], lane) : 0;
      if (undefined && place.space == Space::Global)
        warp.failUndefined(lane, warp.origin(transfer.registers[i]), globalStoreUse);
      if (undefined && place.space == Space::Local)
        warp.spilledOrigin = warp.origin(transfer.registers[i]);
      // A later wait would take a copy of an unfinished MMA's result for the result itself.
      if (undefined && place.block && !warp.isInFlight(transfer.registers[i]))
        place.block->storedOrigins[(place.offset + i * size) / 4] =
            warp.origin(transfer.registers[i]);
      sameValue &=
          !undefined && !place.undefinedBits(i * size, size) && place.load(i * size, size) == value;
      place.store(i * size, size, value, undefined);
    }
    if (!sameValue) global.changed(lane);
    if (place.block)
      checkRace(warp, place, request.size, access.narrowed(laneBit(lane)), sameValue);
  }
  global.finish();
  warp.cluster.changes += address.space != Space::Local;
  // One thread's plain store may be a flag too, which GPUs treat as a relaxed one.
  const bool mayBeFlag = warp.kernel.survey.observesGlobal && address.space == Space::Global &&
                         std::has_single_bit(lanes) && count == 1;
  if (atomic || mayBeFlag) releaseThrough(warp, lanes, address, transfer.ordering);
}

void decodeTransfer(Decoder& d) {
  const bool writes = d.opcode() == "st";
  Transfer transfer{.ordering = takeOrdering(d), .type = d.type()};
  // A load that bypasses the caches is one that expects another thread's store.
  transfer.ordering.atomic |= d.take("cv");
  ignoreCacheHints(d);
  if (d.take("nc")) transfer.path = GlobalAccess::NonCoherent;
  d.ignore({"ca", "cg", "cs", "lu", "wb", "wt"});
  transfer.address = d.address(writes ? 0 : 1, d.space());
  transfer.registers = writes ? d.sources(1, transfer.type) : d.results();
  if (transfer.ordering.atomic) noteAtomicAccess(d, transfer.address.space);

  const uint32_t bytes = transfer.type.bytes() * d.vectorLength();
  transfer.request = {bytes, bytes, writes};
  if (!transfer.type.isSigned())
    transfer.type = {Type::Bits, static_cast<uint8_t>(std::min(transfer.type.width(), 64U))};
  if (transfer.registers.size() * transfer.type.bytes() != bytes ||
      transfer.registers.size() > mostElements)
    d.unsupported("its registers do not match its type");

  using Run = void (*)(const Transfer&, Warp&, Mask);
  constexpr Run loads[] = {load<1>, load<2>, load<4>, load<8>};
  constexpr Run stores[] = {store<1>, store<2>, store<4>, store<8>};
  const bool parameter = transfer.address.space == Space::Param && transfer.address.base.index < 0;
  const int sizeIndex = std::countr_zero(transfer.type.bytes());
  const Run run = writes ? stores[sizeIndex] : parameter ? loadParameter : loads[sizeIndex];
  auto action = [=](Warp& warp, Mask lanes) { run(transfer, warp, lanes); };
  if (transfer.ordering.atomic || (writes && transfer.address.space != Space::Local)) {
    d.run(std::move(action));
  } else {
    d.emit(makePrivateAction(writes ? Operands{} : transfer.registers, std::move(action)));
  }
  d.touches({writes ? Footprint::Store : Footprint::Load, transfer.address, bytes});
}

void decodeFill(Decoder& d) {
  d.take("weak");
  if (d.immediate(2) != 0) d.unsupported("it fills only with 0");
  d.run([address = d.address(0, d.space()), size = d.source(1, b32Type)](Warp& warp, Mask lanes) {
    warp.requireDefined(size, lanes, "a count of bytes");
    for (unsigned lane : LanesOf(lanes)) {
      const auto bytes = static_cast<uint32_t>(warp.value(size, lane));
      const Place place = locate(warp, lane, address, {bytes, 8, true});
      if (!place.block || bytes % 8)
        warp.fail(lane, "invalid-argument",
                  "`st.bulk` fills multiples of 8 bytes of shared memory");
      checkWhollyWithin(warp, lane, place, bytes);
      for (uint32_t at = 0; at < bytes; at += 8) place.store(at, 8, 0);
      checkRace(warp, place, bytes, accessBy(warp, lane, Access::Write));
    }
    ++warp.cluster.changes;
  });
}

}  // namespace

Ordering takeOrdering(Decoder& d, Ordering plain) {
  d.ignore({"weak", "mmio"});
  const Ordering orderings[] = {plain,
                                {true},
                                {true, true},
                                {true, false, true},
                                {true, true, true},
                                {true, true, true},
                                {true, true, true, Scope::Device, true}};
  Ordering ordering =
      orderings[d.takeOneOf({"relaxed", "acquire", "release", "acq_rel", "sc", "volatile"}) + 1];
  const int scope = d.takeOneOf({"cta", "cluster", "gpu", "gl", "sys"});
  ordering.scope = scope < 0 ? plain.scope : std::min(static_cast<Scope>(scope), Scope::Device);
  return ordering;
}

void ignoreCacheHints(Decoder& d) {
  if (d.take("L2::cache_hint")) d.ignoreOperandsFrom(d.operandCount() - 1);
  d.ignore({"L1::", "L2::"});
}

void noteAtomicAccess(Decoder& d, Space space) {
  if (space == Space::Global || space == Space::Generic) d.kernel().communicates = true;
}

void addLoadStoreInstructions(InstructionSet& set) {
  set.add({"ld", "ldu", "st"}, decodeTransfer);
  set.add({"st.bulk"}, decodeFill);
}

}  // namespace cutec::sim
