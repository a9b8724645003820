// `cp.async.bulk.tensor`, with its reductions and prefetch.
#include <algorithm>

#include "runtime/sim/instructions/bulk_store.h"
#include "runtime/sim/instructions/load_store.h"
#include "runtime/sim/instructions/mbarrier.h"
#include "runtime/sim/instructions/tensor_box.h"

namespace cutec::sim {
namespace {

constexpr uint32_t chunkBytes = Box::chunkBytes;
constexpr uint32_t sharedAlignment = 128;

void roundToTf32(std::span<uint8_t> bytes) {
  constexpr uint32_t dropped = 0x1fff;
  for (size_t at = 0; at < bytes.size(); at += 4) {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes[at], 4);
    if (!f32Format.isNaN(bits)) bits = (bits + dropped / 2 + (bits >> 13 & 1)) & ~dropped;
    std::memcpy(&bytes[at], &bits, 4);
  }
}

void load(const Box& box, const Place& to) {
  std::vector<uint8_t> data(box.packedBytes(), 0);
  // These two bytes, repeated, are a NaN of every width.
  for (size_t at = 0; box.map.fillsWithNaN && at < data.size(); ++at)
    data[at] = at % 2 ? 0x7f : 0xf7;
  std::vector<uint8_t> defined(data.size(), 0xff);
  for (const Box::Run& run : box.runs) {
    std::memcpy(&data[run.packedOffset], run.global.data, run.bytes);
    if (run.global.defined) std::memcpy(&defined[run.packedOffset], run.global.defined, run.bytes);
  }
  if (box.map.format == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 ||
      box.map.format == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ)
    roundToTf32(data);

  const uint32_t content = box.chunkContent();
  for (uint32_t chunk = 0; chunk * content < data.size(); ++chunk) {
    const uint32_t at = box.sharedOffset(to.offset, chunk * content);
    std::memcpy(to.data + at, &data[chunk * content], content);
    std::memcpy(to.defined + at, &defined[chunk * content], content);
  }
}

void decodeLoad(Decoder& d, Space space) {
  const Address to = d.address(0, space);
  const BoxOperand operand(d, 1, 3);
  const Address signal = d.address(2, space);
  const bool multicasts = d.take("multicast::cluster");
  const bool paired = d.takeOneOf({"cta_group::1", "cta_group::2"}) == 1;
  const Operand receivers =
      multicasts ? d.source(3 + !operand.offsets.empty(), {Type::Bits, 16}) : d.constant(0);
  d.run([=](Warp& warp, Mask lanes) {
    warp.requireDefined(receivers, lanes, "a mask of blocks");
    for (unsigned lane : LanesOf(lanes)) {
      const auto box = std::make_shared<Box>(warp, lane, operand);
      box->findRuns(warp, lane, false);
      const Request request{box->sharedBytes(), sharedAlignment, true};
      const Place target = locateShared(warp, lane, to, request);
      const Place flag = locateShared(warp, lane, signal, MBarrier::request);
      checkWhollyWithin(warp, lane, target, request.size);
      // In a pair of blocks, the barrier's address chooses which of the two is signalled.
      const auto signalled = [&](unsigned rank) {
        return paired ? (rank & ~1U) | (flag.block->rank & 1) : rank;
      };
      if (!multicasts && signalled(target.block->rank) != flag.block->rank)
        warp.fail(lane, "invalid-argument",
                  "a TMA load's mbarrier must be in the block that it writes to");
      for (unsigned rank :
           LanesOf(multicasts ? warp.value(receivers, lane) : laneBit(target.block->rank))) {
        const Place place = inBlock(warp, lane, rank, target, request);
        Access access =
            MBarrier::find(warp, lane,
                           inBlock(warp, lane, signalled(rank), flag, MBarrier::request))
                .startAsync(warp, lane, Access::AsyncWrite, box->packedBytes(),
                            [box, place] { load(*box, place); });
        checkProxy(warp, place, request.size, access);
        checkRace(warp, place, request.size, access, false, box->content());
        access.kind = Access::AsyncRead;
        GlobalAccess global(warp, access, GlobalAccess::AsyncProxy);
        for (const Box::Run& run : box->runs) global.addRead(lane, run.global.address, run.bytes);
      }
    }
  });
}

// The type of the map's elements, if the operation takes it.
std::optional<Type> reducedType(const TensorMap& map, Combination operation) {
  constexpr std::string_view names[] = {"",    "",    "u32", "s32",  "u64", "s64",
                                        "f16", "f32", "",    "bf16", "f32"};
  const std::string_view name = map.format < std::size(names) ? names[map.format] : "";
  bool takes = name == "u32";
  if (operation == Combination::Add) takes = name != "s64";
  if (operation == Combination::Min || operation == Combination::Max) takes = name != "f32";
  if (operation < Combination::Add) takes = name.starts_with('u') || name.starts_with('s');
  return takes && !name.empty() ? parseType(name) : std::nullopt;
}

// Unlike a load, a store of 6-bit elements has each in a byte of its own.
std::array<uint8_t, 12> lowSixBits(std::span<const uint8_t> chunk) {
  std::array<uint8_t, 12> packed{};
  for (unsigned bit = 0; bit < 8 * packed.size(); ++bit)
    packed[bit / 8] |= (chunk[bit / 6] >> bit % 6 & 1) << bit % 8;
  return packed;
}

struct Store {
  BoxOperand operand;
  Address from;
  std::optional<Combination> reduction;

  void operator()(Warp& warp, Mask lanes) const {
    while (lanes) {
      // Lanes that store the same bytes to the same place have the effect of one.
      const Mask group = reduction ? laneBit(firstLane(lanes)) : alike(warp, lanes);
      lanes &= ~group;
      start(warp, group);
    }
  }

  Mask alike(const Warp& warp, Mask lanes) const {
    const unsigned first = firstLane(lanes);
    const auto keepEqual = [&](Operand source) {
      for (unsigned lane : LanesOf(lanes))
        if (warp.value(source, lane) != warp.value(source, first)) lanes &= ~laneBit(lane);
    };
    keepEqual(from.base);
    keepEqual(operand.map.base);
    std::ranges::for_each(operand.coordinates, keepEqual);
    return lanes;
  }

  void start(Warp& warp, Mask lanes) const {
    const unsigned lane = firstLane(lanes);
    const auto box = std::make_shared<Box>(warp, lane, operand);
    if (box->map.format == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B)
      warp.fail(lane, "invalid-argument", "a TMA store cannot take padded 4-bit elements");
    const std::optional<Type> type = reduction ? reducedType(box->map, *reduction) : std::nullopt;
    if (reduction && !type)
      warp.fail(lane, "invalid-argument", "this reduction does not take the tensor map's type");
    box->findRuns(warp, lane, true);
    const Place source =
        locateShared(warp, lane, from, {box->sharedBytes(), sharedAlignment, false});

    const bool flushes = box->map.format == CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ;
    // Calls `visit` with the offset in the source of each chunk of the run.
    const auto eachChunk = [box, base = source.offset](const Box::Run& run, auto visit) {
      for (uint32_t at = 0; at < run.bytes; at += box->chunkContent())
        visit(box->sharedOffset(base, run.packedOffset + at));
    };
    const auto write = [=, reduction = reduction](const BulkWriter& writer,
                                                  std::span<const uint8_t> data) {
      std::vector<uint8_t> row;
      const auto append = [&](const auto& bytes) {
        row.insert(row.end(), bytes.begin(), bytes.end());
      };
      for (const Box::Run& run : box->runs) {
        row.clear();
        eachChunk(run, [&](uint32_t offset) {
          const std::span chunk = data.subspan(offset, chunkBytes);
          box->map.isPadded() ? append(lowSixBits(chunk)) : append(chunk);
        });
        type ? writer.reduce({*reduction, *type, flushes}, run.global, row)
             : writer.store(run.global, 0, row);
      }
    };
    startBulkStore(warp, lanes, source, box->sharedBytes(), write);
    for (const Box::Run& run : box->runs)
      eachChunk(run, [&](uint32_t offset) {
        Place chunk = source;
        chunk.offset += offset;
        if (const auto overrun = checkOverrun(warp, lane, chunk, chunkBytes, false))
          warp.failUndefined(lane, *overrun, globalStoreUse);
        if (source.undefinedBits(offset, 8) || source.undefinedBits(offset + 8, 8))
          warp.failUndefined(lane, warp.pcOf(lane), globalStoreUse);
      });
  }
};

void decodeTensorCopy(Decoder& d) {
  ignoreCacheHints(d);
  const Space to = d.space();
  const Space from = d.space();
  const bool reduces = d.opcode().starts_with("cp.reduce");
  if (!reduces && d.take("mbarrier::complete_tx::bytes")) return decodeLoad(d, to);
  d.requireOneOf({"bulk_group"});
  if (reduces) noteAtomicAccess(d, Space::Global);
  d.run(Store{BoxOperand(d, 0), d.address(1, from),
              reduces ? std::optional(takeCombination(d)) : std::nullopt});
}

void decodePrefetch(Decoder& d) {
  ignoreCacheHints(d);
  d.ignore({"L2", "global"});
  d.run([operand = BoxOperand(d, 0, 1)](Warp& warp, Mask lanes) {
    for (unsigned lane : LanesOf(lanes)) const Box checked(warp, lane, operand);
  });
}

}  // namespace

void addTensorCopyInstructions(InstructionSet& set) {
  set.add({"cp.async.bulk.tensor", "cp.reduce.async.bulk.tensor"}, decodeTensorCopy);
  set.add({"cp.async.bulk.prefetch.tensor"}, decodePrefetch);
}

}  // namespace cutec::sim
