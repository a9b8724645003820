// `tensormap.replace`, `tensormap.cp_fenceproxy` and the fence that acquires a changed map.
#include "runtime/sim/instructions/tensor_map.h"

#include <algorithm>
#include <cstddef>

#include "runtime/sim/instructions/load_store.h"

namespace cutec::sim {
namespace {

constexpr Request reading{TensorMap::bytes, TensorMap::alignment, false};
constexpr Request writing{TensorMap::bytes, 128, true};

// The maps in global memory that a block has changed and not acquired, with the change's place.
struct ChangedMaps : State {
  std::unordered_map<const uint8_t*, uint32_t> pcs;
};

void noteChange(Warp& warp, unsigned lane, const Place& map) {
  warp.block.states.get<ChangedMaps>().pcs[map.data] = warp.pcOf(lane);
}

void requireWritten(const Warp& warp, unsigned lane, const Place& map) {
  for (uint32_t at = 0; at < sizeof(TensorMap); at += 8)
    if (map.undefinedBits(at, 8))
      warp.fail(lane, "uninitialized-read", "this tensor map has not been initialised");
}

// A field, and the simulator's number for each of PTX's if they differ.
struct Field {
  uint32_t at;
  uint32_t size = 4;
  uint64_t (*translate)(uint64_t, uint64_t old) = [](uint64_t value, uint64_t) { return value; };
};

// PTX puts f32.ftz before f64 and bf16, and the driver after them.
uint64_t toDriverFormat(uint64_t type, uint64_t) {
  return type == 8 ? 10 : type - (type == 9 || type == 10);
}

// Wider atoms go only with the 128-byte swizzle, which the driver's numbers continue from.
uint64_t withAtoms(uint64_t atoms, uint64_t swizzle) {
  constexpr uint64_t widest = CU_TENSOR_MAP_SWIZZLE_128B;
  return atoms ? widest + atoms : std::min(swizzle, widest);
}

// An array's element is the instruction's second operand.
Field takeField(Decoder& d) {
  const auto element = [&](uint32_t start, uint32_t size, uint64_t count) {
    if (d.immediate(1) >= count) d.unsupported("a tensor map has no such dimension");
    return Field{start + size * static_cast<uint32_t>(d.immediate(1)), size};
  };
  const auto require = [&](uint64_t least, uint64_t greatest) {
    const uint64_t value = d.immediate(d.operandCount() - 1);
    if (value < least || value > greatest) d.unsupported("this value of a tensor map's field");
  };
  switch (d.requireOneOf({"global_address", "global_stride", "global_dim", "box_dim", "rank",
                          "elemtype", "swizzle_mode", "swizzle_atomicity", "element_stride",
                          "interleave_layout", "fill_mode"})) {
    case 0: return {offsetof(TensorMap, address), 8};
    case 1: return element(offsetof(TensorMap, strides), 8, TensorMap::maxRank - 1);
    case 2: return element(offsetof(TensorMap, extents), 4, TensorMap::maxRank);
    case 3: return element(offsetof(TensorMap, box), 4, TensorMap::maxRank);
    case 4: return {offsetof(TensorMap, rank), 4, [](uint64_t last, uint64_t) { return last + 1; }};
    case 5: return {offsetof(TensorMap, format), 4, toDriverFormat};
    case 6: require(0, 3); return {offsetof(TensorMap, swizzle)};
    case 7: require(0, 3); return {offsetof(TensorMap, swizzle), 4, withAtoms};
    case 8:
      return {element(offsetof(TensorMap, skips), 1, TensorMap::maxRank).at, 1,
              [](uint64_t step, uint64_t) { return std::min<uint64_t>(step - 1, UINT8_MAX); }};
    case 9: return {offsetof(TensorMap, interleave), 1};
    default: return {offsetof(TensorMap, fillsWithNaN), 1};
  }
}

// Zeroed memory becomes a map when it is given a rank.
void adopt(const Place& map) {
  if (map.load(offsetof(TensorMap, tag), 4) != 0) return;
  map.store(offsetof(TensorMap, tag), 4, TensorMap::validTag);
}

void decodeReplace(Decoder& d) {
  d.ignore({"tile", "b1024"});
  const Address address = d.address(0, d.space());
  const Field replaced = takeField(d);
  const uint32_t at = replaced.at;
  const Type type = d.type();
  const Operand source = d.source(d.operandCount() - 1, type);
  d.run([=, size = replaced.size](Warp& warp, Mask lanes) {
    warp.requireDefined(source, lanes, "a field of a tensor map");
    for (unsigned lane : LanesOf(lanes)) {
      const Place map = locate(warp, lane, address, writing);
      const U64 value = replaced.translate(warp.value(source, lane), map.load(at, size));
      if (map.block) {
        Place field = map;
        field.offset += at;
        checkRace(warp, field, size, accessBy(warp, lane, Access::Write),
                  map.load(at, size) == value);
      } else {
        noteChange(warp, lane, map);
      }
      map.store(at, size, value);
      if (at == offsetof(TensorMap, rank)) adopt(map);
    }
  });
}

void decodeCopyAndRelease(Decoder& d) {
  d.ignore({"tensormap::generic", "sync", "aligned"});
  takeOrdering(d);
  const Address to = d.address(0, d.space());
  const Address from = d.address(1, d.space());
  if (d.immediate(2) != TensorMap::bytes) d.unsupported("it copies 128 bytes");
  d.meetAligned(makeCollective([=](const Meeting& meeting) {
    Warp& warp = meeting.warp;
    const unsigned lane = firstLane(meeting.lanes);
    const Place target = locate(warp, lane, to, writing);
    const Place source = locate(warp, lane, from, {writing.size, writing.alignment, false});
    if (source.block) checkRace(warp, source, TensorMap::bytes, accessBy(warp, lane, Access::Read));
    requireWritten(warp, lane, source);
    for (uint32_t at = 0; at < TensorMap::bytes; at += 8) target.store(at, 8, source.load(at, 8));
    noteChange(warp, lane, target);
  }));
}

void decodeFence(Decoder& d) {
  if (!takeOrdering(d).acquires) return;
  d.ignoreOperandsFrom(1);
  d.run([address = d.address(0, Space::Generic)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes))
      warp.block.states.get<ChangedMaps>().pcs.erase(locate(warp, lane, address, reading).data);
  });
}

}  // namespace

TensorMap readTensorMap(Warp& warp, unsigned lane, const Address& address) {
  const Place place = locate(warp, lane, address, reading);
  if (place.block || place.space == Space::Local)
    warp.fail(lane, "invalid-argument",
              "a copy's tensor map must be a kernel's parameter, or in global or constant memory");
  requireWritten(warp, lane, place);
  const auto& changed = warp.block.states.get<ChangedMaps>().pcs;
  if (const auto change = changed.find(place.data); change != changed.end())
    warp.fail(lane, "data-race", "this copy may not see a change to its tensor map",
              {{warp.kernel.place(change->second),
                "the change, with no fence that acquires the map after it"}});

  TensorMap map;
  std::memcpy(&map, place.data, sizeof map);
  if (map.tag != TensorMap::validTag)
    warp.fail(lane, "invalid-argument", "there is no tensor map at this copy's address");
  if (!map.isValid())
    warp.fail(lane, "invalid-argument",
              text("this copy's tensor map was changed to break its limits; its address and "
                   "strides must be multiples of ",
                   map.granule(), " bytes"));
  return map;
}

void addTensorMapInstructions(InstructionSet& set) {
  set.add({"tensormap.replace"}, decodeReplace);
  set.add({"tensormap.cp_fenceproxy"}, decodeCopyAndRelease);
  set.add({"fence.proxy.tensormap::generic"}, decodeFence);
}

}  // namespace cutec::sim
